//! Check digits and other tests that a match must pass.

mod bank;
mod brazil;
mod phone;
mod united_states;

use serde::Deserialize;

use crate::syntax::bytes::is_alnum;

/// A test that a value of the right shape must also pass.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Check {
    /// The two check digits of a CPF, Brazil's taxpayer number for people. Eleven equal digits fail.
    Cpf,
    /// The two check digits of a CNPJ, Brazil's number for companies, in its numeric or alphanumeric form.
    Cnpj,
    /// The check digit of a PIS, Brazil's 11-digit number for workers.
    Pis,
    /// The first digit and the weighted sum of a CNS, Brazil's 15-digit health card.
    Cns,
    /// The state code and the two check digits of a Brazilian *título de eleitor*.
    VoterId,
    /// The check digit of an RG, Brazil's identity card, in the form of eight digits and then a digit or `X`.
    Rg,
    /// Has a letter beyond `F`, which tells a vehicle's plate from a short hexadecimal hash.
    Plate,
    /// Nine digits that could be a US Social Security number: no part is all zeros, and the area is not 666 or 9xx.
    Ssn,
    /// Nine digits that could be a US taxpayer's ITIN: a leading 9, and a middle pair in the ranges that are issued.
    Itin,
    /// Luhn's sum, with a known network's prefix and length.
    Card,
    /// Luhn's sum alone, over two digits or more.
    Luhn,
    /// An IBAN's remainder modulo 97, over 15 to 34 characters.
    Iban,
    /// A Brazilian phone number with a real area code, or a mobile number of nine digits with none.
    PhoneBr,
    /// Ten digits, after an optional 1, whose area code is 200 or more and is not toll-free.
    PhoneUs,
    /// An IPv4 or IPv6 address that is neither loopback nor unspecified.
    Ip,
    /// Reads as random characters rather than as words.
    Random,
}

impl Check {
    pub(crate) fn passes(self, value: &[u8]) -> bool {
        let mut compact = [0; _];
        let values = compact_into(&mut compact, value, self.padded_length());
        match self {
            Self::Cpf => brazil::is_cpf(values),
            Self::Cnpj => brazil::is_cnpj(values),
            Self::Pis => brazil::is_pis(values),
            Self::Cns => brazil::is_cns(values),
            Self::VoterId => brazil::is_voter_id(values),
            Self::Rg => brazil::is_rg(values),
            Self::Ssn => united_states::is_ssn(values),
            Self::Itin => united_states::is_itin(values),
            Self::Card => bank::is_card(values),
            Self::Luhn => bank::has_luhn_sum(values),
            Self::Iban => bank::is_iban(values),
            Self::PhoneUs => phone::is_american(values),
            Self::PhoneBr => phone::is_brazilian(values),
            // Seven hexadecimal digits are a commit.
            Self::Plate => {
                value.iter().any(|byte| byte.is_ascii_alphabetic() && !byte.is_ascii_hexdigit())
            }
            Self::Ip => is_remote_ip(value),
            Self::Random => is_random(value),
        }
    }

    /// The length to which leading zeros, lost when the value was stored as a number, are restored.
    pub(crate) fn padded_length(self) -> usize {
        match self {
            Self::Cpf | Self::Pis => 11,
            Self::Cnpj => 14,
            Self::VoterId => 12,
            Self::Ssn => 9,
            _ => 0,
        }
    }
}

/// A value without its punctuation, each character as its distance from `0`, so that `A` is 17. Empty if too long.
#[inline]
fn compact_into<'a>(compact: &'a mut [u8; 64], value: &[u8], padded_length: usize) -> &'a [u8] {
    /// At most this many zeros are restored, so that a short number is not taken for a document.
    const MOST_ZEROS: usize = 5;
    const VALUES: [u8; 256] = {
        let (mut table, mut byte) = ([u8::MAX; 256], 0_u8);
        while byte < 128 {
            if byte.is_ascii_alphanumeric() {
                table[byte as usize] = byte.to_ascii_uppercase() - b'0';
            }
            byte += 1;
        }
        table
    };
    if value.len() >= compact.len() - MOST_ZEROS {
        return &[];
    }
    let mut end = MOST_ZEROS;
    for &byte in without_zero_fraction(value) {
        compact[end % 64] = VALUES[usize::from(byte)];
        end += usize::from(VALUES[usize::from(byte)] != u8::MAX);
    }
    &compact[end.saturating_sub(padded_length).min(MOST_ZEROS)..end]
}

/// Spreadsheets and data frames turn `52998224725` into `52998224725.0`.
pub(crate) fn without_zero_fraction(value: &[u8]) -> &[u8] {
    value.strip_suffix(b".0").unwrap_or(value)
}

fn are_digits(values: &[u8], length: usize) -> bool {
    values.len() == length && values.iter().all(|&value| value < 10)
}

fn number(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |number, &digit| number * 10 + u32::from(digit))
}

fn is_remote_ip(value: &[u8]) -> bool {
    let address = str::from_utf8(value).ok().and_then(|text| text.parse::<std::net::IpAddr>().ok());
    address.is_some_and(|address| !address.is_loopback() && !address.is_unspecified())
        && value.iter().any(u8::is_ascii_digit)
}

fn is_random(value: &[u8]) -> bool {
    let is_word = |piece: &&[u8]| match piece {
        [] => true,
        [first, rest @ ..] if first.is_ascii_alphabetic() => {
            piece.len() <= 22
                && (rest.iter().all(u8::is_ascii_lowercase)
                    || piece.iter().all(u8::is_ascii_uppercase))
        }
        _ => piece.len() <= 4,
    };
    value
        .split(|&byte| !is_alnum(byte))
        .filter(|piece| !is_word(piece))
        .map(<[u8]>::len)
        .sum::<usize>()
        >= 8
}

#[cfg(test)]
mod tests {
    use super::Check;

    #[test]
    fn published_values_pass_and_fail_with_another_last_digit() {
        let published = [
            (Check::Cpf, &["123.456.789-09", "529.982.247-25", "111.444.777-35", "1234567890"][..]),
            (
                Check::Cnpj,
                &[
                    "11.222.333/0001-81",
                    "12.ABC.345/01DE-35",
                    "12.abc.345/01de-35",
                    "00.000.000/E08G-12",
                ],
            ),
            (Check::Pis, &["120.56874.10-7", "170.33259.50-4"]),
            (Check::Cns, &["123456789010000", "100000000060018", "700000000000005"]),
            (Check::VoterId, &["1023 8501 0671", "0043 5687 0906"]),
            (Check::Rg, &["24.678.131-2", "10.000.006-X"]),
            (Check::Card, &["4111 1111 1111 1111", "378282246310005", "2223003122003222"]),
            (Check::Iban, &["DE89 3704 0044 0532 0130 00", "GB82WEST12345698765432"]),
        ];
        for (check, values) in published {
            for value in values {
                assert!(check.passes(value.as_bytes()), "{value}");
                let mut wrong = value.as_bytes().to_vec();
                let last = wrong.last_mut().unwrap();
                *last = if *last == b'3' { b'4' } else { b'3' };
                assert!(!check.passes(&wrong), "{value}");
            }
        }
    }

    #[test]
    fn every_ssn_serial_passes() {
        assert!(
            (1..=9999).all(|serial| Check::Ssn.passes(format!("123-45-{serial:04}").as_bytes()))
        );
    }
}
