//! Recognises a person's name by adding up the evidence of its words.

use super::dictionary::Listed;
use super::name_word::{Case, Word};
use crate::syntax::bytes::{Around, is_alnum, is_backslash};
use crate::syntax::key::{MAX_KEY, is_key_byte};
use crate::syntax::letters::{letter_at, letters_start};
use crate::syntax::tokens::Words;

const MAX_WORDS: usize = 8;
const MAX_ACRONYM: usize = 4;
const EXTENSIONS: Words =
    Words::of("csv doc docx eml heic jpeg jpg json odt pdf pfx png txt xls xlsx xml zip");

/// The points that make a name: with no cue, after each kind, and in "Surname, Given" with no cue.
const ENOUGH: i8 = 5;
const ENOUGH_AFTER_CUE: i8 = 3;
const ENOUGH_AFTER_OFFICE: i8 = 2;
const ENOUGH_AROUND_COMMA: i8 = 7;

/// How much the context already says that a name follows.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Cue {
    None,
    /// A word such as "cliente", or a key such as `name`.
    Word,
    /// "Ministro", "Judge". A surname may follow alone, but so may "Federal".
    Office,
    /// "Sr.", "Mrs."
    Title,
}

/// Words in a row that may all belong to one name.
struct Run {
    first: Word,
    second: Option<Word>,
    last: Word,
    /// What the words after the first add to its points.
    support: i8,
}

/// The end of the name that starts at `start`.
pub(crate) fn name_end(text: &[u8], start: usize, cue: Cue) -> Option<usize> {
    if cue != Cue::Word && !letter_at(text, start)?.upper {
        return None;
    }
    let first = Word::at(text, start).filter(|word| word.evidence.is_some())?;
    if first.case == Case::Lower && !first.is_sure_given() {
        return None;
    }
    let run = Run::read(text, first, cue);
    let is_name = run.is_name(text, cue);
    if run.second.is_none() || (is_name && !first.listed.is_given()) {
        let inverted = given_names_end(text, run.last, if is_name { Cue::Word } else { cue });
        if inverted.is_some() {
            return inverted;
        }
    }
    if is_name {
        return Some(run.last.end);
    }
    is_name_alone(first, cue).then_some(first.end)
}

/// Takes in what may precede a name's first full word: "J. Robert", "Jean-Pierre", or a given name that is spelled
/// like an ordinary word.
pub(crate) fn name_start(text: &[u8], start: usize) -> usize {
    let end = match text.until(start) {
        [.., b'-' | b'\''] => start - 1,
        [.., b' ', b'A'..=b'Z', b'.', b' '] => return start - 3,
        [.., b' '] => return unlisted_given_start(text, start).unwrap_or(start),
        _ => return start,
    };
    let earlier = letters_start(text, end);
    let is_part = earlier < end
        && Word::at(text, earlier).is_some_and(|word| word.case != Case::Lower)
        && (end - earlier == 1 || Listed::of(&text[earlier..end]).is_given());
    if is_part { earlier } else { start }
}

/// A name that starts with a surname has most likely lost the word before it.
fn unlisted_given_start(text: &[u8], start: usize) -> Option<usize> {
    let surname =
        Word::at(text, start).filter(|word| word.listed.is_surname() && !word.listed.is_given())?;
    let given = Word::at(text, letters_start(text, start - 1))?;
    let is_unknown =
        given.evidence.is_some() && given.listed.is_in_none() && !given.listed.is_rare_word();
    (is_unknown && given.case == surname.case && given.end - given.start > MAX_ACRONYM)
        .then_some(given.start)
}

pub(crate) fn is_particle(word: &[u8]) -> bool {
    const PARTICLES: [&[u8]; 16] = [
        b"da", b"de", b"do", b"das", b"dos", b"di", b"del", b"la", b"van", b"von", b"der", b"den",
        b"bin", b"al", b"y", b"e",
    ];
    word.len() <= 3 && PARTICLES.iter().any(|particle| word.eq_ignore_ascii_case(particle))
}

/// One space or two. A query string writes them as `+`, a file's name as `_`, and a word processor may make one
/// unbreakable.
pub(crate) fn past_spaces(text: &[u8], at: usize) -> Option<usize> {
    match text.get(at..)? {
        [0xC2, 0xA0, b' ', ..] | [0xE2, 0x80, 0xAF, ..] => Some(at + 3),
        [0xC2, 0xA0, ..] | [b' ', b' ', ..] => Some(at + 2),
        [b' ' | b'+', ..] => Some(at + 1),
        [b'_', b'A'..=b'Z', b'a'..=b'z' | 0xC3, ..] if has_extension(text, at) => Some(at + 1),
        _ => None,
    }
}

