//! Tells whether the line around a key's name may be a table's header.

use std::ops::Range;

use super::cells::{Delimiter, Dialect, Word, colour_code_start, is_rule, trimmed, words};
use crate::rules::RuleSet;
use crate::rules::field::Claim;
use crate::syntax::bytes::{
    Around, control_sequence_end, count_digits, has_substance, is_alnum, is_backslash, is_blank,
    is_digit, is_line_end,
};
use crate::syntax::letters::letter_at;
use crate::syntax::lines::{Breaks, Prefix, is_level, starts_log_record};
use crate::syntax::margin::{container_prefix_end, viewer_margin_end};
use crate::syntax::quote::MAX_BACKSLASHES;
use crate::syntax::set::set;
use crate::syntax::tokens::is_among;
use crate::{Field, ValueKind};

const MAX_HEADER: usize = 32 << 10;
const MAX_NAME: usize = 120;
const MAX_ALIGNED: usize = 128;
/// A header that starts within this many bytes of a text is at its top.
const TOP: usize = 128;
const TYPES: [&str; 8] =
    ["varchar", "nvarchar", "varchar2", "character varying", "integer", "bigint", "string", "str"];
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
    /// It has a personal name that is exact, and either starts the text or has no prefix, indentation or padding.
    pub is_tight: bool,
    /// Blanks stand before some name.
    pub is_padded: bool,
    /// It starts the text, or stands under a short title there.
    pub is_first: bool,
}

