//! Tells a file of bare CPFs from a file of other numbers, of which one in a hundred has a CPF's check digits.

use sigilo_redact::Subject;

const CPF_DIGITS: usize = 11;

/// Compares the bare numbers that passed for a CPF with those of the same length that did not.
#[derive(Default)]
pub(crate) struct BareNumbers {
    passed: u64,
    failed: u64,
}

impl BareNumbers {
    /// Takes more masked text and its subjects. Until a number passes, the text is spared the search.
    pub fn add(&mut self, masked: &[u8], subjects: &[Subject]) {
        let identifiers = subjects.iter().flat_map(|subject| &subject.identifiers);
        self.passed += identifiers.filter(|it| it.kind == "CPF" && it.may_be_chance).count() as u64;
        if self.passed > 0 {
            let words = masked.split(|byte| !byte.is_ascii_alphanumeric());
            let is_like_cpf =
                |word: &&[u8]| word.len() == CPF_DIGITS && word.iter().all(u8::is_ascii_digit);
            self.failed += words.filter(is_like_cpf).count() as u64;
        }
    }

    /// Whether at least a third passed, which is far beyond chance.
    pub fn are_cpfs(&self) -> bool {
        self.passed > 0 && 2 * self.passed >= self.failed
    }
}