/// Whether the word that holds `at` ends as the name of a document or a picture does.
fn has_extension(text: &[u8], at: usize) -> bool {
    let near = text.until(at + MAX_KEY);
    let dot = near.skip(at, |byte| is_key_byte(byte) && byte != b'.');
    near.at(dot) == b'.'
        && EXTENSIONS.has(near.get(dot + 1..near.skip(dot + 1, is_alnum)).unwrap_or_default())
}

impl Run {
    fn read(text: &[u8], first: Word, cue: Cue) -> Self {
        let mut run = Self { first, second: None, last: first, support: 0 };
        let mut telling_words = 0;
        for _ in 1..MAX_WORDS {
            let Some(word) = run.next(text, cue) else { break };
            // A word further on may as well start a name of its own.
            let distance = i8::from(run.second.is_some());
            run.support = run.support.max(word.later() - distance);
            telling_words += usize::from(word.later() >= 2);
            run.second.get_or_insert(word);
            run.last = word;
        }
        run.support += i8::from(telling_words >= 2);
        run
    }

    fn is_name(&self, text: &[u8], cue: Cue) -> bool {
        let (first, Some(second)) = (self.first, self.second) else { return false };
        // Capitals are how headings, constants and products are written too.
        let doubt = i8::from(first.case == Case::Upper || second.case == Case::Upper);
        let mut points = first.first() + self.support;
        // "DUBOIS Camille"
        if (first.case, second.case) == (Case::Upper, Case::Title) && first.later() >= 2 {
            points = points.max(first.later() + second.first());
        }
        match (cue, first.case) {
            (_, Case::Lower) => true,
            (Cue::Word, _) => points >= ENOUGH_AFTER_CUE,
            (Cue::Office | Cue::Title, _) => {
                is_name_alone(first, cue) || points >= ENOUGH_AFTER_OFFICE
            }
            (Cue::None, Case::Initial) => text.at(first.end) == b'.' && points >= ENOUGH,
            (Cue::None, _) => {
                // Before a given name, a word that says nothing itself only starts the sentence.
                let is_part =
                    first.first() > 0 || second.case != first.case || !second.listed.is_given();
                is_part && points >= ENOUGH + doubt
            }
        }
    }

    /// The word that goes on with the name.
    fn next(&self, text: &[u8], cue: Cue) -> Option<Word> {
        let case = self.first.case;
        let word = word_after(text, self.last)?;
        if case == Case::Lower || word.case == Case::Lower {
            let is_known =
                word.listed.is_surname() || (word.listed.is_given() && self.second.is_none());
            return (word.case == case && is_known && !word.listed.is_common()).then_some(word);
        }
        // "Costa e Silva" is one person; "Ana Costa e Pedro" is two.
        let is_after_and = match text.until(word.start) {
            [.., b' ', b'e' | b'y', b' '] => true,
            // Between full words in capitals it is seldom an initial.
            [.., b' ', b'E', b' '] => case == Case::Upper && self.second.is_some(),
            _ => false,
        };
        let starts_another = || {
            word.listed.is_given() && word_after(text, word).is_some_and(|next| next.later() >= 2)
        };
        if is_after_and && (!word.listed.is_surname() || starts_another()) {
            return None;
        }
        let is_acronym =
            !word.listed.is_surname() && (word.later() < 2 || word.end - word.start <= MAX_ACRONYM);
        if (case, word.case) == (Case::Title, Case::Upper) && is_acronym {
            return None;
        }
        if word.evidence.is_some() && word.listed.may_be_name() {
            return Some(word);
        }
        (word.case == case && self.takes_common_word(text, word, cue)).then_some(word)
    }