/// The end of the text from `from` on that a header could hold, and its breaks if a line ends there.
pub(super) fn end_of_names(text: &[u8], from: usize) -> (usize, Option<Breaks>) {
    let near = text.until(from + MAX_HEADER);
    let mut end = from;
    loop {
        end = near.skip_long(end, set!(is_header_byte));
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
                None if is_header_byte(text[first - 1]) || text[first - 1] == b'\\' => {
                    // A colour code ends in `m`.
                    let start = breaks.back_to_possible_start(text, first - 1, floor);
                    first = text.skip_back_long(
                        first - 1,
                        first - 1 - start,
                        set!(|byte| is_header_byte(byte) && byte != b'm'),
                    );
                }
                None => break,
            }
        }
        let delimiter = commonest_delimiter(text, first..end, breaks);
        let mut dialect = Dialect { breaks, delimiter };
        let mut start = first;
        let mut prefix = None;
        let line = breaks.line_start(text, first);
        let numbered = line
            .and_then(|line| viewer_margin_end(text, line))
            .filter(|&content| (first..word_end).contains(&content) && !is_digit(text[content]));
        if let Some(content) = numbered {
            start = content + usize::from(text.has_before(content + 1, b": "));
            prefix = line.and_then(|line| Prefix::of_viewer(text, line));
            dialect.delimiter = commonest_delimiter(text, start..end, breaks);
        } else if !breaks.starts_line(text, first) {
            // A mask stands where a value did, which no header has.
            if rules
                .mask_end(text, text.skip_back(first, 40, |byte| byte != b'[').saturating_sub(1))
                .is_some_and(|end| end >= first)
            {
                return None;
            }
            start = past_prefix(dialect, text.until(end), first).filter(|&at| at < word_end)?;
            prefix = line.and_then(|line| Prefix::of(&text[line..start]));
        } else if let Some(message) = container_prefix_end(text, first) {
            start = message.min(end);
            prefix = Prefix::of(&text[first..start]);
            dialect.delimiter = commonest_delimiter(text, start..end, breaks);
        }
        let has_prefix = numbered.is_none() && (start > first || !breaks.starts_line(text, first));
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
            // Jira doubles the bars of a header.
            if text.has(start, b"||") && names.iter().skip(1).step_by(2).all(Range::is_empty) {
                *names = names.iter().step_by(2).cloned().collect();
            }
        } else if memchr::memmem::find(&text[start..content.end], b"  ").is_some()
            && text[content.clone()].has_any(b" ")
        {
            dialect.delimiter = Delimiter::Blanks;
            aligned_names(rules, text, start..end, names, &mut places)?;
        } else if has_prefix {
            return None;
        } else {
            dialect.split(text, start..end, false, names);
        }
        let is_first = first < TOP && !has_prefix;
        let is_statement = has_prefix && text[end - 1] == b';';
        if is_statement || !are_names(text, dialect.delimiter, names) || places.len() > MAX_ALIGNED
        {
            return None;
        }
        let is_sentence = dialect.delimiter == Delimiter::Byte(b',')
            && names.iter().any(|name| is_padded(text, name))
            && names
                .iter()
                .any(|name| text[name.clone()].iter().filter(|&&byte| byte == b' ').count() > 3);
        // An indented list goes on after its comma.
        let goes_on = is_blank(text.at(start)) && text.back(end, 1) == b',';
        if (is_sentence || goes_on) && !is_first {
            return None;
        }
        let header = Self::of_names(rules, text, dialect, names, end, is_first)?;
        // Under another lone word it is an item of a list, such as that of a folder.
        let is_item =
            names.len() == 1 && !header.is_padded && follows_lone_word(text, breaks, first);
        let is_secret = |(rule, _)| rules[rule].kind() == ValueKind::Secret;
        if is_item && header.fields[0].claim.is_some_and(is_secret) {
            return None;
        }
        let has_number = first > 0
            && names.iter().any(|name| {
                is_digit(text.at(name.start)) && (count_digits(&text[name.clone()]) > 1)
            });
        let is_tight = header.is_tight && !(has_prefix || is_item || has_number);
        // Under a line of as many cells it is a row.
        let is_row = || {
            let above_end = text.skip_back(first, 2, is_line_end);
            let above = breaks
                .line_start(text, above_end)
                .map(|above| above..above_end)
                .filter(|above| above.end < first);
            let mut cells = Vec::new();
            above.is_some_and(|above| {
                !is_rule(&text[above.clone()])
                    && !dialect.split(text, above, false, &mut cells)
                    && cells.len() == names.len()
            })
        };
        (is_tight || names.len() == 1 || !(is_row() || is_sentence)).then_some(Self {
            prefix,
            places,
            is_tight,
            ..header
        })
    }

    /// A file's first line is a header even if a few of its names are odd, as `peso [kg]` and `2027-01` are.
    pub fn of_first_line(
        rules: &RuleSet,
        text: &[u8],
        word_end: usize,
        names: &mut Vec<Range<usize>>,
    ) -> Option<Self> {
        let end = (word_end < TOP * 16).then(|| text.until(MAX_HEADER).line_end(0))?;
        let start = if text.has(0, BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        if end < word_end
            || end == text.len().min(MAX_HEADER)
            || b"{[<(".contains(&text[start])
            || starts_log_record(text, start)
        {
            return None;
        }
        let dialect = Dialect {
            breaks: Breaks::RAW,
            delimiter: commonest_delimiter(text, start..end, Breaks::RAW),
        };
        names.clear();
        dialect.split(text, start..end, false, names);
        let is_plain = |name: &&Range<usize>| {
            text[(*name).clone()].iter().copied().all(is_header_byte)
                && are_names(text, Delimiter::Bar, std::slice::from_ref(name))
        };
        if memchr::memchr_iter(b'[', &text[..end]).any(|at| rules.mask_end(text, at).is_some()) {
            return None;
        }
        let plain = names.iter().filter(is_plain).count();
        let header = (plain > 1 && 2 * plain > names.len())
            .then(|| Self::of_names(rules, text, dialect, names, end, true))?;
        header.filter(|header| header.is_tight && !header.is_padded)
    }

    /// `end` is that of the line.
    fn of_names(
        rules: &RuleSet,
        text: &[u8],
        dialect: Dialect,
        names: &[Range<usize>],
        end: usize,
        is_first: bool,
    ) -> Option<Self> {
        let name = |range: &Range<usize>| without_note(&text[range.clone()]);
        if names.iter().all(|range| rules.field(name(range), false).is_plain()) {
            return None;
        }
        let fields = rules.fields(names.iter().map(name));
        let is_title = |name: &[u8]| {
            is_first
                && names.len() > 1
                && name.split(|&byte| byte == b' ').all(|word| !word.at(0).is_ascii_lowercase())
        };
        let is_exact: Vec<bool> = names
            .iter()
            .map(name)
            .map(|name| !name.starts_with(b"/") && (rules.is_whole_key(name) || is_title(name)))
            .collect();
        let has_exact_key = fields.iter().zip(&is_exact).any(|(field, &is_exact)| {
            is_exact && matches!(field.claim, Some((_, Claim::Certain | Claim::Likely)))
        });
        let has_level = names.iter().any(|range| is_level(name(range)))
            && text[names[0].start..end].iter().any(u8::is_ascii_lowercase);
        // `senha,varchar` is a row of a schema.
        let has_type = names.iter().any(|range| is_among(name(range), &TYPES));
        // Indented, or with a comma at its end, it is a list in a program.
        let is_loose = !is_first || is_padded(text, &names[0]) || names[names.len() - 1].is_empty();
        let is_padded = names.iter().any(|name| is_padded(text, name));
        Some(Self {
            dialect,
            prefix: None,
            next: dialect.breaks.line(text, end, MAX_HEADER).next?,
            names: names.to_vec(),
            places: Vec::new(),
            fields,
            is_exact,
            is_tight: has_exact_key && !((is_padded && is_loose) || has_level || has_type),
            is_padded,
            is_first,
        })
    }
}

