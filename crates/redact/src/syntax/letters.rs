//! Letters without their case or accents. UTF-8 (composed or not) and Latin-1 read alike, so nothing is detected.

use super::bytes::{Around, is_ascii_letter, is_escape_letter};
use super::set::set;

/// Latin-1 from `À` to `ÿ`, unaccented; `*` is not a letter.
pub(crate) const UNACCENTED: &[u8; 64] =
    b"aaaaaaaceeeeiiiidnooooo*ouuuuytsaaaaaaaceeeeiiiidnooooo*ouuuuyty";

/// Latin Extended-A, from `Ā` to `ſ`, unaccented.
const EXTENDED: &[u8; 128] = b"AaAaAaCcCcCcCcDdDdEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIiIiJjKkkLlLlLlL\
                               lLlNnNnNnnNnOoOoOoOoRrRrRrSsSsSsSsTtTtTtUuUuUuUuUuUuWwYyYZzZzZzs";

const MAX_WORD: usize = 48;

#[derive(Clone, Copy)]
pub(crate) struct Letter {
    /// `a` to `z`, or `None` for a combining accent.
    pub plain: Option<u8>,
    pub upper: bool,
    pub width: usize,
}

#[inline(always)]
pub(crate) fn letter_at(text: &[u8], index: usize) -> Option<Letter> {
    let byte = text.at(index);
    if byte.is_ascii() { ascii(byte) } else { letter_beyond_ascii(text, index) }
}

fn letter_beyond_ascii(text: &[u8], index: usize) -> Option<Letter> {
    let byte = text[index];
    let next = text.at(index + 1);
    match (byte, is_continuation(next)) {
        (0xC3, true) => latin1(next + 0x40, 2),
        (0xC4 | 0xC5, true) => Some(extended(usize::from(byte & 1) << 6 | usize::from(next & 63))),
        (0xC6 | 0xE1, true) => vietnamese(&text[index..]),
        (0xCC, true) => Some(Letter { plain: None, upper: false, width: 2 }),
        (0xC0.., false) => latin1(byte, 1),
        _ => None,
    }
}

/// The letter that ends at `end`. The letter of an escape such as `\n` is not one.
#[inline(always)]
pub(crate) fn letter_before(text: &[u8], end: usize) -> Option<Letter> {
    match text.back(end, 1) {
        0x80.. => letter_before_beyond_ascii(text, end),
        byte => ascii(byte).filter(|_| !is_escape_letter(text, end - 1)),
    }
}

fn letter_before_beyond_ascii(text: &[u8], end: usize) -> Option<Letter> {
    if text[end - 1] >= 0xC0 {
        letter_at(text, end - 1).filter(|letter| letter.width == 1)
    } else if text.back(end, 3) == 0xE1 && is_continuation(text.back(end, 2)) {
        vietnamese(&text[end - 3..])
    } else {
        letter_at(text, end.wrapping_sub(2)).filter(|letter| letter.width == 2)
    }
}

/// The end of the letters that start at `start`.
pub(crate) fn letters_end(text: &[u8], mut start: usize) -> usize {
    loop {
        start = text.skip_long(start, set!(is_ascii_letter));
        let Some(letter) = letter_at(text, start) else { return start };
        start += letter.width;
    }
}

/// The start of the letters that end at `end`, looking back no further than any real word.
pub(crate) fn letters_start(text: &[u8], end: usize) -> usize {
    let mut start = text.skip_back_long(end, MAX_WORD, set!(is_ascii_letter));
    start += usize::from(is_escape_letter(text, start));
    while let Some(letter) = letter_before(text, start).filter(|_| end - start < MAX_WORD) {
        start -= letter.width;
    }
    start
}

/// Whether a word starts at `index`: after a non-letter, or at a hump as in `userCpf` and `VASsn`.
#[inline]
pub(crate) fn starts_word(text: &[u8], index: usize) -> bool {
    let Some(previous) = letter_before(text, index) else { return true };
    text.at(index).is_ascii_uppercase()
        && (!previous.upper || text.at(index + 1).is_ascii_lowercase())
}

/// The start of the word that ends at `end`, which may be at a hump.
pub(crate) fn word_start(text: &[u8], end: usize) -> usize {
    let mut start = end;
    while let Some(letter) = letter_before(text, start).filter(|_| end - start < MAX_WORD) {
        start -= letter.width;
        if starts_word(text, start) {
            break;
        }
    }
    start
}

/// The plain letters of `text`, skipping everything else.
pub(crate) fn plain_letters(text: &[u8]) -> impl Iterator<Item = u8> {
    let mut index = 0;
    std::iter::from_fn(move || {
        while index < text.len() {
            let letter = letter_at(text, index);
            index += letter.map_or(1, |letter| letter.width);
            if let Some(plain) = letter.and_then(|letter| letter.plain) {
                return Some(plain);
            }
        }
        None
    })
}

/// As many of the [`plain_letters`] as there is room for.
pub(crate) fn letters_into<'a>(room: &'a mut [u8], text: &[u8]) -> &'a [u8] {
    let count =
        room.iter_mut().zip(plain_letters(text)).map(|(place, letter)| *place = letter).count();
    &room[..count]
}

#[inline]
pub(crate) fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

#[inline]
fn ascii(byte: u8) -> Option<Letter> {
    is_ascii_letter(byte).then_some(Letter {
        plain: Some(byte | 0x20),
        upper: byte < b'a',
        width: 1,
    })
}

fn extended(index: usize) -> Letter {
    Letter { plain: Some(EXTENDED[index] | 0x20), upper: EXTENDED[index] < b'a', width: 2 }
}

/// `Ơ`, `Ư`, and the block from `Ạ` to `ỹ`, where each capital precedes its small letter.
pub(crate) fn vietnamese(text: &[u8]) -> Option<Letter> {
    const PAIRS: &[u8; 45] = b"aaaaaaaaaaaaeeeeeeeeiioooooooooooouuuuuuuyyyy";
    let (plain, upper, width) = match *text {
        [0xC6, last @ (0xA0 | 0xA1), ..] => (b'o', last == 0xA0, 2),
        [0xC6, last @ (0xAF | 0xB0), ..] => (b'u', last == 0xAF, 2),
        [0xE1, middle @ (0xBA | 0xBB), last @ 0x80..=0xBF, ..] => {
            let index = (usize::from(middle & 1) << 6 | usize::from(last & 63)).checked_sub(32)?;
            (*PAIRS.get(index / 2)?, index % 2 == 0, 3)
        }
        _ => return None,
    };
    Some(Letter { plain: Some(plain), upper, width })
}

fn latin1(byte: u8, width: usize) -> Option<Letter> {
    let plain = UNACCENTED[usize::from(byte - 0xC0)];
    (plain != b'*').then_some(Letter { plain: Some(plain), upper: byte < 0xDF, width })
}
