//! Lines, be they a file's own or escaped inside a string, and what a logger writes in front of them.

use std::ops::Range;

use super::bytes::{
    Around, is_alnum, is_ascii_letter, is_backslash, is_blank, is_digit, is_line_end,
};
use super::margin::{Margin, container_prefix_end, viewer_margin_end};
use super::quote::{MAX_BACKSLASHES, Quote, ends_json_string};
use super::set::set;

/// A logger's prefix is no longer than this.
const MAX_PREFIX: usize = 256;

const LEVELS: [&[u8]; 10] = [
    b"TRACE",
    b"DEBUG",
    b"INFO",
    b"NOTICE",
    b"LOG",
    b"WARN",
    b"WARNING",
    b"ERROR",
    b"CRITICAL",
    b"FATAL",
];

/// How line breaks are written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Breaks {
    /// Before the `n`: one in a string, two in a string inside a string. None in a file's own lines.
    pub backslashes: usize,
}

pub(crate) struct Line {
    pub range: Range<usize>,
    /// Where the next line starts, or `None` if the string that holds the lines has ended.
    pub next: Option<usize>,
}

impl Breaks {
    pub const RAW: Self = Self { backslashes: 0 };

    /// The breaks of the escape `\n` or `\r` that starts at `at`.
    pub fn escaped_at(text: &[u8], at: usize) -> Option<Self> {
        let letter = text.until(at + MAX_BACKSLASHES).skip(at, is_backslash);
        let is_break = letter > at && matches!(text.at(letter), b'n' | b'r');
        is_break.then(|| Self { backslashes: 1 << (letter - at).trailing_zeros() })
    }

    /// A double quote within these lines.
    pub fn quote(self) -> Quote {
        Quote { mark: b'"', backslashes: (2 * self.backslashes).saturating_sub(1) as u16 }
    }

    /// Reads the line at `start`. One of more than `most` bytes is cut, and then its `next` is its end.
    pub fn line(self, text: &[u8], start: usize, most: usize) -> Line {
        let near = text.until(start + most);
        if self == Self::RAW {
            let end = near.line_end(start);
            return Line {
                range: start..end,
                next: Some(end + usize::from(is_line_end(text.at(end)))),
            };
        }
        let mut at = start;
        loop {
            let run_start = near.find_any(at, b"\\\"'\n\r");
            if run_start >= start + most {
                return Line { range: start..run_start, next: Some(run_start) };
            }
            let mark = text.until(run_start + MAX_BACKSLASHES).skip(run_start, is_backslash);
            let (run, period) = (mark - run_start, 2 * self.backslashes);
            let is_string_end = match text.at(mark) {
                b'n' | b'r' if run % period == self.backslashes => {
                    return Line { range: start..mark - self.backslashes, next: Some(mark + 1) };
                }
                b'"' => (run + 1) % period != 0,
                b'\'' => {
                    run % period < self.backslashes
                        && !is_alnum(text.at(mark + 1))
                        && (mark == start || matches!(text.at(mark + 1), b')' | b']' | b'}'))
                }
                byte => is_line_end(byte),
            };
            if is_string_end {
                return Line { range: start..mark - run % period, next: None };
            }
            at = mark + 1;
        }
    }

    /// Whether a line, or the string that holds the lines, starts at `at`.
    pub fn starts_line(self, text: &[u8], at: usize) -> bool {
        let before = text.back(at, 1);
        if is_line_end(before) || self == Self::RAW {
            return is_line_end(before);
        }
        let run = || at - 1 - text.skip_back(at - 1, MAX_BACKSLASHES, is_backslash);
        match before {
            b'n' | b'r' => run() % (2 * self.backslashes) == self.backslashes,
            b'"' => (run() + 1) % (2 * self.backslashes) != 0,
            b'\'' => !is_alnum(text.back(at, 2)) || text.back(at, 2) == b'b',
            _ => false,
        }
    }

    /// The start of the line that holds `at`, if it is no further back than a logger's prefix is long.
    pub fn line_start(self, text: &[u8], at: usize) -> Option<usize> {
        let (floor, mut start) = (at.saturating_sub(MAX_PREFIX), at);
        loop {
            start = self.back_to_possible_start(text, start, floor);
            if self.starts_line(text, start) {
                return Some(start);
            }
            start = start.checked_sub(1).filter(|&start| start >= floor)?;
        }
    }

    /// Goes back over bytes after which no line starts, as far as `floor`.
    #[inline]
    pub fn back_to_possible_start(self, text: &[u8], at: usize, floor: usize) -> usize {
        match self {
            Self::RAW => text.back_to_any(at, at - floor, b"\n\r"),
            _ => text.back_to_any(at, at - floor, b"\n\rnr\"'"),
        }
    }

