//! Looking around a position without falling off either end.

use super::quote::MAX_BACKSLASHES;

/// Indentation and "first on its line" are not looked for beyond this many bytes.
const MAX_INDENT: usize = 256;

/// Outside the text, every byte reads as a line feed.
pub(crate) trait Around {
    fn at(&self, index: usize) -> u8;
    /// The byte `distance` places before `index`.
    fn back(&self, index: usize, distance: usize) -> u8;
    /// The first position from `from` whose byte is not `wanted`.
    fn skip(&self, from: usize, wanted: impl Fn(u8) -> bool) -> usize;
    /// [`skip`](Self::skip) for runs that may be long. `wanted` should have no branches, so that it vectorises.
    fn skip_long(&self, from: usize, wanted: impl Fn(u8) -> bool) -> usize;
    /// The start of the run of `wanted` bytes that ends at `end`, cut at `most` bytes.
    fn skip_back(&self, end: usize, most: usize, wanted: impl Fn(u8) -> bool) -> usize;
    /// [`skip_back`](Self::skip_back) as [`skip_long`](Self::skip_long) does it.
    fn skip_back_long(&self, end: usize, most: usize, wanted: impl Fn(u8) -> bool) -> usize;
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

    #[inline]
    fn skip_long(&self, mut from: usize, wanted: impl Fn(u8) -> bool) -> usize {
        while let Some(bytes) = self.get(from..).and_then(<[u8]>::first_chunk::<16>) {
            let stops = u128::from_le_bytes(bytes.map(|byte| if wanted(byte) { 0 } else { 0xFF }));
            if stops != 0 {
                return from + stops.trailing_zeros() as usize / 8;
            }
            from += 16;
        }
        self.skip(from, wanted)
    }

    #[inline]
    fn skip_back(&self, end: usize, most: usize, wanted: impl Fn(u8) -> bool) -> usize {
        let (floor, mut start) = (end.saturating_sub(most), end);
        while start > floor && wanted(self.at(start - 1)) {
            start -= 1;
        }
        start
    }

    #[inline]
    fn skip_back_long(&self, end: usize, most: usize, wanted: impl Fn(u8) -> bool) -> usize {
        let (floor, mut start) = (end.saturating_sub(most), end);
        while let Some(bytes) = self.get(..start).and_then(<[u8]>::last_chunk::<16>) {
            let stops = u128::from_le_bytes(bytes.map(|byte| if wanted(byte) { 0 } else { 0xFF }));
            start -= stops.leading_zeros() as usize / 8;
            if stops != 0 || start <= floor {
                return start.max(floor);
            }
        }
        self.skip_back(start, start - floor, wanted)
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
        let near = self.until(from + 64).skip_long(from, |byte| !is_line_end(byte));
        if near < from + 64 {
            return near.min(self.len());
        }
        memchr::memchr2(b'\n', b'\r', &self[near..]).map_or(self.len(), |end| near + end)
    }
}

#[inline]
pub(crate) fn is_line_end(byte: u8) -> bool {
    (byte == b'\n') | (byte == b'\r')
}

#[inline]
pub(crate) fn is_blank(byte: u8) -> bool {
    (byte == b' ') | (byte == b'\t')
}

#[inline]
pub(crate) fn is_digit(byte: u8) -> bool {
    byte.is_ascii_digit()
}

#[inline]
pub(crate) fn is_ascii_letter(byte: u8) -> bool {
    (byte | 0x20).wrapping_sub(b'a') < 26
}

#[inline]
pub(crate) fn is_alnum(byte: u8) -> bool {
    is_ascii_letter(byte) | (byte.wrapping_sub(b'0') < 10)
}

#[inline]
pub(crate) fn is_backslash(byte: u8) -> bool {
    byte == b'\\'
}

/// What vendors' tokens and base64 are made of.
#[inline]
pub(crate) fn is_token_byte(byte: u8) -> bool {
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
    value.iter().filter(|byte| byte.is_ascii_digit()).count()
}

/// Whether there is anything to hide: a letter, a digit, or any character beyond ASCII.
pub(crate) fn has_substance(value: &[u8]) -> bool {
    value.iter().any(|&byte| is_alnum(byte) || !byte.is_ascii())
}
