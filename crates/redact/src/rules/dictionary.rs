//! Given names, surnames and ordinary words, loaded when a name is first in question.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::syntax::letters::plain_letters;

const GIVEN: u8 = 1;
const SURNAME: u8 = 2;
const COMMON: u8 = 4;

/// The lists that hold a word.
#[derive(Clone, Copy)]
pub(crate) struct Listed(u8);

static WORDS: LazyLock<FxHashMap<u64, u8>> = LazyLock::new(|| {
    let lists = [
        (sigilo_patterns::GIVEN_NAMES, GIVEN),
        (sigilo_patterns::SURNAMES, SURNAME),
        (sigilo_patterns::COMMON_WORDS, COMMON),
    ];
    let mut words = FxHashMap::with_capacity_and_hasher(1 << 15, Default::default());
    for (list, bit) in lists {
        for word in list.as_bytes().split(|&byte| byte == b'\n') {
            *words.entry(fingerprint(word.trim_ascii_end().iter().copied())).or_default() |= bit;
        }
    }
    words.remove(&0);
    words
});

impl Listed {
    pub fn of(word: &[u8]) -> Self {
        Self(WORDS.get(&fingerprint(plain_letters(word))).copied().unwrap_or(0))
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

    /// Anything but an ordinary word that nobody is called.
    pub fn may_be_name(self) -> bool {
        self.0 != COMMON
    }
}

/// Exact up to thirteen letters; longer words wrap around.
fn fingerprint(letters: impl Iterator<Item = u8>) -> u64 {
    letters.fold(0, |number, letter| number.wrapping_mul(29).wrapping_add(u64::from(letter & 31)))
}
