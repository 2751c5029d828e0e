//! What a viewer or a collector of logs puts before every line, whatever the line holds.

use super::bytes::{Around, is_alnum, is_backslash, is_digit, is_line_end, is_token_byte};
use super::set::set;

/// No margin is longer.
const MAX_MARGIN: usize = 256;

/// Whose margin it is: a number made of its letters, which name the file, the container or the program.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Margin(u32);

impl Margin {
    /// That of the line which holds `at`, and where the line's content starts.
    pub fn before(text: &[u8], at: usize) -> Option<(Self, usize)> {
        let line = line_start(text, at)?;
        Self::at(text, line).filter(|&(_, content)| content <= at)
    }

    pub fn at(text: &[u8], start: usize) -> Option<(Self, usize)> {
        let end = margin_end(text, start)?;
        let letters = text[start..end].iter().filter(|byte| byte.is_ascii_alphabetic());
        let number = letters
            .fold(0_u32, |number, &letter| number.wrapping_mul(31).wrapping_add(letter.into()));
        Some((Self(number), end))
    }

    /// Where the content starts, if the line at `start` has this margin.
    pub fn end(self, text: &[u8], start: usize) -> Option<usize> {
        Self::at(text, start).filter(|&(margin, _)| margin == self).map(|(_, end)| end)
    }
}

/// Whether the numbers of the line at `start` and of the one above show that `grep` left out lines between them.
pub(crate) fn follows_omission(text: &[u8], start: usize) -> bool {
    let number = |line: usize| {
        let last = text.skip_back(viewer_margin_end(text, line)?, 3, |byte| !is_digit(byte));
        str::from_utf8(&text[text.skip_back(last, 8, is_digit)..last]).ok()?.parse::<u32>().ok()
    };
    let above = || number(line_start(text, text.skip_back(start, 2, is_line_end))?);
    number(start).is_some_and(|own| above().is_some_and(|above| own != above + 1))
}

/// The end of the margin, of any kind, of the line at `start`.
pub(crate) fn margin_end(text: &[u8], start: usize) -> Option<usize> {
    let stamped = |start| time_end(text, start).map(|end| source_end(text, end).unwrap_or(end));
    match container_prefix_end(text, start) {
        Some(end) => stamped(end).or(Some(end)),
        // A line that a diff adds.
        None if text.at(start) == b'+'
            && !matches!(text.at(start + 1), b'+' | b'-' | b'0'..=b'9') =>
        {
            Some(start + 1)
        }
        None => stamped(start).or_else(|| viewer_margin_end(text, start)),
    }
}

/// The end of Compose's `web-1  | ` at `start`.
pub(crate) fn container_prefix_end(text: &[u8], start: usize) -> Option<usize> {
    let near = text.until(start + 96);
    let name_end = near.skip_long(
        start,
        set!(|byte| is_alnum(byte) | (byte == b'-') | (byte == b'_') | (byte == b'.')),
    );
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
    let name_end = near.skip_long(start, set!(|byte| is_token_byte(byte) | (byte >= 0x80)));
    let extension = near.skip_back(name_end, 5, |byte| byte.is_ascii_lowercase());
    let is_file = near.at(name_end) == b':'
        && (start + 2..name_end).contains(&extension)
        && near[extension - 1] == b'.';
    if is_file {
        return number_end(near, name_end + 1)
            .or((near.at(name_end + 1) > b' ').then_some(name_end + 1));
    }
    // Around a match, `grep` writes `a.yml-13-`.
    let number = near.skip_back(name_end.saturating_sub(1), 8, is_digit);
    if near.has_before(name_end, b"-")
        && near.back(number, 1) == b'-'
        && near[start.min(number)..number].has_any(b".")
    {
        return number_end(near, number);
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
        [_, _, _, b' ', _, b'0'..=b'9', b' ', _, _, b':', _, _, b':', ..]
            if text[start].is_ascii_alphabetic() =>
        {
            start + 7
        }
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
    // Syslog may leave out the process, and has no `Z` or zone in its time.
    if near.at(host_end) == b' ' && near.has(program_end, b": ") && near.back(start, 10) == b' ' {
        return Some(program_end + 2);
    }
    let number_end = near.skip(program_end + 1, is_digit);
    let is_source =
        near.at(host_end) == b' ' && near.at(program_end) == b'[' && near.has(number_end, b"]: ");
    is_source.then_some(number_end + 3)
}

fn line_start(text: &[u8], at: usize) -> Option<usize> {
    let start = text.skip_back_long(at, 2 * MAX_MARGIN, set!(|byte| !is_line_end(byte)));
    is_line_end(text.back(start, 1)).then_some(start)
}
