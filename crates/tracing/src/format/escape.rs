//! Escapes text for a log line, 64 bytes at a time.
//!
//! A JSON body has a quote every few bytes, so skipping to the next special byte gains little.
//! Instead, a shuffle spreads a block's bytes apart and backslashes fill the gaps.

use std::io::Write;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x16, u8x64};
use sigilo_core::text::drives_terminal;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Escape {
    /// For the inside of a JSON string.
    Json,
    /// As `Debug` writes the inside of a `str`.
    Debug,
    /// Only what could drive a terminal or forge a line.
    Controls,
}

const BLOCK: usize = 64;
/// One shuffle escapes this many bytes, into at most twice as many.
const GROUP: usize = 8;
const GAP: u8 = 0x80;
/// Below this length, choosing a SIMD level costs more than it saves.
const SHORT: usize = 24;

/// For each set of quotes in a group, the shuffle that leaves a gap before each of them.
static SPREAD: [[u8; 2 * GROUP]; 256] = {
    let mut table = [[GAP; 2 * GROUP]; 256];
    let mut quotes = 0;
    while quotes < table.len() {
        let (mut from, mut to) = (0, 0);
        while from < GROUP {
            to += quotes >> from & 1;
            table[quotes][to] = from as u8;
            (from, to) = (from + 1, to + 1);
        }
        quotes += 1;
    }
    table
};

impl Escape {
    #[inline]
    pub(super) fn push(self, out: &mut Vec<u8>, text: &str) {
        let is_plain = |byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\';
        if text.len() < SHORT && text.bytes().all(is_plain) {
            out.extend_from_slice(text.as_bytes());
        } else {
            dispatch!(sigilo_redact::vector_level(), simd => self.push_blocks(simd, out, text));
        }
    }

    #[inline]
    pub(super) fn push_quoted(self, out: &mut Vec<u8>, text: &str) {
        out.push(b'"');
        self.push(out, text);
        out.push(b'"');
    }

    #[inline(always)]
    fn push_blocks<S: Simd>(self, simd: S, out: &mut Vec<u8>, text: &str) {
        let mut done = 0;
        while done < text.len() {
            let rest = &text.as_bytes()[done..];
            // Zero is unusual, so the padding ends the last block's run.
            let mut padded;
            let bytes = match rest.first_chunk() {
                Some(bytes) => bytes,
                None => {
                    padded = [0; BLOCK];
                    padded[..rest.len()].copy_from_slice(rest);
                    &padded
                }
            };
            let unusual = unusual(u8x64::load_array_ref(simd, bytes));
            // A branch of its own, so that the next load need not wait for this block's mask.
            if unusual == 0 {
                self.push_usual(simd, out, bytes, BLOCK);
                done += BLOCK;
                continue;
            }
            let usual = unusual.trailing_zeros() as usize;
            self.push_usual(simd, out, bytes, usual);
            done += usual;
            for c in text[done..].chars().take_while(|c| !matches!(c, ' '..='~')) {
                self.push_char(out, c);
                done += c.len_utf8();
            }
        }
    }

    /// Pushes the first `count` bytes, of which only quotes and backslashes may need escaping.
    #[inline(always)]
    fn push_usual<S: Simd>(self, simd: S, out: &mut Vec<u8>, bytes: &[u8; BLOCK], count: usize) {
        let block = u8x64::load_array_ref(simd, bytes);
        let wanted = u64::MAX.unbounded_shr((BLOCK - count) as u32);
        let quotes = (block.simd_eq(b'"') | block.simd_eq(b'\\')).to_bitmask() & wanted;
        if self == Self::Controls || quotes == 0 {
            return push_first(out, bytes, count);
        }
        let start = out.len();
        out.extend_from_slice(&[0; 2 * BLOCK]);
        let window = &mut out[start..][..2 * BLOCK];
        for from in (0..BLOCK).step_by(GROUP) {
            let mut group = [0; 2 * GROUP];
            group[..GROUP].copy_from_slice(&bytes[from..][..GROUP]);
            let shuffle = u8x16::load_array_ref(simd, &SPREAD[usize::from((quotes >> from) as u8)]);
            let spread = u8x16::load_array(simd, group).swizzle_dyn(shuffle);
            let escaped = shuffle.simd_eq(GAP).select(u8x16::splat(simd, b'\\'), spread);
            let to = from + (quotes & ((1 << from) - 1)).count_ones() as usize;
            window[to..][..2 * GROUP].copy_from_slice(escaped.as_array());
        }
        out.truncate(start + count + quotes.count_ones() as usize);
    }

