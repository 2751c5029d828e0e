//! The server name in a TLS ClientHello.

use super::{Claim, Reading};
use crate::NamedBy;

const HANDSHAKE: u8 = 22;
const CLIENT_HELLO: u8 = 1;
const SERVER_NAME: u16 = 0;
const ENCRYPTED_HELLO: u16 = 0xfe0d;

pub(super) fn begins(bytes: &[u8]) -> bool {
    matches!(bytes, [HANDSHAKE, 3, 0..=4, _, _, CLIENT_HELLO, ..])
}

pub(super) fn read(mut records: &[u8]) -> Reading {
    // A hello may be spread over records as well as over segments.
    let mut handshake = Vec::new();
    while let [HANDSHAKE, 3, _, high, low, rest @ ..] = records {
        let length = usize::from(u16::from_be_bytes([*high, *low]));
        let (fragment, after) = rest.split_at(length.min(rest.len()));
        handshake.extend_from_slice(fragment);
        records = after;
    }
    let may_continue =
        records.len() < 5 && matches!(records, [] | [HANDSHAKE] | [HANDSHAKE, 3, ..]);
    match read_handshake(&handshake) {
        Reading::NeedsMore if !may_continue => Reading::Nameless,
        reading => reading,
    }
}

/// Reads a handshake message without its record framing.
pub(super) fn read_handshake(message: &[u8]) -> Reading {
    let Some((&[kind, high, middle, low], body)) = message.split_first_chunk() else {
        return Reading::NeedsMore;
    };
    if kind != CLIENT_HELLO {
        return Reading::Nameless;
    }
    let length = u32::from_be_bytes([0, high, middle, low]) as usize;
    match server_name(&body[..length.min(body.len())]) {
        Some((name, offers_ech)) => {
            let may_be_outer = offers_ech || body.len() < length;
            Reading::Named(Claim { may_be_outer, ..Claim::new(name, NamedBy::Sni) })
        }
        None if body.len() < length => Reading::NeedsMore,
        None => Reading::Nameless,
    }
}

/// The name, and whether an encrypted hello is offered. The hello's end may be missing. See RFC 8446, section 4.1.2.
fn server_name(hello: &[u8]) -> Option<(&[u8], bool)> {
    let after_random = hello.get(2 + 32..)?;
    let (_session, rest) = split_counted::<1>(after_random)?;
    let (_ciphers, rest) = split_counted::<2>(rest)?;
    let (_compressions, rest) = split_counted::<1>(rest)?;
    let mut extensions = split_counted::<2>(rest).map(|(whole, _)| whole).or(rest.get(2..))?;
    let mut names = None;
    let mut offers_ech = false;
    while let Some((&kind, rest)) = extensions.split_first_chunk()
        && let Some((body, after)) = split_counted::<2>(rest)
    {
        match u16::from_be_bytes(kind) {
            SERVER_NAME => names = names.or(Some(body)),
            ENCRYPTED_HELLO => offers_ech = true,
            _ => {}
        }
        extensions = after;
    }
    let (names, _) = split_counted::<2>(names?)?;
    let (_name_type, first) = names.split_first()?;
    Some((split_counted::<2>(first)?.0, offers_ech))
}

/// Splits off a field that starts with its length in `WIDTH` bytes.
fn split_counted<const WIDTH: usize>(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk::<WIDTH>()?;
    rest.split_at_checked(length.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::synthetic::client_hello;

    fn name(reading: Reading) -> Option<Vec<u8>> {
        if let Reading::Named(claim) = reading { Some(claim.name) } else { None }
    }

    #[test]
    fn a_prefix_waits_or_gives_the_whole_name() {
        let hello = client_hello("api.example");
        let mut named = 0;
        for cut in 0..=hello.len() {
            match read(&hello[..cut]) {
                Reading::NeedsMore => assert_eq!(named, 0),
                reading => {
                    assert_eq!(name(reading).unwrap(), b"api.example");
                    named += 1;
                }
            }
        }
        assert!(named > 1, "the name is read before the hello ends");
    }

    #[test]
    fn joins_records() {
        let hello = client_hello("api.example");
        let record = |part: &[u8]| [&[HANDSHAKE, 3, 1, 0, part.len() as u8], part].concat();
        let records: Vec<u8> = hello[5..].chunks(3).flat_map(record).collect();
        assert_eq!(name(read(&records)).unwrap(), b"api.example");
    }

    #[test]
    fn other_bytes_are_nameless() {
        assert_eq!(read(b"SSH-2.0-OpenSSH"), Reading::Nameless);
        assert_eq!(read(&[HANDSHAKE, 3, 3, 0, 4, 2, 0, 0, 9]), Reading::Nameless);
    }
}
