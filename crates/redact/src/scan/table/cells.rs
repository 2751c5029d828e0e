//! Splits a line into cells.

use std::ops::Range;

use crate::syntax::bytes::{Around, control_sequence_end, is_alnum, is_blank};
use crate::syntax::letters::is_continuation;
use crate::syntax::lines::Breaks;
use crate::syntax::quote::Quote;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Delimiter {
    Byte(u8),
    Tab,
    /// `|`, or an upright of a box.
    Bar,
    /// The table has one column.
    None,
    /// Cells stand under their names, with blanks between them.
    Blanks,
}

impl Delimiter {
    /// What one may start with.
    pub fn first_bytes(self) -> Option<[u8; 2]> {
        match self {
            Self::Byte(byte) => Some([byte; 2]),
            Self::Tab => Some(*b"\t\\"),
            Self::Bar => Some(*b"|\xE2"),
            Self::None | Self::Blanks => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Dialect {
    pub breaks: Breaks,
    pub delimiter: Delimiter,
}

impl Dialect {
    /// The end of the delimiter at `at`, if one is there.
    #[inline(always)]
    pub fn delimiter_end(self, text: &[u8], at: usize) -> Option<usize> {
        let backslashes = self.breaks.backslashes;
        let width = match (self.delimiter, text.get(at..)?) {
            (Delimiter::Byte(delimiter), [byte, ..]) if *byte == delimiter => 1,
            (Delimiter::Tab, [b'\t', ..]) | (Delimiter::Bar, [b'|', ..]) => 1,
            (Delimiter::Tab, [b'\\', ..])
                if backslashes > 0
                    && text.back(at, 1) != b'\\'
                    && text.skip(at, |byte| byte == b'\\') == at + backslashes
                    && text.at(at + backslashes) == b't' =>
            {
                backslashes + 1
            }
            (Delimiter::Bar, [0xE2, 0x94, 0x82 | 0x83 | 0x86, ..] | [0xE2, 0x95, 0x91, ..]) => 3,
            _ => return None,
        };
        Some(at + width)
    }

    /// Appends each cell, without its padding and quotes. Returns whether the last one's quote is still open.
    pub fn split(
        self,
        text: &[u8],
        line: Range<usize>,
        mut in_quotes: bool,
        cells: &mut Vec<Range<usize>>,
    ) -> bool {
        let (text, quote) = (text.until(line.end), self.breaks.quote());
        let mut start = line.start;
        loop {
            // Most cells have nothing around them.
            if !in_quotes && is_alnum(text.at(start)) {
                let (end, next) = self.cell_end(text, start);
                let is_bare =
                    !is_blank(text.back(end, 1)) && colour_code_start(text, end).is_none();
                cells.push(if is_bare { start..end } else { trimmed(text, start..end) });
                let Some(next) = next else { return false };
                start = next;
                continue;
            }
            let first = text.skip(start, |byte| byte == b' ');
            let opens = !in_quotes && Quote::at(text, first) == Some(quote);
            let mut after = start;
            let mut quoted = None;
            if opens || in_quotes {
                let content_start = if opens { first + quote.width() } else { start };
                let Some(end) = closing_quote(text, quote, content_start) else {
                    cells.push(content_start..text.len());
                    return true;
                };
                after = end + quote.width();
                quoted = Some(content_start..end);
            }
            let (end, next) = self.cell_end(text, after);
            let is_quoted_whole = text.skip(after, is_blank) >= end;
            cells.push(
                quoted.filter(|_| is_quoted_whole).unwrap_or_else(|| content(text, start..end)),
            );
            let Some(next) = next else { return false };
            (start, in_quotes) = (next, false);
        }
    }

    /// [`split`](Self::split) for a line whose quotes mean nothing.
    pub fn split_unquoted(self, text: &[u8], line: Range<usize>, cells: &mut Vec<Range<usize>>) {
        let text = text.until(line.end);
        let mut next = Some(line.start);
        while let Some(start) = next {
            let end;
            (end, next) = self.cell_end(text, start);
            cells.push(trimmed(text, start..end));
        }
    }

    /// The end of the cell that holds `from`, and the start of the next.
    #[inline(always)]
    fn cell_end(self, text: &[u8], mut from: usize) -> (usize, Option<usize>) {
        let Some([first, second]) = self.delimiter.first_bytes() else { return (text.len(), None) };
        loop {
            from = text.find_any(from, &[first, second]);
            if from >= text.len() {
                return (text.len(), None);
            }
            if let Some(next) = self.delimiter_end(text, from) {
                return (from, Some(next));
            }
            from += 1;
        }
    }
}

/// A quote inside a cell is doubled.
fn closing_quote(text: &[u8], quote: Quote, start: usize) -> Option<usize> {
    let mut from = start;
    loop {
        let after = from + memchr::memchr(b'"', text.get(from..)?)? + 1;
        if Quote::at(text, after) != Some(quote) {
            return Some(after.saturating_sub(quote.width()).max(start));
        }
        from = after + quote.width();
    }
}

/// Without the blanks and colour codes at its ends.
pub(super) fn trimmed(text: &[u8], Range { mut start, mut end }: Range<usize>) -> Range<usize> {
    loop {
        start = text.until(end).skip(start, is_blank);
        end = text.skip_back(end, end - start, is_blank);
        if text.at(start) == 0x1B
            && let Some(after) = control_sequence_end(text.until(end), start + 1)
        {
            start = after;
        } else if let Some(code) = colour_code_start(text, end).filter(|&code| code >= start) {
            end = code;
        } else {
            return start..end;
        }
    }
}

/// The start of the colour code that ends at `end`.
#[inline]
pub(super) fn colour_code_start(text: &[u8], end: usize) -> Option<usize> {
    if text.back(end, 1) != b'm' {
        return None;
    }
    let parameters = text.skip_back(end - 1, 32, |byte| matches!(byte, b'0'..=b'9' | b';'));
    text.has_before(parameters, b"\x1B[").then(|| parameters - 2)
}

/// [`trimmed`], and without the single quotes that SQLite and Node put around a text.
fn content(text: &[u8], cell: Range<usize>) -> Range<usize> {
    let cell = trimmed(text, cell);
    match text[cell.clone()] {
        [b'\'', .., b'\''] => cell.start + 1..cell.end - 1,
        _ => cell,
    }
}

/// A word of a line, with its place in characters.
pub(super) struct Word {
    pub bytes: Range<usize>,
    pub place: Range<usize>,
}

pub(super) fn words(text: &[u8], line: Range<usize>) -> impl Iterator<Item = Word> {
    let text = text.until(line.end);
    let (mut at, mut column) = (line.start, 0);
    std::iter::from_fn(move || {
        let start = text.skip(at, |byte| byte == b' ');
        let end = text.skip(start, |byte| byte != b' ');
        let first_column = column + (start - at);
        let characters = text.get(start..end)?.iter().filter(|&&byte| !is_continuation(byte));
        (at, column) = (end, first_column + characters.count());
        (start < end).then_some(Word { bytes: start..end, place: first_column..column })
    })
}

/// Gives each name at `places` the words under it. Returns whether nearly all cells line up with an edge of their name,
/// or gaps part as many cells as there are names.
pub(super) fn split_aligned(
    text: &[u8],
    line: Range<usize>,
    places: &[Range<usize>],
    cells: &mut Vec<Range<usize>>,
) -> bool {
    cells.resize(places.len(), line.start..line.start);
    let (mut column, mut previous_end) = (0, 0);
    let (mut filled, mut lined_up, mut last_lined_up) = (0, 0, None);
    for Word { bytes, place } in words(text, line.clone()) {
        // A gap starts the next cell, unless the word still lies under this name.
        let follows_gap = cells[column].is_empty() || place.start > previous_end + 1;
        if follows_gap && place.start >= places[column].end && column + 1 < places.len() {
            column += 1;
        }
        while places.get(column + 1).is_some_and(|next| place.end > next.start) {
            column += 1;
        }
        let is_first = cells[column].is_empty();
        if is_first {
            cells[column].start = bytes.start;
            filled += 1;
        }
        cells[column].end = bytes.end;
        let name = &places[column];
        let touches_edge = (is_first && place.start == name.start) || place.end == name.end;
        if touches_edge && last_lined_up.replace(column) != Some(column) {
            lined_up += 1;
        }
        previous_end = place.end;
    }
    if lined_up >= 2 && lined_up + 1 >= filled {
        return true;
    }
    // Wide characters shift the cells, but their gaps still part them. pandas numbers the rows.
    let mut parted: Vec<Range<usize>> = Vec::new();
    for Word { bytes, .. } in words(text, line) {
        match parted.last_mut() {
            Some(cell) if cell.end + 1 == bytes.start => cell.end = bytes.end,
            _ => parted.push(bytes),
        }
    }
    let is_numbered = parted.len() == places.len() + 1 && places[0].start > 0;
    let own = &parted[usize::from(is_numbered)..];
    let has_all = own.len() == places.len() && places.len() > 2;
    if has_all {
        cells.clone_from_slice(own);
    }
    has_all
}

/// `----+---`, `|:--|` or the edge of a box.
pub(super) fn is_rule(line: &[u8]) -> bool {
    let is_stroke = |byte: &u8| matches!(byte, b'-' | b'=' | 0x94 | 0x95);
    line.iter().all(|byte| matches!(byte, b'-' | b'=' | b'+' | b'|' | b':' | b' ' | 0x80..))
        && line.iter().filter(|byte| is_stroke(byte)).count() >= 2
        && !line.iter().any(|&byte| byte >= 0xC0 && byte != 0xE2)
        && line
            .windows(2)
            .any(|pair| matches!(pair, b"--" | b"==" | b"-|" | [0x94, 0x80 | 0x81] | [0x95, 0x90]))
}
