//! Looking around a position without falling off either end.

use super::quote::MAX_BACKSLASHES;
use super::set::{Others, Set, WIDTH, ending, padded, set};

/// Indentation and "first on its line" are not looked for beyond this many bytes.
const MAX_INDENT: usize = 256;

/// Outside the text, every byte reads as a line feed.
pub(crate) trait Around {
    fn at(&self, index: usize) -> u8;
    /// The byte `distance` places before `index`.
    fn back(&self, index: usize, distance: usize) -> u8;
    /// The first position from `from` whose byte is not `wanted`.
    fn skip(&self, from: usize, wanted: impl Fn(u8) -> bool) -> usize;
    /// [`skip`](Self::skip) for runs whose length varies.
    fn skip_long(&self, from: usize, wanted: impl Set) -> usize;
    /// The first of `stops` from `from` on, or else the end.
    fn find_any(&self, from: usize, stops: impl Set) -> usize;
    /// The start of the run of `wanted` bytes that ends at `end`, cut at `most` bytes.
    fn skip_back(&self, end: usize, most: usize, wanted: impl Fn(u8) -> bool) -> usize;
    /// [`skip_back`](Self::skip_back) as [`skip_long`](Self::skip_long) does it.
    fn skip_back_long(&self, end: usize, most: usize, wanted: impl Set) -> usize;
    /// Just past the last of `stops` before `end`, or else `most` bytes back.
    fn back_to_any(&self, end: usize, most: usize, stops: impl Set) -> usize;
    fn has_any(&self, wanted: impl Set) -> bool;
    fn has_only(&self, wanted: impl Set) -> bool;
    fn count_of(&self, wanted: impl Set) -> usize;
    fn has(&self, index: usize, literal: &[u8]) -> bool;
    fn has_before(&self, index: usize, literal: &[u8]) -> bool;
    /// The text without what lies past `end`.
    fn until(&self, end: usize) -> &[u8];
    fn line_end(&self, from: usize) -> usize;
}

impl Around for [u8] {
    #[inline]
    fn at(&self, index: usize) -> u8 {
        self.get(index).copied().unwrap_or(b'\n')
    }

    #[inline]
    fn back(&self, index: usize, distance: usize) -> u8 {
        self.at(index.wrapping_sub(distance))
    }

    #[inline]
    fn skip(&self, mut from: usize, wanted: impl Fn(u8) -> bool) -> usize {
        while self.get(from).is_some_and(|&byte| wanted(byte)) {
            from += 1;
        }
        from
    }

    #[inline(always)]
    fn skip_long(&self, from: usize, wanted: impl Set) -> usize {
        self.find_any(from, Others(wanted))
    }

    #[inline(always)]
    fn find_any(&self, mut from: usize, stops: impl Set) -> usize {
        let Some(mut rest) = self.get(from..) else { return from };
        while let Some((&bytes, later)) = rest.split_first_chunk() {
            let found = stops.flags(bytes);
            if found != 0 {
                return from + found.trailing_zeros() as usize;
            }
            (from, rest) = (from + WIDTH, later);
        }
        from + rest.len().min(stops.flags(padded(rest).to_le_bytes()).trailing_zeros() as usize)
    }

    #[inline]
    fn skip_back(&self, end: usize, most: usize, wanted: impl Fn(u8) -> bool) -> usize {
        let (floor, mut start) = (end.saturating_sub(most), end);
        while start > floor && wanted(self.at(start - 1)) {
            start -= 1;
        }
        start
    }

    #[inline(always)]
    fn skip_back_long(&self, end: usize, most: usize, wanted: impl Set) -> usize {
        self.back_to_any(end, most, Others(wanted))
    }

    #[inline(always)]
    fn back_to_any(&self, end: usize, most: usize, stops: impl Set) -> usize {
        let (floor, mut start) = (end.saturating_sub(most), end);
        while start > floor {
            let found = match self.get(..start).and_then(<[u8]>::last_chunk) {
                Some(&bytes) => stops.flags(bytes),
                None => stops.flags(ending(self, start).to_le_bytes()),
            };
            if found != 0 {
                return floor.max(start.saturating_sub(found.leading_zeros() as usize));
            }
            start = start.saturating_sub(WIDTH);
        }
        floor
    }

    #[inline]
    fn has_any(&self, wanted: impl Set) -> bool {
        self.find_any(0, wanted) < self.len()
    }

    #[inline]
    fn has_only(&self, wanted: impl Set) -> bool {
        !self.has_any(Others(wanted))
    }

    #[inline]
    fn count_of(&self, wanted: impl Set) -> usize {
        let (whole, rest) = self.as_chunks();
        let last = wanted.flags(padded(rest).to_le_bytes()) & !(!0 << rest.len());
        whole
            .iter()
            .fold(last.count_ones(), |count, &bytes| count + wanted.flags(bytes).count_ones())
            as usize
    }

    #[inline]
    fn has(&self, index: usize, literal: &[u8]) -> bool {
        self.get(index..).is_some_and(|rest| rest.starts_with(literal))
    }

    #[inline]
    fn has_before(&self, index: usize, literal: &[u8]) -> bool {
        self.until(index).ends_with(literal)
    }

    #[inline]
    fn until(&self, end: usize) -> &[u8] {
        &self[..end.min(self.len())]
    }

