//! Compressed and encrypted bytes spell anything by chance, as they are and in base64.

use std::ops::Range;

use super::base64::is_base64;
use crate::rules::likeness::{is_one_common_word, words_of};
use crate::syntax::bytes::{Around, is_alnum, is_escape_letter, is_line_end, skip_space_back};

/// With so many characters of base64 before it, a value is part of them. An id in a URL's path is shorter.
const BLOB: usize = 128;
/// The widths at which programs wrap base64.
const WIDTHS: [usize; 4] = [60, 64, 72, 76];
/// One byte of noise in three reads as text, so this many in a row do not.
const TEXT_RUN: usize = 24;

/// Whether `range` lies inside a long run of base64, which may be wrapped into lines.
#[inline]
pub(super) fn is_inside_base64(text: &[u8], range: &Range<usize>) -> bool {
    let before = text.back(range.start, 1);
    (is_base64(before) || is_line_end(before)) && is_amid_noise(text, range)
}

fn is_amid_noise(text: &[u8], range: &Range<usize>) -> bool {
    // Some encoders of JSON write `\/`.
    let is_in_run =
        |at: usize| (is_base64(text.at(at)) && !is_escape_letter(text, at)) || text.has(at, b"\\/");
    let value = &text[range.clone()];
    if value.iter().all(u8::is_ascii_digit) || !range.clone().all(is_in_run) {
        return false;
    }
    let floor = range.start.saturating_sub(BLOB);
    let start = (floor..range.start).rfind(|&at| !is_in_run(at)).map_or(floor, |last| last + 1);
    let end = (range.end..range.end + BLOB).find(|&at| !is_in_run(at)).unwrap_or(range.end + BLOB);
    let (before, after) = (&text[start..range.start], &text[range.end..end]);
    if (before.len() == BLOB && is_noise(before))
        || (!before.is_empty() && after.len() == BLOB && is_noise(after))
    {
        return true;
    }
    // A full line of the same width stands above.
    let above_end = skip_space_back(text, start);
    let above = text.skip_back(above_end, BLOB, is_base64);
    let above = &text[above + usize::from(is_escape_letter(text, above))..above_end];
    let is_next_line = is_line_end(text.at(above_end)) || text.at(above_end) == b'\\';
    let is_like_above = end - start == above.len() || !(before.is_empty() && after.is_empty());
    is_next_line
        && WIDTHS.contains(&above.len())
        && end - start <= above.len()
        && is_like_above
        && is_noise(above)
}

/// Whether letters change case about as often as at random. Paths and names have long runs of one.
fn is_noise(run: &[u8]) -> bool {
    let kind = |byte: &u8| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase());
    let changes = run.windows(2).filter(|pair| kind(&pair[0]) != kind(&pair[1])).count();
    let count = |is_in: fn(&u8) -> bool| run.iter().filter(|byte| is_in(byte)).count();
    changes * 5 >= run.len() * 2
        && count(u8::is_ascii_uppercase) * 6 >= run.len()
        && count(u8::is_ascii_lowercase) * 6 >= run.len()
        && count(|byte| b"+/-_".contains(byte)) * 6 <= run.len()
}

/// Whether a short run is standard base64 of random bytes, and no identifier.
pub(super) fn is_random(run: &[u8]) -> bool {
    run.iter().all(|&byte| is_alnum(byte) || matches!(byte, b'+' | b'/'))
        && !run.iter().all(u8::is_ascii_alphabetic)
        && is_noise(run)
        && words_of(run).filter(|word| word.len() > 3 && is_one_common_word(word)).count() < 2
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
