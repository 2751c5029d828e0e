//! Values that their key gives away.

use std::ops::Range;

use super::Pass;
use super::relatives::Kind;
use super::scope::{Scope, Syntax};
use crate::rules::dictionary::Listed;
use crate::rules::field::Claim;
use crate::rules::lexicon::role;
use crate::rules::likeness::{MAX_JUDGED, is_mere_flag, is_one_common_word};
use crate::rules::{RuleId, person};
use crate::syntax::bytes::{Around, count_digits, is_alnum, is_blank, is_digit, is_line_end};
use crate::syntax::json::{is_boolean, is_number_byte};
use crate::syntax::key::{Key, MAX_KEY, Separator, is_key_byte};
use crate::syntax::letters::{letter_at, letters_end};
use crate::syntax::quote::Quote;
use crate::syntax::value::{Value, is_null, phrase_end, token_end};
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
        let Some(key) = Key::ending_at(text, end).or_else(|| self.key_with_more_words(end)) else {
            if is_certain {
                self.state.done.key = end;
                self.mention(word_end, end);
            }
            return false;
        };
        self.state.done.key = key.end;
        let field = self.field(&text[key.start..key.end], key.quote.is_none());
        if field == Field::PLAIN {
            return false;
        }
        match (key.separator, field.claim) {
            (Separator::Tag, _) => self.element(field, key.end),
            (_, Some((rule, Claim::Certain))) => self.certain_value(rule, &key),
            _ => self.uncertain_value(field, &key),
        }
        self.state.done.value > key.end
    }

    /// Judges a value whose extent is known: a cell, an element's text, a structured field.
    pub(super) fn cell(&mut self, field: Field, range: Range<usize>) {
        let value = &self.text[range.clone()];
        let start = range.start + (value.len() - value.trim_ascii_start().len());
        let (value, range) = (value.trim_ascii(), start..start + value.trim_ascii().len());
        if value.is_empty() || is_null(value) || value == b"\"\"" {
            return;
        }
        match field.claim {
            Some((rule, claim))
                if self.rules.bears_out(rule, claim, value)
                    && !is_mere_flag(self.rules[rule].kind(), value) =>
            {
                self.found_keyed(rule, range);
            }
            Some((_, Claim::Generic)) => self.clue(Kind::Generic(field), range),
            _ if field.slot != 0 => self.clue(Kind::Generic(field), range),
            _ => {}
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
        for _ in 0..3 {
            let next = letters_end(self.text.until(end + 24), end + 1);
            if self.text.at(end) != b' '
                || self.rules.lexicon.roles_at(self.text, next) & (role::AFFIX | role::PERSON) == 0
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
        if self.rules.bears_out(rule, Claim::Certain, &text[range.clone()]) {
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
            Value::Quoted { start, quote } => {
                self.cell(field, start..quote.closing(near, start).end)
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
        let is_structured =
            Quote::at(text, inner).is_some() || matches!(text.at(inner), b' ' | b'\n' | b'\r');
        let has_member = matches!(text.at(inner), b'=' | b':' | b',')
            && matches!(text.at(inner + 1), b' ' | b'"' | b'\'');
        is_structured
            || has_member
            || (inner == bracket + 1
                && matches!(&text[inner..], [b']' | b'}', ..] | [b'{', b'"' | b'\\' | b'\'', ..]))
    }

    fn bare_end(&self, text: &[u8], rule: Option<RuleId>, key: &Key, start: usize) -> usize {
        if key.quote.is_some_and(|quote| quote.mark == b'"') {
            let scalar =
                [text.skip(start, is_number_byte), letters_end(text.until(start + 5), start)];
            let is_whole = |&end: &usize| end > start && matches!(text.at(end), b',' | b'}' | b']');
            if let Some(end) = scalar.into_iter().find(is_whole) {
                return end;
            }
        }
        let Some(rule) = rule else { return token_end(text, start) };
        let in_query = matches!(text.back(key.start, 1), b'?' | b'&');
        let owns_line = key.separator != Separator::Next
            && text.back(start, 1) == b' '
            && key.column(text).is_some();
        let is_capitalised = |word: &[u8]| {
            letter_at(word, 0).is_some_and(|letter| letter.upper) && !word.contains(&b'/')
        };
        let is_proper = |word: &[u8], end: usize| {
            let is_link = person::is_particle(word)
                && text.at(end) == b' '
                && letter_at(text, end + 1).is_some();
            is_capitalised(word)
                || is_link
                || (letters_end(word, 0) == word.len() && !Listed::of(word).is_common())
        };
        let mut end = match self.rules[rule].kind() {
            _ if in_query => token_end(text, start),
            ValueKind::Secret if owns_line => return secret_line_end(text, start),
            ValueKind::Secret => return pairs_end(text, start),
            ValueKind::Name => phrase_end(text, start, owns_line, is_proper),
            ValueKind::Address if owns_line || text.at(start).is_ascii_lowercase() => {
                phrase_end(text, start, true, |_, _| true)
            }
            ValueKind::Address => phrase_end(text, start, true, |word, end| {
                is_digit(word[0]) || word == b"-" || is_proper(word, end)
            }),
            ValueKind::Code => {
                phrase_end(text, start, owns_line, |word, end| owns_line || is_proper(word, end))
            }
            ValueKind::Number => {
                self.labelled_end(text, rule, start).unwrap_or(start).max(token_end(text, start))
            }
            ValueKind::Word => token_end(text, start),
        };
        // The sentence's full stop.
        if self.rules[rule].kind() != ValueKind::Secret
            && end > start + 3
            && matches!(text[end - 1], b'.' | b':')
        {
            end -= 1;
        }
        end
    }

    fn labelled_end(&self, text: &[u8], rule: RuleId, start: usize) -> Option<usize> {
        let pattern = self.rules[rule]
            .labelled
            .as_ref()
            .filter(|_| self.rules[rule].kind() == ValueKind::Number)?;
        Some(pattern.at(text, start..text.len().min(start + MAX_KEY))?.whole.end)
    }

    /// Whether an unquoted value is no value at all: a null, a flag, or prose such as "invalid password: too short".
    fn is_something_else(&self, rule: RuleId, key: &Key, range: Range<usize>) -> bool {
        let (text, kind) = (self.text, self.rules[rule].kind());
        let value = &text[range.clone()];
        if value.is_empty() || is_null(value) || is_mere_flag(kind, value) {
            return true;
        }
        let first_end = text.until(range.end).skip_long(range.start, |byte| byte != b' ');
        let first = &text[range.start..first_end];
        let may_be_prose = key.separator != Separator::Equals
            && text.back(range.start, 1) == b' '
            && !is_boolean(value);
        let is_prose = may_be_prose && is_one_common_word(first) && {
            let has_more_words = text.at(first_end) == b' '
                && is_one_common_word(&text[first_end + 1..letters_end(text, first_end + 1)]);
            let is_sentence =
                has_more_words && (key.column(text).is_none() || kind == ValueKind::Number);
            let is_proper = matches!(kind, ValueKind::Name | ValueKind::Address | ValueKind::Code)
                && first[0].is_ascii_uppercase();
            (is_sentence && !is_proper)
                || self.rules.lexicon.roles_at(text, first_end) & role::FACT != 0
        };
        is_prose
            || match kind {
                ValueKind::Number => {
                    may_be_prose && key.quote.is_none() && count_digits(value) == 0
                }
                ValueKind::Secret => {
                    let is_count = value.len() <= 2 && count_digits(value) == value.len();
                    let is_directory = value[0] == b'/' && text.has_before(key.end, b"PWD");
                    is_count || is_directory || is_object_reference(value)
                }
                _ => false,
            }
    }

    fn past_scheme(&self, kind: ValueKind, start: usize) -> usize {
        let end =
            self.text.until(start + 17).skip_long(start, |byte| is_alnum(byte) | (byte == b'-'));
        let is_scheme =
            |scheme: &&str| self.text[start..end].eq_ignore_ascii_case(scheme.as_bytes());
        if kind == ValueKind::Secret && self.text.at(end) == b' ' && SCHEMES.iter().any(is_scheme) {
            end + 1
        } else {
            start
        }
    }
}

/// A header's or YAML's value: the rest of the line, up to another key.
fn secret_line_end(text: &[u8], start: usize) -> usize {
    let pairs = pairs_end(text, start);
    let end = phrase_end(text, start, true, |_, _| true).max(pairs);
    // Punctuation that would end a value elsewhere belongs to one that has its line to itself.
    let word_end = text.skip(end, |byte| byte > b' ' && !matches!(byte, b'"' | b'\'' | b'\\'));
    if is_line_end(text.at(text.skip(word_end, is_blank))) && &text[end..word_end] != b"," {
        word_end
    } else {
        end
    }
}

/// One word, or all of `a=1; b=2`, as cookies and some authorisation schemes are written.
fn pairs_end(text: &[u8], start: usize) -> usize {
    let mut end = token_end(text, start);
    let is_pair = |range: Range<usize>| {
        let sign = text.until(range.end).skip_long(range.start, |byte| byte != b'=');
        text.until(range.end).skip(sign, |byte| byte == b'=') < range.end
    };
    if !is_pair(start..end) {
        return end;
    }
    while matches!(text.at(end), b';' | b',') {
        let next = end + 1 + usize::from(text.at(end + 1) == b' ');
        let next_end = token_end(text, next);
        if !is_pair(next..next_end) {
            break;
        }
        end = next_end;
    }
    end
}

/// Java's `android.os.BinderProxy@2bd79ce`.
fn is_object_reference(value: &[u8]) -> bool {
    let value = value.until(MAX_KEY);
    let class_end = value.skip_long(0, |byte| is_alnum(byte) | (byte == b'.') | (byte == b'$'));
    let hash_end = value.skip(class_end + 1, |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    value.at(class_end) == b'@'
        && value[..class_end].contains(&b'.')
        && hash_end > class_end + 4
        && !is_alnum(value.at(hash_end))
}
