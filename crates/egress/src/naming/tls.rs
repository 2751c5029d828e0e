//! The server name in a TLS ClientHello.

use tls_parser::{
    TlsExtension, TlsExtensionType, parse_tls_extension_sni_content, parse_tls_extension_unknown,
    parse_tls_handshake_client_hello,
};

use super::{Claim, Reading};
use crate::NamedBy;

const HANDSHAKE: u8 = 22;
const CLIENT_HELLO: u8 = 1;
const ENCRYPTED_HELLO: TlsExtensionType = TlsExtensionType(0xfe0d);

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

/// The name, and whether an encrypted hello is offered. The hello's end may be missing.
fn server_name(hello: &[u8]) -> Option<(&[u8], bool)> {
    let (rest, contents) = parse_tls_handshake_client_hello(hello).ok()?;
    // The parser leaves an incomplete list of extensions unread, after its two-byte length.
    let mut extensions = contents.ext.or(rest.get(2..))?;
    let (mut names, mut offers_ech) = (None, false);
    while let Ok((after, TlsExtension::Unknown(kind, body))) =
        parse_tls_extension_unknown(extensions)
    {
        names = names.or((kind == TlsExtensionType::ServerName).then_some(body));
        offers_ech |= kind == ENCRYPTED_HELLO;
        extensions = after;
    }
    let (_, TlsExtension::SNI(names)) = parse_tls_extension_sni_content(names?).ok()? else {
        return None;
    };
    Some((names.first()?.1, offers_ech))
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
