//! Compressed and encrypted bytes spell anything by chance, as they are and in base64.

use std::ops::Range;

use crate::syntax::bytes::{Around, is_alnum, is_escape_letter, is_line_end, skip_space_back};

/// So many characters of base64 beside a value show that it is part of them.
const SAMPLE: usize = 40;
/// One byte of noise in three reads as text, so this many in a row do not.
const TEXT_RUN: usize = 24;

/// Whether `range` lies inside a run of base64, which may be wrapped into lines, and is not the start of it.
#[inline]
pub(super) fn is_inside_base64(text: &[u8], range: &Range<usize>) -> bool {
    let before = text.back(range.start, 1);
    (is_base64(before) || is_line_end(before)) && is_amid_noise(text, range)
}

fn is_amid_noise(text: &[u8], range: &Range<usize>) -> bool {
    let is_plain = |&byte: &u8| is_base64(byte) || byte == b'\\';
    if !text[range.clone()].iter().all(is_plain) {
        return false;
    }
    let start = text.skip_back(range.start, 2 * SAMPLE, |byte| is_plain(&byte));
    let end = text.until(range.end + 2 * SAMPLE).skip(range.end, |byte| is_plain(&byte));
    let (before, after) = (&text[start..range.start], &text[range.end..end]);
    let is_at_line_start =
        before.is_empty() || (before.len() == 2 && is_escape_letter(text, start + 1));
    if is_at_line_start || is_line_end(text.back(start, 1)) {
        // A full line of the same width stands above.
        let above_end = skip_space_back(text, if is_at_line_start { range.start } else { start });
        let above = text.skip_back(above_end, 2 * SAMPLE, is_base64);
        let line_end = text.until(range.start + 2 * SAMPLE).skip(range.start, is_base64);
        if matches!(above_end - above, 60 | 64 | 72 | 76)
            && line_end - start <= above_end - above
            && is_noise(&text[above..above_end])
        {
            return true;
        }
    }
    !is_at_line_start
        && (is_noise(before)
            || (before.len() + after.len() >= SAMPLE
                && is_noise(&text[start..end])
                && is_noise_beside(before, after)))
}

/// Whether both cases change about as often as at random. Paths and names have long runs of one.
fn is_noise(run: &[u8]) -> bool {
    let count = |is_in: fn(&u8) -> bool| run.iter().filter(|byte| is_in(byte)).count();
    run.len() >= SAMPLE
        && count(u8::is_ascii_uppercase) * 5 >= run.len()
        && count(u8::is_ascii_lowercase) * 6 >= run.len()
        && count(|&byte| byte == b'/') * 6 <= run.len()
}

/// Whether a run is all base64, and has no word in it: its letters change case as often as at random.
pub(super) fn is_random(run: &[u8]) -> bool {
    let kind = |byte: &u8| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase());
    let changes = run.windows(2).filter(|pair| kind(&pair[0]) != kind(&pair[1])).count();
    let has_word = run.windows(9).any(|nine| nine.iter().all(u8::is_ascii_lowercase));
    run.iter().copied().all(is_base64)
        && is_noise(run)
        && changes * 9 >= run.len() * 4
        && !has_word
        && !run.iter().all(u8::is_ascii_alphabetic)
}

/// A token after a short path is noise by itself, so what lies around it must be too.
fn is_noise_beside(before: &[u8], after: &[u8]) -> bool {
    let capitals = before.iter().chain(after).filter(|byte| byte.is_ascii_uppercase()).count();
    capitals * 5 >= before.len() + after.len()
}

/// Whether a value in decoded bytes stands in text.
pub(super) fn stands_in_text(decoded: &[u8], range: Range<usize>) -> bool {
    let is_text = |byte: u8| matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r');
    let mut start = decoded.skip_back(range.start, TEXT_RUN, |byte| is_text(byte) || byte >= 0x80);
    let mut end =
        decoded.until(range.end + TEXT_RUN).skip(range.end, |byte| is_text(byte) || byte >= 0x80);
    // Accents come a few at a time, and bytes beyond ASCII are half of all noise.
    let is_readable = |run: &[u8]| {
        let accents =
            run.windows(2).filter(|pair| pair[0] == 0xC3 && pair[1] & 0xC0 == 0x80).count();
        let plain = run.iter().filter(|&&byte| is_text(byte)).count() + 2 * accents;
        (run.len() - plain) * 16 <= run.len() || str::from_utf8(run).is_ok()
    };
    if !is_readable(&decoded[start..end]) {
        start = decoded.skip_back(range.start, TEXT_RUN, is_text);
        end = decoded.until(range.end + TEXT_RUN).skip(range.end, is_text);
    }
    let is_whole = start == 0 && end == decoded.len();
    // Protobuf and the like hold short strings between their own bytes.
    let is_long = range.len() >= 11 && decoded[range].iter().copied().all(is_text);
    is_long || (is_readable(&decoded[start..end]) && (is_whole || end - start >= TEXT_RUN))
}

fn is_base64(byte: u8) -> bool {
    is_alnum(byte) | (byte == b'+') | (byte == b'/')
}
