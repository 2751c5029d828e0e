//! Tells names from ordinary words by their spelling: a logistic regression on runs of two to five letters.
//!
//! `scripts/word_lists.py` trains it, and must hash the runs as [`Spelling::of`] does. The dictionary leaves out the
//! words that this model calls [`Spelling::Word`].

use sigilo_patterns::SPELLING_WEIGHTS;

use crate::syntax::letters::plain_letters;

/// Stands before the first letter and after the last, which are numbered from 1 to 26.
const BOUNDARY: u32 = 27;
/// The weights are log-odds multiplied by this.
const SCALE: i32 = 16;

static WEIGHTS: &[u8; 1 << 16] = SPELLING_WEIGHTS;

/// What a word looks like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Spelling {
    Word,
    Either,
    LikelyName,
    Name,
}

impl Spelling {
    pub fn of(word: &[u8]) -> Self {
        let letters = plain_letters(word).map(|letter| u32::from(letter & 31));
        let mut recent = BOUNDARY;
        let mut score = 0;
        for letter in letters.chain([BOUNDARY]) {
            recent = recent << 5 | letter;
            for length in 2..=5 {
                let run = recent & ((1 << (5 * length)) - 1) | length << 25;
                let index = run.wrapping_mul(0x9E37_79B1) >> 16;
                score += i32::from(WEIGHTS[index as usize].cast_signed());
            }
        }
        if score <= -2 * SCALE {
            Self::Word
        } else if score < 0 {
            Self::Either
        } else if score < 3 * SCALE {
            Self::LikelyName
        } else {
            Self::Name
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::dictionary::Listed;

    /// Fails if the script and this file come to hash differently.
    #[test]
    fn the_dictionary_holds_only_words_that_spelling_would_mistake() {
        for word in sigilo_patterns::DICTIONARY.lines() {
            let listed = Listed::of(word.as_bytes());
            let is_name =
                !listed.is_in_none() || listed.is_rare_given() || listed.is_rare_surname();
            assert!(is_name || Spelling::of(word.as_bytes()) != Spelling::Word, "{word}");
        }
    }

    #[test]
    fn unlisted_names_and_words_are_told_apart() {
        for name in ["Wandercleyson", "Krzyzanowicz", "TAKAMORI"] {
            assert_eq!(Spelling::of(name.as_bytes()), Spelling::Name, "{name}");
        }
        for word in ["Desburocratização", "Deregistering", "PREVIDENCIÁRIAS"] {
            assert_eq!(Spelling::of(word.as_bytes()), Spelling::Word, "{word}");
        }
    }
}