    #[inline]
    fn line_end(&self, from: usize) -> usize {
        // Most lines are too short to repay a call.
        let near = self.until(from + 64).find_any(from, b"\n\r");
        if near < from + 64 {
            return near.min(self.len());
        }
        memchr::memchr2(b'\n', b'\r', &self[near..]).map_or(self.len(), |end| near + end)
    }
}

#[inline]
pub(crate) const fn is_line_end(byte: u8) -> bool {
    (byte == b'\n') | (byte == b'\r')
}

#[inline]
pub(crate) const fn is_blank(byte: u8) -> bool {
    (byte == b' ') | (byte == b'\t')
}

#[inline]
pub(crate) const fn is_digit(byte: u8) -> bool {
    byte.is_ascii_digit()
}

#[inline]
pub(crate) const fn is_ascii_letter(byte: u8) -> bool {
    (byte | 0x20).wrapping_sub(b'a') < 26
}

#[inline]
pub(crate) const fn is_alnum(byte: u8) -> bool {
    is_ascii_letter(byte) | (byte.wrapping_sub(b'0') < 10)
}

#[inline]
pub(crate) const fn is_backslash(byte: u8) -> bool {
    byte == b'\\'
}

/// What vendors' tokens and base64 are made of.
#[inline]
pub(crate) const fn is_token_byte(byte: u8) -> bool {
    is_alnum(byte) | (byte.wrapping_sub(b'-') < 3) | (byte == b'_') | (byte == b'+')
}

/// Whether `index` holds the letter of `\n`, `\r` or `\t`, which separates words instead of joining one.
#[inline]
pub(crate) fn is_escape_letter(text: &[u8], index: usize) -> bool {
    text.back(index, 1) == b'\\' && matches!(text.at(index), b'n' | b'r' | b't')
}

/// Whether a letter or digit ends just before `index`.
#[inline]
pub(crate) fn follows_alnum(text: &[u8], index: usize) -> bool {
    is_alnum(text.back(index, 1)) && !is_escape_letter(text, index - 1)
}

/// Skips blanks and escaped line breaks.
pub(crate) fn skip_space(text: &[u8], mut at: usize) -> usize {
    loop {
        at = text.skip(at, is_blank);
        let letter = text.skip(at, is_backslash);
        if !is_escape_letter(text, letter) {
            return at;
        }
        at = letter + 1;
    }
}

/// Skips white space, escaped or not, backwards.
pub(crate) fn skip_space_back(text: &[u8], end: usize) -> usize {
    let mut start = end;
    while end - start < 512 && start > 0 {
        if text[start - 1].is_ascii_whitespace() {
            start -= 1;
        } else if is_escape_letter(text, start - 1) {
            start = text.skip_back(start - 1, MAX_BACKSLASHES, is_backslash);
        } else {
            break;
        }
    }
    start
}

/// The end of the terminal control sequence, such as a colour code, whose `[` is at `bracket`.
pub(crate) fn control_sequence_end(text: &[u8], bracket: usize) -> Option<usize> {
    let last = text.until(bracket + 48).skip(bracket + 1, |byte| matches!(byte, b'0'..=b'?'));
    (text.at(bracket) == b'[' && text.at(last).is_ascii_alphabetic()).then_some(last + 1)
}

/// The column of `index`, if only indentation, list dashes and a byte-order mark precede it on its line.
pub(crate) fn leading_column(text: &[u8], index: usize) -> Option<usize> {
    let start = text.skip_back(index, MAX_INDENT, |byte| is_blank(byte) || byte == b'-');
    (is_line_end(text.back(start, 1)) || text.until(start) == "\u{feff}".as_bytes())
        .then_some(index - start)
}

pub(crate) fn count_digits(value: &[u8]) -> usize {
    value.count_of(set!(is_digit))
}

/// Whether there is anything to hide: a letter, a digit, or any character beyond ASCII.
pub(crate) fn has_substance(value: &[u8]) -> bool {
    is_alnum(value.at(0)) || value.has_any(set!(|byte| is_alnum(byte) || !byte.is_ascii()))
}

#[test]
fn searches_in_vectors_agree_with_a_byte_at_a_time() {
    let mut random = fastrand::Rng::with_seed(1);
    let in_vectors = set!(|byte| is_token_byte(byte) || byte == 0 || byte >= 0xF0);
    let is_member = |byte| is_token_byte(byte) || byte == 0 || byte >= 0xF0;
    for _ in 0..20_000 {
        let (filler, rarity) = (random.u8(..), random.u8(1..40));
        let text: Vec<u8> = (0..random.usize(..70))
            .map(|_| if random.u8(..rarity) == 0 { random.u8(..) } else { filler })
            .collect();
        let (at, most) = (random.usize(..text.len() + 3), random.usize(..50));
        assert_eq!(text.skip_long(at, in_vectors), text.skip(at, is_member));
        assert_eq!(text.find_any(at, b"\0;"), text.skip(at, |byte| !b"\0;".contains(&byte)));
        assert_eq!(text.skip_back_long(at, most, in_vectors), text.skip_back(at, most, is_member));
        assert_eq!(text.count_of(in_vectors), text.iter().filter(|&&byte| is_member(byte)).count());
    }
}
