//! What a cell may identify somebody by.

/// A cell that is only a number.
#[derive(Debug, Eq, PartialEq)]
pub(super) enum Number {
    /// Perhaps without its leading zeros.
    Digits(String),
    /// With an SSN's own hyphens.
    Ssn(String),
    /// Scientific notation that shows fewer digits than the number has, padded with zeros.
    Rounded { digits: String, shown: usize },
}

pub(super) fn number(cell: &str) -> Option<Number> {
    if !cell.starts_with(|letter: char| letter.is_ascii_digit()) {
        return None;
    }
    if cell.len() <= 11 && cell.bytes().all(|byte| byte.is_ascii_digit()) {
        return (cell.len() >= 3).then(|| Number::Digits(cell.into()));
    }
    if let Some((mantissa, exponent)) = cell.split_once(['E', 'e']) {
        let length = usize::from(exponent.parse::<u8>().ok()?) + 1;
        let (whole, fraction) = mantissa.split_once([',', '.']).unwrap_or((mantissa, ""));
        let shown = format!("{whole}{}", fraction.trim_end_matches('0'));
        if !(7..=11).contains(&length) || !shown.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let (digits, shown) = (format!("{shown:0<length$}"), whole.len() + fraction.len());
        return Some(match whole.len() == 1 && shown >= length {
            true => Number::Digits(digits),
            false => Number::Rounded { digits, shown },
        });
    }
    let is_mark = |letter: char| {
        letter.is_whitespace() || matches!(letter, '.' | ',' | '-' | '/' | '–' | '‑')
    };
    // In `123.456.789.00` the last two are check digits.
    let is_dotted_cpf =
        cell.bytes().filter(|&byte| byte == b'.').count() == 3 && !cell.contains(',');
    let fractions = [",00", ".00", ",0", ".0"];
    let whole =
        fractions.iter().find_map(|zeros| cell.strip_suffix(zeros)).filter(|_| !is_dotted_cpf);
    let digits: String = whole.unwrap_or(cell).chars().filter(|&letter| !is_mark(letter)).collect();
    // Systems that keep CPFs and CNPJs in one column pad both to 14 digits.
    let digits = digits.strip_prefix("000").filter(|rest| rest.len() == 11).unwrap_or(&digits);
    if !(3..=11).contains(&digits.len()) || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let is_ssn = cell.split(['-', ' ', '–']).map(str::len).eq([3, 2, 4]);
    Some(if is_ssn { Number::Ssn(digits.into()) } else { Number::Digits(digits.into()) })
}

/// The e-mail addresses in a cell, which may hold several, or a name beside one.
pub(super) fn addresses(cell: &str) -> impl Iterator<Item = &str> {
    let text = if cell.contains('@') { cell } else { "" };
    let words = text.split(|letter: char| {
        letter.is_whitespace()
            || matches!(
                letter,
                ',' | ';' | ':' | '<' | '>' | '(' | ')' | '[' | ']' | '"' | '/' | '|'
            )
    });
    words.map(|word| word.trim_matches(['.', '\''])).filter(|word| word.contains('@'))
}

/// The numbers that stand among words, as in `CPF 529.982.247-25`.
pub(super) fn numbers_within(cell: &str) -> impl Iterator<Item = Number> {
    let words = cell.as_bytes().split(|byte| !matches!(byte, b'0'..=b'9' | b'.' | b'-'));
    let words = words.filter(|word| word.len() >= 11).filter_map(|word| str::from_utf8(word).ok());
    words.filter_map(|word| number(word.trim_matches(['.', '-'])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_keeps_its_digits_in_every_spelling_or_is_known_to_be_rounded() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..2000 {
            let digits = random.u64(10_000_000_000..100_000_000_000).to_string();
            let part = |range: std::ops::Range<usize>| &digits[range];
            for cell in [
                format!("{digits},00"),
                format!("{digits}.0"),
                format!("000{digits}"),
                format!("{}.{}.{}-{}", part(0..3), part(3..6), part(6..9), part(9..11)),
                format!("{}.{}.{}.{}", part(0..3), part(3..6), part(6..9), part(9..11)),
                format!("{}.{}.{}.{},00", part(0..2), part(2..5), part(5..8), part(8..11)),
                format!("{},{}E+10", part(0..1), part(1..11)),
            ] {
                assert_eq!(number(&cell), Some(Number::Digits(digits.clone())), "{cell}");
            }
            let rounded = number(&format!("{},{}E+10", part(0..1), part(1..6)));
            assert!(matches!(rounded, Some(Number::Rounded { shown: 6, .. })));
        }
    }
}
