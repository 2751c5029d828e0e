//! Finds the values to mask. The text comes in windows, and no result depends on where they end.

mod at_sign;
mod base64;
mod brackets;
mod classes;
mod code;
mod columns;
mod encoded;
mod escapes;
mod folded;
mod html;
mod keyed;
mod layouts;
mod line_break;
mod listing;
mod lookalikes;
mod masks;
mod memo;
mod name_list;
mod names;
mod next_line;
mod noise;
mod numbers;
mod patterns;
mod positions;
mod private_key;
mod quoted_printable;
#[cfg(test)]
mod reference;
mod relatives;
mod scope;
mod scratch;
pub(crate) mod span;
mod sql;
mod state;
mod streets;
mod table;
mod triggers;
mod tuples;
mod unquoted;
mod vertical;
mod words;
mod wrapped;
mod xml;
mod yaml;

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use crate::rules::likeness::is_empty_marker;
use crate::rules::spec::Detector;
use crate::rules::starts::bucket;
use crate::rules::{RuleId, RuleSet};
use crate::syntax::bytes::{Around, is_alnum};
use crate::syntax::escape::{whole_end, whole_start};
use crate::syntax::letters::is_continuation;
use crate::syntax::quote::Quote;
use crate::syntax::source::is_in_credit;
use crate::syntax::template::template_end;
use crate::syntax::value::token_end;
use crate::{Category, Field};
pub(crate) use name_list::ROWS_REACH;
pub(crate) use relatives::RELATIVE_REACH;
use span::{Basis, Span};
use state::State;
use triggers::{Hit, STRIPE, Trigger, Triggers};

#[derive(Clone)]
pub(crate) struct Scanner {
    pub level: Level,
    state: State,
    #[cfg(test)]
    pub use_reference: bool,
}

/// The part of `text` to scan now. What precedes it was scanned before, and what follows is only looked at.
pub(crate) struct Window<'a> {
    pub text: &'a [u8],
    pub range: Range<usize>,
    /// The text stops in the middle of a line that goes on.
    pub is_cut: bool,
}

/// A value that runs past the end of a cut line.
#[derive(Clone, Copy, PartialEq)]
struct Unfinished {
    rule: RuleId,
    at: usize,
    quote: Option<Quote>,
}

/// One scan of one window. Each detector is a file of methods on this.
struct Pass<'a> {
    rules: &'a RuleSet,
    text: &'a [u8],
    /// Detectors that run on by themselves stop here.
    limit: usize,
    is_cut: bool,
    state: &'a mut State,
}

impl Scanner {
    pub fn new() -> Self {
        Self {
            level: crate::simd::level(),
            state: State::default(),
            #[cfg(test)]
            use_reference: false,
        }
    }

    /// Scans a text of its own, and leaves its spans in order.
    pub fn scan_whole(&mut self, rules: &RuleSet, text: &[u8], field: Field) {
        self.state.clear();
        self.scan(rules, Window { text, range: 0..text.len(), is_cut: false });
        if !field.is_plain() {
            self.pass(rules, text).cell(field, 0..text.len());
        }
        self.conclude(rules, text);
        self.settle(rules, text, 0, text.len());
    }

    pub fn scan(&mut self, rules: &RuleSet, Window { text, range, is_cut }: Window<'_>) {
        let mut pass = Pass { rules, text, limit: range.end, is_cut, state: &mut self.state };
        pass.finish_value();
        pass.resume_scopes();
        pass.resume_base64();
        pass.resume_awaited_value();
        pass.resume_listing();
        pass.resume_folded();
        pass.unguided_patterns(range.start);
        #[cfg(test)]
        let range = if self.use_reference { pass.reference(range) } else { range };
        Triggers::lend(|triggers| {
            for from in range.clone().step_by(STRIPE) {
                triggers.find(self.level, rules, text, from, range.end.min(from + STRIPE));
                dispatch!(self.level, _ => pass.follow(triggers));
            }
        });
        pass.table_rows(range.end);
        pass.read_old_definition();
    }

    /// Finds what was put off until more text came, since none may.
    pub fn conclude(&mut self, rules: &RuleSet, text: &[u8]) {
        self.pass(rules, text).scan_folded();
    }

    fn pass<'a>(&'a mut self, rules: &'a RuleSet, text: &'a [u8]) -> Pass<'a> {
        Pass { rules, text, limit: text.len(), is_cut: false, state: &mut self.state }
    }

    /// Orders the spans from the index `first` on, and decides the generic keys before the position `before`.
    pub fn settle(&mut self, rules: &RuleSet, text: &[u8], first: usize, before: usize) {
        span::sort(&mut self.state.spans[first..]);
        let count = self.state.spans.len();
        self.pass(rules, text).judge_generic_keys(before);
        if self.state.spans.len() > count {
            span::sort(&mut self.state.spans[first..]);
        }
    }

    pub fn spans(&self) -> &[Span] {
        &self.state.spans
    }

    /// Follows the text's loss of its first `removed` bytes, and forgets the first `spent` spans.
    pub fn rebase(&mut self, removed: usize, spent: usize) {
        self.state.rebase(removed, spent);
    }

    /// Gives back the memory that one unusually large text took.
    pub fn trim(&mut self) {
        if self.state.spans.capacity().max(self.state.clues.capacity()) > 1 << 12 {
            self.state = State::default();
        }
    }
}

impl PartialEq for Scanner {
    fn eq(&self, other: &Self) -> bool {
        self.state == other.state
    }
}

