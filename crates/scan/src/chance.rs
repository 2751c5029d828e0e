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
            self.failed += count_bare_numbers(masked);
        }
    }

    /// Whether at least a third passed, which is far beyond chance.
    pub fn are_cpfs(&self) -> bool {
        self.passed > 0 && 2 * self.passed >= self.failed
    }
}

/// Of a CPF's length. Each covers a whole group of four bytes at a multiple of four, so the others need no second look.
fn count_bare_numbers(text: &[u8]) -> u64 {
    let is_digits = |bytes: &[u8; 4]| {
        let distance = u32::from_le_bytes(*bytes) ^ 0x3030_3030;
        (distance | distance.wrapping_add(0x0606_0606)) & 0xF0F0_F0F0 == 0
    };
    let (mut count, mut end) = (0, 0);
    for (index, group) in text.as_chunks::<4>().0.iter().enumerate() {
        if is_digits(group) && 4 * index >= end {
            let (before, after) = text.split_at(4 * index);
            let start =
                before.len() - before.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
            end = before.len() + after.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let is_apart = |at: usize| !text.get(at).is_some_and(u8::is_ascii_alphabetic);
            count += u64::from(
                end - start == CPF_DIGITS && is_apart(start.wrapping_sub(1)) && is_apart(end),
            );
        }
    }
    count
}

#[test]
fn bare_numbers_are_counted_wherever_they_lie() {
    for padding in 0..9 {
        let text = format!("{:padding$}12345678901 a12345678901 123456789012,12345678901", "");
        assert_eq!(count_bare_numbers(text.as_bytes()), 2, "{padding}");
    }
}
