//! Undoes percent-encoding, `\uXXXX` and its kin, HTML entities, colour codes and typographic punctuation.

use std::ops::Range;

use super::span::Quoting;
use crate::syntax::bytes::{Around, control_sequence_end, is_alnum, is_backslash};
use crate::syntax::entities;

/// Decoded text, and the way back to the original.
#[derive(Default)]
pub(super) struct Decoded {
    pub text: Vec<u8>,
    /// How the text's double quotes were written, if they were encoded.
    pub quoting: Option<Quoting>,
    replacements: Vec<Replacement>,
    origin: usize,
}

struct Replacement {
    decoded: Range<usize>,
    original: Range<usize>,
}

enum Unit {
    Byte(u8),
    Character(char),
    Nothing,
}

impl Decoded {
    pub fn fill(&mut self, text: &[u8], range: Range<usize>) {
        (self.origin, self.quoting) = (range.start, None);
        self.text.clear();
        self.replacements.clear();
        let text = text.until(range.end);
        let (mut copied, mut at) = (range.start, range.start);
        loop {
            at = text
                .skip(at, |byte| !matches!(byte, b'%' | b'\\' | b'&' | 0x1B | 0xC2 | 0xE2 | 0xEF));
            if at >= text.len() {
                return self.text.extend_from_slice(&text[copied..]);
            }
            let Some((unit, end)) = escape_at(text, at) else {
                at = text.skip(at, is_backslash).max(at + 1);
                continue;
            };
            self.text.extend_from_slice(&text[copied..at]);
            let start = self.text.len();
            match unit {
                Unit::Byte(byte) => self.text.push(byte),
                Unit::Character(character) => {
                    self.text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes())
                }
                Unit::Nothing => {}
            }
            if &self.text[start..] == b"\"" {
                self.quoting = Some(match text[at] {
                    b'%' => Quoting::Percent,
                    b'&' => Quoting::Entity,
                    _ => {
                        Quoting::Unicode { backslashes: (text.skip(at, is_backslash) - at) as u16 }
                    }
                });
            }
            self.replacements
                .push(Replacement { decoded: start..self.text.len(), original: at..end });
            (copied, at) = (end, end);
        }
    }

    /// Undoes only the doubling of quotes in a CSV cell.
    pub fn fill_undoubled(&mut self, text: &[u8], range: Range<usize>) {
        let pairs =
            memchr::memmem::find_iter(&text[range.clone()], b"\"\"").map(|pair| range.start + pair);
        self.fill_with(text, range.clone(), pairs.map(|at| (at..at + 2, Some(b'"'))));
        self.quoting = Some(Quoting::Doubled(0));
    }

    /// Undoes only `=C3` and its like, and soft line breaks.
    pub fn fill_quoted_printable(&mut self, text: &[u8], range: Range<usize>) {
        let signs = memchr::memchr_iter(b'=', &text[range.clone()]).map(|sign| range.start + sign);
        let escapes = signs.filter_map(|at| match text.until(range.end).get(at + 1..at + 3) {
            _ if let Some(end) = soft_break_end(text.until(range.end), at) => Some((at..end, None)),
            digits => Some((at..at + 3, Some(number(digits?, 16)? as u8))),
        });
        self.fill_with(text, range.clone(), escapes);
    }

    /// Each of the `escapes` stands for one byte or none.
    fn fill_with(
        &mut self,
        text: &[u8],
        range: Range<usize>,
        escapes: impl Iterator<Item = (Range<usize>, Option<u8>)>,
    ) {
        (self.origin, self.quoting) = (range.start, None);
        self.text.clear();
        self.replacements.clear();
        let mut copied = range.start;
        for (original, byte) in escapes {
            self.text.extend_from_slice(&text[copied..original.start]);
            let start = self.text.len();
            self.text.extend(byte);
            copied = original.end;
            self.replacements.push(Replacement { decoded: start..self.text.len(), original });
        }
        self.text.extend_from_slice(&text[copied..range.end]);
    }

    /// Where a decoded range lies in the original, without the colour codes at its ends.
    pub fn original(&self, range: Range<usize>) -> Range<usize> {
        let last = |count: usize| count.checked_sub(1).map(|index| &self.replacements[index]);
        let start = match last(
            self.replacements.partition_point(|known| known.decoded.start <= range.start),
        ) {
            Some(known) if range.start < known.decoded.end => known.original.start,
            Some(known) => known.original.end + (range.start - known.decoded.end),
            None => self.origin + range.start,
        };
        let end = match last(
            self.replacements.partition_point(|known| known.decoded.start < range.end),
        ) {
            Some(known) => known.original.end + range.end.saturating_sub(known.decoded.end),
            None => self.origin + range.end,
        };
        start..end
    }
}

