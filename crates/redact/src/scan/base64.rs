//! A run of base64 is masked if what it decodes to would be.

use super::encoded::Nested;
use super::noise::{is_random, stands_in_text};
use super::span::{Basis, Span};
use super::{Pass, Unfinished};
use crate::Field;
use crate::rules::set_bits;
use crate::rules::spec::Detector;
use crate::syntax::bytes::{Around, is_escape_letter, is_token_byte};
use crate::syntax::set::set;

/// A longer run is judged a piece at a time, and masked from the first piece that holds anything.
const MAX_PIECE: usize = 48 << 10;
/// Pieces overlap, so that a value or its key is whole in one of them.
const OVERLAP: usize = 1024;
const SAMPLE: usize = 15;
const INVALID: u8 = 0xFF;

/// Both alphabets, the standard one and that for URLs.
static SEXTETS: [u8; 256] = {
    let (mut table, mut value) = ([INVALID; 256], 0);
    while value < 62 {
        table[b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"[value] as usize] =
            value as u8;
        value += 1;
    }
    (table[b'+' as usize], table[b'-' as usize], table[b'/' as usize], table[b'_' as usize]) =
        (62, 62, 63, 63);
    table
};

impl Pass<'_> {
    pub(super) fn base64(&mut self, at: usize) {
        let text = self.text;
        if at < self.state.done.base64.max(self.state.done.token) {
            return;
        }
        self.aws_secret_key(text.skip_back(at, 2, |byte| matches!(byte, b'/' | b'+')));
        let Some(offset) = text[at..].first_chunk().and_then(alignment_of_text) else { return };
        self.base64_from(at, at + offset);
        self.open_wrapped(at..self.state.done.base64);
    }

    /// Such a key is 30 random bytes and nothing else, so any run of that length that stands alone is taken for one.
    fn aws_secret_key(&mut self, start: usize) {
        let (text, end) = (self.text, start + 40);
        let before = text.back(start, 1);
        let is_joined_before = (is_token_byte(before) && !is_escape_letter(text, start - 1))
            || b"\\%$".contains(&before);
        // The sentence's full stop.
        let after = text.at(end + usize::from(text.at(end) == b'.'));
        let is_alone =
            end <= text.len() && !is_joined_before && !is_token_byte(after) && after != b'=';
        if let Some(rule) = self
            .rules
            .detector(Detector::AwsSecretKey)
            .filter(|_| is_alone && is_random(&text[start..end]))
        {
            self.found(rule, start..end, Basis::Bare);
        }
    }

    /// Goes on with a run that was longer than the last window.
    pub(super) fn resume_base64(&mut self) {
        if let Some(piece) = self.state.base64_piece.take_if(|piece| *piece < self.limit) {
            self.base64_from(piece, piece);
        }
    }

    /// A mask would start at `start`. The first whole group of four characters is at `piece`.
    fn base64_from(&mut self, mut start: usize, mut piece: usize) {
        let Some(mut nested) = self.take_nested() else { return };
        let (text, Nested { scanner, decoded }) = (self.text, &mut *nested);
        let mut first_found = None;
        let run_end = loop {
            let piece_end = text.until(piece + MAX_PIECE).skip_long(piece, set!(is_base64));
            decoded.text.clear();
            decode(&text[piece..piece_end], &mut decoded.text);
            scanner.scan_whole(self.rules, &decoded.text, Field::PLAIN);
            let mut previous = None;
            let is_in_text = |inner: &Span| stands_in_text(&decoded.text, inner.start..inner.end);
            for inner in scanner.state.spans.drain(..).filter(is_in_text) {
                if previous.replace((inner.start, inner.end)) != Some((inner.start, inner.end))
                    || inner.is_packed
                {
                    first_found.get_or_insert(self.state.spans.len());
                    self.state.spans.push(inner.packed(&decoded.text, start..piece_end));
                }
            }
            if piece_end < piece + MAX_PIECE {
                break piece_end;
            }
            piece = piece_end - OVERLAP;
            if piece >= self.limit {
                self.state.base64_piece = Some(piece);
                break if first_found.is_some() {
                    text.skip_long(piece, set!(is_base64))
                } else {
                    piece_end
                };
            }
            start = if first_found.is_some() { start } else { piece };
        };
        self.state.done.base64 = run_end;
        if let Some(first) = first_found {
            let end = text.until(run_end + 2).skip(run_end, |byte| byte == b'=');
            self.state.spans[first..].iter_mut().for_each(|span| span.end = end);
            if self.is_cut && end == text.len() {
                self.state.unfinished =
                    Some(Unfinished { rule: self.state.spans[first].rule, at: end, quote: None });
            }
        }
        *self.state.nested = Some(nested);
    }
}

pub(super) const fn is_base64(byte: u8) -> bool {
    is_token_byte(byte) & (byte != b'.')
}

/// How many characters to skip so that the sample decodes to text, if any number does.
fn alignment_of_text(sample: &[u8; SAMPLE]) -> Option<usize> {
    let sextets = sample.map(|byte| SEXTETS[usize::from(byte)]);
    if sextets.iter().fold(0, |seen, sextet| seen | sextet) == INVALID {
        return None;
    }
    let join =
        |sextets: &[u8]| sextets.iter().fold(0, |bits, &sextet| bits << 6 | u64::from(sextet));
    let bits = u128::from(join(&sextets[..5])) << 60 | u128::from(join(&sextets[5..]));
    // In text the first byte beyond ASCII, if any, starts an accented letter or a byte-order mark.
    let may_be_text = |offset: usize| {
        let eight = (bits >> (6 * (3 - offset) + 8)) as u64;
        let first_high = eight << ((eight & 0x8080_8080_8080_8080).leading_zeros() % 64) >> 56;
        u64::from((first_high < 0x80) | (first_high == 0xC3) | (first_high == 0xEF)) << offset
    };
    set_bits(may_be_text(0) | may_be_text(1) | may_be_text(2) | may_be_text(3))
        .find(|offset| reads_as_text(&(bits >> (6 * (3 - offset))).to_be_bytes()[7..]))
}

fn reads_as_text(bytes: &[u8]) -> bool {
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~' | b'\n' | b'\r' | b'\t');
    let plain = bytes.iter().filter(|&&byte| is_plain(byte)).count();
    let accented =
        || bytes.windows(2).filter(|pair| pair[0] == 0xC3 && pair[1] & 0xC0 == 0x80).count();
    let cut_accent = usize::from(bytes.last() == Some(&0xC3));
    plain == bytes.len()
        || (plain >= 3
            && plain
                + 2 * accented()
                + cut_accent
                + 3 * usize::from(bytes.starts_with(b"\xEF\xBB\xBF"))
                == bytes.len())
}

/// Appends to `out`.
pub(super) fn decode(characters: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    let bits = |group: &[u8]| {
        group.iter().fold(0_u32, |bits, &byte| bits << 6 | u32::from(SEXTETS[usize::from(byte)]))
    };
    let (groups, rest) = characters.as_chunks::<4>();
    out.resize(start + 3 * groups.len(), 0);
    for (bytes, group) in out[start..].as_chunks_mut::<3>().0.iter_mut().zip(groups) {
        bytes.copy_from_slice(&bits(group).to_be_bytes()[1..]);
    }
    out.extend(
        bits(rest)
            .unbounded_shl(6 * (4 - rest.len() as u32))
            .to_be_bytes()
            .into_iter()
            .take(rest.len())
            .skip(1),
    );
}
