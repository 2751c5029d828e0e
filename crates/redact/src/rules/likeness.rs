//! Whether a value bears out what its key claims.

use super::dictionary::Listed;
use super::field::Claim;
use super::person::{self, Cue};
use super::{RuleId, RuleSet};
use crate::ValueKind;
use crate::syntax::bytes::{Around, count_digits, has_substance, is_alnum};
use crate::syntax::json::is_boolean;

/// Longer values are not judged by their looks.
pub(crate) const MAX_JUDGED: usize = 256;

impl RuleSet {
    pub fn bears_out(&self, rule: RuleId, claim: Claim, value: &[u8]) -> bool {
        let kind = self[rule].kind();
        match claim {
            Claim::Certain => is_maskable(kind, value),
            _ if value.len() > MAX_JUDGED => false,
            Claim::Likely => {
                self.is_plausible(rule, value) || self.is_unmistakable(rule, value, Cue::Word)
            }
            Claim::Generic | Claim::Person { .. } => self.is_unmistakable(rule, value, Cue::Word),
            Claim::Doubtful => self.is_unmistakable(rule, value, Cue::None),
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
                count_digits(value) * 2 > value.len()
                    && (value.len() < 24 || !value.contains(&b'-'))
            }
            ValueKind::Code => self[rule].labelled.is_none() && has_substance(value),
            ValueKind::Word | ValueKind::Secret => false,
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
            _ => self[rule].labelled.as_ref().is_some_and(|pattern| pattern.matches_whole(value)),
        }
    }
}

/// What is left alone even under a certain key: nothing at all, or plainly something else of the same name.
pub(crate) fn is_maskable(kind: ValueKind, value: &[u8]) -> bool {
    match kind {
        ValueKind::Secret => !value.iter().all(|byte| matches!(byte, b'*' | b' ')),
        _ if !has_substance(value) => false,
        ValueKind::Address => !is_technical_address(value),
        // A repository's `full_name`.
        ValueKind::Name => !value.contains(&b'/') || value.contains(&b' '),
        _ => true,
    }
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

/// Rules out identifiers such as `get_weather`, `claude-code` and `web1`.
pub(crate) fn is_spelled_like_name(value: &[u8]) -> bool {
    let is_identifier = value.at(0).is_ascii_lowercase()
        && value.iter().any(|byte| matches!(byte, b'-' | b'.' | b'A'..=b'Z'));
    let is_allowed = |&byte: &u8| {
        byte.is_ascii_alphabetic() || matches!(byte, b' ' | b'-' | b'.' | b',' | b'\'' | 0x80..)
    };
    value.len() > 1 && value.iter().all(is_allowed) && (!is_identifier || value.contains(&b' '))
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
