//! How strongly one capitalised word suggests a person's name.

use super::dictionary::Listed;
use super::spelling::Spelling;

/// Points from -1 to 5, which `person.rs` adds up over a name's words.
#[derive(Clone, Copy)]
pub(crate) struct Evidence {
    /// As a name's first word.
    pub first: i8,
    /// As any other.
    pub later: i8,
}

/// The points of a listed name that is nothing else, that is also a rare word, and that is also a common word.
type Points = [Evidence; 3];

const GIVEN: Points = [points(5, 4), points(4, 3), points(2, 2)];
const SURNAME: Points = [points(3, 5), points(2, 4), points(0, 3)];
const RARE_GIVEN: Points = [points(4, 3), points(1, 1), WORD];
const RARE_SURNAME: Points = [points(2, 3), points(1, 2), WORD];
/// Any word of the dictionary may be somebody's surname, but other words must show it.
const WORD: Evidence = points(-1, 0);

/// A word this short is too often an abbreviation for its spelling or a list of rare names to say much.
const SHORT: usize = 3;

impl Evidence {
    pub const NONE: Self = points(0, 0);

    /// `None` for a word that nobody is called.
    pub fn of(word: &[u8], listed: Listed) -> Option<Self> {
        if listed.is_term() {
            return None;
        }
        let doubt = if listed.is_common() { 2 } else { usize::from(listed.is_rare_word()) };
        if let Some(frequent) =
            best([(listed.is_given(), GIVEN), (listed.is_surname(), SURNAME)], doubt)
        {
            return Some(frequent);
        }
        if listed.is_office() || listed.is_namesake() || listed.is_namesake_ending() {
            return None;
        }
        let rare = [(listed.is_rare_given(), RARE_GIVEN), (listed.is_rare_surname(), RARE_SURNAME)];
        let evidence = match best(rare, doubt) {
            Some(rare) => rare,
            None if listed.is_common() => return None,
            None if listed.is_rare_word() || word.len() <= SHORT => WORD,
            None => by_spelling(word),
        };
        let most = match word {
            _ if word.len() > SHORT => return Some(evidence),
            [.., b'A'..=b'Z'] => points(1, 2),
            _ => points(2, 2),
        };
        Some(points(evidence.first.min(most.first), evidence.later.min(most.later)))
    }
}

fn by_spelling(word: &[u8]) -> Evidence {
    // The model has seen no acronyms, and takes what is unlike any word for a foreign name.
    let vowels = word.iter().filter(|byte| !byte.is_ascii() || b"aeiouy".contains(&(*byte | 0x20)));
    if !word.iter().any(u8::is_ascii_lowercase) && vowels.count() < (word.len() / 4).max(2) {
        return WORD;
    }
    match Spelling::of(word) {
        Spelling::Word => WORD,
        Spelling::Either => points(1, 1),
        Spelling::LikelyName => points(1, 2),
        Spelling::Name => points(2, 3),
    }
}

/// The most that the lists which hold the word give it in each place.
fn best(lists: [(bool, Points); 2], doubt: usize) -> Option<Evidence> {
    let held = lists.into_iter().filter(|(holds, _)| *holds).map(|(_, points)| points[doubt]);
    held.reduce(|a, b| points(a.first.max(b.first), a.later.max(b.later)))
}

const fn points(first: i8, later: i8) -> Evidence {
    Evidence { first, later }
}
