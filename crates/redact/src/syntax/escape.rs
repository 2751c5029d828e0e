//! JSON's escapes, which a mask must leave whole or take whole.

use super::bytes::{Around, is_backslash, is_escape_letter, is_line_end};
use super::quote::MAX_BACKSLASHES;
use super::set::{Set, WIDTH};

/// The length of `u001b`.
const CODE: usize = 5;
/// How far back a string's opening quote is looked for.
const STRING_REACH: usize = 4096;

/// Where a value that seems to start at `start` can be cut from the text before it.
#[inline]
pub(crate) fn whole_start(text: &[u8], start: usize) -> usize {
    if !may_be_in_escape(text, start) || !text[start.saturating_sub(CODE)..start].contains(&b'\\') {
        start
    } else if is_escape_letter(text, start) {
        start + 1
    } else if let Some(end) = code_around(text, start) {
        end
    } else if text[start - 1] == b'\\' && b"bf/".contains(&text.at(start)) && is_quoted(text, start)
    {
        // The letter may as well be the value's, as in `CORP\fabio`, so the escape goes with it.
        let run = start - text.skip_back(start, MAX_BACKSLASHES, is_backslash);
        start - (1 << run.trailing_zeros())
    } else {
        start
    }
}

/// The same for the text after a value.
#[inline]
pub(crate) fn whole_end(text: &[u8], end: usize) -> usize {
    if !may_be_in_escape(text, end) {
        return end;
    } else if text.back(end, 1) != b'\\' {
        return code_around(text, end).unwrap_or(end);
    }
    let is_odd = (end - text.skip_back(end, MAX_BACKSLASHES, is_backslash)) % 2 == 1;
    end - usize::from(is_odd && b"\"\\/bfnrtu".contains(&text.at(end)))
}

/// Rules out nearly every cut with one look at the bytes before it.
#[inline(always)]
fn may_be_in_escape(text: &[u8], at: usize) -> bool {
    let before = text.get(..at).and_then(<[u8]>::last_chunk);
    before.is_none_or(|&before| b"\\".flags(before) >> (WIDTH - CODE) != 0)
}

/// The end of the `\u001b` that a cut `at` would divide.
#[inline]
fn code_around(text: &[u8], at: usize) -> Option<usize> {
    let letter = (at.saturating_sub(CODE)..at).rfind(|&before| text[before] == b'\\')? + 1;
    let (first, digits) = text.get(letter..letter + CODE)?.split_first()?;
    (*first == b'u' && digits.iter().all(u8::is_ascii_hexdigit)).then_some(letter + CODE)
}

fn is_quoted(text: &[u8], at: usize) -> bool {
    let start = text.skip_back(at, STRING_REACH, |byte| byte != b'"' && !is_line_end(byte));
    text.back(start, 1) == b'"' || at - start == STRING_REACH
}
