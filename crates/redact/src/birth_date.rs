//! Reads a birth date well enough to tell a child from an adult.

use std::fmt;

use crate::syntax::letters::plain_letters;

/// The first letters of each month in English and in Portuguese.
const MONTHS: [[&[u8; 3]; 2]; 12] = [
    [b"jan", b"jan"],
    [b"feb", b"fev"],
    [b"mar", b"mar"],
    [b"apr", b"abr"],
    [b"may", b"mai"],
    [b"jun", b"jun"],
    [b"jul", b"jul"],
    [b"aug", b"ago"],
    [b"sep", b"set"],
    [b"oct", b"out"],
    [b"nov", b"nov"],
    [b"dec", b"dez"],
];

/// A date of birth, which gives nothing away but ages.
#[derive(Clone, Copy, Eq, PartialEq)]
pub struct BirthDate {
    year: u16,
    /// The first and last month and day that it may be: `03/04/2010` is March or April, by the country.
    days: [(u8, u8); 2],
}

impl BirthDate {
    /// The lowest and highest age, in whole years, that the person may have on a date.
    pub fn ages_on(self, year: i16, month: i8, day: i8) -> (i32, i32) {
        let age = |birthday: (u8, u8)| {
            i32::from(year) - i32::from(self.year) - i32::from((month as u8, day as u8) < birthday)
        };
        (age(self.days[1]), age(self.days[0]))
    }

    /// `None` without a year of four digits.
    pub(crate) fn parse(value: &[u8]) -> Option<Self> {
        let number = |digits: &[u8]| str::from_utf8(digits).ok()?.parse::<u16>().ok();
        let groups: Vec<&[u8]> =
            value.split(|byte| !byte.is_ascii_digit()).filter(|group| !group.is_empty()).collect();
        let (year, readings) = match (groups.as_slice(), named_month(value)) {
            ([day, year @ [_, _, _, _], ..], Some(month)) => {
                (*year, [Some((month, number(day)?)), None])
            }
            ([year @ [_, _, _, _], month, day, ..], _) => {
                (*year, [number(month).zip(number(day)), None])
            }
            ([a, b, year @ [_, _, _, _], ..], _) => {
                (*year, [number(a).zip(number(b)), number(b).zip(number(a))])
            }
            ([year @ [_, _, _, _]], _) => (*year, [Some((1, 1)), Some((12, 31))]),
            (
                [
                    digits @ [b'1', b'9', _, _, b'0' | b'1', _, _, _]
                    | digits @ [b'2', b'0', _, _, b'0' | b'1', _, _, _],
                    ..,
                ],
                _,
            ) if number(&digits[4..6])? <= 12 => {
                (&digits[..4], [number(&digits[4..6]).zip(number(&digits[6..])), None])
            }
            ([digits @ [_, _, _, _, _, _, _, _]], _) => {
                let (a, b) = (number(&digits[..2]), number(&digits[2..4]));
                (&digits[4..], [a.zip(b), b.zip(a)])
            }
            _ => return None,
        };
        let possible = readings
            .into_iter()
            .flatten()
            .filter(|(month, day)| (1..=12).contains(month) && (1..=31).contains(day));
        let possible = possible.map(|(month, day)| (month as u8, day as u8));
        Some(Self {
            year: number(year).filter(|year| (1890..2200).contains(year))?,
            days: [possible.clone().min()?, possible.max()?],
        })
    }
}

impl fmt::Debug for BirthDate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("BirthDate(..)")
    }
}

fn named_month(value: &[u8]) -> Option<u16> {
    value.split(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic()).find_map(|word| {
        let start: Vec<u8> = plain_letters(word).take(3).collect();
        (1..)
            .zip(MONTHS)
            .find(|(_, names)| names.iter().any(|name| start == name.as_slice()))
            .map(|(month, _)| month)
    })
}

#[cfg(test)]
mod tests {
    use super::BirthDate;

    fn ages(text: &str) -> Option<(i32, i32)> {
        BirthDate::parse(text.as_bytes()).map(|date| date.ages_on(2027, 3, 20))
    }

    #[test]
    fn every_spelling_gives_the_same_age() {
        for text in [
            "14/08/1987",
            "08/14/1987",
            "1987-08-14T03:00:00Z",
            "19870814",
            "14081987",
            "14 de agosto de 1987",
            "August 14, 1987",
        ] {
            assert_eq!(ages(text), Some((39, 39)), "{text}");
        }
        assert_eq!(ages("2 de março de 2009"), Some((18, 18)));
    }

    #[test]
    fn an_ambiguous_date_gives_both_ages_and_a_bad_one_none() {
        assert_eq!(ages("03/04/2009"), Some((17, 18)));
        assert_eq!(ages("2009"), Some((17, 18)));
        assert_eq!([ages("14/08/87"), ages("31/31/2000"), ages("ontem")], [None; 3]);
    }
}
