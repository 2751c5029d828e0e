//! Whether a value bears out what its key claims.

use super::dictionary::Listed;
use super::field::Claim;
use super::lexicon::role;
use super::person::{self, Cue};
use super::{RuleId, RuleSet};
use crate::syntax::bytes::{Around, count_digits, has_substance, is_alnum, is_ascii_letter};
use crate::syntax::json::is_boolean;
use crate::syntax::lines::starts_log_record;
use crate::syntax::set::set;
use crate::syntax::tokens::is_among;
use crate::syntax::value::is_null;
use crate::{Field, ValueKind};

/// Longer values are not judged by their looks.
pub(crate) const MAX_JUDGED: usize = 256;

/// How a reference to a secret that is kept elsewhere starts.
const VAULTS: [&str; 6] = ["op://", "se://", "ref+", "$env:", "@Microsoft.KeyVault(", "arn:aws:"];

const ANSWERS: [&str; 11] = [
    "yes",
    "no",
    "sim",
    "não",
    "nao",
    "none",
    "null",
    "unknown",
    "undefined",
    "enabled",
    "disabled",
];

impl RuleSet {
    pub fn bears_out(&self, rule: RuleId, claim: Claim, value: &[u8]) -> bool {
        let kind = self[rule].kind();
        let value = if kind == ValueKind::Name { without_emphasis(value) } else { value };
        match claim {
            Claim::Certain => is_maskable(kind, value),
            _ if value.len() > MAX_JUDGED => false,
            Claim::Likely => {
                self.is_plausible(rule, value) || self.is_unmistakable(rule, value, Cue::Word)
            }
            Claim::Generic | Claim::Person { .. } => self.is_unmistakable(rule, value, Cue::Word),
            Claim::Doubtful => self.is_unmistakable(rule, value, Cue::None),
            Claim::Unnamed => {
                !is_bookkeeping(value)
                    && self.lexicon.roles_at(value, value.len()) & role::FACT == 0
            }
        }
    }

    /// Whether a value is so like those of its field that it shows a doubtful name to be a key.
    pub fn is_evidence(&self, field: Field, value: &[u8]) -> bool {
        let Some((rule, claim)) = field.claim.filter(|_| value.len() <= MAX_JUDGED) else {
            return false;
        };
        let labelled =
            || self[rule].labelled.as_ref().is_some_and(|pattern| pattern.matches_whole(value));
        match self[rule].kind() {
            _ if !matches!(claim, Claim::Certain | Claim::Likely) => {
                self.bears_out(rule, claim, value)
            }
            ValueKind::Number => {
                count_digits(value) > 2 && (labelled() || self.is_plausible(rule, value))
            }
            ValueKind::Secret => looks_like_password(value),
            ValueKind::Word if self[rule].built_in => value.has_any(b"@") && !value.has_any(b" "),
            ValueKind::Word => count_digits(value) > 0 && !value.has_any(b" "),
            ValueKind::Name => self.is_unmistakable(rule, value, Cue::Word),
            ValueKind::Address => {
                self.is_unmistakable(rule, value, Cue::Word)
                    && !is_sentence(value)
                    && !value[0].is_ascii_lowercase()
                    && words_of(value).count() < 10
            }
            ValueKind::Code => labelled(),
        }
    }

    /// Whether a value does not speak against its field, as a sentence does against `password`.
    pub fn may_be_value(&self, field: Field, value: &[u8]) -> bool {
        let Some((rule, Claim::Certain | Claim::Likely)) = field.claim else { return true };
        match self[rule].kind() {
            _ if value.is_empty()
                || is_empty_marker(value)
                || self.mask_end(value, 0).is_some() =>
            {
                true
            }
            ValueKind::Number => count_digits(value) * 3 > value.len(),
            ValueKind::Word if self[rule].built_in => value.has_any(b"@"),
            ValueKind::Word | ValueKind::Secret => !value.has_any(b" "),
            ValueKind::Name => is_spelled_like_name(value) && !is_sentence(value),
            ValueKind::Address | ValueKind::Code => !starts_log_record(value, 0),
        }
    }

