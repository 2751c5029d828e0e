//! A console logger such as Python's `rich` folds a message into a column between the level and the source. The lines
//! are put together again and scanned as the message was written.

use super::Pass;
use super::encoded::Nested;
use super::scratch::Scratch;
use super::span::{Basis, Span};
use crate::Field;
use crate::syntax::bytes::{Around, control_sequence_end, is_line_end};
use crate::syntax::letters::is_continuation;
use crate::syntax::lines::{before_margin, is_level};
use crate::syntax::set::set;

/// With its colour codes.
const MAX_LINE: usize = 1024;
/// A level is padded to this width, with the blank after it.
const LEVEL_WIDTH: usize = 9;
/// A long message is scanned whenever its lines have gone on this far, and masks reach as far back again. Together that
/// stays within what a stream holds back.
const STEP: usize = 1024;
/// This much of the message before them is scanned with new lines.
const CONTEXT: usize = 2048;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Folded {
    /// Where the open message goes on, or up to where none is looked for.
    at: usize,
    column: Option<Column>,
    /// The message, and where each of its bytes stands in the text. What joins two lines stands nowhere.
    message: Vec<u8>,
    origins: Vec<Option<usize>>,
    /// The length of the message, and the position in the text, at its last scan.
    scanned: (usize, usize),
    /// The last line's width, and whether it is one word.
    last_line: (usize, bool),
    line: Scratch<Visible>,
}

/// In characters.
#[derive(Clone, Copy, PartialEq)]
struct Column {
    indent: usize,
    width: usize,
    line_width: usize,
}

/// A line without its colour codes and links.
#[derive(Default)]
struct Visible {
    bytes: Vec<u8>,
    origins: Vec<usize>,
}

impl Folded {
    pub fn clear(&mut self) {
        (self.at, self.column) = (0, None);
    }

    pub fn rebase(&mut self, removed: usize) {
        self.at = self.at.saturating_sub(removed);
        if self.column.is_none() {
            *self = Self { at: self.at, ..Self::default() };
        }
        self.scanned.1 = self.scanned.1.saturating_sub(removed);
        for origin in &mut self.origins {
            *origin = origin.and_then(|origin| origin.checked_sub(removed));
        }
    }
}

impl Pass<'_> {
    /// The line that holds `at` is padded at its end, or coloured.
    pub(super) fn padded_line(&mut self, at: usize) {
        let (text, folded) = (self.text, &mut self.state.folded);
        if at < folded.at || folded.column.is_some() {
            return;
        }
        let line_start =
            |end: usize| text.skip_back_long(end, MAX_LINE, set!(|byte| !is_line_end(byte)));
        let mut start = line_start(at);
        let end = text.until(at + MAX_LINE).line_end(at);
        folded.at = end + 1;
        if !matches!(text[start], b' ' | 0x1B) || end - start >= MAX_LINE {
            return;
        }
        folded.line.read(text, start);
        let (indent, line_width) = (folded.line.indent(), folded.line.width());
        // A line that fills its column exactly has no padding to be noticed by.
        for _ in 0..3 {
            if indent < LEVEL_WIDTH || start == 0 {
                return;
            }
            start = line_start(text.skip_back(start, 2, is_line_end));
            folded.line.read(text, start);
            let column = folded.line.column().filter(|column| column.indent <= indent);
            if let Some(column) = column.filter(|_| folded.line.has_width(line_width)) {
                folded.message.clear();
                folded.origins.clear();
                folded.column = Some(column);
                folded.scanned = (0, start);
                folded.join_line(column);
                folded.at = text.line_end(start);
                return self.resume_folded();
            }
            if folded.line.indent() < LEVEL_WIDTH {
                return;
            }
        }
    }

    pub(super) fn resume_folded(&mut self) {
        let text = self.text;
        while let Some(column) = self.state.folded.column {
            let folded = &mut self.state.folded;
            folded.at = text.until(self.limit).skip(folded.at, is_line_end);
            if folded.at >= self.limit {
                return;
            }
            let end = folded.line.read(text, folded.at);
            let goes_on =
                folded.line.indent() >= column.indent && folded.line.has_width(column.line_width);
            if goes_on {
                folded.join_line(column);
                folded.at = end;
            }
            if !goes_on || end - folded.scanned.1 >= STEP {
                self.scan_folded();
            }
            if !goes_on {
                self.state.folded.column = None;
            }
        }
    }

    /// Masks what the lines since the last call have brought.
    pub(super) fn scan_folded(&mut self) {
        let folded = &self.state.folded;
        if folded.column.is_none() || folded.scanned.0 == folded.message.len() {
            return;
        }
        let Some(mut nested) = self.take_nested() else { return };
        let (Nested { scanner, .. }, folded) = (&mut *nested, &mut self.state.folded);
        scanner.scan_whole(self.rules, &folded.message, Field::PLAIN);
        let floor = folded.scanned.1.saturating_sub(STEP);
        for inner in scanner.spans() {
            let origins = &folded.origins[inner.start..inner.end];
            let lines = origins.chunk_by(|a, b| {
                a.zip(*b).is_some_and(|(a, b)| !self.text[a..b].iter().copied().any(is_line_end))
            });
            let pieces = lines.filter_map(|line| Some(line[0]?..line[line.len() - 1]? + 1));
            for (index, piece) in pieces.enumerate().filter(|(_, piece)| piece.start >= floor) {
                let basis = if index == 0 { inner.basis } else { Basis::Continuation };
                let decoded = Some(inner.value(&folded.message).into());
                self.state.spans.push(Span { decoded, ..Span::new(piece, inner.rule, basis) });
            }
        }
        let forgotten = folded.message.len().saturating_sub(CONTEXT);
        folded.message.drain(..forgotten);
        folded.origins.drain(..forgotten);
        folded.scanned = (folded.message.len(), folded.at);
        *self.state.nested = Some(nested);
    }
}