/// The end of the `=` and the line break, escaped or not, at `at`.
pub(super) fn soft_break_end(text: &[u8], at: usize) -> Option<usize> {
    let past = |start: usize, byte: u8, letter: u8| {
        let end = text.skip(start, is_backslash);
        (text.get(end) == Some(if end > start { &letter } else { &byte })).then_some(end + 1)
    };
    let after = (text.at(at) == b'=').then_some(at + 1)?;
    past(past(after, b'\r', b'r').unwrap_or(after), b'\n', b'n')
}

pub(super) fn is_escape(text: &[u8], at: usize) -> bool {
    escape_at(text, at).is_some()
}

#[inline]
fn escape_at(text: &[u8], at: usize) -> Option<(Unit, usize)> {
    let (unit, end) = match &text[at..] {
        [b'%', ..] => (Unit::Byte(number(text.get(at + 1..at + 3)?, 16)? as u8), at + 3),
        [b'&', ..] => entity(text, at + 1)?,
        [b'\\', ..] => backslashed(text, text.skip(at, is_backslash))?,
        [0x1B, b'[', ..] => (Unit::Byte(0x1B), at + 1),
        [0xC2, 0xA0, ..] => (Unit::Byte(b' '), at + 2),
        [0xE2 | 0xEF, _, _, ..] => {
            (typographic(str::from_utf8(&text[at..at + 3]).ok()?.chars().next()?)?, at + 3)
        }
        _ => return None,
    };
    match unit {
        Unit::Byte(0x1B) | Unit::Character('\x1B') => {
            Some((Unit::Nothing, control_sequence_end(text, end)?))
        }
        Unit::Character(character) => Some((typographic(character).unwrap_or(unit), end)),
        _ => Some((unit, end)),
    }
}

/// `at` is past the backslashes, of which each level of escaping adds more.
fn backslashed(text: &[u8], at: usize) -> Option<(Unit, usize)> {
    let character = |digits: &[u8]| {
        Some(Unit::Character(
            char::from_u32(number(digits, 16)?).unwrap_or(char::REPLACEMENT_CHARACTER),
        ))
    };
    match &text[at..] {
        [b'u', b'{', ..] => {
            let close = text.until(at + 8).skip(at + 2, |byte| byte != b'}');
            Some((character(&text[at + 2..close])?, close + 1)).filter(|_| text.at(close) == b'}')
        }
        [b'u', ..] => Some((character(text.get(at + 1..at + 5)?)?, at + 5)),
        [b'x', ..] => Some((Unit::Byte(number(text.get(at + 1..at + 3)?, 16)? as u8), at + 3)),
        [b'0', b'3', b'3', b'[', ..] => Some((Unit::Byte(0x1B), at + 3)),
        [b'e', b'[', ..] => Some((Unit::Byte(0x1B), at + 1)),
        [b'/', ..] => Some((Unit::Byte(b'/'), at + 1)),
        _ => None,
    }
}

fn entity(text: &[u8], start: usize) -> Option<(Unit, usize)> {
    let end = text.until(start + 10).skip(start, |byte| is_alnum(byte) || byte == b'#');
    let character = match text.get(start..=end)? {
        [b'#', b'x' | b'X', digits @ .., b';'] => char::from_u32(number(digits, 16)?)?,
        [b'#', digits @ .., b';'] => char::from_u32(number(digits, 10)?)?,
        [name @ .., b';'] => entities::named(name)?,
        _ => return None,
    };
    Some((Unit::Character(character), end + 1))
}

/// What word processors and spreadsheets put in place of a dash or a space, and the full-width forms of East Asian keyboards.
fn typographic(character: char) -> Option<Unit> {
    match character {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => Some(Unit::Byte(b'-')),
        '\u{A0}' | '\u{2002}'..='\u{200A}' | '\u{202F}' => Some(Unit::Byte(b' ')),
        '\u{FF0D}'..='\u{FF5A}' => Some(Unit::Byte((u32::from(character) - 0xFEE0) as u8))
            .filter(|_| character != '\u{FF3C}'),
        '\u{FE6B}' => Some(Unit::Byte(b'@')),
        '\u{200B}'..='\u{200F}' => Some(Unit::Nothing),
        _ => None,
    }
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    let append = |number: u32, &digit: &u8| {
        number.checked_mul(radix)?.checked_add(char::from(digit).to_digit(radix)?)
    };
    digits.iter().try_fold(0, append).filter(|_| !digits.is_empty())
}
