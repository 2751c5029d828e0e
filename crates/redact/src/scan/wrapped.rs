//! Base64 that is wrapped into lines, as MIME and the `base64` command write it: a value may lie across two.

use std::ops::{Range, RangeInclusive};

use super::Pass;
use super::base64::{decode, is_base64};
use super::encoded::Nested;
use super::noise::stands_in_text;
use super::scope::{DECODED, Scope, Stop, Syntax};
use super::span::Span;
use crate::Field;
use crate::syntax::bytes::{Around, is_line_end, skip_space};
use crate::syntax::set::set;

const WIDTHS: RangeInclusive<usize> = 60..=76;

impl Pass<'_> {
    /// Follows the run into the next line, if it has a full line's width.
    pub(super) fn open_wrapped(&mut self, run: Range<usize>) {
        let is_broken = is_line_end(self.text.at(run.end)) || self.text.at(run.end) == b'\\';
        if is_broken && is_full_line(&run) {
            // Each line takes the rule of what is found in it.
            self.open_in(DECODED, Scope { rule: 0, syntax: Syntax::WrappedBase64 }, run.end);
        }
    }

    /// `at` is at the end of a full line, or in the line break after it.
    pub(super) fn walk_wrapped(&mut self, mut at: usize) -> Stop {
        let text = self.text;
        loop {
            let previous_end = text.skip_back(at, 2, is_line_end);
            let next_line = text.until(previous_end + 2).skip(at, is_line_end);
            if next_line >= self.limit {
                return Stop::Paused(next_line);
            }
            let start = skip_space(text, next_line);
            let end = text.until(start + WIDTHS.end() + 1).skip_long(start, set!(is_base64));
            let previous_start = text.skip_back(previous_end, *WIDTHS.end(), is_base64);
            let width = (previous_end - previous_start) / 4 * 4;
            let is_alone = matches!(text.at(end), b'\n' | b'\r' | b'=' | b'\\' | b'"' | b'<');
            if start == end || end - start > width || !is_alone {
                return Stop::Closed(at);
            }
            self.line_pair(previous_end - width..previous_end, start..end);
            if end - start < width {
                return Stop::Closed(end);
            }
            at = end;
        }
    }

    /// Masks each of the two lines that holds any part of a value which ends in the second.
    fn line_pair(&mut self, first: Range<usize>, second: Range<usize>) {
        let Some(mut nested) = self.take_nested() else { return };
        let (text, Nested { scanner, decoded }) = (self.text, &mut *nested);
        decoded.text.clear();
        decode(&text[first.clone()], &mut decoded.text);
        let joint = decoded.text.len();
        decode(&text[second.clone()], &mut decoded.text);
        scanner.scan_whole(self.rules, &decoded.text, Field::PLAIN);
        let padded_end = text.until(second.end + 2).skip(second.end, |byte| byte == b'=');
        let is_new = |inner: &Span| {
            inner.end > joint && stands_in_text(&decoded.text, inner.start..inner.end)
        };
        for inner in scanner.state.spans.drain(..).filter(is_new) {
            if inner.start < joint {
                self.state.spans.push(inner.packed(&decoded.text, first.clone()));
            }
            self.state.spans.push(inner.packed(&decoded.text, second.start..padded_end));
        }
        *self.state.nested = Some(nested);
    }
}

fn is_full_line(run: &Range<usize>) -> bool {
    WIDTHS.contains(&run.len()) && run.len().is_multiple_of(4)
}
