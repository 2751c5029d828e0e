//! Where the value after a key starts and, if it has no quotes, where it ends.

use super::bytes::{
    Around, is_alnum, is_backslash, is_blank, is_escape_letter, is_line_end, is_token_byte,
    skip_space,
};
use super::key::{Key, MAX_KEY, is_doubled_key_end, is_key_byte};
use super::lines::before_margin;
use super::quote::{Quote, ends_json_string};
use super::set::set;

/// These hold one value, which is read as if they were not there.
const WRAPPERS: [&[u8]; 8] =
    [b"Some", b"Ok", b"Optional", b"String", b"Number", b"Str", b"Secret", b"Decimal"];

pub(crate) enum Value {
    /// `start` is past the opening quote.
    Quoted {
        start: usize,
        quote: Quote,
    },
    Bare {
        start: usize,
    },
    /// An array, object or struct. `typed` if a type's name stands before its `bracket`.
    Container {
        start: usize,
        bracket: usize,
        typed: bool,
    },
    /// On the following lines. `scalar` for YAML's `|` and `>`.
    Below {
        line_end: usize,
        scalar: bool,
    },
    Missing,
}

impl Value {
    pub fn after(text: &[u8], key: &Key) -> Self {
        let mut start = text.until(key.after + 256).skip(key.after, is_blank);
        // In logfmt, `senha= user=ana` has an empty value.
        if start > key.after && text.back(key.after, 1) == b'=' && starts_key(text, start, b"=") {
            return Self::Missing;
        }
        if key.quote.is_some_and(|quote| quote.backslashes > 0) {
            start = skip_space(text.until(start + 256), start);
        }
        start = past_decoration(text, key, start);
        for _ in 0..4 {
            if let Some(quote) = Quote::at(text, start) {
                let content = start + quote.width();
                // In `"enter password:","id":7` the quote closes the string that holds the key.
                let closes = ends_json_string(text, content - 1) || text.at(content) == b' ';
                let is_outer = match key.quote {
                    Some(own) if own.mark == b'"' => quote.is_outside(own),
                    Some(_) => ends_json_string(text, content - 1),
                    None => closes || ends_prompt(text, key, start, quote),
                };
                return if is_outer {
                    Self::Missing
                } else {
                    Self::Quoted { start: content, quote }
                };
            }
            let name_end = text.until(start + MAX_KEY).skip_long(
                start,
                set!(|byte| is_alnum(byte) | (byte == b'_') | (byte == b'.') | (byte == b':')),
            );
            let name = &text[start..name_end];
            let bracket = name_end
                + usize::from(
                    !name.is_empty() && matches!(&text[name_end..], [b' ', b'{' | b'[', ..]),
                );
            let holds_string = text.at(bracket) == b'(' && Quote::at(text, bracket + 1).is_some();
            match text.at(bracket) {
                b'"' | b'\'' if matches!(name, b"b" | b"u" | b"r") => start = name_end,
                b'(' | b'[' if WRAPPERS.contains(&name) || (holds_string && !name.is_empty()) => {
                    start = bracket + 1;
                    if is_line_end(text.at(start)) {
                        return Self::Container { start, bracket, typed: true };
                    }
                }
                // In `nome: Ana [worker-1]` the bracket is another field's.
                b'[' if bracket > name_end && is_tag(text, bracket) => break,
                b'(' | b'[' | b'{' if name.is_empty() || is_type_name(name, bracket > name_end) => {
                    return Self::Container { start, bracket, typed: !name.is_empty() };
                }
                _ => break,
            }
        }
        let indicators =
            text.until(start + 3).skip(start, |byte| matches!(byte, b'|' | b'>' | b'-' | b'+'));
        let rest = text.until(indicators + 64).skip(indicators, is_blank);
        let is_margin = || {
            let end = text.until(start + MAX_KEY).skip(start, |byte| byte > b' ');
            let end = text
                .until(end + MAX_KEY)
                .skip(end, |byte| matches!(byte, b' ' | 0xE2 | 0x94 | 0x82));
            is_line_end(text.at(end))
                && before_margin(text, key.after.saturating_sub(1), end) <= start
        };
        if is_line_end(text.at(rest))
            || text.has(rest, b"# ")
            || text.has(rest, b"\\\n")
            || (start > key.after && is_margin())
        {
            return Self::Below { line_end: rest, scalar: matches!(text.at(start), b'|' | b'>') };
        }
        Self::Bare { start }
    }
}

/// Whether the quote at `at` closes the string that the key ends, as in `ask("Password: ", hidden)`.
fn ends_prompt(text: &[u8], key: &Key, at: usize, quote: Quote) -> bool {
    if !matches!(text.at(at + quote.width()), b',' | b')' | b';' | b'.' | b'+' | b']') {
        return false;
    }
    let line = &text[text.skip_back(key.start, 256, |byte| !is_line_end(byte))..key.start];
    let ends = memchr::memchr_iter(quote.mark, line).map(|mark| Quote::before(line, mark + 1));
    ends.filter(|&other| other == Some(quote)).count() % 2 == 1
}