    fn is_plausible(&self, rule: RuleId, value: &[u8]) -> bool {
        match self[rule].kind() {
            ValueKind::Name => {
                let words =
                    || value.split(|&byte| byte == b' ').filter(|word| !person::is_particle(word));
                let is_family_name =
                    |word: &[u8]| word.at(0).is_ascii_uppercase() && Listed::of(word).is_surname();
                let is_login =
                    value.iter().all(u8::is_ascii_lowercase) && !Listed::of(value).is_given();
                (is_spelled_like_name(value)
                    && !is_login
                    && (words().all(|word| Listed::of(word).may_be_name())
                        || words().next_back().is_some_and(is_family_name)))
                    || has_emoji(value)
            }
            // `state` is as often a status as a place.
            ValueKind::Address => {
                let is_status = value.len() > 2
                    && value[0].is_ascii_lowercase() == value[1].is_ascii_lowercase();
                is_maskable(ValueKind::Address, value) && !(is_status && is_one_common_word(value))
            }
            ValueKind::Number => {
                count_digits(value) * 2 > value.len() && (value.len() < 24 || !value.has_any(b"-"))
            }
            ValueKind::Code => self[rule].labelled.is_none() && has_substance(value),
            ValueKind::Word => false,
            ValueKind::Secret => looks_like_password(value),
        }
    }

    fn is_unmistakable(&self, rule: RuleId, value: &[u8], cue: Cue) -> bool {
        match self[rule].kind() {
            ValueKind::Name => {
                person::name_end(value, 0, cue).is_some_and(|end| value.len() - end <= 3)
            }
            ValueKind::Address => {
                let has_words =
                    value.windows(2).any(|pair| pair[0] == b' ' && pair[1].is_ascii_uppercase());
                has_words && count_digits(value) > 0 && !is_technical_address(value)
            }
            // `password_mysql` is a password, and `password_reset` none.
            ValueKind::Secret if !self[rule].spec.labels.is_empty() => looks_like_password(value),
            _ => self[rule].labelled.as_ref().is_some_and(|pattern| pattern.matches_whole(value)),
        }
    }
}

/// What is left alone even under a certain key: nothing at all, or plainly something else of the same name.
pub(crate) fn is_maskable(kind: ValueKind, value: &[u8]) -> bool {
    match kind {
        _ if is_empty_marker(value) => false,
        // An answer of yes or no is the fact itself only where the fact is a code.
        _ if kind != ValueKind::Code && value.len() < 10 && is_among(value, &ANSWERS) => false,
        _ if matches!(value, [b'/' | b'~' | b'.', ..]) && is_path(value) => false,
        ValueKind::Secret if VAULTS.iter().any(|vault| value.starts_with(vault.as_bytes())) => {
            false
        }
        ValueKind::Secret
            if (3..=12).contains(&value.len()) && value.iter().all(|&byte| byte | 0x20 == b'x') =>
        {
            false
        }
        ValueKind::Secret => !value.iter().all(|byte| matches!(byte, b'*' | b' ')),
        _ if !has_substance(value) => false,
        ValueKind::Address => !is_technical_address(value),
        // A repository's `full_name`.
        ValueKind::Name if value.has_any(b" ") => !is_description(value),
        ValueKind::Name => {
            !value.has_any(b"/")
                && !is_file_name(value)
                && !value.windows(4).any(|four| four == b".so.")
        }
        _ => true,
    }
}

/// What programs and people write where there is no value, or where another redactor has been.
pub(crate) fn is_empty_marker(value: &[u8]) -> bool {
    const MARKERS: [&str; 11] = [
        "NaT",
        "#N/A",
        "n/a",
        "n/d",
        "n.a.",
        "\\N",
        "not set",
        "not provided",
        "não informado",
        "nao informado",
        "não se aplica",
    ];
    const WORDS: [&str; 27] = [
        "sensitive value",
        "known after apply",
        "placeholder",
        "secret",
        "nil",
        "blank",
        "censored",
        "concealed",
        "empty",
        "filtered",
        "hidden",
        "masked",
        "missing",
        "n/a",
        "na",
        "none",
        "not set",
        "not shown",
        "null",
        "omitted",
        "protected",
        "redacted",
        "removed",
        "scrubbed",
        "sensitive",
        "unknown",
        "unset",
    ];
    if is_alnum(value.at(0)) && !matches!(value, [b'n' | b'N', ..] | b"REDACTED" | b"FILTERED") {
        return false;
    }
    let is_filler = |byte: &u8| b"-*#_?. ".contains(byte);
    let is_wrapping = |byte: u8| b"[]<>()*_ ".contains(&byte);
    if let [b'<', name @ .., b'>'] = value
        && name.has_any(b"_")
    {
        return name.iter().all(|&byte| byte.is_ascii_uppercase() || byte == b'_');
    }
    if value.len() > 24 {
        return false;
    }
    let start = value.skip(0, is_wrapping);
    let word = &value[start..value.skip_back(value.len(), value.len() - start, is_wrapping)];
    (!value.is_empty() && value.len() < 4 && value.iter().all(is_filler))
        || is_among(value, &MARKERS)
        || ((start > 0 || matches!(word, b"REDACTED" | b"FILTERED")) && is_among(word, &WORDS))
}

