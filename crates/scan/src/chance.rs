//! Tells a file of bare CPFs from a file of other numbers, of which one in a hundred has a CPF's check digits.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64};
use sigilo_redact::Subject;

const CPF_DIGITS: usize = 11;

/// Compares the bare numbers that passed for a CPF with those of the same length that did not.
#[derive(Default)]
pub(crate) struct BareNumbers {
    passed: u64,
    failed: u64,
    /// Which of the last 64 bytes are digits, and which are letters or digits.
    last: [u64; 2],
}

impl BareNumbers {
    /// Takes more masked text and its subjects.
    pub fn add(&mut self, masked: &[u8], subjects: &[Subject]) {
        let identifiers = subjects.iter().flat_map(|subject| &subject.identifiers);
        self.passed += identifiers.filter(|it| it.kind == "CPF" && it.may_be_chance).count() as u64;
        dispatch!(sigilo_redact::vector_level(), simd => self.count_failed(simd, masked));
    }

    /// Whether at least a third passed, which is far beyond chance.
    pub fn are_cpfs(&self) -> bool {
        self.passed > 0 && 2 * self.passed >= self.failed
    }

    #[inline(always)]
    fn count_failed<S: Simd>(&mut self, simd: S, text: &[u8]) {
        let ((blocks, rest), mut padded) = (text.as_chunks(), [0; 64]);
        for block in blocks {
            self.count_in(u8x64::load_array_ref(simd, block), 64);
        }
        padded[..rest.len()].copy_from_slice(rest);
        self.count_in(u8x64::load_array(simd, padded), rest.len());
    }

    /// Counts the numbers that end just before any of the block's first `length` bytes.
    #[inline(always)]
    fn count_in<S: Simd>(&mut self, block: u8x64<S>, length: usize) {
        let digits = (block - b'0').simd_lt(10).to_bitmask();
        let letters = ((block | 0x20) - b'a').simd_lt(26).to_bitmask();
        let digits = u128::from(digits) << 64 | u128::from(self.last[0]);
        let alnum = u128::from(letters) << 64 | u128::from(self.last[1]) | digits;
        let run = [1, 2, 4, CPF_DIGITS - 8].into_iter().fold(digits, |run, by| run & run << by);
        let ends = (run << 1 & !alnum & !(alnum << (CPF_DIGITS + 1))) >> 64;
        self.failed += u64::from((ends & !(!0 << length)).count_ones());
        self.last = [digits, alnum].map(|bits| (bits >> length) as u64);
    }
}

#[test]
fn bare_numbers_are_counted_wherever_they_lie_and_are_cut() {
    for padding in 0..70 {
        let text = format!(
            "{:padding$}12345678901 a12345678901 123456789012,12345678901\n12345678901b",
            ""
        );
        for cut in 0..text.len() {
            let mut numbers = BareNumbers::default();
            numbers.add(&text.as_bytes()[..cut], &[]);
            numbers.add(&text.as_bytes()[cut..], &[]);
            assert_eq!(numbers.failed, 2, "{padding} {cut}");
        }
    }
}