fn is_padded(text: &[u8], name: &Range<usize>) -> bool {
    text.back(text.skip_back(name.start, 1, |byte| matches!(byte, b'\'' | b'"')), 1) == b' '
        && !text.has_before(name.start, b": ")
}

#[inline]
const fn is_header_byte(byte: u8) -> bool {
    ((byte >= b' ') | (byte == b'\t'))
        & (byte != b':')
        & (byte != b'=')
        & (byte != b'<')
        & (byte != b'[')
        & (byte != b'{')
        & (byte != b'\\')
}

/// Whether the line above the one at `start` is a single word, and no title or rule.
fn follows_lone_word(text: &[u8], breaks: Breaks, start: usize) -> bool {
    let end = match breaks.backslashes {
        0 => text.skip_back(start, 1 + usize::from(text.has_before(start, b"\r\n")), is_line_end),
        backslashes if text.back(start, 1) == b'n' => start - 1 - backslashes,
        _ => return false,
    };
    let above = breaks.line_start(text, end).map_or(&[][..], |above| &text[above..end]);
    let is_word = has_substance(above) && !above.iter().any(|byte| b" \t,;:".contains(byte));
    end < start && (is_word || is_folder(above))
}

/// `ls` heads each folder's files with its path.
pub(super) fn is_folder(line: &[u8]) -> bool {
    matches!(line, [b'/' | b'.', .., b':'])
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
    const FIRST_BYTES: &[u8; 6] = b";,\t\\|\xE2";
    let (near, mut counts) = (text.until(line.end), [0_usize; 4]);
    let mut at = near.find_any(line.start, FIRST_BYTES);
    while at < line.end {
        for (count, delimiter) in counts.iter_mut().zip(DELIMITERS) {
            *count += usize::from(Dialect { breaks, delimiter }.delimiter_end(text, at).is_some());
        }
        at = near.find_any(at + 1, FIRST_BYTES);
    }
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
    // The options of a program's help are lined up too.
    if is_sentence || text[line.clone()].trim_ascii_start().starts_with(b"-") {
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
        name.count_of(set!(|byte| matches!(byte, b'-'..=b'9'))) >= 5
            && name.windows(5).any(|five| five.iter().all(|byte| matches!(byte, b'-'..=b'9')))
    };
    let is_plain = |name: &[u8]| {
        let is_path = name.has_any(b"/")
            && name.has_any(b".")
            && !name.iter().any(|byte| matches!(byte, b' ' | b'A'..=b'Z'));
        !name.has_any(b"\"")
            && name.count_of(b"(") == name.count_of(b")")
            && !has_number(name)
            && !is_path
    };
    let is_name = |name: &[u8]| {
        name.len() <= MAX_NAME
            && !matches!(name, [b'\'', ..] | [b'/', b'/' | b'*', ..] | [.., b']' | b'}'])
            && (!name.has_any(set!(|byte| matches!(byte, b'"' | b'(' | b')' | b'-'..=b'9')))
                || is_plain(name))
    };
    let filled = || names.iter().map(|name| &text[name.clone()]).filter(|name| !name.is_empty());
    let has_word = |name: &[u8]| letter_at(name, name.skip(0, |byte| !is_alnum(byte))).is_some();
    // `password,` is an item of a list, and `import a.token;` a statement.
    let is_item = |name: &Range<usize>| {
        is_blank(text.back(name.start, 1))
            || text[name.clone()].iter().any(|byte| b". *".contains(byte))
            || (delimiter == Delimiter::Byte(b',') && names.len() == 2 && !names[0].is_empty())
    };
    let is_lone = filled().count() == 1
        && !matches!(delimiter, Delimiter::None | Delimiter::Bar)
        && names.iter().any(is_item);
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
