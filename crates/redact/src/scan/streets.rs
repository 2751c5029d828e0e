//! Streets whose type is an everyday word: "Setor Brandão, 418", "4418 Whitcombe Stream".
//!
//! "Campo Obrigatório, 3" and "502 Bad Gateway" have the same form, so a street needs points from its name, its number
//! and the words around it.

use std::ops::Range;

use super::Pass;
use super::names::{is_one_of, word_before};
use super::patterns::is_inside_number;
use super::span::Basis;
use crate::rules::RuleId;
use crate::rules::dictionary::Listed;
use crate::rules::name_word::{Case, Word};
use crate::rules::person::is_particle;
use crate::syntax::bytes::{Around, follows_alnum, is_digit};
use crate::syntax::letters::{letter_at, letters_start};
use crate::syntax::set::set;

const ENOUGH: u8 = 3;
const MAX_STREET: usize = 160;
const MAX_NAME: usize = 48;
const MAX_NAME_WORDS: usize = 4;

const PORTUGUESE_PREPOSITIONS: &[&str] = &["em", "na", "no", "a", "ao", "para", "endereco"];
const ENGLISH_PREPOSITIONS: &[&str] = &["at", "to", "from", "is", "address"];
/// These say that somebody's home follows, within a few words.
const HOME_WORDS: &[&str] = &[
    "mora",
    "moram",
    "morava",
    "morador",
    "moradora",
    "reside",
    "residem",
    "residente",
    "residentes",
    "residencia",
    "domiciliado",
    "domiciliada",
    "domicilio",
    "endereco",
    "entrega",
    "entregar",
    "entregue",
];
/// Types and suffixes that programs print far more often than envelopes do.
const TECHNICAL_TYPES: &[&str] = &[
    "acesso", "area", "caminho", "campo", "conjunto", "distrito", "estacao", "linha", "nucleo",
    "ramal", "setor", "trecho", "via",
];
const TECHNICAL_SUFFIXES: &[&str] = &[
    "bottom",
    "branch",
    "bridge",
    "bypass",
    "center",
    "close",
    "common",
    "course",
    "curve",
    "divide",
    "drive",
    "extension",
    "field",
    "flat",
    "fork",
    "gateway",
    "key",
    "light",
    "lock",
    "mount",
    "pass",
    "path",
    "plain",
    "port",
    "rest",
    "route",
    "station",
    "stream",
    "summit",
    "trace",
    "track",
    "tunnel",
    "union",
    "via",
    "view",
];

impl Pass<'_> {
    /// The type of a Brazilian street may end at `type_end`.
    pub(super) fn street_after_type(&mut self, rule: RuleId, type_end: usize) {
        let text = self.text;
        let name_start = type_end + 1 + usize::from(text.at(type_end) == b'.');
        let may_be_named = text.back(name_start, 1) == b' '
            && letter_at(text, name_start)
                .is_some_and(|letter| letter.upper || letter.plain == Some(b'd'));
        if !may_be_named {
            return;
        }
        let start = letters_start(text, type_end);
        let Some(end) = self.street_end(rule, start) else { return };
        let name_end = text.until(end).skip(name_start, |byte| byte != b',' && !is_digit(byte));
        let number = number_points(text, name_end..end);
        let is_town = Listed::of(&text[start..name_end]).is_place();
        let name = if is_town { None } else { last_name_word(text, name_start..name_end) };

        // With no number it may as well be a park or a district.
        let is_specific = match name {
            Some(word) => number > 0 || (word.later() >= 4 && !word.listed.is_given()),
            None => number > 0 && !is_one_of(&text[start..type_end], TECHNICAL_TYPES),
        };
        let is_located = is_specific && follows_one_of(text, start, PORTUGUESE_PREPOSITIONS, 1);
        let context = if follows_one_of(text, start, HOME_WORDS, 3) {
            1 + u8::from(number > 0)
        } else {
            u8::from(is_located)
        };
        if number + 2 * u8::from(name.is_some()) + context >= ENOUGH {
            self.found(rule, start..end, Basis::Bare);
        }
    }

    /// The suffix of a US street may end at `suffix_end`.
    pub(super) fn street_before_suffix(&mut self, rule: RuleId, suffix_end: usize) {
        let text = self.text;
        let suffix_start = letters_start(text, suffix_end);
        // Most of these words have no number before them, which is cheaper to see than to read a name.
        let words_start = text.skip_back_long(
            suffix_start,
            MAX_NAME,
            set!(|byte| !is_digit(byte) && byte != b'\n'),
        );
        if !is_digit(text.back(words_start, 1)) || text.at(words_start) != b' ' {
            return;
        }
        let Some((number, name)) = numbered_name_before(text, suffix_start) else { return };
        let Some(end) = self.street_end(rule, suffix_start) else { return };
        let suffix = &text[suffix_start..suffix_end];
        let is_plural =
            matches!(suffix, [.., b's' | b'S']) && !matches!(suffix, [.., b's' | b'S', _]);
        let is_technical =
            is_one_of(&suffix[..suffix.len() - usize::from(is_plural)], TECHNICAL_SUFFIXES);
        let is_year = matches!(text[number.clone()], [b'1', b'9', _, _] | [b'2', b'0', _, _]);
        let is_located = follows_one_of(text, number.start, ENGLISH_PREPOSITIONS, 1);
        let has_unit_or_town = text[suffix_end..end].iter().any(u8::is_ascii_digit);

        // "at 9 Quiet Run" needs nothing more, but the number in "to 10 Story Points" is a count.
        let context = if is_technical || is_plural { 1 } else { 2 };
        let points = name
            + u8::from(number.len() >= 3 && !is_year)
            + u8::from(!is_technical)
            + context * u8::from(is_located)
            + 2 * u8::from(has_unit_or_town);
        if points >= ENOUGH {
            self.found(rule, number.start..end, Basis::Bare);
        }
    }

    fn street_end(&self, rule: RuleId, start: usize) -> Option<usize> {
        let span = start..self.text.len().min(start + MAX_STREET);
        Some(self.rules[rule].pattern.as_ref()?.at(self.text, span)?.whole.end)
    }
}

