//! Values that their key gives away.

use std::ops::Range;

use super::Pass;
use super::brackets::{Brackets, Takes};
use super::code::default_start;
use super::line_break::{OpenString, line_end_after_part};
use super::lookalikes::is_schema;
use super::relatives::Kind;
use super::scope::{Scope, Syntax};
use super::span::Basis;
use super::yaml::Holds;
use crate::rules::RuleId;
use crate::rules::field::Claim;
use crate::rules::lexicon::role;
use crate::rules::likeness::{MAX_JUDGED, is_empty_marker, is_mere_flag, is_technical_address};
use crate::rules::starts::STEMS;
use crate::syntax::bytes::{Around, is_alnum, is_digit, is_line_end};
use crate::syntax::key::{Key, MAX_KEY, Separator, is_doubled_key_end, is_key_byte};
use crate::syntax::letters::{letters_end, starts_word};
use crate::syntax::lines::before_margin;
use crate::syntax::quote::Quote;
use crate::syntax::set::set;
use crate::syntax::template::template_end;
use crate::syntax::tokens::is_among;
use crate::syntax::value::{Value, is_null, token_end};
use crate::{Field, ValueKind};

/// These stay, so that the log still says how the caller authenticated.
const SCHEMES: [&str; 10] = [
    "Bearer",
    "Basic",
    "Token",
    "Digest",
    "ApiKey",
    "Negotiate",
    "NTLM",
    "OAuth",
    "Bot",
    "AWS4-HMAC-SHA256",
];

