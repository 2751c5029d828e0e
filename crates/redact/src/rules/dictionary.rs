//! Given names, surnames and ordinary words, in a table that the build script makes.

use super::word_table::{
    COMMON, GIVEN, NAMESAKE, NAMESAKE_ENDING, OFFICE, PLACE, RARE_GIVEN, RARE_SURNAME, RARE_WORD,
    SLOTS, SURNAME, TERM, find, fingerprint,
};
use crate::syntax::letters::letters_into;

static TABLE: &[u8; 4 * SLOTS] = include_bytes!(concat!(env!("OUT_DIR"), "/words.bin"));

/// The short lists, of frequent names and words. Keys and values are judged by these alone, since a password may be
/// any word of the full dictionary.
const FREQUENT: u32 = GIVEN | SURNAME | COMMON;

/// No entry has more letters.
const LONGEST: usize = 63;

/// The lists that hold a word. `patterns/words/README.md` describes each.
#[derive(Clone, Copy)]
pub(crate) struct Listed(u32);

impl Listed {
    /// For a word whose spelling alone shows it to be a name.
    pub const NAME: Self = Self(GIVEN | SURNAME);

    pub fn of(word: &[u8]) -> Self {
        let of_its_letters = || fingerprint(letters_into(&mut [0; LONGEST + 1], word));
        Self(fingerprint(word).or_else(of_its_letters).map_or(0, |print| find(TABLE, print).lists))
    }

    pub fn is_given(self) -> bool {
        self.0 & GIVEN != 0
    }

    pub fn is_surname(self) -> bool {
        self.0 & SURNAME != 0
    }

    pub fn is_common(self) -> bool {
        self.0 & COMMON != 0
    }

    /// Neither a frequent name nor a common word.
    pub fn is_in_none(self) -> bool {
        self.0 & FREQUENT == 0
    }

    /// Anything but an ordinary word that nobody is called.
    pub fn may_be_name(self) -> bool {
        self.0 & FREQUENT != COMMON
    }

    pub fn is_rare_given(self) -> bool {
        self.0 & RARE_GIVEN != 0
    }

    pub fn is_rare_surname(self) -> bool {
        self.0 & RARE_SURNAME != 0
    }

    pub fn is_rare_word(self) -> bool {
        self.0 & RARE_WORD != 0
    }

    pub fn is_term(self) -> bool {
        self.0 & TERM != 0
    }

    pub fn is_office(self) -> bool {
        self.0 & OFFICE != 0
    }

    pub fn is_namesake(self) -> bool {
        self.0 & NAMESAKE != 0
    }

    pub fn is_namesake_ending(self) -> bool {
        self.0 & NAMESAKE_ENDING != 0
    }

    pub fn is_place(self) -> bool {
        self.0 & PLACE != 0
    }
}
