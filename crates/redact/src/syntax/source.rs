//! Tells source code from logs and data by the look of its lines.

use std::cell::Cell;

use super::bytes::{Around, is_alnum, is_backslash, is_blank, is_digit, is_line_end};
use super::lines::{ends_any_line, starts_log_record};
use super::set::set;
use super::tokens::Words;

/// A longer line is no source code, or is minified.
const MAX_LINE: usize = 256;
/// This many lines above one have a say, and this many of them must be statements or comments.
const NEIGHBOURS: usize = 16;
const ENOUGH: usize = 2;
const SLOTS: usize = 128;

/// A line that starts with one of these is a statement, if it is punctuated like one.
const KEYWORDS: Words = Words::of(
    "abstract assert async await case class const def del elif else elsif except export final fn for \
    foreach func function if impl interface internal lambda let local my namespace override private protected pub public raise \
    readonly resource return static struct switch throw try type typedef unless use val var void when while with yield",
);

/// These need no punctuation.
const DECLARING: Words = Words::of("def end pub readonly attr_reader attr_accessor");

/// A line that is one of these heads a part of a docstring.
const HEADINGS: Words =
    Words::of("Args: Arguments: Attributes: Example: Parameters: Raises: Returns: Yields:");

const SIMPLE_TYPES: Words = Words::of("str &str int bool float bytes String usize");

/// What the lines that were last looked at say. The keys of one record all ask about the same lines above them.
pub(crate) struct Neighbours {
    known: [Cell<Option<Neighbour>>; SLOTS],
    is_used: Cell<bool>,
}

#[derive(Clone, Copy)]
struct Neighbour {
    /// The start of the line below it, and its own.
    below: usize,
    start: usize,
    weight: usize,
    /// It is neither empty nor an item of a list.
    has_say: bool,
}

impl Default for Neighbours {
    fn default() -> Self {
        Self { known: [const { Cell::new(None) }; _], is_used: Cell::new(false) }
    }
}

impl Neighbours {
    /// To be called when the text changes.
    pub fn clear(&mut self) {
        if self.is_used.get() {
            *self = Self::default();
        }
    }

    /// Whether the line that holds `at` is source code, or a comment in it.
    pub fn is_in_source(&self, text: &[u8], at: usize) -> bool {
        start_of_text_line(text, at).is_some_and(|start| is_source_line(text, start, at, self))
    }

    /// The line above the one at `below`, unless it is a record of a log.
    fn above(&self, text: &[u8], below: usize) -> Option<Neighbour> {
        let slot = &self.known[below.wrapping_mul(0x9E37_79B9) >> 20 & (SLOTS - 1)];
        slot.get().filter(|known| known.below == below).or_else(|| {
            let end = text.skip_back(below.checked_sub(1)?, 8, is_backslash);
            let start = line_start(text, end).filter(|&start| !starts_log_record(text, start))?;
            let line = text[start..end].trim_ascii();
            let has_say = !line.is_empty() && !line.starts_with(b"* ");
            slot.set(Some(Neighbour { below, start, weight: weight(&text[start..end]), has_say }));
            self.is_used.set(true);
            slot.get()
        })
    }
}

/// The start of the line that holds `at`, unless it is plainly a record of a log.
pub(crate) fn start_of_text_line(text: &[u8], at: usize) -> Option<usize> {
    line_start(text, at)
        .filter(|&start| !matches!(text.at(start), b'{' | b'<') && !starts_log_record(text, start))
}

fn is_source_line(text: &[u8], mut start: usize, at: usize, neighbours: &Neighbours) -> bool {
    let most = text.len().min(start + MAX_LINE);
    let is_escaped = !is_line_end(text.back(start, 1));
    let end = match is_escaped {
        true => (at..most).find(|&end| ends_any_line(text, end)).unwrap_or(most.max(at)),
        false => text[..most].find_any(at, b"\n\r"),
    };
    let line = &text[start..end];
    if weight(line) > 0 || is_under_frame(text, start) {
        return true;
    }
    // `DB_PASS=abc` and `Senha: abc` are data wherever they stand.
    let is_comment = line.starts_with(b"# ") || line.starts_with(b"@");
    if !is_blank(line.at(0)) && !is_comment && !holds(line, b" = ") && !line.starts_with(b"\\t") {
        return false;
    }
    let (mut lines, mut total) = (0, 0);
    for _ in 0..2 * NEIGHBOURS {
        let Some(above) = (lines < NEIGHBOURS).then(|| neighbours.above(text, start)).flatten()
        else {
            break;
        };
        lines += usize::from(above.has_say);
        total += above.weight;
        if total >= ENOUGH {
            return true;
        }
        start = above.start;
    }
    false
}

