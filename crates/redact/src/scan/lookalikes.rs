//! What stands where a key's value would, and is none: an error's text, a placeholder, a schema.

use std::ops::Range;

use super::Pass;
use crate::rules::dictionary::Listed;
use crate::rules::lexicon::role;
use crate::rules::likeness::{
    is_made_of_words, is_mere_flag, is_one_common_word, is_spelled_in_words, is_uuid,
};
use crate::rules::{RuleId, person};
use crate::syntax::bytes::{Around, count_digits, is_alnum, is_blank, is_digit};
use crate::syntax::json::is_boolean;
use crate::syntax::key::{Key, MAX_KEY, Separator, is_inner_list};
use crate::syntax::letters::letters_end;
use crate::syntax::quote::Quote;
use crate::syntax::set::set;
use crate::syntax::template::template_end;
use crate::syntax::tokens::Words;
use crate::syntax::value::is_null;
use crate::{Category, ValueKind};

/// A schema's `type` is looked for this far into its object.
const MAX_SCHEMA: usize = 400;
/// What usage text puts in angle brackets after an option.
const USAGE: Words = Words::of("data file filename key path phrase str string text value");

pub(super) const SCHEMA_TYPES: [&[u8]; 6] =
    [b"string", b"integer", b"number", b"boolean", b"array", b"object"];

