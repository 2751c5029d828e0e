use super::{are_digits, number};

pub(super) fn is_ssn(values: &[u8]) -> bool {
    are_digits(values, 9)
        && !matches!(number(&values[..3]), 0 | 666 | 900..)
        && number(&values[3..5]) != 0
        && number(&values[5..]) != 0
}

pub(super) fn is_itin(values: &[u8]) -> bool {
    are_digits(values, 9)
        && values[0] == 9
        && matches!(number(&values[3..5]), 50..=65 | 70..=88 | 90..=92 | 94..=99)
}