/// Whether `at` is in a notice of copyright or authorship in a comment, which its subjects have published themselves.
pub(crate) fn is_in_credit(text: &[u8], at: usize) -> bool {
    const CREDITS: [&str; 12] = [
        "copyright",
        "©",
        "(c)",
        "author:",
        "authors:",
        "@author",
        "__author__",
        "maintainer:",
        "written by",
        "contributed by",
        "maintained by",
        "thanks to",
    ];
    // A value in a record follows its own punctuation.
    if matches!(text.back(at, 1), b';' | b'=')
        || text.has_before(at, b"\":\"")
        || text.has_before(at, b"\": \"")
    {
        return false;
    }
    let Some(start) = line_start(text, at) else { return false };
    let first = text.until(at).skip(start, is_blank);
    // `Author:` at the margin is a commit's, and `* Author:` an item of a list.
    let is_comment = match text[first..] {
        [b'#' | b';', ..] | [b'/', b'/' | b'*', ..] | [b'_', b'_', ..] | [b':', b'c', b'o', ..] => {
            true
        }
        [b'*' | b'|', ..] => first > start,
        _ => text.has(first, b"Copyright ") || text.has(first, b"(c) "),
    };
    let is_credited = |credit: &&str| {
        let found = text[first..at]
            .windows(credit.len())
            .rposition(|words| words.eq_ignore_ascii_case(credit.as_bytes()));
        // Only years and other authors stand between a credit and its name.
        let is_ordinary = |word: &[u8]| word.len() > 3 && word.iter().all(u8::is_ascii_lowercase);
        found.is_some_and(|found| {
            !text[first + found + credit.len()..at].split(|&byte| byte == b' ').any(is_ordinary)
        })
    };
    is_comment && CREDITS.iter().any(is_credited)
}

/// Python's tracebacks show a line of source under each `File "a.py", line 3`.
fn is_under_frame(text: &[u8], start: usize) -> bool {
    let end = start.saturating_sub(1);
    line_start(text, end).is_some_and(|above| {
        let line = text[above..end].trim_ascii_start();
        line.starts_with(b"File \"") && holds(line, b", line ")
    })
}

/// After a line end, escaped or not.
fn line_start(text: &[u8], at: usize) -> Option<usize> {
    let (floor, mut end) = (at.saturating_sub(MAX_LINE), at);
    loop {
        let start = text.back_to_any(end, end - floor, b"\n\r\\");
        match text[floor..start].last() {
            None => return (floor == 0).then_some(0),
            Some(b'\\') if start < at && text[start] == b'n' => return Some(start + 1),
            Some(b'\\') => end = start - 1,
            Some(_) => return Some(start),
        }
    }
}

/// How much a line says that it, and those below it, are source code.
fn weight(line: &[u8]) -> usize {
    // A listing or a diff has numbers and signs before each line.
    let first = line.skip_long(
        0,
        set!(
            |byte| matches!(byte, b' ' | b'\t' | b'+' | b'>' | b'|' | b'}' | b'0'..=b'9' | 0x80..)
        ),
    );
    // Digits that run into what follows start a date, a document or a phone number.
    let first =
        if is_digit(line.back(first, 1)) && b"-./".contains(&line.at(first)) { 0 } else { first };
    let code = line[first..].trim_ascii_end();
    let word = &code[..code.skip_long(0, set!(|byte| is_alnum(byte) || byte == b'_'))];
    let last = code.back(code.len(), 1);
    match code {
        [] => 0,
        [.., b' ', b'*', b'/'] if code[0] != b'*' && holds(code, b"/* ") => 1,
        [b'/', b'*', .., b'*', b'/'] | [b'/', b'/', b' ' | b'/' | b'!', ..] => 1,
        [b'"', b'"', b'"', ..] | [b'/', b'*', ..] | [b'*', b'/', ..] => ENOUGH,
        [b'*'] | [b'*', b' ', b'@', ..] => ENOUGH * usize::from(first > 0),
        [b'*', b' ', ..] => 0,
        [b':', ..]
            if code.starts_with(b":param")
                || code.starts_with(b":return")
                || code.starts_with(b":type") =>
        {
            ENOUGH
        }
        [b'#', b'a'..=b'z', ..] => usize::from(
            code.starts_with(b"#include")
                || code.starts_with(b"#define")
                || code.starts_with(b"#if"),
        ),
        [b'.', b'.', b' ', ..] if holds(code, b"::") => ENOUGH,
        [b'A'..=b'Z', ..] if HEADINGS.has(code) => ENOUGH * usize::from(first > 0),
        _ if matches!(word, b"import" | b"from" | b"package" | b"using") => {
            usize::from(last == b';' || holds(code, b"import ") && !holds(code, b": "))
        }
        _ => usize::from(is_statement(code, word, first > 0) || is_annotation(code, word)),
    }
}

