//! Runs rules' regular expressions: anchored at a prefix, near a cue, or over everything.

use std::ops::Range;

use super::Pass;
use super::span::Basis;
use crate::ValueKind;
use crate::rules::RuleId;
use crate::rules::spec::Detector;
use crate::syntax::bytes::{Around, follows_alnum, is_digit, is_token_byte};
use crate::syntax::quote::is_between_strings;
use crate::syntax::set::set;

/// How far a match may reach before and after its cue.
const AROUND_CUE: (usize, usize) = (192, 512);
const AROUND_STREET: (usize, usize) = (96, 160);
/// No pattern sees further than this past the start of its match.
const MAX_MATCH: usize = 16 << 10;
/// Ordinary text does not have this many false prefixes close together in one unbroken run.
const MAX_FAILURES: usize = 8;
const FAILURE_DISTANCE: usize = 512;

impl Pass<'_> {
    pub(super) fn literals(&mut self, at: usize, buckets: u64) {
        let (text, rules) = (self.text, self.rules);
        for literal in rules.starts.literals_at(buckets, text, at) {
            if literal.is_marker {
                self.wake(literal.rule, at);
            } else if at >= self.state.done.token && !follows_alnum(text, at) {
                self.token(literal.rule, at);
            }
        }
    }

    /// Searches the rule's pattern around `at`, unless an earlier cue's search covered it.
    pub(super) fn wake(&mut self, rule: RuleId, at: usize) {
        match self.rules[rule].spec().detector {
            Some(Detector::StreetType) => return self.street_after_type(rule, at),
            Some(Detector::StreetSuffix) => return self.street_before_suffix(rule, at),
            _ => {}
        }
        // A step of a path, such as `com.example.auth.Filter`, announces no secret.
        let is_in_path = self.text.at(at) == b'.' && self.text.at(at + 1).is_ascii_alphabetic();
        if is_in_path && self.rules[rule].built_in && self.rules[rule].kind() == ValueKind::Secret {
            return;
        }
        let (searched, is_address) =
            (self.searched(rule), self.rules[rule].kind() == ValueKind::Address);
        if at >= searched && (!is_address || may_be_in_address(self.text, at)) {
            let (before, after) = if is_address { AROUND_STREET } else { AROUND_CUE };
            // A lone cue pays only for its own surroundings. Where cues crowd, one search serves many.
            let shared = if searched > 0 && at - searched < after { 4 * after } else { 1 };
            let start = at.saturating_sub(before).max(searched);
            let start = memchr::memrchr2(b'\n', b'\r', &self.text[start..at])
                .map_or(start, |end| start + end + 1);
            let end = self.text.until(at + shared + after).line_end(at);
            self.search(rule, start..end, end.min(at + shared));
        }
    }

    pub(super) fn unguided_patterns(&mut self, from: usize) {
        for &rule in &self.rules.unguided {
            let start = from.max(self.searched(rule)).min(self.text.len());
            self.search(rule, start..self.text.len(), self.limit);
        }
    }

    fn token(&mut self, rule: RuleId, start: usize) {
        let text = self.text;
        let seen = text.len().min(start + MAX_MATCH);
        let found =
            self.rules[rule].pattern.as_ref().and_then(|pattern| pattern.at(text, start..seen));
        let range = match found {
            Some(found) if !self.rules[rule].passes_check(&text[found.whole.clone()]) => None,
            Some(found) if found.value.end == seen => {
                Some(found.value.start..text.skip(seen, |byte| is_token_byte(byte) || byte == b'='))
            }
            found => found.map(|found| found.value),
        };
        if let Some(range) = range.or_else(|| self.run_of_failures(start)) {
            self.state.done.token = range.end;
            self.found(rule, range, Basis::Punctuated);
        }
    }

    /// Each failure may have read to the end of the run, so after a few the rest of it is masked unread.
    fn run_of_failures(&mut self, start: usize) -> Option<Range<usize>> {
        let done = &mut self.state.done;
        let previous = std::mem::replace(&mut done.failed_token, start);
        if previous == start && done.failures > 0 {
            return None;
        }
        let is_same_run = start - previous <= FAILURE_DISTANCE
            && self.text[previous..start].iter().all(|&byte| is_token_byte(byte) && byte != b'/');
        done.failures = if is_same_run { done.failures + 1 } else { 1 };
        (done.failures > MAX_FAILURES).then(|| start..self.text.skip(start, is_token_byte))
    }

    /// Takes the matches in `range` that start before `last_start`. None crosses a line end.
    fn search(&mut self, rule: RuleId, Range { mut start, end }: Range<usize>, last_start: usize) {
        let (text, rules) = (self.text, self.rules);
        let Some(pattern) = &rules[rule].pattern else { return };
        let mut line_end = None;
        while start < last_start {
            let found = pattern
                .within(text, start..line_end.unwrap_or(end))
                .filter(|found| found.whole.start < last_start);
            match found {
                // Once a pattern has run over a line end, it is given one line at a time.
                Some(found)
                    if text.until(found.whole.end).line_end(found.whole.start)
                        < found.whole.end =>
                {
                    line_end = Some(text.until(end).line_end(start));
                }
                Some(found) => {
                    start = found.value.end.max(start + 1);
                    let is_cut_out = rules[rule].built_in
                        && (is_inside_number(text, found.value.start)
                            || (rules[rule].kind() == ValueKind::Secret
                                && is_between_strings(text, &found.value)));
                    let is_code = rules[rule].built_in
                        && rules[rule].kind() == ValueKind::Secret
                        && self.is_part_of_source(
                            rule,
                            found.value.start,
                            &text[found.value.clone()],
                        );
                    if !is_cut_out
                        && !is_code
                        && rules[rule].passes_check(&text[found.value.clone()])
                    {
                        self.found(rule, found.value, Basis::Bare);
                    }
                    line_end = line_end.map(|end| end.max(start));
                }
                None => {
                    let Some(passed) = line_end else { break };
                    start = passed + 1;
                    line_end = Some(text.until(end).line_end(start));
                }
            }
        }
        let reached = start.min(end).max(last_start);
        match self.state.searched.iter_mut().find(|(known, _)| *known == rule) {
            Some((_, searched)) => *searched = reached,
            None => self.state.searched.push((rule, reached)),
        }
    }

    fn searched(&self, rule: RuleId) -> usize {
        self.state.searched.iter().find(|(known, _)| *known == rule).map_or(0, |&(_, end)| end)
    }
}

/// Whether `start` is in the middle of a time, a date or a version: "10:15 Google Drive" is no street.
pub(super) fn is_inside_number(text: &[u8], start: usize) -> bool {
    is_digit(text.at(start))
        && matches!(text.back(start, 1), b':' | b'.' | b'/' | b'-')
        && is_digit(text.back(start, 2))
}

/// "run", "way" and "via" are everyday words. In an address, the one that ends at `end` has nothing but words
/// between it and a capital or a house number.
fn may_be_in_address(text: &[u8], end: usize) -> bool {
    let is_plain = set!(|byte| matches!(byte, b'a'..=b'z' | b' ' | b',' | b'.' | 0x80..));
    let is_marked = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit();
    let later = text.until(end + 64).skip_long(end, is_plain);
    let is_marked_later = later < end + 64 && is_marked(text.at(later));
    let start = end.saturating_sub(48);
    is_marked_later
        || (text.until(end).skip_long(start, is_plain) < end
            && is_marked(text.back(text.skip_back_long(end, 48, is_plain), 1)))
}
