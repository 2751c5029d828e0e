//! Reads one word of what may be a person's name.

use super::dictionary::Listed;
use super::name_evidence::Evidence;
use crate::syntax::bytes::{Around, is_alnum};
use crate::syntax::letters::{letter_at, letters_end, vietnamese};
use crate::syntax::set::set;

const MAX_WORD: usize = 40;

#[derive(Clone, Copy)]
pub(crate) struct Word {
    pub start: usize,
    pub end: usize,
    pub listed: Listed,
    pub case: Case,
    /// `None` if nobody is called so.
    pub evidence: Option<Evidence>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Case {
    Title,
    Upper,
    Lower,
    /// One capital, with or without its dot.
    Initial,
}

impl Word {
    /// A word that could be part of a name: no digits, no inner capitals, and not the start of a path or key.
    pub fn at(text: &[u8], start: usize) -> Option<Self> {
        let text = text.until(start + MAX_WORD + 2);
        let first = letter_at(text, start)?;
        let first_end = letters_end(text, start);
        let mut end = first_end;
        // O'Neil and Ana-Luísa, but not Maria's.
        while matches!(text.at(end), b'\'' | b'-')
            && letter_at(text, end + 1).is_some_and(|letter| letter.upper)
        {
            end = letters_end(text, end + 1);
        }
        let syllable_end = (first.upper && end == first_end)
            .then(|| second_syllable_end(text, start, end))
            .flatten();
        end = syllable_end.unwrap_or(end);
        if end - start > MAX_WORD {
            return None;
        }
        let rest = &text[start + first.width..first_end];
        let is_plain = text.skip_long(start + 1, set!(|byte| byte.is_ascii_lowercase())) == end;
        let has_upper = !is_plain && rest.has_any(set!(|byte| byte.is_ascii_uppercase()));
        let is_mixed = has_upper && rest.iter().any(u8::is_ascii_lowercase);
        let case = match (first.upper, has_upper, is_mixed) {
            (true, ..) if end == start + first.width => Case::Initial,
            // al-Rashid and d'Ávila.
            (false, false, _)
                if end > first_end && matches!(&text[start..first_end], b"al" | b"el" | b"d") =>
            {
                Case::Title
            }
            (false, false, _) => Case::Lower,
            (true, false, _) => Case::Title,
            (true, true, false) => Case::Upper,
            (true, true, true)
                if ["Mc", "Mac", "De", "Di", "La", "Le"]
                    .iter()
                    .any(|prefix| has_prefix(&text[start..end], prefix)) =>
            {
                Case::Title
            }
            _ => return None,
        };
        let is_joined = match text.at(end) {
            b'.' | b'/' | b':' | b'-' => is_alnum(text.at(end + 1)),
            b'_' => case != Case::Title || !text.at(end + 1).is_ascii_uppercase(),
            byte => matches!(byte, b'=' | b'(' | b'@' | b'0'..=b'9'),
        };
        // A file's extension, a note or a state may touch a surname.
        if is_joined && !matches!(text.at(end), b'.' | b'(' | b'/') {
            return None;
        }
        let whole = Listed::of(&text[start..end]);
        // A compound is judged by its first part, unless that is a mere prefix.
        let (judged, listed) = if syllable_end.is_some()
            || (first.upper && !is_plain && is_vietnamese(&text[start..end]))
        {
            (start..end, Listed::NAME)
        } else if end == first_end || whole.is_surname() || whole.is_rare_surname() {
            (start..end, whole)
        } else if first_end - start <= 2 {
            (first_end + 1..end, Listed::of(&text[first_end + 1..end]))
        } else {
            (start..first_end, Listed::of(&text[start..first_end]))
        };
        let evidence = match case {
            Case::Initial => Some(Evidence::NONE),
            Case::Lower if listed.is_in_none() => None,
            _ => Evidence::of(&text[judged], listed),
        };
        let word = Self { start, end, listed, case, evidence };
        (!is_joined || (word.later() >= 2 && !listed.is_common())).then_some(word)
    }

    /// Its points as a name's first word.
    pub fn first(self) -> i8 {
        self.evidence.map_or(-1, |evidence| evidence.first)
    }

    /// Its points as a name's second or later word.
    pub fn later(self) -> i8 {
        self.evidence.map_or(-1, |evidence| evidence.later)
    }

    /// A frequent given name that is no common word.
    pub fn is_sure_given(self) -> bool {
        self.listed.is_given() && self.first() >= 4
    }

    pub fn may_be_given(self) -> bool {
        self.listed.is_given() || self.listed.is_rare_given()
    }
}

/// Korean and Chinese given names go on in lower case: Min-jun. A list keeps "Sign-in" and "Re-run" out.
fn second_syllable_end(text: &[u8], start: usize, hyphen: usize) -> Option<usize> {
    const SYLLABLES: &str = "ah bin chul eun fen gyu ha hee ho hoon hua hui hwa hwan hye hyeon hyuk hyun ja jae ji jie jin \
        joo joon ju jun jung kyu kyung li ling mei mi min ming na ra seo seok seong sik soo su suk sung ting wei won woo \
        wook yeon yeong ying yong yoon young yu yun";
    if text.at(hyphen) != b'-' || !(2..=5).contains(&(hyphen - start)) {
        return None;
    }
    let end = letters_end(text, hyphen + 1);
    SYLLABLES
        .split(' ')
        .any(|syllable| syllable.as_bytes() == &text[hyphen + 1..end])
        .then_some(end)
}

/// The lists drop accents, so they take many Vietnamese names for ordinary words.
fn is_vietnamese(word: &[u8]) -> bool {
    word.has_any(set!(|byte| matches!(byte, 0xC4..=0xC6 | 0xE1)))
        && (0..word.len()).any(|at| {
            vietnamese(&word[at..]).is_some()
                || matches!(word[at..], [0xC4, 0x83 | 0x90 | 0xA9, ..] | [0xC5, 0xA9, ..])
        })
}

/// Whether the only inner capital follows `prefix`, as in McDonald.
fn has_prefix(word: &[u8], prefix: &str) -> bool {
    word.strip_prefix(prefix.as_bytes()).is_some_and(|rest| {
        rest.at(0).is_ascii_uppercase() && !rest[1..].iter().any(u8::is_ascii_uppercase)
    })
}
