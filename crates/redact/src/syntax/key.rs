//! What makes a word a key: `"k":`, `k=`, `k => `, `<k>`, `--k `, `("k", `.

use super::bytes::{Around, is_alnum, is_blank, is_digit, is_escape_letter, leading_column};
use super::quote::Quote;
use super::set::set;
use super::tokens::is_among;

/// Only this much of a key, counted from its end, is read.
pub(crate) const MAX_KEY: usize = 96;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Separator {
    Colon,
    Equals,
    /// The key is the name of an XML element.
    Tag,
    /// The key is a command-line option, or the first of a pair.
    Next,
    /// The key is a word in a sentence, before a quotation: `invalid surname 'X'`.
    Space,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Key {
    pub start: usize,
    pub end: usize,
    pub quote: Option<Quote>,
    pub separator: Separator,
    /// Just past the separator.
    pub after: usize,
}

impl Key {
    /// Reads the key that ends at `end`, if a separator follows.
    #[inline]
    pub fn ending_at(text: &[u8], end: usize) -> Option<Self> {
        match text.get(end..)? {
            // JSON's.
            [b'"', b':', b' ' | b'"', ..] => {
                let (start, quote) = (key_start(text, end, true), Some(Quote::DOUBLE));
                Some(Self { start, end, quote, separator: Separator::Colon, after: end + 2 })
            }
            [b'(' | b',' | b'$' | b'\n', ..] => None,
            _ => Self::with_any_separator(text, end),
        }
    }

    fn with_any_separator(text: &[u8], end: usize) -> Option<Self> {
        let closer = |from: usize| {
            text.until(from + 2).skip(from, |byte| matches!(byte, b']' | b')' | b'`' | b'*'))
        };
        let quote_at = closer(end);
        let quote = Quote::at(text, quote_at);
        let doubled =
            usize::from(is_doubled_key_end(text, quote_at) || text.has(quote_at, b"\"\" "));
        let closed =
            closer(past_visibility(text, quote_at + quote.map_or(0, Quote::width) + doubled));
        let sign = text.until(closed + 32).skip(closed, is_blank);
        let found = |separator, after| {
            let spaces = quote.is_some() || separator == Separator::Colon;
            Some(Self { start: key_start(text, end, spaces), end, quote, separator, after })
        };
        match (text.at(sign), text.at(sign + 1)) {
            (b':', b':') => None,
            (b':', b'/') if text.at(sign + 2) == b'/' => None,
            (b':' | b'=', b'=') | (b'=', b'>') => found(Separator::Equals, sign + 2),
            (b'-', b'>') if sign > closed => found(Separator::Colon, sign + 2),
            (b'L' | b'l' | b'I' | b'i' | b'<' | b'!', _)
                if sign > closed
                    && let Some(end) = sql_operator_end(text, sign) =>
            {
                found(Separator::Equals, end)
            }
            // PHP's `serialize`.
            (b';', b's') if quote.is_some() && text.at(sign + 2) == b':' => {
                let colon = text.until(sign + 12).skip(sign + 3, is_digit);
                (text.at(colon) == b':').then(|| found(Separator::Next, colon + 1))?
            }
            // The last of `Key (a, b)=(1, 2)`.
            (b'=', b'(')
                if text.at(end) == b')' && text.has_before(key_start(text, end, false), b", ") =>
            {
                None
            }
            (b':', _) => found(Separator::Colon, sign + 1),
            (b'=', _) => found(Separator::Equals, sign + 1),
            (b'>' | b'/', _) if quote.is_none() && is_tag_name(text, end) => {
                found(Separator::Tag, end)
            }
            (b',', _) if quote.is_some() => {
                let start = key_start(text, end, false);
                let opening = start
                    - Quote::before(text, start).filter(|&opening| Some(opening) == quote)?.width();
                let opening = text.skip_back(opening, 1, |byte| byte == b'b');
                let is_pair = (text.back(opening, 1) == b'(' && text.at(sign + 1) != b')')
                    || text.at(start) == b'-'
                    || is_list_of_two(text, opening, sign)
                    || is_credential_header(&text[start..end]);
                is_pair.then(|| found(Separator::Next, sign + 1))?
            }
            // Redis's `MONITOR` quotes each word of a command.
            (b'"', _) if quote == Some(Quote::DOUBLE) && sign == closed + 1 => {
                let start = text.skip_back(end, MAX_KEY, |byte| is_key_byte(byte) || byte == b':');
                text.has_before(start, b"\" \"").then(|| found(Separator::Next, sign))?
            }
            _ if sign == closed || closed != end => None,
            _ if is_tag_name(text, end) => found(Separator::Tag, end),
            (first, _) if first != b'-' && is_option(text, end) => found(Separator::Next, sign),
            (b'"' | b'\'' | b'\\', _) if sign == end + 1 && opens_word(text, sign) => {
                found(Separator::Space, sign)
            }
            _ => None,
        }
    }

    /// The key's column, if it is the first thing on its line, as in YAML and headers.
    pub fn column(&self, text: &[u8]) -> Option<usize> {
        leading_column(text, self.start.checked_sub(self.quote.map_or(0, Quote::width))?)
    }
}

#[inline]
pub(crate) const fn is_key_byte(byte: u8) -> bool {
    is_alnum(byte) | (byte == b'_') | (byte == b'-') | (byte == b'.') | (byte >= 0x80)
}

/// Where a key starts. With `spaces` it may be several words, as in `Nome da mãe:`.
fn key_start(text: &[u8], end: usize, spaces: bool) -> usize {
    let start = match spaces {
        true => text.skip_back_long(
            end,
            MAX_KEY,
            set!(|byte| is_key_byte(byte) || matches!(byte, b'[' | b']' | b' ' | b'/')),
        ),
        false => text.skip_back_long(
            end,
            MAX_KEY,
            set!(|byte| is_key_byte(byte) || matches!(byte, b'[' | b']')),
        ),
    };
    let start = start + usize::from(is_escape_letter(text, start));
    let start = start + if text.has(start, "\u{feff}".as_bytes()) { 3 } else { 0 };
    let first = text.until(end).skip(start, |byte| matches!(byte, b' ' | b'[' | b']'));
    // A YAML list's dash is not part of the key; an option's is.
    if text.has(first, b"- ") { (first + 2).min(end) } else { first }
}

/// JSON in a CSV cell has its quotes doubled: `""cpf"":`.
pub(crate) fn is_doubled_key_end(text: &[u8], at: usize) -> bool {
    text.has(at, b"\"\":") && is_key_byte(text.back(at, 1))
}

/// PHP dumps a property as `[cpf:protected]`.
fn past_visibility(text: &[u8], at: usize) -> usize {
    if !text.has(at, b":pr") {
        return at;
    }
    let words: [&[u8]; 2] = [b":protected]", b":private]"];
    words.iter().find(|word| text.has(at, word)).map_or(at, |word| at + word.len())
}

/// Whether the key opens an item of `[["k", "v"], …]`, as headers and maps' entries are listed.
fn is_list_of_two(text: &[u8], opening: usize, comma: usize) -> bool {
    let is_item =
        text.back(text.skip_back(opening, 1, is_blank), 1) == b'[' && is_inner_list(text, opening);
    let value = text.until(comma + 2).skip(comma + 1, is_blank);
    is_item
        && Quote::at(text, value).is_some_and(|quote| {
            let closing = quote.closing(text.until(value + 1024), value + quote.width());
            closing.closed
                && matches!(text[closing.end + quote.width()..], [b']', ..] | [b' ', b']', ..])
        })
}

/// Whether the bracket before `first`, a list's first item, opens an item of another list.
pub(crate) fn is_inner_list(text: &[u8], first: usize) -> bool {
    let bracket = text.skip_back(first, 1, is_blank).saturating_sub(1);
    let before = text.skip_back(bracket, 64, |byte| byte.is_ascii_whitespace());
    matches!(text.at(bracket), b'[' | b'(') && matches!(text.back(before, 1), b'[' | b',')
}

/// The end of `LIKE`, `IN` or `<>`, if a string or a list of values follows.
fn sql_operator_end(text: &[u8], start: usize) -> Option<usize> {
    let end = text.until(start + 5).skip(start, |byte| byte > b' ');
    let has_operand = match text[end..] {
        [b' ', b'\'', ..] => is_among(&text[start..end], &["like", "ilike", "<>", "!="]),
        [b' ', b'(', b'\'' | b'0'..=b'9', ..] => {
            &text[start..end] == b"IN" || (&text[start..end] == b"in" && text[end + 2] == b'\'')
        }
        _ => false,
    };
    has_operand.then_some(end)
}

/// Node and others list headers flat, each name before its value.
fn is_credential_header(name: &[u8]) -> bool {
    let is_word = |word: &[u8]| name.eq_ignore_ascii_case(word);
    (name.has_any(b"-") || is_word(b"authorization") || is_word(b"cookie") || is_word(b"apikey"))
        && name.iter().all(|&byte| is_alnum(byte) || byte == b'-')
}

fn opens_word(text: &[u8], at: usize) -> bool {
    Quote::at(text, at)
        .map(|quote| text.at(at + quote.width()))
        .is_some_and(|first| is_alnum(first) || first == 0xC3)
}

fn is_tag_name(text: &[u8], end: usize) -> bool {
    text.back(text.skip_back_long(end, MAX_KEY, set!(|byte| is_key_byte(byte) | (byte == b':'))), 1)
        == b'<'
}

fn is_option(text: &[u8], end: usize) -> bool {
    let start = text.skip_back_long(end, MAX_KEY, set!(is_key_byte));
    text.at(start) == b'-' && end - start > 3
}
