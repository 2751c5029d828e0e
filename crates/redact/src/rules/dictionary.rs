//! Given names, surnames and ordinary words, in a table that the build script makes.

use super::word_table::{COMMON, GIVEN, SLOTS, SURNAME, find, fingerprint};
use crate::syntax::letters::plain_letters;

static TABLE: &[u8; 4 * SLOTS] = include_bytes!(concat!(env!("OUT_DIR"), "/words.bin"));

/// The lists that hold a word.
#[derive(Clone, Copy)]
pub(crate) struct Listed(u8);

impl Listed {
    /// For a word whose spelling alone shows it to be a name.
    pub const NAME: Self = Self(GIVEN | SURNAME);

    pub fn of(word: &[u8]) -> Self {
        let is_plain = word.iter().all(u8::is_ascii_alphabetic);
        let fingerprint = if is_plain {
            fingerprint(word.iter().copied())
        } else {
            fingerprint(plain_letters(word))
        };
        Self(find(TABLE, fingerprint).lists)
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

    pub fn is_in_none(self) -> bool {
        self.0 == 0
    }

    /// Anything but an ordinary word that nobody is called.
    pub fn may_be_name(self) -> bool {
        self.0 != COMMON
    }
}
