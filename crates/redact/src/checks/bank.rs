use super::{are_digits, number};

pub(super) fn is_card(values: &[u8]) -> bool {
    let is_issued = |prefix| match values.len() {
        // Diners Club, then American Express.
        14 => matches!(prefix, 3000..=3059 | 3600..=3699 | 3800..=3899),
        15 => matches!(prefix, 3400..=3499 | 3700..=3799),
        // Mastercard, JCB, Visa, Elo and Maestro, Discover, Hipercard, UnionPay.
        16 => {
            matches!(prefix, 2221..=2720 | 3528..=3589 | 4000..=5599 | 6011 | 6062 | 6200..=6299 | 6362..=6375 | 6440..=6599)
        }
        _ => false,
    };
    has_luhn_sum(values) && values.len() >= 4 && is_issued(number(&values[..4]))
}

pub(super) fn has_luhn_sum(values: &[u8]) -> bool {
    const DOUBLED: [u8; 10] = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9];
    let term = |(place, &digit): (usize, &u8)| {
        u32::from(if place % 2 == 1 { DOUBLED[usize::from(digit)] } else { digit })
    };
    are_digits(values, values.len().max(2))
        && values.iter().rev().enumerate().map(term).sum::<u32>() % 10 == 0
}

pub(super) fn is_iban(values: &[u8]) -> bool {
    // ISO 7064 counts `A` as 10.
    let append = |rest: u32, &value: &u8| match value {
        0..10 => (rest * 10 + u32::from(value)) % 97,
        _ => (rest * 100 + u32::from(value) - 7) % 97,
    };
    (15..=34).contains(&values.len()) && values[4..].iter().chain(&values[..4]).fold(0, append) == 1
}