/// Skips what some formats write between a key and its value.
fn past_decoration(text: &[u8], key: &Key, start: usize) -> usize {
    match text.at(start) {
        b'`' => start + 1,
        // Markdown's `**CPF:** 1`.
        b'*' if start == key.after && text.has(start, b"** ") => start + 3,
        b'"' if text.at(start + 1) == b'"' && is_doubled_key_end(text, key.end) => start + 1,
        b'"' if text.has(start, b"\"\"\"") && is_alnum(text.at(start + 3)) => start + 2,
        // HTML's `<b>Senha:</b> x`.
        b'<' if text.at(start + 1) == b'/' && is_label_tag(text, start + 2) => {
            past_tags(text, start)
        }
        // Spring's validation errors.
        b'r' if text.has(start, b"rejected value [") => start + 15,
        _ => start,
    }
}

fn is_label_tag(text: &[u8], name: usize) -> bool {
    let names: [&[u8]; 7] = [b"b>", b"strong>", b"label>", b"span>", b"td>", b"th>", b"dt>"];
    names.iter().any(|tag| text.has(name, tag))
}

/// Skips a closing tag and the opening ones that follow it.
fn past_tags(text: &[u8], start: usize) -> usize {
    let (near, mut at, mut is_first_cell) = (text.until(start + MAX_KEY), start, true);
    while near.at(at) == b'<'
        && (at == start || near.at(at + 1) != b'/' || (is_first_cell && near.has(at, b"</td>")))
    {
        is_first_cell &= !near.has(at, b"<td") && !near.has(at, b"</td");
        let close = near.skip(at, |byte| byte != b'>' && !is_line_end(byte));
        if near.at(close) != b'>' {
            return start;
        }
        at = near.skip(close + 1, is_blank);
    }
    at
}

/// Whether the bracket holds one word and nothing else.
fn is_tag(text: &[u8], bracket: usize) -> bool {
    let end = text.until(bracket + MAX_KEY).skip(bracket + 1, is_key_byte);
    text.at(bracket + 1).is_ascii_alphabetic() && text.at(end) == b']'
}

/// The end of one unquoted word. Punctuation ends it only where it also ends something else, since passwords hold any.
pub(crate) fn token_end(text: &[u8], start: usize) -> usize {
    let (mut at, mut depth) = (start, 0_usize);
    loop {
        at = text.skip_long(at, set!(is_token_byte));
        let next = text.at(at + 1);
        let is_last = || !is_alnum(next) && next != 0xC3 && !b"!@#$%*?_-+=(^~".contains(&next);
        match text.at(at) {
            0..=b' ' => return at,
            b'"' | b'\'' | b'`' if is_last() || at == start => return at,
            b'\\' => {
                let end = text.skip(at, is_backslash);
                let closes = matches!(text.at(end), b'"' | b'\'') && !is_alnum(text.at(end + 1));
                let starts_colour =
                    text.has(end, b"u001b") || text.has(end, b"x1b") || text.has(end, b"u{1b}");
                if closes
                    || starts_colour
                    || is_escape_letter(text, end)
                    || is_line_end(text.at(end))
                {
                    return at;
                }
                at = end;
            }
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth > 0 => depth -= 1,
            b')' | b']' | b'}' if is_last() => return at,
            b',' | b';' | b'|' if is_last() || starts_key(text, at + 1, b"=:") => return at,
            b'&' if next <= b' ' || starts_key(text, at + 1, b"=;") => return at,
            b'<' if next == b'/' => return at,
            _ => {}
        }
        at += 1;
    }
}

/// The end of an unquoted value of several words: it goes on while `continues` says so of the next one, up to the
/// next key.
pub(crate) fn phrase_end(
    text: &[u8],
    start: usize,
    commas: bool,
    continues: impl Fn(&[u8], usize) -> bool,
) -> usize {
    let mut end = token_end(text, start);
    loop {
        let space = end + usize::from(commas && text.at(end) == b',');
        if text.at(space) != b' '
            || starts_key(text, space + 1, b"=:")
            || text.has(space + 1, b"# ")
            || text.at(space + 1) == b'{'
        {
            return end;
        }
        let next = token_end(text, space + 1);
        let is_key = text.has(next, b" = ") || text.has(next, b" => ") || text.has(next, b" -> ");
        if next == space + 1 || is_key || !continues(&text[space + 1..next], next) {
            return end;
        }
        end = next;
    }
}

/// Whether a word and one of `signs` start at `start`.
pub(crate) fn starts_key(text: &[u8], start: usize, signs: &[u8]) -> bool {
    let end = text
        .until(start + MAX_KEY)
        .skip(start, |byte| is_key_byte(byte) || matches!(byte, b'[' | b']'));
    // The `=` that pads base64 is no separator.
    let is_padding =
        text.at(end) == b'=' && end - start > 10 && matches!(text.at(end + 1), b'=' | 0..=b' ');
    (text.at(start).is_ascii_alphabetic() || text.at(start) == b'_')
        && signs.contains(&text.at(end))
        && !is_padding
}

pub(crate) fn is_null(value: &[u8]) -> bool {
    const NULLS: [&[u8]; 9] =
        [b"null", b"none", b"nil", b"undefined", b"<nil>", b"(null)", b"<null>", b"nan", b"~"];
    value.len() < 10 && NULLS.iter().any(|null| value.eq_ignore_ascii_case(null))
}

/// `Cliente`, `datetime.date` or `models::User`. Only a capitalised name may stand apart from its bracket.
fn is_type_name(name: &[u8], is_spaced: bool) -> bool {
    let is_plain = name.iter().all(|byte| !byte.is_ascii_digit());
    is_plain
        && (name[0].is_ascii_uppercase()
            || (!is_spaced && name.iter().any(|byte| matches!(byte, b'.' | b':'))))
}
