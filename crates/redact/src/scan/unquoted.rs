//! Where an unquoted value ends, which depends on its kind.

use std::ops::Range;

use super::Pass;
use crate::ValueKind;
use crate::rules::dictionary::Listed;
use crate::rules::{RuleId, person};
use crate::syntax::bytes::{Around, is_blank, is_digit, is_line_end};
use crate::syntax::json::is_number_byte;
use crate::syntax::key::{Key, MAX_KEY, Separator};
use crate::syntax::letters::{letter_at, letters_end};
use crate::syntax::value::{phrase_end, token_end};

/// Ordinary words that go on with an address when a number follows.
const UNITS: [&str; 13] = [
    "km", "n", "nº", "no", "ap", "apt", "casa", "bloco", "sala", "lote", "quadra", "suite", "unit",
];

impl Pass<'_> {
    pub(super) fn bare_end(
        &self,
        text: &[u8],
        rule: Option<RuleId>,
        key: &Key,
        start: usize,
    ) -> usize {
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
            letter_at(word, 0).is_some_and(|letter| letter.upper) && !word.has_any(b"/")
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
            ValueKind::Secret if let Some(end) = setting_end(text, key, start) => return end,
            ValueKind::Secret => return pairs_end(text, start),
            ValueKind::Name => phrase_end(text, start, owns_line, is_proper),
            ValueKind::Address if owns_line || text.at(start).is_ascii_lowercase() => {
                phrase_end(text, start, true, |_, _| true)
            }
            ValueKind::Address => phrase_end(text, start, true, |word, end| {
                let is_unit = word.len() <= 6
                    && text.at(end) == b' '
                    && is_digit(text.at(end + 1))
                    && UNITS.iter().any(|unit| unit.as_bytes() == word);
                is_digit(word[0]) || word == b"-" || is_unit || is_proper(word, end)
            }),
            ValueKind::Code => {
                phrase_end(text, start, owns_line, |word, end| owns_line || is_proper(word, end))
            }
            ValueKind::Number => match self.labelled_end(text, rule, start) {
                Some(end) if text.at(end) == b',' && text.at(end + 1).is_ascii_alphabetic() => end,
                end => end.unwrap_or(start).max(token_end(text, start)),
            },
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

    pub(super) fn labelled_end(&self, text: &[u8], rule: RuleId, start: usize) -> Option<usize> {
        let pattern = self.rules[rule]
            .labelled
            .as_ref()
            .filter(|_| self.rules[rule].kind() == ValueKind::Number)?;
        Some(pattern.at(text, start..text.len().min(start + MAX_KEY))?.whole.end)
    }
}

/// In a connection string only a semicolon ends a value: `Uid=sa;Pwd=a b;Database=x`.
fn setting_end(text: &[u8], key: &Key, start: usize) -> Option<usize> {
    if text.back(key.start, 1) != b';' {
        return None;
    }
    let end =
        text.until(start + MAX_KEY).skip(start, |byte| byte >= b' ' && !b";=\"'\\".contains(&byte));
    (text.at(end) == b';').then(|| end.max(token_end(text, start)))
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
        let sign = text.until(range.end).find_any(range.start, b"=");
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
