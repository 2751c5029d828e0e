//! Finds where compressed data begins, anywhere in a text.

use super::Layer;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Packing {
    Readable(Layer),
    /// `sniff::container` names it.
    Foreign,
}

/// What a search came to first.
#[derive(Debug, Eq, PartialEq)]
pub(super) enum Found {
    Whole(usize, Packing),
    /// The bytes from here to the end may be the start of a signature.
    Partial(usize),
    Nothing,
}

/// The bytes that a signature starts with, and its length. None has a line end among those bytes, and each has an
/// odd byte.
const STARTS: [(&[u8], usize); 7] = [
    (b"\x1F\x8B\x08", 4),
    (b"\x28\xB5\x2F\xFD", 4),
    (b"\xFD7zXZ", 6),
    (b"BZh", 15),
    (b"PK\x03\x04", 4),
    (b"\x04\x22\x4D\x18", 4),
    (b"7z\xBC\xAF\x27\x1C", 7),
];
const LONGEST: usize = 15;
const BLOCK: usize = 256;
/// Text has next to none of the bytes from 0xFD round to 8.
const FIRST_ODD: u8 = 0xFD;
const ODD_BYTES: u8 = 12;

pub(super) fn find(bytes: &[u8]) -> Found {
    for (number, block) in bytes.chunks(BLOCK).enumerate() {
        // Without a branch for each byte, the compiler makes this two vector instructions.
        let least =
            block.iter().fold(u8::MAX, |least, &byte| least.min(byte.wrapping_sub(FIRST_ODD)));
        if least < ODD_BYTES {
            let start = number * BLOCK;
            for at in start.saturating_sub(LONGEST)..start + block.len() {
                if let Some(packing) = packing(&bytes[at..]) {
                    return Found::Whole(at, packing);
                }
            }
        }
    }
    let mut tail = bytes.len().saturating_sub(LONGEST)..bytes.len();
    tail.find(|&at| is_partial(&bytes[at..])).map_or(Found::Nothing, Found::Partial)
}

/// What `bytes` starts with.
pub(super) fn packing(bytes: &[u8]) -> Option<Packing> {
    match bytes {
        // The upper three of gzip's flags are reserved.
        [0x1F, 0x8B, 8, ..0x20, ..] => Some(Packing::Readable(Layer::Gzip)),
        [0x28, 0xB5, 0x2F, 0xFD, ..] => Some(Packing::Readable(Layer::Zstd)),
        // bzip2's signature is all letters and digits, so it counts only with the small number after its checksum.
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', _, _, _, _, ..=6, ..]
        | [0xFD, b'7', b'z', b'X', b'Z', 0, ..]
        | [b'P', b'K', 3, 4, ..]
        | [4, 0x22, 0x4D, 0x18, ..]
        | [b'7', b'z', 0xBC, 0xAF, 0x27, 0x1C, 0, ..] => Some(Packing::Foreign),
        _ => None,
    }
}

/// A frame that zstd skips, as pzstd writes before each of its own. It is too weak a signature to search text for.
pub(super) fn is_skippable_frame(bytes: &[u8]) -> bool {
    matches!(bytes, [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..])
}

pub(super) fn may_start_frame(bytes: &[u8]) -> bool {
    matches!(bytes, [] | [0x50..=0x5F] | [0x50..=0x5F, 0x2A] | [0x50..=0x5F, 0x2A, 0x4D])
        || is_partial(bytes)
}

fn is_partial(rest: &[u8]) -> bool {
    let may_be = |&(start, length): &(&[u8], usize)| {
        rest.len() < length && (start.starts_with(rest) || rest.starts_with(start))
    };
    // A finished line is never held up.
    STARTS.iter().any(may_be) && !rest.contains(&b'\n')
}
