//! Tells whether the line around a key's name may be a table's header.

use std::ops::Range;

use super::cells::{Delimiter, Dialect, Word, colour_code_start, trimmed, words};
use crate::Field;
use crate::rules::RuleSet;
use crate::rules::field::Claim;
use crate::syntax::bytes::{
    Around, control_sequence_end, count_digits, is_alnum, is_backslash, is_blank, is_digit,
    is_line_end,
};
use crate::syntax::letters::letter_at;
use crate::syntax::lines::{Breaks, Prefix, container_prefix_end, is_level};
use crate::syntax::quote::MAX_BACKSLASHES;

const MAX_HEADER: usize = 32 << 10;
const MAX_NAME: usize = 120;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) struct Header {
    pub dialect: Dialect,
    pub prefix: Option<Prefix>,
    /// Where the line after it starts.
    pub next: usize,
    pub names: Vec<Range<usize>>,
    /// With [`Delimiter::Blanks`], where each name stands, in characters.
    pub places: Vec<Range<usize>>,
    pub fields: Vec<Field>,
    /// For each column, whether its name is a key and nothing else, unlike `Reading API key`.
    pub is_exact: Vec<bool>,
    /// It is written as a program writes one: no prefix, indentation or padding, and a personal name that is exact.
    pub is_tight: bool,
}

/// The end of the text from `from` on that a header could hold, and its breaks if a line ends there.
pub(super) fn end_of_names(text: &[u8], from: usize) -> (usize, Option<Breaks>) {
    let near = text.until(from + MAX_HEADER);
    let mut end = from;
    loop {
        end = near.skip_long(end, is_header_byte);
        if near.at(end) == 0x1B
            && let Some(after) = control_sequence_end(near, end + 1)
        {
            end = after;
            continue;
        }
        if near.at(end) != b'\\' {
            let has_rows = end < near.len() && is_line_end(text[end]);
            return (end, has_rows.then_some(Breaks::RAW));
        }
        if let Some(breaks) = Breaks::escaped_at(text, end) {
            return (end, Some(breaks));
        }
        end = near.until(end + MAX_BACKSLASHES).skip(end, is_backslash);
    }
}

impl Header {
    /// Reads the line that holds the word ending at `word_end`, and ends at `end`. It starts no earlier than `floor`.
    pub fn read(
        rules: &RuleSet,
        text: &[u8],
        floor: usize,
        word_end: usize,
        (end, breaks): (usize, Breaks),
        names: &mut Vec<Range<usize>>,
    ) -> Option<Self> {
        let floor = floor.max(word_end.saturating_sub(MAX_HEADER));
        if ends_sentence(&text[word_end..end]) {
            return None;
        }
        let mut first = word_end;
        while !breaks.starts_line(text, first) {
            match colour_code_start(text, first) {
                _ if first <= floor => return None,
                Some(code) => first = code,
                None if is_header_byte(text[first - 1]) || text[first - 1] == b'\\' => first -= 1,
                None => break,
            }
        }
        let delimiter = commonest_delimiter(text, first..end, breaks);
        let mut dialect = Dialect { breaks, delimiter };
        let mut start = first;
        let mut prefix = None;
        if !breaks.starts_line(text, first) {
            // A mask stands where a value did, which no header has.
            if rules
                .mask_end(text, text.skip_back(first, 40, |byte| byte != b'[').saturating_sub(1))
                .is_some_and(|end| end >= first)
            {
                return None;
            }
            start = past_prefix(dialect, text.until(end), first).filter(|&at| at < word_end)?;
            prefix = breaks.line_start(text, first).and_then(|line| Prefix::of(&text[line..start]));
        } else if let Some(message) = container_prefix_end(text, first) {
            start = message.min(end);
            prefix = Prefix::of(&text[first..start]);
            dialect.delimiter = commonest_delimiter(text, start..end, breaks);
        }
        let has_prefix = start > first;
        if text.has(start, BYTE_ORDER_MARK) {
            start += BYTE_ORDER_MARK.len();
        }
        names.clear();
        let mut places = Vec::new();
        let content = trimmed(text, start..end);
        if dialect.delimiter != Delimiter::None {
            if dialect.split(text, start..end, false, names) {
                return None;
            }
        } else if memchr::memmem::find(&text[start..content.end], b"  ").is_some()
            && text[content.clone()].contains(&b' ')
        {
            dialect.delimiter = Delimiter::Blanks;
            aligned_names(rules, text, start..end, names, &mut places)?;
        } else if has_prefix {
            return None;
        } else {
            dialect.split(text, start..end, false, names);
        }
        if !are_names(text, dialect.delimiter, names) {
            return None;
        }
        let name = |range: &Range<usize>| without_note(&text[range.clone()]);
        if names.iter().all(|range| rules.field(name(range), false).is_plain()) {
            return None;
        }
        let fields = rules.fields(names.iter().map(name));
        let is_exact: Vec<bool> =
            names.iter().map(|range| rules.is_whole_key(name(range))).collect();
        let has_exact_key = fields.iter().zip(&is_exact).any(|(field, &is_exact)| {
            is_exact && matches!(field.claim, Some((_, Claim::Certain | Claim::Likely)))
        });
        let is_padded = names.iter().any(|name| {
            text.back(text.skip_back(name.start, 1, |byte| matches!(byte, b'\'' | b'"')), 1) == b' '
        });
        let has_level = names.iter().any(|range| is_level(name(range)))
            && text[start..end].iter().any(u8::is_ascii_lowercase);
        Some(Self {
            dialect,
            prefix,
            next: breaks.line(text, end, MAX_HEADER).next?,
            is_tight: has_exact_key && !has_prefix && !is_padded && !has_level,
            names: names.clone(),
            places,
            fields,
            is_exact,
        })
    }
}