impl Pass<'_> {
    /// Whether an unquoted value is no value at all.
    pub(super) fn is_something_else(&self, rule: RuleId, key: &Key, range: Range<usize>) -> bool {
        let (text, kind) = (self.text, self.rules[rule].kind());
        let value = &text[range.clone()];
        if value.is_empty()
            || is_null(value)
            || is_mere_flag(kind, value)
            || is_placeholder(&value[..value.until(MAX_KEY).find_any(0, b" ")])
        {
            return true;
        }
        // A test runner's `PASS: name`.
        if matches!(&text[key.start..key.end], b"PASS" | b"XPASS" | b"--- PASS")
            && key.separator == Separator::Colon
        {
            return !self.is_data(rule, value)
                || value.has_any(b"/")
                || value.starts_with(b"Test")
                || (key.column(text) == Some(0)
                    && value.iter().all(
                        |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.'),
                    ))
                || is_made_of_words(value) && value[0].is_ascii_lowercase();
        }
        let is_spaced = text.back(range.start, 1) == b' ';
        let is_unspoken = match key.separator {
            Separator::Equals => is_spaced && is_named_parameter(value),
            _ if is_spaced => !is_boolean(value) && self.is_prose(kind, key, range),
            // A Debian package: `passwd:amd64`.
            _ => matches!(value, b"all" | b"amd64" | b"arm64" | b"armhf" | b"i386"),
        };
        is_unspoken
            || (kind == ValueKind::Secret && {
                let is_count = value.len() <= 2 && count_digits(value) == value.len();
                let is_directory = value[0] == b'/' && text.has_before(key.end, b"PWD");
                is_count || is_directory || is_object_reference(value)
            })
    }

    /// Whether a value, quoted or not, only says what belongs in its place or how credentials are sent.
    pub(super) fn is_stand_in(&self, rule: RuleId, key: &Key, value: &[u8]) -> bool {
        let name = &self.text[key.start..key.end];
        let is_word_byte =
            |byte: &u8| byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'-' | b'.');
        match value {
            _ if value.len() > MAX_KEY => false,
            _ if key.separator == Separator::Next
                && key.quote.is_some()
                && self.is_next_name(key, value) =>
            {
                true
            }
            // A comment quotes a parameter's name: "parses the address 'p'".
            _ if key.separator == Separator::Space && self.is_in_source(key.start) => {
                value.iter().all(|&byte| byte.is_ascii_lowercase() || byte == b'_')
                    && (self.rules[rule].kind() != ValueKind::Secret || value.len() < 3)
            }
            _ if value.has_any(b"_")
                && value.windows(2).any(|pair| pair == b"._")
                && is_program_name(self.rules[rule].kind(), value) =>
            {
                true
            }
            [b'<', words @ .., b'>'] => {
                let is_usage = name.starts_with(b"--")
                    && words.split(|&byte| byte == b'|').all(|word| USAGE.has(word));
                is_usage
                    || (words.iter().all(is_word_byte)
                        && !self.rules.field(words, false).is_plain())
            }
            [b'$', b'{', ..] | [b'{', ..] | [b'<', b'%', ..] => {
                template_end(value, 0) == Some(value.len())
            }
            // AWS makes a call idempotent with these, while Vault's `client_token` is a secret.
            _ if is_uuid(value) => name.ends_with(b"lientToken") || name.ends_with(b"equestToken"),
            b"read" | b"write" => name == b"id-token",
            b"always" | b"on_create" => name == b"update_password",
            b"include" | b"same-origin" | b"omit" => name.ends_with(b"credentials"),
            // Usage text repeats the option in capitals: `--api-key API_KEY`.
            [b'A'..=b'Z', _, ..] if name.starts_with(b"--") => {
                let capital =
                    |&byte: &u8| if byte == b'-' { b'_' } else { byte.to_ascii_uppercase() };
                let start = name.len().saturating_sub(value.len());
                name.back(start, 1) == b'-'
                    && name[start..].iter().map(capital).eq(value.iter().copied())
            }
            _ => self.is_name_of_field(rule, name, value),
        }
    }

    /// `surname: "Surname"`, or a secret's key said again in full, as in `share_password: *share_password`.
    fn is_name_of_field(&self, rule: RuleId, name: &[u8], value: &[u8]) -> bool {
        if self.rules[rule].kind() == ValueKind::Secret {
            return value.has_any(b"_") && value.strip_prefix(b"*").unwrap_or(value) == name;
        }
        let mut phrases = self.rules.lexicon.ending_at(value, value.len());
        // No phrase has an `@`, which spares most e-mail addresses the look-up.
        value.len() > 4
            && !value.has_any(b"@")
            && phrases.any(|phrase| {
                phrase.start == 0 && phrase.entry.key.is_some_and(|key| key.rule == rule)
            })
            && self.rules[rule].category() != Category::Sensitive
    }

    /// Whether `("password", "email")` lists names, where `("password", "abc1")` is a pair.
    fn is_next_name(&self, key: &Key, value: &[u8]) -> bool {
        let text = self.text;
        let is_word = |word: &[u8]| word.len() < 3 || is_one_common_word(word);
        let is_in_words = value.len() > 3
            && count_digits(value) == 0
            && value.split(|byte| b"_-. ".contains(byte)).all(is_word);
        let is_item = is_inner_list(
            text,
            text.skip_back(key.start, MAX_KEY, |byte| b"\"'\\b".contains(&byte)),
        );
        let is_key = count_digits(value) == 0
            && !value.has_any(b" ")
            && self.rules.is_whole_key(value)
            && !self.rules.field(value, false).is_plain();
        text.at(key.start) != b'-'
            && text.back(key.after, 1) != b' '
            && text.back(key.after, 1) != b':'
            && (is_key || (is_in_words && !is_item))
    }

    /// Whether a sentence goes on after the colon, as in "invalid password: too short".
    fn is_prose(&self, kind: ValueKind, key: &Key, range: Range<usize>) -> bool {
        let (text, value) = (self.text, &self.text[range.clone()]);
        let first_end = text.until(range.end).find_any(range.start, b" ");
        let first = &text[range.start..first_end];
        let ends_clause = key.quote.is_none() && text[key.start..key.end].has_any(b" ");
        match kind {
            ValueKind::Number if key.quote.is_none() && count_digits(value) == 0 => return true,
            ValueKind::Word if ends_clause && letters_end(first, 0) == first.len() => return true,
            ValueKind::Secret if ends_clause && is_http_error(first) => return true,
            _ if ends_clause && is_error_name(kind, first) => return true,
            _ if !is_one_common_word(first) => return false,
            _ => {}
        }
        let second = match text.at(first_end) {
            b' ' => &text[first_end + 1..letters_end(text.until(first_end + 34), first_end + 1)],
            _ => &[],
        };
        // Only words in lower case make a clause, so that one reads the same once a name before it is masked.
        let words = text[key.start..key.end].rsplit(|&byte| byte == b' ').skip(1);
        let is_error_clause = words
            .take(2)
            .filter(|word| {
                word.at(word.len().wrapping_sub(1)).is_ascii_lowercase() || !word.is_ascii()
            })
            .count()
            > 1;
        let is_next_key =
            matches!(text.at(first_end + 1 + second.len()), b':' | b'=') && !is_error_clause;
        // In `senha: tigre Rua Direita 7` the capital starts another value.
        let is_next_value = kind == ValueKind::Secret
            && !ends_clause
            && first[0].is_ascii_lowercase()
            && second.at(0).is_ascii_uppercase();
        let is_sentence = is_one_common_word(second)
            && !is_next_key
            && !is_next_value
            && (ends_clause || kind == ValueKind::Number || key.column(text).is_none());
        let is_proper = first[0].is_ascii_uppercase()
            && match kind {
                ValueKind::Code => true,
                ValueKind::Name | ValueKind::Address => {
                    !second.at(0).is_ascii_lowercase()
                        || person::is_particle(second)
                        || Listed::of(first).may_be_name()
                        || is_digit(value.at(value.skip(0, |byte| !is_digit(byte) && byte != b'[')))
                }
                _ => false,
            };
        (is_sentence && !is_proper)
            || self.rules.lexicon.roles_at(text, first_end) & role::FACT != 0
    }
}

