//! Scans a line again with its escapes undone, and carries what it finds back to the original.

use std::ops::Range;

use super::escapes::{Decoded, is_escape};
use super::scope::{DECODED, KEYED};
use super::span::{Quoting, Span};
use super::{Pass, Scanner};
use crate::Field;
use crate::syntax::bytes::{Around, is_backslash, is_line_end};
use crate::syntax::json::Quoter;

/// Text is decoded at most this many times over.
const MAX_DEPTH: u8 = 3;
/// In a long line, this much is decoded before and after an escape.
const BEFORE: usize = 1024;
const AFTER: usize = 16 << 10;

pub(super) struct Nested {
    pub scanner: Scanner,
    pub decoded: Decoded,
}

impl Pass<'_> {
    pub(super) fn encoded(&mut self, at: usize) {
        let text = self.text;
        if at < self.state.done.decoded || !is_escape(text, at) {
            return;
        }
        let floor = at.saturating_sub(BEFORE);
        let start =
            memchr::memrchr2(b'\n', b'\r', &text[floor..at]).map_or(floor, |end| floor + end + 1);
        let line = start..text.until(at + AFTER).line_end(at);
        let is_whole = (is_line_end(text.back(line.start, 1)), is_line_end(text.at(line.end)));
        let trusted = trusted_part(&line, is_whole);
        self.state.done.decoded = trusted.end;
        self.rescan(line, trusted, false);
    }

    /// JSON in a CSV cell has its quotes doubled. `at` is inside one of its keys.
    pub(super) fn doubled(&mut self, at: usize) {
        let text = self.text;
        if at < self.state.done.doubled {
            return;
        }
        // Only the cell's own quotes come in runs of odd length.
        let is_quote = |byte| byte == b'"';
        let run_start = |mark: usize| text.skip_back(mark, BEFORE, is_quote);
        let is_edge = |&mark: &usize| {
            !is_quote(text[mark])
                || (!is_quote(text.at(mark + 1)) && (mark - run_start(mark)).is_multiple_of(2))
        };
        let marks = |from: usize, to: usize| {
            memchr::memchr3_iter(b'"', b'\n', b'\r', &text[from..to]).map(move |mark| from + mark)
        };
        let (floor, ceiling) = (at.saturating_sub(BEFORE), text.len().min(at + AFTER));
        let (opening, closing) =
            (marks(floor, at).rfind(is_edge), marks(at, ceiling).find(is_edge));
        let start =
            opening.map(|mark| 1 + if is_quote(text[mark]) { run_start(mark) } else { mark });
        let cell = start.unwrap_or(floor)..closing.unwrap_or(ceiling);
        let is_whole =
            (opening.is_some() || floor == 0, closing.is_some() || ceiling == text.len());
        let trusted = trusted_part(&cell, is_whole);
        self.state.done.doubled = trusted.end;
        self.rescan(cell, trusted, true);
    }

    fn rescan(&mut self, piece: Range<usize>, trusted: Range<usize>, is_doubled: bool) {
        let (text, end) = (self.text, piece.end);
        let Some(mut nested) = self.take_nested() else { return };
        let Nested { scanner, decoded } = &mut *nested;
        if is_doubled {
            decoded.fill_undoubled(text, piece);
        } else {
            decoded.fill(text, piece);
        }
        scanner.scan_whole(self.rules, &decoded.text, Field::PLAIN);
        let mut quoter = Quoter::default();
        for inner in scanner.state.spans.drain(..) {
            let mut range = decoded.original(inner.start..inner.end);
            // Decoding must not let a value run over a quote that the original's syntax needs.
            if let Some(quote) = memchr::memchr(b'"', &text[range.clone()]).filter(|_| !is_doubled)
            {
                range.end = text.skip_back(range.start + quote, quote, is_backslash);
            }
            let quote = quoter.quote_for(&decoded.text, inner.start..inner.end);
            let is_plain = |_: &Quoting| {
                text.skip_back(range.start, 2, |byte| matches!(byte, b':' | b' '))
                    .checked_sub(1)
                    .is_none_or(|at| text[at] != b'"')
            };
            let quoting = quote.map(|quote| match decoded.quoting {
                Some(Quoting::Doubled(_)) if quote.mark == b'"' => {
                    Quoting::Doubled(quote.backslashes)
                }
                Some(Quoting::Doubled(_)) => Quoting::Plain(quote),
                encoded => encoded.filter(is_plain).unwrap_or(Quoting::Plain(quote)),
            });
            if trusted.contains(&range.start) && !range.is_empty() && !self.is_masks(range.clone())
            {
                let value = Some(inner.value(&decoded.text).into());
                self.state.spans.push(Span {
                    start: range.start,
                    end: range.end,
                    quoting,
                    decoded: value,
                    ..inner
                });
            }
        }
        // A key that only decoding revealed may have its object on the following lines.
        let open = scanner.state.lanes[KEYED].open.filter(|_| is_line_end(text.at(end)));
        *self.state.nested = Some(nested);
        if let Some(scope) = open {
            self.open_in(DECODED, scope, end);
        }
    }

    /// The scanner for the next level of decoding, which the caller puts back.
    pub(super) fn take_nested(&mut self) -> Option<Box<Nested>> {
        let depth = Some(self.state.depth + 1).filter(|&depth| depth <= MAX_DEPTH)?;
        Some(self.state.nested.take().unwrap_or_else(|| {
            let mut scanner = Scanner::new();
            scanner.state.depth = depth;
            Box::new(Nested { scanner, decoded: Decoded::default() })
        }))
    }
}

/// A value near a cut may be only part of one. The next piece starts early enough to see it whole.
fn trusted_part(piece: &Range<usize>, (is_first, is_last): (bool, bool)) -> Range<usize> {
    piece.start + if is_first { 0 } else { 64 }..piece.end - if is_last { 0 } else { BEFORE / 2 }
}