impl Pass<'_> {
    /// Handles the key, if any, that holds the word ending at `word_end`. Returns whether its value is dealt with.
    pub(super) fn keyed(&mut self, word_end: usize, is_certain: bool) -> bool {
        let text = self.text;
        if word_end <= self.state.done.key {
            return self.state.done.value > word_end;
        }
        let end = text.until(word_end + MAX_KEY).skip_long(word_end, set!(is_key_byte));
        // It is read where it was written: a copy made this soon would stall the processor.
        let mut key = Key::ending_at(text, end);
        if key.is_none() {
            key = self.key_with_more_words(end);
        }
        let Some(key) = &key else {
            // A call such as `auth.token.refresh(…)` is no column, and none of its words is a key.
            if text.at(end) == b'(' && text[word_end..end].has_any(b".") {
                self.state.done.key = end;
                self.person_type(end);
                return false;
            }
            if is_certain {
                self.state.done.key = end;
                self.mention(word_end, end);
            } else {
                self.person_type(end);
            }
            self.name_of_column(end);
            return false;
        };
        self.state.done.key = key.end;
        let field = self.rules.field(&text[key.start..key.end], key.quote.is_none());
        if field == Field::PLAIN {
            return false;
        }
        if key.quote.is_some() && is_doubled_key_end(text, key.end) {
            self.doubled(key.end - 1);
            // Its members can only be told apart with the quotes undoubled.
            if matches!(Value::after(text, key), Value::Container { .. }) {
                return false;
            }
        }
        if key.separator == Separator::Next && key.quote.is_some() {
            self.listed_name(end);
        }
        self.keyed_value(field, key);
        self.state.done.value > key.end && self.state.done.awaited != key.end
    }

    /// `at` may be inside a key that has another word glued to its end.
    pub(super) fn glued_key(&mut self, at: usize) {
        let text = self.text;
        for &(head, rest) in STEMS.iter().filter(|(_, rest)| text[at] | 0x20 == rest.as_bytes()[0])
        {
            let (start, end) = (at.wrapping_sub(head.len()), at + rest.len());
            let is_stem = || {
                text.get(start..end).is_some_and(|stem| {
                    is_among(&stem[..head.len()], &[head]) && is_among(&stem[head.len()..], &[rest])
                })
            };
            if text.at(end).is_ascii_alphabetic()
                && !starts_word(text, end)
                && end > self.state.done.value.max(self.state.done.key)
                && is_stem()
            {
                self.keyed(letters_end(text.until(end + 32), end), false);
            }
        }
    }

    /// A key's name ends at `end` with no separator, as in a table of any kind.
    fn name_of_column(&mut self, end: usize) {
        match self.text.at(end) {
            b'<' => self.html_heading(end),
            b'"' | b'\'' | b'\\' => self.listed_name(end),
            _ => {}
        }
        self.next_item(end);
        self.listed_option(end);
        if !self.vertical_field(end) {
            self.table_header(end);
        }
    }

    pub(super) fn keyed_value(&mut self, field: Field, key: &Key) {
        match (key.separator, field.claim) {
            (Separator::Tag, _) => self.element(field, key.end),
            // `secret "db-creds" not found` names the secret.
            (Separator::Space, Some((rule, _))) if self.rules[rule].kind() == ValueKind::Secret => {
            }
            (Separator::Next, _) if key.quote.is_some() && self.is_argument(key) => {}
            (_, Some((rule, Claim::Certain))) => self.certain_value(rule, key),
            _ => self.uncertain_value(field, key),
        }
    }

    /// Judges a value whose extent is known: a cell, an element's text, a structured field.
    pub(super) fn cell(&mut self, field: Field, range: Range<usize>) {
        let is_generic = matches!(field.claim, Some((_, Claim::Generic))) || field.slot != 0;
        if let Some(range) = self.cell_alone(field, range).filter(|_| is_generic) {
            self.clue(Kind::Generic(field), range);
        }
    }

    /// [`cell`](Self::cell) with no regard to relatives. Returns the value if it is left unmasked.
    pub(super) fn cell_alone(&mut self, field: Field, range: Range<usize>) -> Option<Range<usize>> {
        let value = &self.text[range.clone()];
        let start = range.start + (value.len() - value.trim_ascii_start().len());
        let (value, range) = (value.trim_ascii(), start..start + value.trim_ascii().len());
        if value.is_empty() || is_null(value) || value == b"\"\"" {
            return None;
        }
        match field.claim {
            Some((rule, Claim::Unnamed)) if self.rules.bears_out(rule, Claim::Unnamed, value) => {
                self.found(rule, range, Basis::Enclosed);
                None
            }
            // The label of a last row.
            Some((rule, _))
                if self.rules[rule].kind() != ValueKind::Secret
                    && is_among(value, &["total", "subtotal"]) =>
            {
                None
            }
            Some((rule, claim))
                if self.rules.bears_out(rule, claim, value)
                    && !is_mere_flag(self.rules[rule].kind(), value) =>
            {
                self.found_keyed(rule, range);
                None
            }
            _ => Some(range),
        }
    }

    /// `Endereço de entrega:` goes on after the word that woke the scanner.
    fn key_with_more_words(&self, mut end: usize) -> Option<Key> {
        let has_colon = || self.text.at(self.text.until(end + 48).find_any(end, b":")) == b':';
        if self.text.at(end) != b' ' || !has_colon() {
            return None;
        }
        for _ in 0..3 {
            let next = letters_end(self.text.until(end + 24), end + 1);
            if self.text.at(end) != b' '
                || self.rules.lexicon.roles_at(self.text, next)
                    & (role::AFFIX | role::PERSON | role::CLASSIFIER)
                    == 0
            {
                break;
            }
            end = next;
            if let Some(key) = Key::ending_at(self.text, end) {
                return Some(key).filter(|key| key.separator == Separator::Colon);
            }
        }
        None
    }

    fn certain_value(&mut self, rule: RuleId, key: &Key) {
        let (text, kind) = (self.text, self.rules[rule].kind());
        let value = Value::after(text, key);
        if self.is_code(key, &value) {
            // `password: str = "abc"` and `env.PASSWORD || "abc"`.
            if let Some(after) = default_start(text, key.after) {
                self.certain_value(rule, &Key { after, separator: Separator::Equals, ..*key });
            }
            return;
        }
        let range = match value {
            Value::Missing => return,
            Value::Quoted { start, quote } => {
                let closing = self.string_end(rule, quote, start);
                let mut end = closing.end;
                if !closing.closed && end < text.len() && is_line_end(text[end]) {
                    if self.is_in_source(start) {
                        return;
                    }
                    let syntax = Syntax::OpenString(OpenString::new(quote));
                    self.open_scope(Scope { rule, syntax }, end);
                    end = before_margin(text, start, end);
                } else if line_end_after_part(text, quote, end).is_some() {
                    self.clue(Kind::FirstPart(rule), start..end);
                }
                if self.is_part_of_source(rule, start, &text[start..end]) {
                    return;
                }
                // Terraform's plan has `"old" -> "new"`.
                let after = end + quote.width() + " -> ".len();
                if closing.closed
                    && text.has_before(after, b" -> ")
                    && Quote::at(text, after) == Some(quote)
                {
                    let new = after + quote.width();
                    self.cell_alone(Field::certain(rule), new..quote.closing(text, new).end);
                }
                self.past_scheme(kind, start).min(end)..end
            }
            // PHP's `var_dump`.
            Value::Below { line_end, .. } if text.has_before(line_end, b"]=>") => {
                return self.open_scope(Scope { rule, syntax: Syntax::NextLine }, line_end);
            }
            Value::Container { bracket, .. } if is_schema(text, bracket) => return,
            Value::Below { line_end, scalar } => {
                if key.quote.is_none() && !self.is_in_source(key.start) {
                    self.open_block(
                        rule,
                        key,
                        line_end,
                        if scalar { Holds::Text } else { Holds::Members },
                    );
                }
                return self.await_value(Field::certain(rule), key, line_end);
            }
            Value::Container { start, bracket, typed }
                if self.is_container(rule, key, start, bracket) =>
            {
                let level = key.quote.filter(|quote| quote.mark == b'"');
                let takes = if self.is_in_source(key.start) {
                    Takes::Data
                } else if typed && kind == ValueKind::Secret {
                    Takes::Strings
                } else {
                    Takes::Everything
                };
                let syntax = Syntax::Brackets(Brackets::opening_at(text, bracket, level, takes));
                return self.open_scope(Scope { rule, syntax }, bracket);
            }
            Value::Container { start, .. } | Value::Bare { start } => {
                let start = self.past_scheme(kind, start);
                let is_marker = || {
                    let close = text
                        .until(start + 24)
                        .skip(start, |byte| !matches!(byte, b')' | b']' | b'>'));
                    matches!(text.at(start), b'(' | b'[' | b'<')
                        && is_empty_marker(&text[start..text.len().min(close + 1)])
                };
                if self.rules.mask_end(text, start).is_some_and(|end| !is_alnum(text.at(end)))
                    || is_marker()
                    || template_end(text, start).is_some_and(|end| !is_alnum(text.at(end)))
                {
                    return;
                }
                // What follows a network or memory address is no part of it, and may hold keys.
                if kind == ValueKind::Address {
                    let end = token_end(text, start);
                    if is_technical_address(&text[start..end + usize::from(text.at(end) == b' ')]) {
                        self.state.done.key = end;
                        return;
                    }
                }
                if key.separator == Separator::Equals
                    && let Some(end) = placeholder_end(text, start)
                {
                    return self.trailing_parameters(
                        key.start - key.quote.map_or(0, Quote::width).min(key.start),
                        end,
                    );
                }
                let range = start..self.bare_end(text, Some(rule), key, start);
                if self.is_something_else(rule, key, range.clone())
                    || self.is_part_of_source(rule, start, &text[range.clone()])
                {
                    return;
                }
                if is_line_end(text.at(range.end)) {
                    // YAML folds a long text, and headers and LDIF fold anything.
                    let is_text = kind == ValueKind::Address
                        || (range.len() > 48 && kind != ValueKind::Secret);
                    self.open_block(
                        rule,
                        key,
                        range.end,
                        if is_text { Holds::Text } else { Holds::Word },
                    );
                }
                range
            }
        };
        let value = &text[range.clone()];
        if self.rules.bears_out(rule, Claim::Certain, value) && !self.is_stand_in(rule, key, value)
        {
            self.state.done.value = range.end;
            if kind == ValueKind::Secret {
                self.state.done.token = self.state.done.token.max(range.end);
            }
            self.found_keyed(rule, range);
        } else {
            self.state.done.key = range.end;
        }
    }

    fn uncertain_value(&mut self, field: Field, key: &Key) {
        let near = self.text.until(key.after + MAX_JUDGED + 2);
        let value = Value::after(near, key);
        if !field.is_plain() && self.is_code(key, &value) {
            return;
        }
        match value {
            Value::Missing => {}
            Value::Bare { start }
                if is_line_or_port(near, key, start) || holds_key(near, start) => {}
            Value::Quoted { start, quote } => {
                let closing = quote.closing(near, start);
                // `near` may end amid the backslashes of the closing quote.
                let doubtful = if closing.end == near.len() { closing.end - start } else { 0 };
                let end = near.skip_back(closing.end, doubtful, |byte| byte == b'\\');
                let value =
                    start..if closing.closed { end } else { before_margin(near, start, end) };
                let spans = self.state.spans.len();
                self.cell(field, value.clone());
                self.pass_over_name(spans, value.end);
                let may_go_on = !closing.closed || line_end_after_part(near, quote, end).is_some();
                if let Some(span) = self.state.spans.get(spans).filter(|_| may_go_on) {
                    self.clue(Kind::FirstPart(span.rule), value);
                }
            }
            Value::Bare { start } if self.is_in_source(start) => {}
            Value::Bare { start } => self.cell(
                field,
                start..self.bare_end(near, field.claim.map(|(rule, _)| rule), key, start),
            ),
            Value::Container { bracket, .. } => self.clue(Kind::Parent(field), bracket..bracket),
            Value::Below { line_end, .. } => {
                self.clue(Kind::Parent(field), line_end..line_end);
                if key.quote.is_some() && line_end < near.len() {
                    self.await_value(field, key, line_end);
                }
            }
        }
    }

    /// If the span with this index is a name, its words up to `end` need not be weighed again as prose.
    pub(super) fn pass_over_name(&mut self, span: usize, end: usize) {
        if self
            .state
            .spans
            .get(span)
            .is_some_and(|span| self.rules[span.rule].kind() == ValueKind::Name)
        {
            self.state.done.name = self.state.done.name.max(end);
        }
    }

    /// A bracket may also start a mask, a phone number or a password.
    fn is_container(&self, rule: RuleId, key: &Key, start: usize, bracket: usize) -> bool {
        let text = self.text;
        if self.rules.mask_end(text, start).is_some()
            || self.labelled_end(text, rule, start).is_some()
            || text.has(start, b"(null)")
        {
            return false;
        }
        if key.quote.is_some() || self.rules[rule].kind() != ValueKind::Secret {
            return true;
        }
        let inner = text.until(bracket + MAX_KEY).skip(bracket + 1, is_alnum);
        let may_start_word = start == bracket && inner > bracket + 1 && text[bracket] != b'[';
        let is_structured = Quote::at(text, inner).is_some()
            || (matches!(text.at(inner), b' ' | b'\n' | b'\r') && !may_start_word);
        let has_member = matches!(text.at(inner), b'=' | b':' | b',')
            && matches!(text.at(inner + 1), b' ' | b'"' | b'\'');
        is_structured
            || has_member
            || (inner == bracket + 1
                && matches!(&text[inner..], [b']' | b'}', ..] | [b'{', b'"' | b'\\' | b'\'', ..]))
    }

    #[inline]
    fn past_scheme(&self, kind: ValueKind, start: usize) -> usize {
        if kind != ValueKind::Secret {
            return start;
        }
        let end = self
            .text
            .until(start + 17)
            .skip_long(start, set!(|byte| is_alnum(byte) | (byte == b'-')));
        let is_scheme =
            |scheme: &&str| self.text[start..end].eq_ignore_ascii_case(scheme.as_bytes());
        if self.text.at(end) == b' ' && SCHEMES.iter().any(is_scheme) { end + 1 } else { start }
    }
}

/// The end of the `?` or `$1` of a prepared statement at `start`.
fn placeholder_end(text: &[u8], start: usize) -> Option<usize> {
    let end = text.until(start + 3).skip(start + 1, is_digit);
    let is_placeholder = matches!((text.at(start), end - start), (b'?', 1) | (b'$', 2..));
    (is_placeholder
        && b" ),;".contains(&text.at(end))
        && (text[end] != b',' || !is_alnum(text.at(end + 1))))
    .then_some(end)
}

/// `cpf.ts:120` and `tel.example.com:8000`.
fn is_line_or_port(text: &[u8], key: &Key, start: usize) -> bool {
    start == key.end + 1
        && key.separator == Separator::Colon
        && (1..=5).contains(&(text.skip(start, is_digit) - start))
        && text[key.start..key.end].has_any(b".")
}

/// In `a=b=c` the first word is judged as a key in its turn, so reading on would go over the text again and again.
fn holds_key(text: &[u8], start: usize) -> bool {
    let sign = text.skip_long(start, set!(is_key_byte));
    text.at(sign) == b'=' && is_alnum(text.at(sign + 1))
}