#[inline]
fn is_header_byte(byte: u8) -> bool {
    ((byte >= b' ') | (byte == b'\t'))
        & (byte != b':')
        & (byte != b'=')
        & (byte != b'<')
        & (byte != b'[')
        & (byte != b'{')
        & (byte != b'\\')
}

/// Whether it ends with a word in lower case and a full stop, and has no delimiter but the comma.
fn ends_sentence(text: &[u8]) -> bool {
    let Some(words) = text.strip_suffix(b".") else { return false };
    let last = words.skip_back(words.len(), 24, |byte| byte.is_ascii_lowercase() || byte >= 0x80);
    words.back(last, 1) == b' '
        && words.len() - last > 3
        && memchr::memchr3(b';', b'|', b'\t', words).is_none()
}

fn commonest_delimiter(text: &[u8], line: Range<usize>, breaks: Breaks) -> Delimiter {
    const DELIMITERS: [Delimiter; 4] =
        [Delimiter::Byte(b';'), Delimiter::Tab, Delimiter::Byte(b','), Delimiter::Bar];
    let count = |delimiter: Delimiter| {
        let [first, second] = delimiter.first_bytes().unwrap_or_default();
        let candidates = memchr::memchr2_iter(first, second, &text[line.clone()]);
        candidates
            .filter_map(|at| Dialect { breaks, delimiter }.delimiter_end(text, line.start + at))
            .count()
    };
    let counts = DELIMITERS.map(count);
    let commonest = DELIMITERS.into_iter().zip(counts).rev().max_by_key(|&(_, count)| count);
    commonest.filter(|&(_, count)| count > 0).map_or(Delimiter::None, |(delimiter, _)| delimiter)
}

/// Where the names start in `…:00,123 INFO exported id,senha`: at the word before the first delimiter that is
/// no part of a number. `from` is past the last byte that no header has.
fn past_prefix(dialect: Dialect, text: &[u8], from: usize) -> Option<usize> {
    let is_delimiter =
        |&at: &usize| dialect.delimiter_end(text, at).is_some_and(|next| !is_digit(text.at(next)));
    let delimiter = (from..text.len()).find(is_delimiter)?;
    let name_end = text.skip_back(delimiter, delimiter - from, is_blank);
    let has_edge = dialect.delimiter == Delimiter::Bar
        && (text.has_before(trimmed(text, from..text.len()).end, &text[delimiter..=delimiter])
            || text[delimiter] != b'|');
    Some(if has_edge {
        delimiter
    } else {
        text.skip_back(name_end, name_end - from, |byte| !is_blank(byte))
    })
}

/// Two blanks part names. So does one, as pandas prints them, unless the words make one key or are capitalised.
fn aligned_names(
    rules: &RuleSet,
    text: &[u8],
    line: Range<usize>,
    names: &mut Vec<Range<usize>>,
    places: &mut Vec<Range<usize>>,
) -> Option<()> {
    let is_sentence = text[line.clone()].iter().any(|byte| b"\"'#*/&;".contains(byte));
    if is_sentence {
        return None;
    }
    let is_lower_case = !text[line.clone()].iter().any(u8::is_ascii_uppercase);
    for Word { bytes, place } in words(text, line) {
        match names.last_mut().zip(places.last_mut()) {
            Some((name, name_place))
                if name.end + 1 == bytes.start
                    && (!is_lower_case || rules.is_whole_key(&text[name.start..bytes.end])) =>
            {
                (name.end, name_place.end) = (bytes.end, place.end);
            }
            _ => {
                names.push(bytes);
                places.push(place);
            }
        }
    }
    (names.len() > 1).then_some(())
}

/// Whether the cells are a few words each, where a log line, a row of data or a line of code would have more.
fn are_names(text: &[u8], delimiter: Delimiter, names: &[Range<usize>]) -> bool {
    let has_number = |name: &[u8]| {
        name.windows(5).any(|five| five.iter().all(|byte| matches!(byte, b'-'..=b'9')))
    };
    let is_name = |name: &[u8]| {
        let opens = name.iter().filter(|&&byte| byte == b'(').count();
        name.len() <= MAX_NAME
            && !has_number(name)
            && !name.contains(&b'"')
            && opens == name.iter().filter(|&&byte| byte == b')').count()
            && !matches!(name, [b'\'', ..] | [b'/', b'/' | b'*', ..] | [.., b']' | b'}'])
    };
    let filled = || names.iter().map(|name| &text[name.clone()]).filter(|name| !name.is_empty());
    let has_word = |name: &[u8]| letter_at(name, name.skip(0, |byte| !is_alnum(byte))).is_some();
    // `password,` is an item of a list, and `import a.token;` a statement.
    let is_lone = filled().count() == 1 && !matches!(delimiter, Delimiter::None | Delimiter::Bar);
    // A line of base64 or a path may end like a key too.
    let is_other_text = |name: &[u8]| {
        name.len() > 40 || name.iter().any(|byte| b"/+.".contains(byte)) || count_digits(name) > 2
    };
    if delimiter == Delimiter::None && filled().any(is_other_text) {
        return false;
    }
    !is_lone && filled().all(is_name) && filled().any(has_word)
}

/// Without a note such as "(dd/mm/aaaa)".
fn without_note(name: &[u8]) -> &[u8] {
    name[..name.skip(0, |byte| byte != b'(')].trim_ascii()
}
