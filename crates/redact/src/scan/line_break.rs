//! A line break between a key and its value, or inside the value.

use std::ops::Range;

use super::Pass;
use super::relatives::RELATIVE_REACH;
use super::scope::Stop;
use super::span::Basis;
use crate::Field;
use crate::rules::RuleId;
use crate::syntax::bytes::{Around, is_blank, is_digit, is_line_end};
use crate::syntax::key::{Key, Separator};
use crate::syntax::lines::{before_margin, starts_log_record};
use crate::syntax::margin::{Margin, follows_omission};
use crate::syntax::quote::Quote;
use crate::syntax::value::{starts_key, token_end};

const MAX_LINE: usize = 4096;
/// A string that has not closed after this many lines was cut short.
const MAX_LINES: u8 = 64;
/// Another writer's lines between a key and its value are passed over, up to this many.
const MAX_STRAYS: u8 = 3;

/// A key that ended its line.
#[derive(Clone, PartialEq)]
pub(super) struct AwaitedValue {
    field: Field,
    /// Its `after` is where the search goes on.
    pub key: Key,
    strays: u8,
    /// Markdown has opened a block of code since the key.
    is_fenced: bool,
}

/// A string that was still open at the end of its line.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct OpenString {
    quote: Quote,
    lines: u8,
    /// The length of the last lines that are masked only if the string closes.
    held: usize,
}

impl OpenString {
    pub fn new(quote: Quote) -> Self {
        Self { quote, lines: 0, held: 0 }
    }
}

impl Pass<'_> {
    pub(super) fn await_value(&mut self, field: Field, key: &Key, line_end: usize) {
        if self.state.awaited.is_some()
            || key.end < self.state.done.awaited
            || self.text.at(line_end) == b'#'
        {
            return;
        }
        self.state.done.awaited = key.end;
        let key = Key { after: self.text.line_end(line_end), ..*key };
        self.state.awaited = Some(AwaitedValue { field, key, strays: 0, is_fenced: false });
        self.resume_awaited_value();
    }

    pub(super) fn resume_awaited_value(&mut self) {
        let text = self.text;
        let Some(AwaitedValue { field, mut key, strays, is_fenced }) = self.state.awaited.take()
        else {
            return;
        };
        let line = text.until(self.limit.min(key.after + 32)).skip(key.after, is_line_end);
        if line >= self.limit {
            self.state.awaited = Some(AwaitedValue { field, key, strays, is_fenced });
            return;
        }
        // Behind a margin, a line that holds no value may still be another writer's.
        let has_value = |&content: &usize| {
            !starts_log_record(text, content)
                && self.may_start_value(
                    field,
                    &key,
                    text.until(content + MAX_LINE).skip(content, is_blank),
                )
        };
        let own = Margin::before(text, key.end).filter(|_| !follows_omission(text, line));
        let line =
            own.and_then(|(margin, _)| margin.end(text, line)).filter(has_value).unwrap_or(line);
        let start = text.until(line + MAX_LINE).skip(line, is_blank);
        if text.has(start, b"```") && !is_fenced {
            key.after = text.until(line + MAX_LINE).line_end(line);
            self.state.awaited = Some(AwaitedValue { field, key, strays, is_fenced: true });
            self.resume_awaited_value();
        } else if starts_log_record(text, line) && text.at(line) != b'{' {
            key.after = text.until(line + MAX_LINE).line_end(line);
            if key.quote.is_some() && strays < MAX_STRAYS && is_line_end(text.at(key.after)) {
                self.state.done.awaited = key.after;
                self.state.awaited =
                    Some(AwaitedValue { field, key, strays: strays + 1, is_fenced });
                self.resume_awaited_value();
            }
        } else if self.may_start_value(field, &key, start)
            && (key.quote.is_some() || !self.is_in_source(key.start))
        {
            if strays == 0 {
                self.keyed_value(field, &Key { after: start, ..key });
            } else if let Some(value) = lone_value(text.until(start + MAX_LINE), start) {
                // The triggers of the lines passed over are still to come, so nothing may be marked as done.
                self.cell(field, value);
            }
        }
    }

    /// A prompt or a line of code may end in a key too, so only a quoted one takes whatever follows.
    fn may_start_value(&self, field: Field, key: &Key, start: usize) -> bool {
        let text = self.text;
        if let Some(quote) = Quote::at(text, start) {
            let closing = quote.closing(text.until(start + MAX_LINE), start + quote.width());
            let is_key = closing.closed && text.at(closing.end + quote.width()) == b':';
            return !is_key && closing.end > start + quote.width();
        }
        match text.at(start) {
            b'{' | b'[' => key.quote.is_some(),
            first
                if key.quote.is_some() && key.separator == Separator::Colon && is_digit(first) =>
            {
                true
            }
            _ if starts_key(text, start, b":") => false,
            _ => {
                let near = text.until(start + MAX_LINE);
                let line =
                    &text[start..before_margin(text, start, near.line_end(start).max(start))];
                let word = &text[start..token_end(near, start)];
                let is_data =
                    |(rule, _)| !word.is_empty() && field.is_certain() && self.is_data(rule, word);
                let is_assigned = key.separator != Separator::Colon || word.len() + 1 >= line.len();
                self.rules.is_evidence(field, line)
                    || (is_assigned && field.claim.is_some_and(is_data))
            }
        }
    }

    pub(super) fn walk_open_string(
        &mut self,
        rule: RuleId,
        string: &mut OpenString,
        mut at: usize,
    ) -> Stop {
        let (text, quote) = (self.text, string.quote);
        loop {
            let line = text.until(self.limit).skip(at, is_line_end);
            string.held += if string.held > 0 { line - at } else { 0 };
            if line >= self.limit {
                return Stop::Paused(line);
            }
            let near = text.until(line + MAX_LINE);
            let start = near.skip(line, is_blank);
            let closing = quote.closing(near, start);
            let is_frame =
                ["at ", "File \"", "-----"].iter().any(|word| text.has(start, word.as_bytes()));
            let fits = if closing.closed {
                closes_value(text, start..closing.end, quote)
            } else {
                closing.end < near.len() && is_line_end(text[closing.end])
            };
            string.lines += 1;
            if !fits
                || is_frame
                || starts_log_record(text, line)
                || string.lines > MAX_LINES
                || string.held > RELATIVE_REACH
            {
                return Stop::Closed(line);
            }
            if closing.closed || (start > line && string.held == 0) {
                self.lines_of_value(rule, line - string.held..closing.end);
            } else {
                string.held += closing.end - line;
            }
            if closing.closed {
                return Stop::Closed(closing.end + quote.width());
            }
            at = closing.end;
        }
    }

    /// Masks the rest of a string that ends at `end`, if it goes on in the next lines: unclosed, or as Python and Node
    /// print a long one, in quoted parts. The text must be known for a while after it.
    pub(super) fn rest_of_string(&mut self, rule: RuleId, value: Range<usize>) {
        let text = self.text.until(value.start + RELATIVE_REACH);
        let Some(quote) = Quote::before(text, value.start) else { return };
        let mut end = text.skip(value.end, is_blank);
        if end < text.len() && is_line_end(text[end]) {
            let mut pass = Pass { text, limit: text.len(), state: self.state, ..*self };
            pass.walk_open_string(rule, &mut OpenString::new(quote), end);
        }
        while let Some(next) = next_part(text, quote, end) {
            self.found(rule, next.clone(), Basis::Continuation);
            end = next.end;
        }
    }

    fn lines_of_value(&mut self, rule: RuleId, lines: Range<usize>) {
        let (text, mut start) = (self.text.until(lines.end), lines.start);
        while start < lines.end {
            start = text.skip(start, |byte| byte.is_ascii_whitespace());
            let end = text.line_end(start);
            self.found(rule, start..before_margin(text, start, end), Basis::Continuation);
            start = end + 1;
        }
    }
}