    /// For any character but printable ASCII.
    #[inline]
    fn push_char(self, out: &mut Vec<u8>, c: char) {
        match c {
            '\n' => out.extend_from_slice(br"\n"),
            '\r' => out.extend_from_slice(br"\r"),
            '\t' if self == Self::Controls => out.push(b'\t'),
            '\t' => out.extend_from_slice(br"\t"),
            _ => self.push_rare(out, c),
        }
    }

    fn push_rare(self, out: &mut Vec<u8>, c: char) {
        let code = u32::from(c);
        // Writing to a vector cannot fail.
        let _ = match (self, c) {
            (Self::Debug, _) => write!(out, "{}", c.escape_debug()),
            _ if !drives_terminal(c) => return push_utf8(out, c),
            (Self::Json, '\x08') => out.write_all(br"\b"),
            (Self::Json, '\x0c') => out.write_all(br"\f"),
            (Self::Json, _) => write!(out, "\\u{code:04x}"),
            (Self::Controls, ..='\x7f') => write!(out, "\\x{code:02x}"),
            (Self::Controls, _) => write!(out, "\\u{{{code:x}}}"),
        };
    }
}

/// Marks the first byte of each character but printable ASCII and accented Latin letters (U+00C0
/// to U+023F, whose first bytes are 0xC3 to 0xC8), which no style escapes.
#[inline(always)]
fn unusual<S: Simd>(block: u8x64<S>) -> u64 {
    (block.simd_lt(b' ') | block.simd_eq(0x7f) | block.simd_eq(0xc2) | block.simd_gt(0xc8))
        .to_bitmask()
}

/// A copy of fixed size is inlined; one of `count` bytes would be a call.
#[inline(always)]
fn push_first<const N: usize>(out: &mut Vec<u8>, bytes: &[u8; N], count: usize) {
    let end = out.len() + count;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

#[inline]
fn push_utf8(out: &mut Vec<u8>, c: char) {
    let mut bytes = [0; 4];
    let count = c.encode_utf8(&mut bytes).len();
    push_first(out, &bytes, count);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quoted(escape: Escape, text: &str) -> String {
        let mut out = Vec::new();
        escape.push_quoted(&mut out, text);
        String::from_utf8(out).unwrap()
    }

    /// Random mixes, from almost all plain to all special, then every character once.
    fn samples() -> impl Iterator<Item = String> {
        let special: Vec<char> =
            "\"\"\"\\\\'\n\r\t\0\x08\x0c\x1b\x7f\u{9b}ã\u{ad}\u{301}\u{202e}語🙂".chars().collect();
        let mut rng = fastrand::Rng::with_seed(7);
        let mixes = (0..5000).map(move |_| {
            let (rarity, kinds) = (rng.u8(1..20), rng.usize(1..=special.len()));
            (0..rng.usize(..200))
                .map(|_| match rng.u8(..rarity) {
                    0 => special[rng.usize(..kinds)],
                    _ => rng.alphanumeric(),
                })
                .collect()
        });
        let each_alone = ('\0'..'\u{800}').map(|c| format!("a{c}a"));
        mixes.chain(each_alone).chain([('\0'..=char::MAX).collect()])
    }

    #[test]
    fn debug_equals_the_standard_library() {
        for text in samples() {
            assert_eq!(quoted(Escape::Debug, &text), format!("{text:?}"));
        }
    }

    #[test]
    fn json_reads_back_and_holds_no_control() {
        for text in samples() {
            let json = quoted(Escape::Json, &text);
            assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
            assert!(!json.contains(drives_terminal), "{json:?}");
        }
    }

    #[test]
    fn controls_are_escaped_and_nothing_else() {
        for text in samples() {
            let mut expected = String::new();
            for c in text.chars() {
                match c {
                    '\n' | '\r' => expected.extend(c.escape_default()),
                    _ if c == '\t' || !drives_terminal(c) => expected.push(c),
                    ..='\x7f' => expected += &format!("\\x{:02x}", c as u8),
                    _ => expected.extend(c.escape_unicode()),
                }
            }
            assert_eq!(quoted(Escape::Controls, &text), format!("\"{expected}\""));
        }
    }
}
