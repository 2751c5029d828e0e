//! The authority of each request on a cleartext HTTP/2 connection.

use loona_hpack::Decoder;

use super::{Claim, Reading, huffman};
use crate::NamedBy;

pub(super) const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
/// Servers allow 4 KB unless they say otherwise.
const LARGEST_TABLE: usize = 64 << 10;
const USUAL_TABLE: usize = 4 << 10;
const FRAME_HEADER: usize = 9;
const HEADERS: u8 = 1;
const CONTINUATION: u8 = 9;
const END_HEADERS: u8 = 0x04;
const PADDED: u8 = 0x08;
const PRIORITY: u8 = 0x20;

pub(super) struct Frames {
    decoder: Decoder<'static>,
    /// The header block so far, when it is spread over frames.
    block: Vec<u8>,
    decoded: usize,
}

impl Frames {
    pub fn new() -> Self {
        let mut decoder = Decoder::new();
        decoder.set_max_allowed_table_size(LARGEST_TABLE);
        Self { decoder, block: Vec::new(), decoded: 0 }
    }

    /// Reads one frame.
    pub fn read(&mut self, bytes: &[u8]) -> Reading {
        let Some((&[a, b, c, kind, flags, _, _, _, _], rest)) = bytes.split_first_chunk() else {
            return Reading::NeedsMore;
        };
        let length = u32::from_be_bytes([0, a, b, c]) as usize;
        if !matches!(kind, HEADERS | CONTINUATION) {
            return Reading::Whole(None, FRAME_HEADER + length);
        }
        let Some(payload) = rest.get(..length) else { return Reading::NeedsMore };
        match if kind == HEADERS { fragment(payload, flags) } else { Some(payload) } {
            Some(part) if self.block.len() + part.len() <= LARGEST_TABLE => self.block.extend(part),
            _ => return Reading::Nameless,
        }
        let mut claim = None;
        if flags & END_HEADERS != 0 {
            let mut block = Vec::new();
            let expanded = huffman::expand(&std::mem::take(&mut self.block), &mut block);
            self.decoded = self.decoded.saturating_add(block.len());
            let decoded = self.decoder.decode_with_cb(&block, |name, value| {
                if claim.is_none() && matches!(&*name, b":authority" | b"host") {
                    claim = Some(Claim::new(&value, NamedBy::Http));
                }
            });
            if expanded.is_none() || decoded.is_err() {
                return claim.map_or(Reading::Nameless, Reading::Named);
            }
        }
        Reading::Whole(claim, FRAME_HEADER + length)
    }

    /// An estimate, since the decoder does not say how large its table is.
    pub fn held(&self) -> usize {
        self.block.capacity() + self.decoded.clamp(USUAL_TABLE, LARGEST_TABLE)
    }
}

fn fragment(mut payload: &[u8], flags: u8) -> Option<&[u8]> {
    let padding = if flags & PADDED != 0 { *payload.split_off_first()? } else { 0 };
    let start = if flags & PRIORITY != 0 { 5 } else { 0 };
    payload.get(start..payload.len().checked_sub(padding.into())?)
}