/// The string or number at `start`.
fn lone_value(text: &[u8], start: usize) -> Option<Range<usize>> {
    match Quote::at(text, start) {
        Some(quote) => Some(start + quote.width()..quote.closing(text, start + quote.width()).end),
        None => is_digit(text.at(start)).then(|| start..token_end(text, start)),
    }
}

/// Whether the quote after `content` is written as a closing one is.
fn closes_value(text: &[u8], content: Range<usize>, quote: Quote) -> bool {
    let opens = !content.is_empty() && b"=:{[(, ".contains(&text[content.end - 1]);
    !opens && b",;)]} \r\n".contains(&text.at(content.end + quote.width()))
}

/// The content of the string that is joined to the one whose content ends at `end`.
pub(super) fn next_part(text: &[u8], quote: Quote, end: usize) -> Option<Range<usize>> {
    let line_end = line_end_after_part(text, quote, end)?;
    let opening = text.skip(text.until(line_end + 2).skip(line_end, is_line_end), is_blank);
    if Quote::at(text, opening) != Some(quote) || !is_blank(text.back(opening, 1)) {
        return None;
    }
    let closing = quote.closing(text, opening + quote.width());
    (closing.closed && text.at(closing.end + quote.width()) != b':')
        .then_some(opening + quote.width()..closing.end)
}

/// The end of the line, if the string that closes at `end` may be followed by another part: it ends where such
/// strings are divided, after a blank or an escaped break, and has no comma after it.
pub(super) fn line_end_after_part(text: &[u8], quote: Quote, end: usize) -> Option<usize> {
    let after = end + quote.width();
    let after = if text.has(after, b" +") { after + 2 } else { after };
    let is_divided = text.back(end, 1) == b' ' || text.has_before(end, b"\\n");
    (is_divided && Quote::at(text, end) == Some(quote) && is_line_end(text.at(after)))
        .then_some(after)
}
