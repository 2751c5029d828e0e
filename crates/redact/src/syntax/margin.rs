//! What a viewer or a collector of logs puts before every line, whatever the line holds.

use super::bytes::{Around, is_alnum, is_backslash, is_digit, is_token_byte};

/// No margin is longer.
const MAX_MARGIN: usize = 256;

/// The end of the margin, of any kind, of the line at `start`.
pub(crate) fn margin_end(text: &[u8], start: usize) -> Option<usize> {
    let stamped = |start| time_end(text, start).map(|end| source_end(text, end).unwrap_or(end));
    match container_prefix_end(text, start) {
        Some(end) => stamped(end).or(Some(end)),
        None => stamped(start).or_else(|| viewer_margin_end(text, start)),
    }
}

/// The end of Compose's `web-1  | ` at `start`.
pub(crate) fn container_prefix_end(text: &[u8], start: usize) -> Option<usize> {
    let near = text.until(start + 96);
    let name_end = near
        .skip_long(start, |byte| is_alnum(byte) | (byte == b'-') | (byte == b'_') | (byte == b'.'));
    if name_end == start {
        return None;
    }
    let number = text.skip_back(name_end, 3, is_digit);
    let bar = near.skip(name_end, |byte| byte == b' ');
    let is_numbered = number < name_end && matches!(text.back(number, 1), b'-' | b'_');
    (is_numbered && number > start + 1 && bar > name_end && text.has(bar, b"| ")).then_some(bar + 2)
}

/// The end of the line's number or its file's name, as `cat -n`, `grep` and agents' viewers write them.
pub(crate) fn viewer_margin_end(text: &[u8], start: usize) -> Option<usize> {
    let near = text.until(start + MAX_MARGIN);
    let name_end = near.skip_long(start, |byte| is_token_byte(byte) | (byte >= 0x80));
    let extension = near.skip_back(name_end, 5, |byte| byte.is_ascii_lowercase());
    let is_file = near.at(name_end) == b':'
        && (start + 2..name_end).contains(&extension)
        && near[extension - 1] == b'.';
    if is_file {
        return number_end(near, name_end + 1)
            .or((near.at(name_end + 1) > b' ').then_some(name_end + 1));
    }
    number_end(near, near.until(start + 8).skip(start, |byte| byte == b' '))
}

/// Past a line's number and the sign after it.
fn number_end(text: &[u8], first: usize) -> Option<usize> {
    let end = text.until(first + 8).skip(first, is_digit);
    let letter = text.skip(end, is_backslash);
    match text.get(end..)? {
        _ if end == first || text[first] == b'0' => None,
        // A time of day.
        [b':', b'0'..=b'5', b'0'..=b'9', b':', ..] => None,
        // A line around a match of `grep`, if it is indented.
        [b':' | b'\t', ..] | [b'-', b' ', b' ', ..] => Some(end + 1),
        [0xE2, 0x86, 0x92, ..] => Some(end + "→".len()),
        _ => (letter > end && text.at(letter) == b't').then_some(letter + 1),
    }
}

/// Past `2027-01-04T10:15:01Z ` or syslog's `Jan  4 10:15:01 `.
fn time_end(text: &[u8], start: usize) -> Option<usize> {
    let clock = match text.get(start..)? {
        [b'2', b'0', _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', ..] => start + 11,
        [b'A'..=b'Z', _, _, b' ', _, b'0'..=b'9', b' ', _, _, b':', _, _, b':', ..] => start + 7,
        _ => return None,
    };
    let end = text.until(clock + 32).skip(clock, |byte| matches!(byte, b'+'..=b':' | b'Z'));
    (text.at(end) == b' ').then_some(end + 1)
}

/// Past the journal's `host program[7]: `.
fn source_end(text: &[u8], start: usize) -> Option<usize> {
    let near = text.until(start + MAX_MARGIN);
    let host_end = near.skip(start, is_token_byte);
    let program_end = near.skip(host_end + 1, is_token_byte);
    let number_end = near.skip(program_end + 1, is_digit);
    let is_source =
        near.at(host_end) == b' ' && near.at(program_end) == b'[' && near.has(number_end, b"]: ");
    is_source.then_some(number_end + 3)
}

/// Where the content of the line that holds `at` starts, if the line has a margin.
pub(crate) fn content_start(text: &[u8], at: usize) -> Option<usize> {
    let floor = at.saturating_sub(2 * MAX_MARGIN);
    let line = match memchr::memrchr2(b'\n', b'\r', &text[floor..at]) {
        Some(end) => floor + end + 1,
        None => (floor == 0).then_some(0)?,
    };
    margin_end(text, line).filter(|&content| content <= at)
}