/// Whether the object at `brace` is a JSON Schema, as in a tool's definition, and so describes a field.
pub(super) fn is_schema(text: &[u8], brace: usize) -> bool {
    const KEYWORDS: [&[u8]; 11] = [
        b"type",
        b"description",
        b"title",
        b"format",
        b"pattern",
        b"anyOf",
        b"items",
        b"enum",
        b"default",
        b"maxLength",
        b"minLength",
    ];
    let first = text.until(brace + 2).skip(brace + 1, is_blank);
    let Some(quote) = Quote::at(text, first).filter(|_| text[brace] == b'{') else { return false };
    if !KEYWORDS.iter().any(|keyword| Quote::word_end(text, first, keyword).is_some()) {
        return false;
    }
    let end = text
        .until(brace + MAX_SCHEMA)
        .skip_long(brace, set!(|byte| (byte != b'}') & (byte >= b' ')));
    let object = &text[brace..end];
    let value_of = |name: &'static [u8]| {
        memchr::memchr_iter(quote.mark, object).find_map(|mark| {
            let colon = Quote::word_end(object, (mark + 1).checked_sub(quote.width())?, name)?;
            (object.at(colon) == b':')
                .then(|| object.skip(colon + 1, |byte| matches!(byte, b' ' | b'[')))
        })
    };
    value_of(b"type").is_some_and(|at| {
        SCHEMA_TYPES.iter().any(|name| Quote::word_end(object, at, name).is_some())
    }) && value_of(b"value").is_none()
}

/// Validators list their complaints under the field's name: `"email": ["can't be blank"]`.
pub(super) fn is_complaint(value: &[u8]) -> bool {
    const OPENINGS: [&str; 12] = [
        "is ", "can't ", "must ", "has ", "This ", "The ", "não ", "já ", "é ", "deve ", "Este ",
        "O campo ",
    ];
    OPENINGS
        .iter()
        .filter_map(|opening| value.strip_prefix(opening.as_bytes()))
        .any(|rest| rest.at(0).is_ascii_lowercase() && count_digits(rest) <= 3)
}

/// A module's path, or where a number belongs a field's name: `billing.models._card`, `country_code`.
pub(super) fn is_program_name(kind: ValueKind, value: &[u8]) -> bool {
    let is_path = value.windows(2).any(|pair| pair == b"._")
        || value.iter().filter(|&&byte| byte == b'.').count() > 1;
    let has_joints = value.has_any(b"_") && (is_path || kind == ValueKind::Number);
    has_joints && value.len() <= MAX_KEY && !value.has_any(b" ") && is_spelled_in_words(value)
}

/// `%s`, `$1`, `?` and `{}`, in a template or a prepared statement.
fn is_placeholder(value: &[u8]) -> bool {
    match value {
        [b'?'] | [b'%', b'a'..=b'z'] | [b'%', b'l', b'd' | b'u'] | b"{}" | b"{:?}" | b"{{" => true,
        [b'$', number @ ..] if (1..=2).contains(&number.len()) => {
            number.iter().copied().all(is_digit)
        }
        _ => false,
    }
}

/// SQL's `:email`, `@email` and `@p0`.
fn is_named_parameter(value: &[u8]) -> bool {
    let is_numbered = match value {
        [b'@', b'p' | b'P', number @ ..] | [b'@', number @ ..] => {
            number.len() < 3 && count_digits(number) == number.len()
        }
        _ => false,
    };
    matches!(value, [b':' | b'@', name @ ..] if name.iter().all(|&byte| byte.is_ascii_alphabetic() || byte == b'_'))
        || is_numbered
}

/// `TokenExpiredError`, `ECONNRESET`, or the next link in a chain of causes.
fn is_error_name(kind: ValueKind, word: &[u8]) -> bool {
    let name = word.strip_suffix(b":").unwrap_or(word);
    let is_errno = kind != ValueKind::Name
        && name.len() > 4
        && name[0] == b'E'
        && name.iter().all(u8::is_ascii_uppercase);
    name.iter().all(|&byte| byte.is_ascii_alphabetic() || byte == b'.')
        && (is_errno
            || name.len() < word.len()
            || name.ends_with(b"Error")
            || name.ends_with(b"Exception"))
}

fn is_http_error(word: &[u8]) -> bool {
    matches!(word, [b'4' | b'5', b'0'..=b'2', b'0'..=b'9'])
}

/// Java's `android.os.BinderProxy@2bd79ce`.
fn is_object_reference(value: &[u8]) -> bool {
    let value = value.until(MAX_KEY);
    let class_end =
        value.skip_long(0, set!(|byte| is_alnum(byte) | (byte == b'.') | (byte == b'$')));
    let hash_end = value.skip(class_end + 1, |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    value.at(class_end) == b'@'
        && value[..class_end].has_any(b".")
        && hash_end > class_end + 4
        && !is_alnum(value.at(hash_end))
}
