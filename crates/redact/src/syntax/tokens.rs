//! Reads SQL, and lists as JSON or any language prints them, a token at a time.

use std::ops::Range;

use super::bytes::{
    Around, is_alnum, is_backslash, is_blank, is_digit, is_escape_letter, is_line_end,
};
use super::lines::ends_any_line;
use super::quote::{MAX_BACKSLASHES, Quote, ends_json_string};
use super::set::set;

/// A longer string is read a piece at a time.
const MAX_STRING: usize = 32 << 10;
/// How far back the quote is looked for that shows a text to lie inside a string.
const STRING_REACH: usize = 16 << 10;
const MAX_QUOTES: usize = 64;

pub(crate) enum Token {
    Open(u8),
    Close,
    Comma,
    /// The content of a string, or of one line of it.
    Text(Range<usize>),
    Number(Range<usize>),
    Word(Range<usize>),
    /// `?`, `%s`, `:name` and `@name`, or with its number `$1`.
    Placeholder(Option<usize>),
    Sign(u8),
    LineEnd,
    /// The string that holds all this has ended.
    End,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Tokens {
    pub at: usize,
    /// The quote of the string that holds the text.
    outer: Option<Quote>,
    /// The quote of a string that goes on at `at`.
    inner: Option<Quote>,
}

impl Tokens {
    /// For text whose own double quotes are written as `quote` is, if that is one.
    pub fn quoted_with(text: &[u8], at: usize, quote: Option<Quote>) -> Self {
        let Some(quote) = quote.filter(|quote| quote.mark == b'"') else {
            return Self::within(text, at, at);
        };
        let outer = (quote.backslashes > 0)
            .then_some(Quote { backslashes: quote.backslashes / 2, ..quote });
        Self { at, outer, inner: None }
    }

    /// For text that lies in a string, perhaps inside others, if one opens before `start`.
    pub fn within(text: &[u8], start: usize, at: usize) -> Self {
        let floor = start.saturating_sub(STRING_REACH);
        let (mut outer, mut deepest) = (None, u16::MAX);
        for mark in memchr::memrchr3_iter(b'"', b'\n', b'\r', &text[floor..start]).take(MAX_QUOTES)
        {
            let after = floor + mark + 1;
            let Some(quote) = Quote::before(text, after).map(Quote::without_escaped_backslashes)
            else {
                break;
            };
            if quote.backslashes >= deepest {
                continue;
            }
            let before = text.back(text.skip_back(after - quote.width(), 256, is_blank), 1);
            if b":=[(,\n".contains(&before) && !ends_json_string(text, after - 1) {
                outer = Some(quote);
                break;
            }
            // It closes a string of its own depth, which lies in one of the depth above.
            deepest = quote.backslashes;
            outer = (deepest > 0).then_some(Quote { backslashes: deepest / 2, ..quote });
            if deepest == 0 {
                break;
            }
        }
        Self { at, outer, inner: None }
    }

    pub fn is_in_string(self) -> bool {
        self.inner.is_some()
    }

    pub fn next(&mut self, text: &[u8]) -> Token {
        if let Some(quote) = self.inner.filter(|_| !is_line_end(text.at(self.at))) {
            return self.string(text, quote, self.at);
        }
        let start = text.until(self.at + MAX_STRING).skip(self.at, is_blank);
        self.at = start + 1;
        let word_end = |from: usize| {
            text.until(from + 256)
                .skip_long(from, set!(|byte| is_alnum(byte) | (byte == b'_') | (byte >= 0x80)))
        };
        match text.at(start) {
            b'\n' | b'\r' => Token::LineEnd,
            bracket @ (b'(' | b'[' | b'{') => Token::Open(bracket),
            b')' | b']' | b'}' => Token::Close,
            b',' => Token::Comma,
            b'"' | b'\'' | b'\\' | b'`' => self.quoted(text, start),
            b'0'..=b'9' | b'-' if is_digit(text.at(start + usize::from(text[start] == b'-'))) => {
                let near = text.until(start + 256);
                self.at =
                    near.skip(start + 1, |byte| is_alnum(byte) || matches!(byte, b'.' | b'-'));
                Token::Number(start..self.at)
            }
            b'$' if text.at(start + 1) == b'$'
                && let Some(end) = dollar_string_end(text, start + 2) =>
            {
                self.at = end + 2;
                Token::Text(start + 2..end)
            }
            b'?' => Token::Placeholder(None),
            b'%' if text.at(start + 1) == b's' => {
                self.at += 1;
                Token::Placeholder(None)
            }
            b'$' | b':' | b'@'
                if is_alnum(text.at(start + 1))
                    && !matches!(text.back(start, 1), b':' | b'"' | b'\'')
                    && !is_alnum(text.back(start, 1)) =>
            {
                self.at = word_end(start + 1);
                let number = str::from_utf8(&text[start + 1..self.at]).ok();
                Token::Placeholder(number.and_then(|number| number.parse().ok()))
            }
            first if is_alnum(first) || matches!(first, b'_' | 0x80..) => {
                self.at = word_end(start);
                Token::Word(start..self.at)
            }
            sign => Token::Sign(sign),
        }
    }

