//! Values that their key gives away.

use std::ops::Range;

use super::Pass;
use super::lookalikes::is_schema;
use super::relatives::Kind;
use super::scope::{Scope, Syntax};
use crate::rules::RuleId;
use crate::rules::field::Claim;
use crate::rules::lexicon::role;
use crate::rules::likeness::{MAX_JUDGED, is_mere_flag, is_technical_address};
use crate::syntax::bytes::{Around, is_alnum, is_digit, is_line_end};
use crate::syntax::key::{Key, MAX_KEY, Separator, is_doubled_key_end, is_key_byte};
use crate::syntax::letters::letters_end;
use crate::syntax::quote::Quote;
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
        let end = text.until(word_end + MAX_KEY).skip_long(word_end, is_key_byte);
        // It is read where it was written: a copy made this soon would stall the processor.
        let mut key = Key::ending_at(text, end);
        if key.is_none() {
            key = self.key_with_more_words(end);
        }
        let Some(key) = &key else {
            if is_certain {
                self.state.done.key = end;
                self.mention(word_end, end);
            } else {
                self.person_type(end);
            }
            return false;
        };
        self.state.done.key = key.end;
        let field = self.field(&text[key.start..key.end], key.quote.is_none());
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
        match (key.separator, field.claim) {
            (Separator::Tag, _) => self.element(field, key.end),
            // `secret "db-creds" not found` names the secret.
            (Separator::Space, Some((rule, _))) if self.rules[rule].kind() == ValueKind::Secret => {
            }
            (_, Some((rule, Claim::Certain))) => self.certain_value(rule, key),
            _ => self.uncertain_value(field, key),
        }
        self.state.done.value > key.end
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

    fn field(&mut self, key: &[u8], in_prose: bool) -> Field {
        let context = 2 * self.rules.serial + u64::from(in_prose);
        self.state.fields.get(context, key).unwrap_or_else(|| {
            let field = self.rules.field(key, in_prose);
            self.state.fields.insert(context, key, field);
            field
        })
    }

    /// `Endereço de entrega:` goes on after the word that woke the scanner.
    fn key_with_more_words(&self, mut end: usize) -> Option<Key> {
        let colon = self.text.until(end + 48).skip_long(end, |byte| byte != b':');
        if self.text.at(colon) != b':' {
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
        let range = match Value::after(text, key) {
            Value::Missing => return,
            Value::Quoted { start, quote } => {
                let closing = self.string_end(rule, quote, start);
                if !closing.closed && is_line_end(text.at(closing.end)) {
                    self.open_block(rule, key, closing.end, true);
                }
                self.past_scheme(kind, start).min(closing.end)..closing.end
            }
            // PHP's `var_dump`.
            Value::Below { line_end, .. } if text.has_before(line_end, b"]=>") => {
                return self.open_scope(Scope { rule, syntax: Syntax::NextLine }, line_end);
            }
            Value::Container { bracket, .. } if is_schema(text, bracket) => return,
            Value::Below { line_end, scalar } => {
                return self.open_block(rule, key, line_end, scalar);
            }
            Value::Container { start, bracket, typed }
                if self.is_container(rule, key, start, bracket) =>
            {
                let level = key.quote.filter(|quote| quote.mark == b'"');
                let syntax = Syntax::brackets(level, typed && kind == ValueKind::Secret);
                return self.open_scope(Scope { rule, syntax }, bracket);
            }
            Value::Container { start, .. } | Value::Bare { start } => {
                let start = self.past_scheme(kind, start);
                if self.rules.mask_end(text, start).is_some_and(|end| !is_alnum(text.at(end))) {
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
                let range = start..self.bare_end(text, Some(rule), key, start);
                if self.is_something_else(rule, key, range.clone()) {
                    return;
                }
                if kind == ValueKind::Address && is_line_end(text.at(range.end)) {
                    self.open_block(rule, key, range.end, true);
                }
                range
            }
        };
        let value = &text[range.clone()];
        if self.rules.bears_out(rule, Claim::Certain, value) && !self.is_stand_in(key, value) {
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
        match Value::after(near, key) {
            Value::Missing => {}
            Value::Bare { start }
                if is_line_or_port(near, key, start) || holds_key(near, start) => {}
            Value::Quoted { start, quote } => {
                let closing = quote.closing(near, start);
                // `near` may end amid the backslashes of the closing quote.
                let doubtful = if closing.end == near.len() { closing.end - start } else { 0 };
                self.cell(field, start..near.skip_back(closing.end, doubtful, |byte| byte == b'\\'))
            }
            Value::Bare { start } => self.cell(
                field,
                start..self.bare_end(near, field.claim.map(|(rule, _)| rule), key, start),
            ),
            Value::Container { bracket: at, .. } | Value::Below { line_end: at, .. } => {
                self.clue(Kind::Parent(field), at..at)
            }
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
        let end =
            self.text.until(start + 17).skip_long(start, |byte| is_alnum(byte) | (byte == b'-'));
        let is_scheme =
            |scheme: &&str| self.text[start..end].eq_ignore_ascii_case(scheme.as_bytes());
        if self.text.at(end) == b' ' && SCHEMES.iter().any(is_scheme) { end + 1 } else { start }
    }
}

/// `cpf.ts:120` and `tel.example.com:8000`.
fn is_line_or_port(text: &[u8], key: &Key, start: usize) -> bool {
    start == key.end + 1
        && key.separator == Separator::Colon
        && (1..=5).contains(&(text.skip(start, is_digit) - start))
        && text[key.start..key.end].contains(&b'.')
}

/// In `a=b=c` the first word is judged as a key in its turn, so reading on would go over the text again and again.
fn holds_key(text: &[u8], start: usize) -> bool {
    let sign = text.skip_long(start, is_key_byte);
    text.at(sign) == b'=' && is_alnum(text.at(sign + 1))
}
