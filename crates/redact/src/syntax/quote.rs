//! Quoted strings at any depth of escaping: a quote at depth `d` follows 2^d - 1 backslashes.

use std::ops::Range;

use super::bytes::{Around, is_alnum, is_backslash, is_blank, is_line_end};

/// Enough for JSON inside JSON twelve times over.
pub(crate) const MAX_BACKSLASHES: usize = 4095;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Quote {
    pub mark: u8,
    pub backslashes: u16,
}

/// Where a string's content stops.
pub(crate) struct Closing {
    pub end: usize,
    /// False if the line, or a string around this one, ended first.
    pub closed: bool,
}

impl Quote {
    pub const DOUBLE: Self = Self { mark: b'"', backslashes: 0 };

    /// The quote that starts at `index`, backslashes first.
    #[inline]
    pub fn at(text: &[u8], index: usize) -> Option<Self> {
        let mark = match text.at(index) {
            b'\\' => text.until(index + MAX_BACKSLASHES).skip(index, is_backslash),
            _ => index,
        };
        matches!(text.at(mark), b'"' | b'\'')
            .then(|| Self { mark: text[mark], backslashes: (mark - index) as u16 })
    }

    /// The quote that ends at `end`.
    #[inline]
    pub fn before(text: &[u8], end: usize) -> Option<Self> {
        let mark = text.back(end, 1);
        matches!(mark, b'"' | b'\'').then(|| {
            let start = text.skip_back(end - 1, MAX_BACKSLASHES, is_backslash);
            Self { mark, backslashes: (end - 1 - start) as u16 }
        })
    }

    /// The end of `"word"`, at any depth of escaping, if it starts at `index`.
    pub fn word_end(text: &[u8], index: usize, word: &[u8]) -> Option<usize> {
        let width = Self::at(text, index)?.width();
        let end = index + width + word.len();
        (text.has(index + width, word) && Self::at(text, end).is_some()).then_some(end + width)
    }

    #[inline]
    pub fn width(self) -> usize {
        usize::from(self.backslashes) + 1
    }

    /// In `"a\\"` the backslashes belong to the content, and not to the quote.
    pub fn without_escaped_backslashes(self) -> Self {
        Self { backslashes: (1 << self.width().trailing_zeros()) - 1, ..self }
    }

    /// Whether this ends a JSON string that holds the one quoted by `inner`.
    #[inline]
    pub fn is_outside(self, inner: Self) -> bool {
        self.mark == b'"' && self.without_escaped_backslashes().backslashes < inner.backslashes
    }

    /// Finds the end of the string whose content starts at `start`.
    pub fn closing(self, text: &[u8], start: usize) -> Closing {
        let mut from = start;
        loop {
            let found = text.find_any(from, b"\"'\n\r");
            if text.at(found) == b'"' && self == Self::DOUBLE && text.back(found, 1) != b'\\' {
                return Closing { end: found, closed: true };
            }
            if is_line_end(text.at(found)) {
                return Closing { end: found, closed: false };
            }
            let run = found - text.skip_back(found, found - start, is_backslash) + 1;
            let is_ours = text[found] == self.mark;
            // An apostrophe, or SQL's doubled quote.
            let next = text.at(found + 1);
            let is_inner = self.mark == b'\'' && (is_alnum(next) || matches!(next, b'\'' | 0xC3));
            if is_ours && !is_inner && run % (2 * self.width()) == self.width() {
                return Closing { end: found + 1 - self.width(), closed: true };
            }
            let is_outer = if is_ours {
                !run.is_multiple_of(self.width())
            } else {
                ends_json_string(text, found)
            };
            if is_outer {
                return Closing { end: found + 1 - run, closed: false };
            }
            from = found + 1;
        }
    }
}

/// Whether the byte at `index` is a double quote with JSON's punctuation after it.
pub(crate) fn ends_json_string(text: &[u8], index: usize) -> bool {
    text.at(index) == b'"'
        && match text.at(index + 1) {
            b',' | b':' => {
                let next = text.until(index + 8).skip(index + 2, is_blank);
                let scalar_end = text
                    .until(next + 32)
                    .skip(next, |byte| is_alnum(byte) || matches!(byte, b'.' | b'-' | b'+'));
                let is_scalar = matches!(text.at(next), b'0'..=b'9' | b'-' | b'n' | b't' | b'f')
                    && matches!(text.at(scalar_end), b',' | b']' | b'}');
                is_scalar
                    || matches!(text.at(next), b'{' | b'[')
                    || is_line_end(text.at(next))
                    || Quote::at(text, next).is_some_and(|quote| quote.mark == b'"')
            }
            b'}' | b']' => !is_alnum(text.at(index + 2)),
            byte => is_line_end(byte),
        }
}

/// Whether a pattern has taken JSON's own quotes for a value's: the one before it closes a string, or it is a key.
pub(crate) fn is_between_strings(text: &[u8], value: &Range<usize>) -> bool {
    text.back(value.start, 1) == b'"'
        && (ends_json_string(text, value.start - 1)
            || Quote::at(text, value.end)
                .is_some_and(|quote| text.at(value.end + quote.width()) == b':'))
}