    fn quoted(&mut self, text: &[u8], start: usize) -> Token {
        let mark = text.until(start + MAX_BACKSLASHES).skip(start, is_backslash);
        self.at = mark + 1;
        let quote = Quote { mark: text.at(mark), backslashes: (mark - start) as u16 };
        match quote.mark {
            b'"' if self.is_outer(text, mark, mark - start) || closes_unnoticed(text, mark) => {
                self.at = start;
                Token::End
            }
            // A cell of a CSV has its quotes doubled.
            b'"' if self.outer.is_some() && quote.backslashes == 0 => {
                let end = text
                    .until(mark + 256)
                    .skip(mark + 2, |byte| byte != b'"' && !is_line_end(byte));
                self.at = if text.has(end, b"\"\"") { end + 2 } else { end };
                Token::Text(mark + 2..end)
            }
            b'"' | b'\'' | b'`' => self.string(text, quote, mark + 1),
            _ if is_escape_letter(text, mark) => Token::Sign(b' '),
            _ => {
                self.at = mark;
                Token::Sign(b'\\')
            }
        }
    }

    fn string(&mut self, text: &[u8], quote: Quote, start: usize) -> Token {
        let (near, mut from) = (text.until(start + MAX_STRING), start);
        self.inner = None;
        loop {
            let mark = near.find_any(from, &[quote.mark, b'"', b'\n', b'\r']);
            let run = mark - text.skip_back(mark, mark - start, is_backslash);
            if mark >= near.len() || is_line_end(text[mark]) {
                let end = if run < mark - start { mark - run } else { mark };
                (self.at, self.inner) = (if mark >= near.len() { end } else { mark }, Some(quote));
                return Token::Text(start..end);
            }
            from = mark + 1;
            if text[mark] == b'"' && self.is_outer(text, mark, run) {
                self.at = mark - run;
                return Token::Text(start..self.at);
            }
            if text[mark] != quote.mark {
                from += usize::from(run == 0 && text.at(from) == b'"');
                continue;
            }
            let is_doubled = quote.mark == b'\'' && text.at(from) == b'\'' && run == 0;
            let is_escaped = match quote.mark {
                b'"' => (run + 1) % (2 * quote.width()) != quote.width(),
                // PostgreSQL lets a string end in a backslash, where MySQL escapes a quote with one.
                _ => run > usize::from(quote.backslashes) && !matches!(text.at(from), b',' | b')'),
            };
            if is_doubled {
                from += 1;
            } else if !is_escaped {
                self.at = from;
                return Token::Text(start..mark - run.min(usize::from(quote.backslashes)));
            }
        }
    }

    /// Whether the double quote at `mark`, after `run` backslashes, ends the string around the text.
    fn is_outer(self, text: &[u8], mark: usize, run: usize) -> bool {
        self.outer.is_some_and(|outer| {
            !(run + 1).is_multiple_of(2 * outer.width()) && (run > 0 || text.at(mark + 1) != b'"')
        })
    }
}

/// Where the content of PostgreSQL's `$$…$$` ends, if it does on this line.
fn dollar_string_end(text: &[u8], start: usize) -> Option<usize> {
    let near = text.until(start + MAX_STRING);
    let stops = |&at: &usize| near.has(at, b"$$") || ends_any_line(text, at);
    (start..near.len()).find(stops).filter(|&end| text[end] == b'$')
}

/// Whether a quote that seems to open a string has JSON's punctuation after it, and so closes one.
fn closes_unnoticed(text: &[u8], mark: usize) -> bool {
    ends_json_string(text, mark)
        && !matches!(
            text.back(text.skip_back(mark, 16, |byte| is_blank(byte) || is_backslash(byte)), 1),
            b',' | b'[' | b'(' | b':'
        )
}

/// Whether `word` is one of `keywords`, in any case.
#[inline]
pub(crate) fn is_among(word: &[u8], keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| word.eq_ignore_ascii_case(keyword.as_bytes()))
}

/// A few words, written with blanks between them.
pub(crate) struct Words {
    list: &'static [u8],
    /// By a first byte's low bits, a bit for each length. Most other words are told by that.
    lengths: [u16; 64],
}

impl Words {
    pub const fn of(list: &'static str) -> Self {
        let (list, mut lengths, mut start, mut end) = (list.as_bytes(), [0; 64], 0, 0);
        while end <= list.len() {
            if end == list.len() || list[end] == b' ' {
                lengths[list[start] as usize % 64] |= 1 << ((end - start) % 16);
                start = end + 1;
            }
            end += 1;
        }
        Self { list, lengths }
    }

    #[inline]
    pub fn has(&self, word: &[u8]) -> bool {
        let Self { list, lengths } = self;
        let is_listed = |at: usize| {
            list.back(at, 1) <= b' ' && list.at(at + word.len()) <= b' ' && list.has(at, word)
        };
        word.first().is_some_and(|&first| {
            lengths[usize::from(first) % 64] >> (word.len() % 16) & 1 == 1
                && memchr::memchr_iter(first, list).any(is_listed)
                && !word.has_any(b" ")
        })
    }
}
