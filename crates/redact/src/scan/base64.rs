//! A run of base64 is masked if what it decodes to would be.

use super::Pass;
use super::encoded::Nested;
use super::span::Span;
use crate::Field;
use crate::syntax::bytes::Around;

/// A longer run is judged a piece at a time, and masked from the first piece that holds anything.
const MAX_PIECE: usize = 48 << 10;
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
        let Some(offset) = text.get(at..at + SAMPLE).and_then(alignment_of_text) else { return };
        let Some(mut nested) = self.take_nested() else { return };
        let Nested { scanner, decoded } = &mut *nested;
        let is_base64 = |byte: u8| SEXTETS[usize::from(byte)] != INVALID;
        let piece_end = text.until(at + MAX_PIECE).skip(at, is_base64);
        self.state.done.base64 = piece_end;
        decode(&text[at + offset..piece_end], &mut decoded.text);
        scanner.scan_whole(self.rules, &decoded.text, Field::PLAIN);
        if let Some(rule) = scanner.spans().first().map(|span| span.rule) {
            let run_end = text.skip(piece_end, is_base64);
            let end = text.until(run_end + 2).skip(run_end, |byte| byte == b'=');
            let mut previous = None;
            for inner in scanner.state.spans.drain(..) {
                if previous.replace((inner.start, inner.end)) != Some((inner.start, inner.end))
                    || inner.is_packed
                {
                    let value = Some(inner.value(&decoded.text).into());
                    self.state.spans.push(Span {
                        start: at,
                        end,
                        quoting: None,
                        decoded: value,
                        is_packed: true,
                        ..inner
                    });
                }
            }
            self.state.done.base64 = end;
            if self.is_cut && end == text.len() {
                self.state.unfinished = Some(super::Unfinished { rule, at: end, quote: None });
            }
        }
        self.state.nested = Some(nested);
    }
}

/// How many characters to skip so that the sample decodes to text, if any number does.
fn alignment_of_text(sample: &[u8]) -> Option<usize> {
    let (mut bits, mut seen) = (0_u128, 0);
    for &byte in sample {
        seen |= SEXTETS[usize::from(byte)];
        bits = bits << 6 | u128::from(SEXTETS[usize::from(byte)]);
    }
    if seen == INVALID {
        return None;
    }
    (0..4).find(|offset| {
        let bytes = (bits >> (6 * (3 - offset))).to_be_bytes();
        reads_as_text(&bytes[7..])
    })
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

fn decode(characters: &[u8], out: &mut Vec<u8>) {
    out.clear();
    for group in characters.chunks(4) {
        let bits = group
            .iter()
            .fold(0_u32, |bits, &byte| bits << 6 | u32::from(SEXTETS[usize::from(byte)]));
        out.extend_from_slice(&(bits << (6 * (4 - group.len()))).to_be_bytes()[1..group.len()]);
    }
}