    /// Many surnames are common words. One counts where a first name awaits its surname, or before another surname.
    fn takes_common_word(&self, text: &[u8], word: Word, cue: Cue) -> bool {
        if word.listed.is_office() || word.listed.is_term() || self.last.listed.is_common() {
            return false;
        }
        let is_title = word.case == Case::Title;
        if self.second.is_none() {
            let is_adjacent = past_spaces(text, self.first.end) == Some(word.start);
            let is_announced = cue >= Cue::Office && self.first.later() >= 3 && is_adjacent;
            if is_announced
                || (is_title && self.first.is_sure_given() && word.listed.is_rare_surname())
            {
                return true;
            }
        }
        let may_bridge = is_title || self.second.is_some() || word.listed.is_rare_surname();
        may_bridge
            && word_after(text, word).is_some_and(|next| {
                let is_surname =
                    next.listed.is_surname() || (self.second.is_some() && next.later() >= 2);
                next.case == word.case && is_surname && !next.is_sure_given()
            })
    }
}

fn is_name_alone(word: Word, cue: Cue) -> bool {
    match (cue, word.case) {
        (Cue::None, _) | (_, Case::Lower | Case::Initial) => false,
        (Cue::Word, _) => word.is_sure_given(),
        (Cue::Office, _) => word.later() >= 3 && !word.listed.is_common(),
        (Cue::Title, Case::Title) => word.listed.may_be_name(),
        (Cue::Title, Case::Upper) => word.later() > 0,
    }
}

/// The end of the given names in "Whitcombe, Robert J". A directory's distinguished name escapes the comma,
/// as `\,` or `\2C`.
fn given_names_end(text: &[u8], surname: Word, cue: Cue) -> Option<usize> {
    if matches!(text.at(surname.end), b'/' | b'^') {
        return joined_names_end(text, surname);
    }
    let comma = text.until(surname.end + 8).skip(surname.end, is_backslash);
    let is_escaped = comma > surname.end;
    let comma_end = match text[comma..] {
        _ if matches!(surname.case, Case::Lower | Case::Initial) => return None,
        [b',', ..] => comma + 1,
        [b'2', b'C' | b'c', ..] if is_escaped => comma + 2,
        _ => return None,
    };
    let given = Word::at(text, past_spaces(text, comma_end)?)?;
    let is_citation = (surname.case, given.case) == (Case::Upper, Case::Title);
    if given.evidence.is_none() || (given.case != surname.case && !is_citation) {
        return None;
    }
    let run = Run::read(text, given, Cue::None);
    let points = surname.later() + given.first();
    let is_name = if is_escaped {
        points >= ENOUGH_AFTER_CUE
    } else if is_citation {
        given.may_be_given() && surname.later() >= 2 && points >= ENOUGH_AROUND_COMMA - 1
    } else {
        // In "Curitiba, Marina Teles" the comma ends something else.
        let is_whole = run.second.is_some() && !run.last.may_be_given();
        let enough = if cue == Cue::None { ENOUGH_AROUND_COMMA } else { ENOUGH };
        given.may_be_given() && !is_whole && points >= enough
    };
    let end = run.last.end;
    let initial =
        Word::at(text, end + 1).filter(|word| word.case == Case::Initial && text.at(end) == b' ');
    is_name.then_some(initial.map_or(end, |word| word.end))
}

/// The end of the given names in a ticket's `WHITCOMBE/ROBERT` or DICOM's `Whitcombe^Robert^J`.
fn joined_names_end(text: &[u8], surname: Word) -> Option<usize> {
    let joint = text[surname.end];
    let given = Word::at(text, surname.end + 1)
        .filter(|given| given.case == surname.case && given.evidence.is_some())?;
    let points = surname.later() + given.first();
    let mut last = Run::read(text, given, Cue::None).last;
    if joint == b'/' {
        let is_in_path =
            text.back(surname.start, 1) == b'/' || matches!(text.at(last.end), b'/' | b'_');
        let is_name = given.case == Case::Upper
            && given.may_be_given()
            && points >= ENOUGH
            && surname.later() > 0;
        return (is_name && !is_in_path).then_some(last.end);
    }
    for _ in 0..MAX_WORDS {
        last = Word::at(text, last.end + 1).filter(|_| text.at(last.end) == b'^').unwrap_or(last);
    }
    (matches!(given.case, Case::Title | Case::Upper) && points >= ENOUGH_AFTER_CUE)
        .then_some(last.end)
}

/// The next full word, past particles and initials.
fn word_after(text: &[u8], mut word: Word) -> Option<Word> {
    for _ in 0..4 {
        let space = word.end + usize::from(word.case == Case::Initial && text.at(word.end) == b'.');
        word = Word::at(text, past_spaces(text, space)?)?;
        if word.case != Case::Initial && !is_particle(&text[word.start..word.end]) {
            return Some(word);
        }
    }
    None
}
