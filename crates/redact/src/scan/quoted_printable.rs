//! The body of a message in quoted-printable, which writes bytes as `=C3` and breaks its lines with `=` anywhere.

use std::ops::Range;

use super::Pass;
use super::encoded::Nested;
use super::escapes::soft_break_end;
use super::scope::{MAILED, Scope, Stop, Syntax};
use super::span::{Basis, Span};
use crate::Field;
use crate::syntax::bytes::{Around, is_backslash};
use crate::syntax::lines::{Breaks, Line, starts_log_record};

/// The format allows 76 characters, and a string around them may escape some.
const MAX_LINE: usize = 160;

/// Lines are joined up to this length, which stays within what a stream holds back.
const MAX_JOINED: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Body {
    breaks: Breaks,
    /// How far back the first of the lines starts that the next goes on with.
    joined: usize,
}

impl Pass<'_> {
    /// The encoding's name, in the header that announces it, ends at `end`.
    pub(super) fn quoted_printable(&mut self, end: usize) {
        let breaks = Breaks::escaped_at(self.text, end).unwrap_or(Breaks::RAW);
        let syntax = Syntax::QuotedPrintable(Body { breaks, joined: 0 });
        // Each value takes its own rule.
        self.open_in(MAILED, Scope { rule: 0, syntax }, end);
    }

    pub(super) fn walk_quoted_printable(&mut self, body: &mut Body, mut at: usize) -> Stop {
        let text = self.text;
        while at < self.limit {
            let Line { range: line, next } = body.breaks.line(text, at, MAX_LINE);
            if line.len() >= MAX_LINE || starts_log_record(text, at) {
                return Stop::Closed(at);
            }
            if !line.is_empty() && (body.joined > 0 || text[line.clone()].has_any(b"=")) {
                self.mailed_lines(at - body.joined..line.end, at);
            }
            let Some(next) = next else { return Stop::Closed(line.end) };
            body.joined = match text[line] {
                [.., b'='] if body.joined > MAX_JOINED => next - at,
                [.., b'='] => body.joined + next - at,
                [] if (1..2 * MAX_JOINED).contains(&body.joined)
                    && body.breaks.is_inside_crlf(text, at) =>
                {
                    body.joined + next - at
                }
                _ => 0,
            };
            at = next;
        }
        Stop::Paused(at)
    }

    /// The last of the `lines` starts at `last`.
    fn mailed_lines(&mut self, lines: Range<usize>, last: usize) {
        let Some(mut nested) = self.take_nested() else { return };
        let (text, Nested { scanner, decoded }) = (self.text, &mut *nested);
        decoded.fill_quoted_printable(text, lines);
        scanner.scan_whole(self.rules, &decoded.text, Field::PLAIN);
        for inner in scanner.spans() {
            let mut whole = decoded.original(inner.start..inner.end);
            // A string around the message needs its own quotes.
            let quote = text.until(whole.end).skip(whole.start, |byte| byte != b'"');
            whole.end = text.skip_back(quote, quote - whole.start, is_backslash);
            let (mut start, mut basis) = (whole.start, inner.basis);
            while start < whole.end && whole.end > last {
                let joint = (start..whole.end)
                    .find_map(|at| Some(at..soft_break_end(text, at)?))
                    .unwrap_or(whole.end..whole.end);
                if start < joint.start && !self.is_masks(start..joint.start) {
                    let decoded = Some(inner.value(&decoded.text).into());
                    self.state
                        .spans
                        .push(Span { decoded, ..Span::new(start..joint.start, inner.rule, basis) });
                }
                (start, basis) = (joint.end, Basis::Continuation);
            }
        }
        *self.state.nested = Some(nested);
    }
}