/// What a row holds besides its data: flags, small numbers, times and generated ids.
fn is_bookkeeping(value: &[u8]) -> bool {
    is_null(value)
        || is_boolean(value)
        || is_empty_marker(value)
        || is_uuid(value)
        || is_timestamp(value)
        || matches!(value, b"t" | b"f" | b"{}" | b"[]")
        || (value.len() < 4 && count_digits(value) == value.len())
}

pub(crate) fn is_uuid(value: &[u8]) -> bool {
    value.len() == 36
        && value[8] == b'-'
        && value.iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// A date with a time of day that is not midnight.
pub(crate) fn is_timestamp(value: &[u8]) -> bool {
    matches!(value, [b'2', b'0', _, _, b'-', _, _, b'-', _, _, b'T' | b' ', _, _, b':', _, _, ..])
        && !value.has(11, b"00:00:00")
}

/// One word with letters and a digit or a symbol, which is no path, address, time or id.
pub(crate) fn looks_like_password(value: &[u8]) -> bool {
    let has_symbol = || value[1..].has_any(b"!@#$%*&^+");
    let has_cases = || {
        value.iter().skip(1).any(u8::is_ascii_uppercase)
            && value.iter().any(u8::is_ascii_lowercase)
            && value.iter().any(|byte| b"-_".contains(byte))
            && !is_spelled_in_words(value)
    };
    (6..=MAX_JUDGED).contains(&value.len())
        && value.count_of(set!(is_ascii_letter)) >= 3
        && (has_symbol() || count_digits(value) > 0 || has_cases())
        && !value.has_any(b" \t()[]{}<>\"',;")
        && !matches!(value, [b'/' | b'.' | b'~' | b'$' | b'*' | b'&', ..] | [.., b':' | b'.'])
        && !(value.has_any(b":\xC2")
            && value
                .windows(3)
                .any(|three| three == b"://" || three.starts_with("\u{a0}".as_bytes())))
        && !is_file_name(value)
}

/// Base64 may start with a slash too.
fn is_path(value: &[u8]) -> bool {
    const ROOTS: [&str; 10] =
        ["/etc/", "/run/", "/var/", "/usr/", "/home/", "/opt/", "/tmp/", "~/", "./", "../"];
    ROOTS.iter().any(|root| value.starts_with(root.as_bytes()))
        || (value.has_any(b"/") && is_file_name(value))
}

fn is_file_name(value: &[u8]) -> bool {
    let dot = value.skip_back(value.len(), 5, is_alnum);
    let extension = &value[dot..];
    value.back(dot, 1) == b'.'
        && extension.at(0).is_ascii_alphabetic()
        && (1..=4).contains(&extension.len())
        && count_digits(extension) < 2
        && (value.at(0).is_ascii_lowercase()
            || !extension.iter().any(u8::is_ascii_uppercase)
            || extension.len() > 2)
        && (extension.len() > 1 || extension[0].is_ascii_lowercase())
        && (Listed::of(extension).is_common() || !Listed::of(extension).is_surname())
}

/// Such as a test's `fullName`: several ordinary words in lower case, and no name among them.
fn is_description(value: &[u8]) -> bool {
    let words = || value.split(|&byte| byte == b' ').filter(|word| !person::is_particle(word));
    let is_ordinary =
        |word: &&[u8]| word.at(0).is_ascii_lowercase() && !Listed::of(word).may_be_name();
    let is_name = |word: &[u8]| Listed::of(word).is_given() || Listed::of(word).is_surname();
    words().filter(is_ordinary).count() > 1 && !words().any(is_name)
}

/// Several words, one of them ordinary and in lower case.
fn is_sentence(value: &[u8]) -> bool {
    let is_ordinary = |word: &[u8]| {
        word.at(0).is_ascii_lowercase()
            && !person::is_particle(word)
            && !Listed::of(word).may_be_name()
    };
    value.has_any(b" ") && value.split(|&byte| byte == b' ').any(is_ordinary)
}

/// A flag about a value is not the value, except where the flag is the sensitive fact.
pub(crate) fn is_mere_flag(kind: ValueKind, value: &[u8]) -> bool {
    kind != ValueKind::Code && is_boolean(value)
}

pub(crate) fn is_one_common_word(value: &[u8]) -> bool {
    value.len() < 32
        && value.iter().all(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
        && Listed::of(value).is_common()
}

/// The runs of letters in an identifier or a phrase, divided at each hump too.
pub(crate) fn words_of(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_letter = |byte: u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
    let runs = value.chunk_by(move |&a, &b| {
        is_letter(a) == is_letter(b) && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    });
    runs.filter(move |run| is_letter(run[0]))
}

/// Whether most of its letters are in ordinary words.
pub(crate) fn is_made_of_words(value: &[u8]) -> bool {
    let (mut known, mut all) = (0, 0);
    for word in words_of(value) {
        all += word.len();
        known += if word.len() > 2 && is_one_common_word(word) { word.len() } else { 0 };
    }
    known * 5 >= all * 3 && known > 0
}

/// [`is_made_of_words`] with no digit or symbol, as `fetch_token` is and few passwords are.
pub(crate) fn is_spelled_in_words(value: &[u8]) -> bool {
    value.iter().all(|&byte| !byte.is_ascii_digit() && !b"!@#$%*&^+".contains(&byte))
        && is_made_of_words(value)
}

/// Rules out identifiers such as `get_weather`, `claude-code` and `web1`.
pub(crate) fn is_spelled_like_name(value: &[u8]) -> bool {
    let is_identifier = value.at(0).is_ascii_lowercase()
        && value.iter().any(|byte| matches!(byte, b'-' | b'.' | b'A'..=b'Z'));
    // `NightlyExport`, but not `McDonald`.
    let is_hump = |capital: usize| value[capital - 3..capital].iter().all(u8::is_ascii_lowercase);
    let capital = |from: usize| {
        Some(value.find_any(from, set!(|byte| byte.is_ascii_uppercase())))
            .filter(|&at| at < value.len())
    };
    value.len() > 1
        && value.has_only(set!(|byte| is_ascii_letter(byte)
            || matches!(byte, b' ' | b'-' | b'.' | b',' | b'\'' | 0x80..)))
        && !std::iter::successors(capital(4), |&at| capital(at + 1)).any(is_hump)
        && (!is_identifier || value.has_any(b" "))
}

/// The text inside `**…**` or `<b>…</b>`.
fn without_emphasis(value: &[u8]) -> &[u8] {
    let inner = match value {
        [b'*', b'*', inner @ .., b'*', b'*'] => Some(inner),
        [b'<', ..] => {
            let start = value.skip(0, |byte| byte != b'>') + 1;
            memchr::memmem::find(value, b"</").and_then(|end| value.get(start..end))
        }
        _ => None,
    };
    inner.filter(|inner| !inner.is_empty()).unwrap_or(value)
}

/// People decorate the names they choose. The halves of an escaped emoji each decode to U+FFFD.
fn has_emoji(value: &[u8]) -> bool {
    !value.is_ascii()
        && value.windows(2).any(|pair| {
            matches!(pair, [0xF0, 0x9F] | [0xE2, 0x98..=0x9E | 0xAD] | [0xEF, 0xB8 | 0xBF])
        })
}

/// A network, hardware or memory address.
pub(crate) fn is_technical_address(value: &[u8]) -> bool {
    let word = &value[..value.until(MAX_JUDGED).skip(0, |byte| byte != b' ')];
    let joints =
        |joint: u8| word.windows(2).filter(|pair| pair[0] == joint && is_alnum(pair[1])).count();
    let is_hexadecimal = word.len() >= 8
        && word.iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b'-')
        && count_digits(word) < word.len();
    let is_host = word.len() == value.len()
        && joints(b'.') > 0
        && word.iter().all(|byte| !byte.is_ascii_uppercase())
        && word.iter().any(u8::is_ascii_lowercase);
    let is_local = word.starts_with(b"localhost")
        || word.starts_with(b"/")
        || word.starts_with(b"0x")
        || word == b"::";
    let is_url = word.windows(3).any(|triple| triple == b"://");
    is_local
        || is_url
        || joints(b':') > 0
        || joints(b'.') >= 3
        || (is_hexadecimal && word.iter().any(u8::is_ascii_alphabetic))
        || is_host
}