fn is_statement(code: &[u8], word: &[u8], is_indented: bool) -> bool {
    let (last, after) = (code.back(code.len(), 1), &code[word.len()..]);
    let is_declaration =
        after.at(0) <= b' ' && DECLARING.has(word) && (word != b"end" || after.is_empty());
    let is_member = matches!(word, b"self" | b"this") && after.at(0) == b'.';
    if is_declaration || is_member {
        return true;
    }
    if !matches!(last, b';' | b'{' | b':') && !code.has_any(b"=(") {
        return false;
    }
    let has_call =
        has_around(code, b'(', |at| is_alnum(code.back(at, 1)) || code.back(at, 1) == b'!');
    let is_assignment = has_around(code, b'=', |at| {
        code.at(at + 1) == b' '
            && matches!(code[..at], [.., b' '] | [.., b' ', b'+'] | [.., b' ', b'|', b'|'])
    });
    if word.at(0).is_ascii_lowercase()
        && matches!(after.at(0), b' ' | b'(' | b'\n')
        && KEYWORDS.has(word)
    {
        let is_condition = last == b':' && (word != b"for" || holds(code, b" in "));
        if is_assignment || has_call || is_condition || matches!(last, b';' | b'{') {
            return true;
        }
    }
    let target_end = code.skip(0, |byte| {
        is_alnum(byte)
            || matches!(byte, b'_' | b'.' | b'$' | b'@' | b'[' | b']' | b'\'' | b'"' | b'-' | b'>')
    });
    if code[target_end..].trim_ascii_start().starts_with(b"= ") {
        let is_constant = is_indented && word.at(0).is_ascii_uppercase() && last == b'"';
        // A dump of locals has `born = datetime.date(…)`.
        let is_computed = matches!(last, b';' | b'(' | b'[')
            || (has_call && is_called(&code[target_end..]) && !holds(code, b"date"));
        if is_constant || is_computed || matches!(code[0], b'$' | b'@') {
            return true;
        }
    }
    let is_sql = word.len() > 2
        && !word.iter().any(u8::is_ascii_lowercase)
        && after.at(0) == b' '
        && !is_assignment;
    // A connection string or a cookie ends in a semicolon too.
    let is_setting = code.has_any(b"=") && !holds(code, b" =");
    holds(code, b" := ")
        || (last == b';' && !is_sql && !is_setting && (is_indented || has_call))
        || (last == b'{' && has_call)
}

/// Whether the right side of an assignment is a call or has several parts, unlike a password with a bracket in it.
fn is_called(assignment: &[u8]) -> bool {
    let value = assignment.trim_ascii_start()[1..].trim_ascii_start();
    let name_end = value.skip(0, |byte| byte.is_ascii_alphabetic() || b"_.:".contains(&byte));
    value.has_any(b" ")
        || (name_end > 2 && value.at(name_end) == b'(' && matches!(value.last(), Some(b')' | b',')))
}

/// `name: Optional[str]`, `name?: string` or `name: str = ""`.
fn is_annotation(code: &[u8], word: &[u8]) -> bool {
    let after = &code[word.len()..];
    let Some(kind) = after.strip_prefix(b": ") else {
        return !word.is_empty() && after.starts_with(b"?: ");
    };
    let end = kind.skip(0, |byte| is_alnum(byte) || matches!(byte, b'_' | b'.' | b'&'));
    let is_generic = kind.at(0).is_ascii_uppercase()
        && matches!(kind.at(end), b'[' | b'<')
        && !is_digit(kind.at(end + 1))
        && kind[1..end].iter().any(u8::is_ascii_lowercase)
        && b"[]<>,;\"".contains(&kind[kind.len() - 1]);
    let is_simple = SIMPLE_TYPES.has(&kind[..end]) && matches!(kind.at(end), b'\n' | b',' | b' ');
    !word.is_empty() && (is_generic || is_simple)
}

#[inline]
fn holds(text: &[u8], part: &[u8]) -> bool {
    // Blanks are common, so the search is for a later byte.
    has_around(text, part[1], |at| at > 0 && text.has(at - 1, part))
}

/// Whether `test` holds at any place of `byte`.
#[inline(always)]
fn has_around(text: &[u8], byte: u8, test: impl Fn(usize) -> bool) -> bool {
    let mut at = text.find_any(0, &[byte]);
    while at < text.len() && !test(at) {
        at = text.find_any(at + 1, &[byte]);
    }
    at < text.len()
}
