//! The target of a SOCKS 4, 4a or 5 client. Its credentials are stepped over and never kept.

use std::net::IpAddr;

use super::{Claim, Reading, prefixed};

const CONNECT: u8 = 1;

/// Whether a segment is exactly a SOCKS 5 greeting.
pub(super) fn begins(bytes: &[u8]) -> bool {
    matches!(bytes, [5, count @ 1..=8, methods @ ..] if methods.len() == usize::from(*count))
}

pub(super) fn read(bytes: &[u8]) -> Reading {
    let mut rest = bytes;
    let target = match rest.split_off_first() {
        Some(4) => version_4(&mut rest),
        _ => version_5(&mut rest),
    };
    match target {
        None => Reading::NeedsMore,
        Some(Target::Other | Target::Host(_, 0)) => Reading::Nameless,
        Some(Target::Host(name, port)) => {
            Reading::Whole(Some(Claim::target(name, port)), bytes.len() - rest.len())
        }
    }
}

/// The readers below give `None` while bytes are missing.
enum Target {
    Host(Vec<u8>, u16),
    /// Another protocol, or a request to listen or to relay datagrams.
    Other,
}

fn version_4(rest: &mut &[u8]) -> Option<Target> {
    if *rest.split_off_first()? != CONNECT {
        return Some(Target::Other);
    }
    let (port, address) = (u16::from_be_bytes(take(rest)?), take(rest)?);
    let has_name = matches!(address, [0, 0, 0, 1..=255]);
    let mut text = &[][..];
    // The user's name, and in 4a the host's.
    for _ in 0..=u8::from(has_name) {
        text = rest.split_off(..rest.iter().position(u8::is_ascii_control)?)?;
        if *rest.split_off_first()? != 0 {
            return Some(Target::Other);
        }
    }
    Some(Target::Host(if has_name { text.into() } else { spelled(address) }, port))
}

fn version_5(rest: &mut &[u8]) -> Option<Target> {
    const PASSWORD: u8 = 1;
    if prefixed(rest)?.is_empty() {
        return Some(Target::Other);
    }
    if *rest.first()? == PASSWORD {
        let (_version, _user, _password) = (take::<1>(rest)?, prefixed(rest)?, prefixed(rest)?);
    }
    let name = match take(rest)? {
        [5, CONNECT, 0, 1] => spelled(take::<4>(rest)?),
        [5, CONNECT, 0, 3] => prefixed(rest)?.into(),
        [5, CONNECT, 0, 4] => spelled(take::<16>(rest)?),
        _ => return Some(Target::Other),
    };
    Some(Target::Host(name, u16::from_be_bytes(take(rest)?)))
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn spelled(address: impl Into<IpAddr>) -> Vec<u8> {
    address.into().to_string().into()
}
