use super::{are_digits, number};

pub(super) fn is_cpf(values: &[u8]) -> bool {
    are_digits(values, 11)
        && !are_equal(values)
        && values[9] == modulo_11(values, &[10, 9, 8, 7, 6, 5, 4, 3, 2])
        && values[10] == modulo_11(values, &[11, 10, 9, 8, 7, 6, 5, 4, 3, 2])
}

pub(super) fn is_cnpj(values: &[u8]) -> bool {
    const WEIGHTS: [u8; 13] = [6, 5, 4, 3, 2, 9, 8, 7, 6, 5, 4, 3, 2];
    values.len() == 14
        && !are_equal(values)
        && values[12] == modulo_11(values, &WEIGHTS[1..])
        && values[13] == modulo_11(values, &WEIGHTS)
}

pub(super) fn is_pis(values: &[u8]) -> bool {
    are_digits(values, 11)
        && !are_equal(values)
        && values[10] == modulo_11(values, &[3, 2, 9, 8, 7, 6, 5, 4, 3, 2])
}

pub(super) fn is_cns(values: &[u8]) -> bool {
    are_digits(values, 15)
        && matches!(values[0], 1 | 2 | 7..=9)
        && remainder(values, &[15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]) == 0
}

pub(super) fn is_voter_id(values: &[u8]) -> bool {
    if !are_digits(values, 12) {
        return false;
    }
    let state = number(&values[8..10]);
    // São Paulo and Minas Gerais write a remainder of 0 as 1.
    let digit = |remainder: u8| if remainder == 0 && state <= 2 { 1 } else { remainder % 10 };
    (1..=28).contains(&state)
        && values[10] == digit(remainder(values, &[2, 3, 4, 5, 6, 7, 8, 9]))
        && values[11] == digit(remainder(&values[8..], &[7, 8, 9]))
}

pub(super) fn is_rg(values: &[u8]) -> bool {
    const X: u8 = b'X' - b'0';
    let [body @ .., last] = values else { return false };
    are_digits(body, 8)
        && remainder(body, &[9, 8, 7, 6, 5, 4, 3, 2]) == if *last == X { 10 } else { *last }
}

#[inline]
fn remainder(values: &[u8], weights: &[u8]) -> u8 {
    (values
        .iter()
        .zip(weights)
        .map(|(&value, &weight)| u32::from(value) * u32::from(weight))
        .sum::<u32>()
        % 11) as u8
}

#[inline]
fn modulo_11(values: &[u8], weights: &[u8]) -> u8 {
    match remainder(values, weights) {
        0 | 1 => 0,
        rest => 11 - rest,
    }
}

fn are_equal(values: &[u8]) -> bool {
    values.iter().all(|&value| value == values[0])
}
