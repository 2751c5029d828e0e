//! Finds a line's own time, which stands before its message. A date within the message is about something else.

use super::json::rank_of_key;
use super::{Calendar, Reading};

/// How far into a line its timestamp may be.
const REACH: usize = 256;
/// After this many words in a row, the message has begun.
const PROSE: usize = 3;

#[derive(Clone, Copy)]
pub(super) enum OwnTime {
    Known(Option<Reading>),
    /// The record is JSON, with its time in a field.
    InJson {
        follows_prefix: bool,
    },
}

/// With `is_utc`, a time that names no zone is in UTC.
pub(super) fn own_time(record: &[u8], calendar: &Calendar, is_utc: bool) -> OwnTime {
    let record = record.strip_prefix("\u{feff}".as_bytes()).unwrap_or(record);
    let record = record.strip_prefix(b"\x1E").unwrap_or(record).trim_ascii_start();
    if opens_json(record) {
        return OwnTime::InJson { follows_prefix: false };
    }
    let start = &record[..record.len().min(REACH)];
    let line = &start[..memchr::memchr(b'\n', start).unwrap_or(start.len())];
    if let Some(reading) = calendar.read_leading_epoch(line) {
        return OwnTime::Known(Some(reading));
    }
    let json = memchr::memchr_iter(b'{', line).find(|&at| line.get(at + 1) == Some(&b'"'));
    for clock in calendar.clocks(&line[..json.unwrap_or(line.len())], is_utc) {
        let before = &line[..clock.start];
        let is_in_value =
            || before.rsplit(|&byte| byte == b'"').nth(1).is_some_and(|key| key.ends_with(b"="));
        let is_own = key_before(before).map_or_else(
            || !ends_in_prose(before) && !is_in_value(),
            |key| rank_of_key(key).is_some(),
        );
        if is_own {
            return OwnTime::Known(clock.reading);
        }
    }
    match json {
        Some(at) if !ends_in_prose(&line[..at]) && key_before(&line[..at]).is_none() => {
            OwnTime::InJson { follows_prefix: true }
        }
        _ => OwnTime::Known(None),
    }
}

/// An object, or lists that start with one or with another list of strings.
fn opens_json(record: &[u8]) -> bool {
    let is_filler = |byte: &&u8| **byte == b'[' || byte.is_ascii_whitespace();
    let (filler, rest) = record.split_at(record.iter().take(REACH).take_while(is_filler).count());
    let lists = filler.iter().filter(|&&byte| byte == b'[').count();
    rest.starts_with(b"{") || (lists > 1 && rest.starts_with(b"\""))
}

/// The key of `key=`, `key="`, `"key":"` or `'key': '`.
fn key_before(before: &[u8]) -> Option<&[u8]> {
    let unquoted = |text| trim_end(text, b"\"'\\ ");
    let key = match unquoted(before) {
        [key @ .., b'='] => key,
        [key @ .., b'"' | b'\'', b':'] => unquoted(key),
        _ => return None,
    };
    key.rsplit(|byte| !byte.is_ascii_alphanumeric() && !b"_@".contains(byte)).next()
}

fn trim_end<'a>(text: &'a [u8], bytes: &[u8]) -> &'a [u8] {
    &text[..text.len() - text.iter().rev().take_while(|byte| bytes.contains(byte)).count()]
}

/// As in `ERROR pedido criado em `. A prefix has names and levels, but no such run of words.
fn ends_in_prose(before: &[u8]) -> bool {
    let is_word = |word: &&[u8]| {
        !word.is_empty() && word.iter().all(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
    };
    let text = trim_end(before, b" :");
    text.last().is_some_and(|last| !last.is_ascii_uppercase())
        && text.rsplit(|&byte| byte == b' ').take(PROSE).take_while(is_word).count() == PROSE
}
