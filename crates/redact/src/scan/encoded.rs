//! Scans a line again with its escapes undone, and carries what it finds back to the original.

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
        let Some(mut nested) = self.take_nested() else { return };
        let floor = at.saturating_sub(BEFORE);
        let start =
            memchr::memrchr2(b'\n', b'\r', &text[floor..at]).map_or(floor, |end| floor + end + 1);
        let end = text.until(at + AFTER).line_end(at);
        let (is_first, is_last) = (is_line_end(text.back(start, 1)), is_line_end(text.at(end)));
        // A value near a cut may be only part of one. The next piece starts early enough to see it whole.
        let trusted =
            if is_first { start } else { start + 64 }..if is_last { end } else { end - BEFORE / 2 };
        self.state.done.decoded = trusted.end;

        let Nested { scanner, decoded } = &mut *nested;
        decoded.fill(text, start..end);
        scanner.scan_whole(self.rules, &decoded.text, Field::PLAIN);
        let mut quoter = Quoter::default();
        for inner in scanner.state.spans.drain(..) {
            let mut range = decoded.original(inner.start..inner.end);
            // Decoding must not let a value run over a quote that the original's syntax needs.
            if let Some(quote) = memchr::memchr(b'"', &text[range.clone()]) {
                range.end = text.skip_back(range.start + quote, quote, is_backslash);
            }
            let quote = quoter.quote_for(&decoded.text, inner.start..inner.end);
            let is_plain = |_: &Quoting| {
                text.skip_back(range.start, 2, |byte| matches!(byte, b':' | b' '))
                    .checked_sub(1)
                    .is_none_or(|at| text[at] != b'"')
            };
            let quoting = quote
                .map(|quote| decoded.quoting.filter(is_plain).unwrap_or(Quoting::Plain(quote)));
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
        let open = scanner.state.lanes[KEYED].open.filter(|_| is_last);
        self.state.nested = Some(nested);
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