impl Pass<'_> {
    /// Inlined into each SIMD level's code, where a shape is matched with that level's vectors.
    #[inline(always)]
    fn follow(&mut self, triggers: &Triggers) {
        triggers.for_each(
            self.rules,
            self.text,
            #[inline(always)]
            |trigger| match trigger {
                Trigger::Word(end) => self.word(end),
                Trigger::Number(hit) => self.number(hit),
                Trigger::Start(hit) => self.start(hit),
            },
        );
    }

    #[inline(always)]
    fn start(&mut self, Hit { at, buckets }: Hit) {
        if buckets & bucket::PADDED != 0 || self.text[at] == 0x1B {
            self.padded_line(at);
        }
        if buckets & bucket::RECORD != 0
            && self.text.back(at, layouts::RECORD_DIGITS).is_ascii_digit()
        {
            self.fixed_record(at);
        }
        if at < self.state.done.token && buckets & bucket::ESCAPE == 0 {
            return;
        }
        if buckets & bucket::STEM != 0 {
            self.glued_key(at);
        }
        if buckets & bucket::LITERALS != 0 {
            self.literals(at, buckets);
        }
        if buckets & bucket::BASE64 != 0 {
            self.base64(at);
        } else if buckets & bucket::AT_SIGN != 0 {
            self.at_sign(at);
        } else if buckets & bucket::PLUS != 0 {
            self.international_phone(at);
        } else if buckets & bucket::NAME != 0 {
            self.name_around(at);
        } else if buckets & bucket::ESCAPE != 0 {
            self.encoded(at);
        } else if buckets & bucket::FULL_WIDTH != 0 {
            self.encoded(at.saturating_sub(1));
        } else if buckets & bucket::DOTTED != 0 {
            self.dotted(at);
        }
    }

    /// Records a value found under a key or label.
    fn found_keyed(&mut self, rule: RuleId, range: Range<usize>) {
        match self.rules.stand_in(rule, &self.text[range.clone()]) {
            Some(other) => self.found(other, range, Basis::Keyed),
            None if !self.rules[rule].stands_for.is_empty() => {
                self.found(rule, range, Basis::VagueKey)
            }
            None if self.rules[rule].category() == Category::Authentication => {
                self.found(rule, range, Basis::SecretKey)
            }
            None => self.found(rule, range, Basis::Keyed),
        }
    }

    /// Records a value, unless it is allowed or already a mask. Its ends never split a character or an escape.
    #[inline]
    fn found(&mut self, rule: RuleId, Range { mut start, mut end }: Range<usize>, basis: Basis) {
        let text = self.text;
        if basis != Basis::Continuation {
            start = whole_start(text, start);
        }
        end = whole_end(text, end);
        if is_continuation(text.at(start)) {
            start = text.skip_back(start, 2, is_continuation);
            start = text.skip_back(start, 1, |byte| byte >= 0xC0);
        }
        if !text.back(end, 1).is_ascii() {
            end = text.until(end + 3).skip(end, is_continuation);
        }
        if start >= end
            || self.is_masks(start..end)
            || (basis != Basis::Punctuated && is_no_value(&text[start..end]))
            || (basis != Basis::Continuation
                && !self.is_private_key(rule)
                && noise::is_inside_base64(text, &(start..end)))
            || (self.is_name_or_email(rule) && is_in_credit(text, start))
            || self.rules.is_allowed(rule, &text[start..end])
        {
            return;
        }
        if self.is_cut && end == text.len() && self.state.unfinished.is_none() {
            self.state.unfinished = Some(Unfinished { rule, at: end, quote: None });
        }
        self.state.spans.push(Span::new(start..end, rule, basis));
    }

    fn is_name_or_email(&self, rule: RuleId) -> bool {
        matches!(self.rules[rule].spec.detector, Some(Detector::PersonName | Detector::Email))
    }

    fn is_private_key(&self, rule: RuleId) -> bool {
        self.rules[rule].spec.detector == Some(Detector::PrivateKey)
    }

    /// Finds where a string's content ends. If a cut line ends first, it is finished with the next window.
    fn string_end(
        &mut self,
        rule: RuleId,
        quote: Quote,
        start: usize,
    ) -> crate::syntax::quote::Closing {
        let closing = quote.closing(self.text, start);
        if self.is_cut && closing.end == self.text.len() {
            self.state.unfinished = Some(Unfinished { rule, at: closing.end, quote: Some(quote) });
        }
        closing
    }

    fn finish_value(&mut self) {
        let Some(Unfinished { rule, at, quote }) = self.state.unfinished.take() else { return };
        let end = match quote {
            Some(quote) => self.string_end(rule, quote, at).end,
            None => token_end(self.text, at),
        };
        // The overlap of one byte joins it to the mask already made.
        self.found(rule, at - 1..end, Basis::Continuation);
        self.state.done.value = self.state.done.value.max(end);
        for lane in self.state.lanes.iter_mut().filter(|lane| lane.at >= at) {
            lane.at = (end + quote.map_or(0, Quote::width)).min(self.text.len());
        }
    }

    /// Whether the range holds nothing but masks and punctuation, so that masking twice changes nothing more.
    #[inline]
    fn is_masks(&self, Range { mut start, end }: Range<usize>) -> bool {
        if self.text[start] != b'[' {
            // After an escape character, the start of a mask reads as a colour code and the rest as a word.
            return self.text.back(start, 2) == b'['
                && self.rules.mask_end(self.text, start - 2).is_some_and(|after| after >= end);
        }
        while let Some(after) = self.rules.mask_end(self.text.until(end), start) {
            start = self
                .text
                .until(end)
                .skip(after, |byte| byte.is_ascii() && !is_alnum(byte) && byte != b'[');
        }
        start == end
    }
}

/// A marker such as `N/A`, or a template's reference.
#[inline]
fn is_no_value(value: &[u8]) -> bool {
    !value[0].is_ascii_digit()
        && (is_empty_marker(value) || template_end(value, 0) == Some(value.len()))
}
