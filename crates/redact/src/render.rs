//! Merges spans into masks and writes the masked text.

use std::io::Write;

use crate::rules::RuleSet;
use crate::scan::span::{Basis, Quoting, Span};
use crate::syntax::bytes::{Around, is_blank};
use crate::syntax::gap::{Gap, is_in_next_record};
use crate::syntax::json::{LIST_REACH, Quoter};
use crate::syntax::key::is_doubled_key_end;
use crate::syntax::quote::Quote;
use crate::{Finding, Observer};

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Renderer {
    /// The text before this position is written.
    pub written: usize,
    /// The spans before this index are written.
    pub spans: usize,
    quoter: Quoter,
    pub last_finding_end: Option<usize>,
}

impl Renderer {
    /// Writes the text before `until`, and all of any mask that starts before it.
    pub fn render<O: Observer>(
        &mut self,
        rules: &RuleSet,
        text: &[u8],
        spans: &[Span],
        until: usize,
        out: &mut Vec<u8>,
        observer: &mut O,
    ) {
        let mut mask_offset = out.len();
        while let Some(span) = spans.get(self.spans).filter(|span| span.start < until) {
            if span.start >= self.written {
                out.extend_from_slice(&text[self.written..span.start]);
                mask_offset = out.len();
                self.write_mask(rules, text, span, out);
            }
            self.written = self.written.max(span.end);
            if O::IS_WATCHING && !is_repeat(rules, text, &spans[..self.spans], span) {
                let from = self.last_finding_end.replace(span.end).map(|end| end.min(span.start));
                let gap = from
                    .filter(|from| span.start - from < LIST_REACH)
                    .and_then(|from| Gap::between(text, from, span.start));
                let (rule, value) = (&rules[span.rule], span.value(text));
                observer.found(&Finding {
                    rule,
                    output_offset: mask_offset,
                    value,
                    basis: span.basis,
                    gap,
                    is_in_next_record: gap.is_some_and(Gap::passes_to_item)
                        && from.is_some_and(|from| {
                            is_in_next_record(text, from, span.start..span.end)
                        }),
                });
            }
            self.spans += 1;
        }
        if until > self.written {
            out.extend_from_slice(&text[self.written..until]);
            self.written = until;
        }
    }

    /// Follows the loss of the text's first `removed` bytes and of the first `spent` spans.
    pub fn rebase(&mut self, removed: usize, spent: usize) {
        self.written -= removed;
        self.spans -= spent;
        self.quoter.rebase(removed);
        self.last_finding_end = self.last_finding_end.and_then(|end| end.checked_sub(removed));
    }

    #[inline]
    fn write_mask(&mut self, rules: &RuleSet, text: &[u8], span: &Span, out: &mut Vec<u8>) {
        let rule = &rules[span.rule];
        let in_place = |quote| {
            // A list's items have their key further back.
            let colon = text.skip_back(span.start, 256, |byte| {
                is_blank(byte) || matches!(byte, b'0'..=b'9' | b',' | b'[')
            });
            let is_doubled =
                colon >= 3 && is_doubled_key_end(text, colon - 3) && quote == Quote::DOUBLE;
            if is_doubled { Quoting::Doubled(0) } else { Quoting::Plain(quote) }
        };
        let quoting = match (self.quoter.quote_for(text, span.start..span.end), span.quoting) {
            (None, decoded) | (_, decoded @ Some(Quoting::Doubled(_))) => decoded,
            (Some(quote), _) => Some(in_place(quote)),
        };
        quoting.inspect(|quoting| quoting.write(out));
        rule.write_mask(out);
        // A run of base64 may hold many people.
        if let Some(token) = rules
            .token_key
            .as_ref()
            .filter(|_| !span.is_packed)
            .and_then(|key| rule.token(key, span.value(text)))
        {
            out.pop();
            write!(out, ":{token}]").expect("a vector takes any write");
        }
        quoting.inspect(|quoting| quoting.write(out));
    }
}

/// Whether an earlier span reported this value already, several detectors having found it or a part of it.
fn is_repeat(rules: &RuleSet, text: &[u8], earlier: &[Span], span: &Span) -> bool {
    let mut around = earlier.iter().rev().take(8).filter(|other| other.end > span.start);
    span.basis == Basis::Continuation
        || (!span.is_packed
            && around.any(|other| {
                // A valid CPF counts even inside a larger value, unless that value is the same CPF.
                let is_document = |span: &Span| {
                    rules[span.rule].spec.check.is_some()
                        && rules[span.rule].passes_check(span.value(text))
                };
                let is_same_kind = rules[other.rule].label() == rules[span.rule].label();
                (other.start, other.end) == (span.start, span.end)
                    || !is_document(span)
                    || (is_same_kind && is_document(other))
            }))
}