impl Folded {
    fn join_line(&mut self, column: Column) {
        let Visible { bytes, origins } = &*self.line;
        let start = self.line.offset_of(column.indent);
        let end = before_margin(bytes, start, bytes.len());
        let content = &bytes[start..end];
        let first_word = width(&content[..content.skip(0, |byte| byte != b' ')]);
        let (last_width, is_one_word) = self.last_line;
        // Only a word that is wider than the column is cut, and it starts a line.
        let is_cut = is_one_word && last_width >= column.width;
        if !self.message.is_empty() && !is_cut {
            let would_fit = first_word == 0
                || content.starts_with("│".as_bytes())
                || last_width + 1 + first_word <= column.width;
            self.message.push(if would_fit { b'\n' } else { b' ' });
            self.origins.push(None);
        }
        let appended = self.message.len();
        self.message.extend_from_slice(content);
        // A traceback shows its locals in a frame within a frame.
        if content.starts_with("│ │".as_bytes()) {
            let frame = content.skip(0, |byte| matches!(byte, b' ' | 0xE2 | 0x94 | 0x82));
            self.message[appended..][..frame].fill(b' ');
        }
        self.origins.extend(origins[start..end].iter().copied().map(Some));
        self.last_line = (width(content), !content.trim_ascii_start().contains(&b' '));
    }
}

impl Visible {
    /// Becomes the line at `start`, and returns its end.
    fn read(&mut self, text: &[u8], start: usize) -> usize {
        let line = text.until(text.until(start + MAX_LINE).line_end(start));
        self.bytes.clear();
        self.origins.clear();
        let mut at = start;
        while let Some(&byte) = line.get(at) {
            at = match (byte, line.at(at + 1)) {
                (0x1B, b']') => line.skip(at + 2, |byte| byte != 0x1B) + 2,
                (0x1B, _) => control_sequence_end(line, at + 1).unwrap_or(at + 1),
                _ => {
                    let end = line.find_any(at, b"\x1B");
                    self.bytes.extend_from_slice(&line[at..end]);
                    self.origins.extend(at..end);
                    end
                }
            };
        }
        line.len()
    }

    fn indent(&self) -> usize {
        self.bytes.skip_long(0, set!(|byte| byte == b' '))
    }

    fn width(&self) -> usize {
        width(&self.bytes)
    }

    /// Characters of three bytes or more may take two places.
    fn has_width(&self, wanted: usize) -> bool {
        self.width().abs_diff(wanted)
            <= self.bytes.iter().filter(|&&byte| byte >= 0xE0).count().max(1)
    }

    fn offset_of(&self, column: usize) -> usize {
        let mut starts = (0..self.bytes.len()).filter(|&at| !is_continuation(self.bytes[at]));
        starts.nth(column).unwrap_or(self.bytes.len())
    }

    /// The message's column, if this is its first line: after a time in brackets or blanks, and perhaps a level.
    fn column(&self) -> Option<Column> {
        let line = &self.bytes[..];
        let time_end =
            if line.at(0) == b'[' { line.until(40).skip(0, |byte| byte != b']') + 1 } else { 0 };
        let first = line.skip(time_end, |byte| byte == b' ');
        let word_end = line.skip(first, |byte| byte.is_ascii_uppercase());
        let indent = if is_level(line.get(first..word_end)?) { first + LEVEL_WIDTH } else { first };
        if indent >= line.len()
            || line.back(indent, 1) != b' '
            || (indent == first && time_end == 0)
        {
            return None;
        }
        let content_end = before_margin(line, indent, line.len());
        let source = line.skip(content_end, |byte| byte == b' ');
        let end = if source < line.len() { source - 1 } else { source };
        Some(Column {
            indent,
            width: width(&line[indent..end.max(indent)]),
            line_width: self.width(),
        })
    }
}

fn width(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| !is_continuation(byte)).count()
}
