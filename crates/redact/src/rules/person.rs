//! Recognises a person's name by its words.

use super::dictionary::Listed;
use crate::syntax::bytes::{Around, is_alnum};
use crate::syntax::letters::{letter_at, letters_end, letters_start, plain_letters, vietnamese};

const MAX_WORDS: usize = 8;
const MAX_WORD: usize = 40;

/// How much the context already says that a name follows.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Cue {
    None,
    /// A word such as "cliente", or a key such as `name`.
    Word,
    /// "Sr.", "Mrs."
    Title,
}

#[derive(Clone, Copy)]
struct Word {
    end: usize,
    listed: Listed,
    case: Case,
    /// In no list, and spelled as names are.
    is_strange: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Case {
    Title,
    Upper,
    Lower,
    /// One capital, with or without its dot.
    Initial,
}

/// The end of the name that starts at `start`.
pub(crate) fn name_end(text: &[u8], start: usize, cue: Cue) -> Option<usize> {
    if cue != Cue::Word && !letter_at(text, start)?.upper {
        return None;
    }
    let first = Word::at(text, start)
        .filter(|word| word.listed.may_be_name() || word.case == Case::Initial)?;
    let (is_given, is_rare) = (first.listed.is_given(), !first.listed.is_common());
    if (first.case == Case::Lower && !(is_given && is_rare && cue > Cue::None))
        || (first.case == Case::Initial && cue == Cue::None)
    {
        return None;
    }
    let second = first.next(text, first.case);
    let is_name = second.is_some_and(|Word { listed, case, is_strange, .. }| {
        let is_known = listed.is_surname() || listed.is_given();
        match cue {
            _ if first.case == Case::Lower => is_known && !listed.is_common(),
            Cue::Title => true,
            // Two unknown words in capitals are more often a constant or a company.
            Cue::Word if first.case == Case::Upper => {
                is_given || is_known || (first.is_strange && is_strange)
            }
            Cue::Word => is_given || is_rare || !listed.is_common(),
            Cue::None if is_given && is_rare => {
                is_known || (case == first.case && (case == Case::Title || is_strange))
            }
            Cue::None
                if (first.case, case) == (Case::Title, Case::Title)
                    && (is_given || first.is_strange || (is_rare && first.listed.is_surname()))
                    && (is_strange || (listed.is_given() && !listed.is_common())) =>
            {
                true
            }
            Cue::None if is_given => {
                listed.is_surname()
                    && (case == Case::Title || !listed.is_common())
                    && case == first.case
            }
            Cue::None => {
                is_rare
                    && listed.is_surname()
                    && !listed.is_common()
                    && case == first.case
                    && (case == Case::Title || first.listed.is_surname() || first.is_strange)
            }
        }
    });
    let Some(mut last) = second.filter(|_| is_name) else {
        let is_enough = match cue {
            Cue::None => false,
            Cue::Word => is_given && is_rare && first.case != Case::Lower,
            Cue::Title => first.case != Case::Initial,
        };
        return is_enough
            .then(|| first.surname_first_end(text).unwrap_or(first.end))
            .or_else(|| first.surname_first_end(text).filter(|_| cue > Cue::None));
    };
    for _ in 2..MAX_WORDS {
        match last.next(text, first.case) {
            Some(word)
                if word.case != Case::Lower
                    || !word.listed.is_common() && word.listed.is_surname() =>
            {
                last = word
            }
            _ => break,
        }
    }
    Some(last.end)
}

/// Takes in what may precede a name's first full word: "J. Robert", "Jean-Pierre".
pub(crate) fn name_start(text: &[u8], start: usize) -> usize {
    let end = match text.until(start) {
        [.., b'-' | b'\''] => start - 1,
        [.., b' ', b'A'..=b'Z', b'.', b' '] => return start - 3,
        _ => return start,
    };
    let earlier = letters_start(text, end);
    let is_part = earlier < end
        && Word::at(text, earlier).is_some_and(|word| word.case != Case::Lower)
        && (end - earlier == 1 || Listed::of(&text[earlier..end]).is_given());
    if is_part { earlier } else { start }
}

pub(crate) fn is_particle(word: &[u8]) -> bool {
    const PARTICLES: [&[u8]; 16] = [
        b"da", b"de", b"do", b"das", b"dos", b"di", b"del", b"la", b"van", b"von", b"der", b"den",
        b"bin", b"al", b"y", b"e",
    ];
    word.len() <= 3 && PARTICLES.iter().any(|particle| word.eq_ignore_ascii_case(particle))
}

impl Word {
    /// A word that could be part of a name: no digits, no inner capitals, and not the start of a path or key.
    fn at(text: &[u8], start: usize) -> Option<Self> {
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
        let is_joined = match text.at(end) {
            // A file's extension or a note may touch a surname.
            b'.' | b'(' if is_sure_surname(&text[start..end]) => false,
            b'.' | b'/' | b':' | b'-' => is_alnum(text.at(end + 1)),
            byte => matches!(byte, b'_' | b'=' | b'(' | b'@' | b'0'..=b'9'),
        };
        if is_joined || end - start > MAX_WORD {
            return None;
        }
        let rest = &text[start + first.width..first_end];
        let case = match (
            first.upper,
            rest.iter().any(u8::is_ascii_uppercase),
            rest.iter().any(u8::is_ascii_lowercase),
        ) {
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
        let whole = Listed::of(&text[start..end]);
        let listed = if syllable_end.is_some() || (first.upper && is_vietnamese(&text[start..end]))
        {
            Listed::NAME
        } else if end == first_end || whole.is_surname() {
            whole
        } else if first_end - start <= 2 {
            Listed::of(&text[first_end + 1..end])
        } else {
            Listed::of(&text[start..first_end])
        };
        let is_strange = listed.is_in_none() && sounds_like_name(&text[start..end]);
        Some(Self { end, listed, case, is_strange })
    }

    /// The next word of the name, past particles and initials.
    fn next(self, text: &[u8], case: Case) -> Option<Self> {
        self.next_word(text, case, !self.listed.is_common())
    }

    fn next_word(self, text: &[u8], case: Case, may_bridge: bool) -> Option<Self> {
        let mut word = self;
        for _ in 0..4 {
            let space =
                word.end + usize::from(word.case == Case::Initial && text.at(word.end) == b'.');
            let start = past_spaces(text, space)?;
            let after_and = word.end > self.end
                && text.back(space, 2) == b' '
                && matches!(text.back(space, 1), b'e' | b'y');
            word = Self::at(text, start)?;
            if word.case != Case::Initial && !is_particle(&text[start..word.end]) {
                // "Costa e Silva" is one person; "Ana Costa e Pedro" is two.
                // Many surnames are ordinary words. One counts if a listed surname follows it.
                let is_bridge = || {
                    may_bridge
                        && word.case == case
                        && case == Case::Title
                        && word
                            .next_word(text, case, false)
                            .is_some_and(|next| next.listed.is_surname())
                };
                let fits = (word.listed.may_be_name() || is_bridge())
                    && (!after_and || (word.listed.is_surname() && !word.listed.is_given()));
                let is_acronym =
                    word.case == Case::Upper && case == Case::Title && !word.listed.is_surname();
                return (fits
                    && !is_acronym
                    && (word.case == Case::Lower) == (case == Case::Lower))
                    .then_some(word);
            }
        }
        None
    }

    /// The end of "Whitcombe, Robert".
    fn surname_first_end(self, text: &[u8]) -> Option<usize> {
        let given = text.has(self.end, b", ").then(|| Self::at(text, self.end + 2))??;
        let is_initial = |word: &Self| word.case == Case::Initial && text.at(given.end) == b' ';
        (given.listed.is_given() && given.case == self.case && self.case != Case::Lower)
            .then(|| Self::at(text, given.end + 1).filter(is_initial).unwrap_or(given).end)
    }
}

/// One space or two. A query string writes them as `+`, and a word processor may make one unbreakable.
pub(crate) fn past_spaces(text: &[u8], at: usize) -> Option<usize> {
    match text.get(at..)? {
        [0xC2, 0xA0, b' ', ..] | [0xE2, 0x80, 0xAF, ..] => Some(at + 3),
        [0xC2, 0xA0, ..] | [b' ', b' ', ..] => Some(at + 2),
        [b' ' | b'+', ..] => Some(at + 1),
        _ => None,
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
    !word.is_ascii()
        && (0..word.len()).any(|at| {
            vietnamese(&word[at..]).is_some()
                || matches!(word[at..], [0xC4, 0x83 | 0x90 | 0xA9, ..] | [0xC5, 0xA9, ..])
        })
}

fn is_sure_surname(word: &[u8]) -> bool {
    let listed = Listed::of(word);
    !listed.is_common() && (listed.is_surname() || (listed.is_in_none() && sounds_like_name(word)))
}

/// Rules out acronyms, and the inflections and jargon that no word list has in full.
fn sounds_like_name(word: &[u8]) -> bool {
    const ENDINGS: [&str; 24] = [
        "ing", "ed", "tion", "tions", "sion", "ment", "able", "ity", "izer", "ator", "ize", "ly",
        "ics", "ware", "base", "ando", "endo", "indo", "cao", "coes", "mento", "dade", "dor",
        "dos",
    ];
    let (mut letters, mut length) = ([0; MAX_WORD], 0);
    for (slot, letter) in letters.iter_mut().zip(plain_letters(word)) {
        (*slot, length) = (letter, length + 1);
    }
    let letters = &letters[..length];
    length >= 4
        && letters.iter().filter(|letter| b"aeiouy".contains(letter)).count() >= 2
        && !ENDINGS.iter().any(|ending| letters.ends_with(ending.as_bytes()))
}

/// Whether the only inner capital follows `prefix`, as in McDonald.
fn has_prefix(word: &[u8], prefix: &str) -> bool {
    word.strip_prefix(prefix.as_bytes()).is_some_and(|rest| {
        rest.at(0).is_ascii_uppercase() && !rest[1..].iter().any(u8::is_ascii_uppercase)
    })
}