/// How much what follows a Brazilian street's name looks like a house number.
fn number_points(text: &[u8], tail: Range<usize>) -> u8 {
    let rest = &text[tail.end..];
    let is_other_number =
        matches!(rest, [b'%' | 0xC2, ..] | [b',' | b'.' | b'/' | b':' | b'-', b'0'..=b'9', ..])
            || rest.starts_with(b" de ");
    let tail = &text[tail];
    if !tail.iter().any(|&byte| is_digit(byte) || byte == b'/') || is_other_number {
        0
    } else if tail[0] != b',' {
        1
    } else if tail.iter().any(u8::is_ascii_alphabetic) {
        // A flat, a block or a town.
        3
    } else if matches!(rest, [b' ', b'a'..=b'z', ..]) {
        // It may count whatever follows.
        1
    } else {
        2
    }
}

/// The last word of a street's name, if all of them are people's names.
fn last_name_word(text: &[u8], name: Range<usize>) -> Option<Word> {
    let mut at = name.start;
    let mut last = None;
    while at < name.end {
        let Some(word) = Word::at(text, at) else { break };
        if !is_particle(&text[at..word.end]) && word.case != Case::Lower {
            if word.later() < 2 {
                return None;
            }
            last = Some(word);
        }
        at = word.end + 1;
    }
    last
}

/// The house number before the capitalised words that end one space before `at`, and those words' points.
fn numbered_name_before(text: &[u8], mut at: usize) -> Option<(Range<usize>, u8)> {
    let mut points = 0;
    for _ in 0..MAX_NAME_WORDS {
        let end = at.checked_sub(1).filter(|&space| text[space] == b' ')?;
        // "N. Elm" and "O'Neil"
        at = letters_start(text, end - usize::from(text.back(end, 1) == b'.'));
        if matches!(text.back(at, 1), b'\'' | b'-') {
            at = letters_start(text, at - 1);
        }
        let word = Word::at(text, at).filter(|word| word.case != Case::Lower)?;
        if text.at(word.end) == b'.' && word.end - at > 2 {
            return None;
        }
        let is_rare =
            word.case != Case::Initial && word.evidence.is_some() && !word.listed.is_common();
        if is_rare && word.later() >= 3 {
            points = 2;
        } else if word.later() >= 2 || (is_rare && word.case == Case::Title) {
            points = points.max(1);
        }
        if text.back(at, 1) == b' ' && is_digit(text.back(at, 2)) {
            let start = text.skip_back(at - 1, 6, is_digit);
            let is_apart = !follows_alnum(text, start) && !is_inside_number(text, start);
            return is_apart.then_some((start..at - 1, points));
        }
    }
    None
}

/// Whether one of the `reach` words before `at` is among `words`.
fn follows_one_of(text: &[u8], mut at: usize, words: &[&str], reach: usize) -> bool {
    for _ in 0..reach {
        let word = word_before(text, if text.has_before(at, b": ") { at - 2 } else { at });
        if is_one_of(&text[word.clone()], words) {
            return true;
        }
        at = word.start;
    }
    false
}