    /// Whether an empty line at `at` is only the second half of a CRLF.
    pub fn is_inside_crlf(self, text: &[u8], at: usize) -> bool {
        let carriage_return = if self == Self::RAW { b'\r' } else { b'r' };
        text.back(at, 1) == carriage_return
    }
}

/// What stands before every line of one message.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Prefix {
    /// A logger's: a time, a level, a container's name. `opening` is its first bytes, with all digits alike.
    Words {
        opening: [u8; 4],
        words: u8,
    },
    Margin(Margin),
}

impl Prefix {
    pub fn of(prefix: &[u8]) -> Option<Self> {
        let words = prefix.split(|&byte| is_blank(byte)).filter(|word| !word.is_empty()).count();
        let words = u8::try_from(words).ok().filter(|&words| words > 0)?;
        Some(Self::Words { opening: opening_of(prefix, 0), words })
    }

    /// The margin of the line at `start`, if a viewer has put it there.
    pub fn of_viewer(text: &[u8], start: usize) -> Option<Self> {
        viewer_margin_end(text, start)
            .and(Margin::at(text, start))
            .map(|(margin, _)| Self::Margin(margin))
    }

    /// Where the message starts, if the line at `start` has such a prefix.
    pub fn end(self, text: &[u8], start: usize) -> Option<usize> {
        let (opening, words) = match self {
            Self::Words { opening, words } => (opening, words),
            Self::Margin(margin) => return margin.end(text, start),
        };
        let near = text.until(start + MAX_PREFIX);
        let mut end = start;
        for _ in 0..words {
            let word = near.skip(end, is_blank);
            end = near.skip(word, |byte| byte > b' ');
            if end == word {
                return None;
            }
        }
        let has_prefix = opening_of(near.until(end), start) == opening;
        has_prefix.then(|| end + usize::from(is_blank(near.at(end))))
    }
}

fn opening_of(text: &[u8], start: usize) -> [u8; 4] {
    let start = text.until(start + 4).skip(start, is_blank);
    let word = text.until(text.until(start + 4).skip(start, |byte| byte > b' '));
    std::array::from_fn(|place| match word.at(start + place) {
        b'0'..=b'9' => b'0',
        byte => byte,
    })
}

pub(crate) fn is_level(word: &[u8]) -> bool {
    LEVELS.contains(&word)
}

/// Whether the line at `start` begins as a log's records do: with a time, a level or a JSON object.
pub(crate) fn starts_log_record(text: &[u8], start: usize) -> bool {
    let first = start + usize::from(text.at(start) == b'[');
    let near = text.until(first + 32);
    let word_end = near.skip_long(first, set!(is_ascii_letter));
    let has_clock = || {
        let colon = near.skip_long(first, set!(|byte| (byte != b':') & !is_line_end(byte)));
        // Apache writes a colon between the year and the hour.
        [colon, colon + 3].into_iter().any(|colon| {
            matches!(
                text.get(colon.wrapping_sub(2)..colon + 6),
                Some([
                    b'0'..=b'2',
                    b'0'..=b'9',
                    b':',
                    b'0'..=b'5',
                    b'0'..=b'9',
                    b':',
                    b'0'..=b'5',
                    b'0'..=b'9'
                ])
            ) && colon >= first + 2
                && colon < first + 22
        }) && near.at(colon) == b':'
    };
    (is_alnum(text.at(first)) && (has_clock() || is_level(&text[first..word_end])))
        || text.has(start, b"{\"")
        || container_prefix_end(text, start).is_some()
}

/// `end`, or the start of the padding, frame and `server.py:41` that a console logger puts at the right of a line.
pub(crate) fn before_margin(text: &[u8], start: usize, end: usize) -> usize {
    let line = text.until(end);
    let trimmed = |mut end: usize| loop {
        end = line.skip_back_long(end, end - start, set!(is_blank));
        if !line[start..end].ends_with(" │".as_bytes()) {
            return end;
        }
        end -= "│".len();
    };
    let last = trimmed(end);
    let number = line.skip_back(last, 6, is_digit);
    if number == last {
        return last;
    }
    let file = line.skip_back(number, 64, |byte| byte > b' ');
    // Code that is in no file is `<string>` or `<stdin>`.
    let has_source = (line.has_before(number, b".py:") || line.has_before(number, b">:"))
        && file > start
        && line.back(file, 1) == b' ';
    if has_source { trimmed(file) } else { last }
}

/// Whether the byte at `at` ends a line, escaped or not, or a JSON string around it.
pub(crate) fn ends_any_line(text: &[u8], at: usize) -> bool {
    is_line_end(text.at(at)) || Breaks::escaped_at(text, at).is_some() || ends_json_string(text, at)
}
