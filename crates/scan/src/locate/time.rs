//! Reads the timestamps that logs carry. `03/04/2027` is not one: it is March or April by country.
//! `13/04/2027` and `04/13/2027` are.

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};

const MONTHS: [&[u8; 3]; 12] = [
    b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec",
];

/// What stands before the time of day. `y`, `m` and `d` are digits, `b` is a month's name, and `e`
/// is a digit or a space.
const DATES: [&[u8]; 9] = [
    b"yyyy-mm-ddT",
    b"yyyy-mm-dd ",
    b"yyyy/mm/dd ",
    b"dd/bbb/yyyy:",
    b"dd-bbb-yyyy ",
    b"dd bbb yyyy ",
    b"bbb dd, yyyy @ ",
    b"bbb d, yyyy @ ",
    b"bbb ed ",
];

/// Dates that countries write in either order. They count where only one reading is a date, or both are the same.
const TWO_WAY_DATES: [[&[u8]; 2]; 4] = [
    [b"dd/mm/yyyy ", b"mm/dd/yyyy "],
    [b"dd/mm/yyyy, ", b"mm/dd/yyyy, "],
    [b"dd-mm-yyyy ", b"mm-dd-yyyy "],
    [b"dd.mm.yyyy ", b"mm.dd.yyyy "],
];

/// Supplies what a timestamp leaves out.
pub(crate) struct Calendar {
    pub zone: TimeZone,
    /// When the file was last written, which gives syslog's dates their year.
    pub written: Timestamp,
}

impl Calendar {
    /// The first date with a time of day in `text`.
    pub fn find(&self, text: &[u8]) -> Option<Timestamp> {
        memchr::memchr_iter(b':', text).find_map(|colon| {
            let (before, clock) = text.split_at(colon.checked_sub(2)?);
            let (time, rest) = time_of_day(clock)?;
            let date = DATES.iter().find_map(|layout| self.date(before, layout));
            let date = date.or_else(|| self.two_way_date(before))?;
            match offset(rest) {
                Some(offset) => offset.to_timestamp(date.to_datetime(time)).ok(),
                None => self.zone.to_timestamp(date.to_datetime(time)).ok(),
            }
        })
    }

    /// The value of a time field, which may also count seconds, or thousandths of them, since 1970.
    pub fn read_value(&self, value: &[u8]) -> Option<Timestamp> {
        let (whole, rest) = digits(value);
        if !matches!((whole.len(), rest), (10 | 13 | 16 | 19, [] | [b'.', ..])) {
            return self.find(value);
        }
        let fraction =
            if whole.len() == 10 { digits(rest.get(1..).unwrap_or(rest)).0 } else { &whole[10..] };
        Timestamp::new(number(&whole[..10])?, nanoseconds(fraction)?).ok()
    }

    fn two_way_date(&self, before: &[u8]) -> Option<Date> {
        TWO_WAY_DATES.iter().find_map(|layouts| {
            match layouts.map(|layout| self.date(before, layout)) {
                [Some(one), Some(other)] if one != other => None,
                [one, other] => one.or(other),
            }
        })
    }

    fn date(&self, before: &[u8], layout: &[u8]) -> Option<Date> {
        let text = &before[before.len().checked_sub(layout.len())?..];
        let (mut year, mut month, mut day) = (0_i16, 0_i8, 0_i8);
        for (at, (&wanted, &byte)) in layout.iter().zip(text).enumerate() {
            let digit = || byte.is_ascii_digit().then(|| (byte - b'0') as i8);
            match wanted {
                b'y' => year = year * 10 + i16::from(digit()?),
                b'm' => month = month * 10 + digit()?,
                b'e' if byte == b' ' => {}
                b'd' | b'e' => day = day * 10 + digit()?,
                b'b' if month == 0 => {
                    month = (1..).zip(MONTHS).find(|(_, name)| text[at..].starts_with(*name))?.0;
                }
                b'b' => {}
                _ if wanted == byte => {}
                _ => return None,
            }
        }
        if layout.contains(&b'y') {
            return Date::new(year, month, day).ok();
        }
        // A day's grace, since the writer's zone may be ahead of ours.
        let latest = self.zone.to_datetime(self.written).date().tomorrow().ok()?;
        let year = latest.year() - i16::from((month, day) > (latest.month(), latest.day()));
        Date::new(year, month, day).ok()
    }
}

fn time_of_day(text: &[u8]) -> Option<(Time, &[u8])> {
    let ([h0, h1, b':', m0, m1, b':', s0, s1], rest) = text.split_first_chunk::<8>()? else {
        return None;
    };
    let (fraction, rest) = match rest {
        [b'.' | b',', rest @ ..] => digits(rest),
        _ => (&[][..], rest),
    };
    let [hour, minute, second] = [[*h0, *h1], [*m0, *m1], [*s0, *s1]].map(|pair| number(&pair));
    let is_word = rest.get(3).is_none_or(|next| !next.is_ascii_alphanumeric());
    let (hour, rest) = match (hour?, rest) {
        (hour @ 1..=12, [b' ', half @ (b'A' | b'P'), b'M', rest @ ..]) if is_word => {
            (hour % 12 + if *half == b'P' { 12 } else { 0 }, rest)
        }
        as_written => as_written,
    };
    // A leap second is 60.
    let time = Time::new(hour as i8, minute? as i8, second?.min(59) as i8, nanoseconds(fraction)?);
    Some((time.ok()?, rest))
}

fn offset(text: &[u8]) -> Option<Offset> {
    let (sign, hours, minutes) = match *text.strip_prefix(b" ").unwrap_or(text) {
        [b'Z', ..] if text[0] == b'Z' => return Some(Offset::UTC),
        [b'U', b'T', b'C', ref rest @ ..] | [b'G', b'M', b'T', ref rest @ ..] => {
            let is_shifted = matches!(rest, [b'+' | b'-', ..]);
            return if is_shifted { offset(rest) } else { Some(Offset::UTC) };
        }
        [sign @ (b'+' | b'-'), h0, h1, b':', m0, m1, ..]
        | [sign @ (b'+' | b'-'), h0, h1, m0 @ b'0'..=b'9', m1, ..] => (sign, [h0, h1], [m0, m1]),
        [sign @ (b'+' | b'-'), h0, h1, ..] => (sign, [h0, h1], *b"00"),
        _ => return None,
    };
    let seconds =
        (number(&hours).filter(|&hours| hours <= 14)? * 60 + number(&minutes)?) as i32 * 60;
    Offset::from_seconds(if sign == b'-' { -seconds } else { seconds }).ok()
}

fn digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// Of ten digits at most.
fn number(digits: &[u8]) -> Option<i64> {
    digits
        .iter()
        .try_fold(0, |number, &byte| Some(number * 10 + i64::from(char::from(byte).to_digit(10)?)))
}

fn nanoseconds(fraction: &[u8]) -> Option<i32> {
    let fraction = &fraction[..fraction.len().min(9)];
    Some(number(fraction)? as i32 * 10_i32.pow(9 - fraction.len() as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<String> {
        let zone = TimeZone::fixed(jiff::tz::offset(-3));
        let calendar = Calendar { zone, written: "2027-01-05T00:00:00Z".parse().unwrap() };
        calendar.read_value(text.as_bytes()).map(|time| time.to_string())
    }

    #[test]
    fn every_layout_gives_the_same_instant() {
        for text in [
            "2027-01-02T13:00:00Z INFO",
            "[2027-01-02 10:00:00,000] Zone unknown",
            "2027-01-02 15:00:00 +02",
            "2027-01-02 13:00:00 UTC",
            "2027-01-02T18:30:00+05:30",
            "2027/01/02 10:00:00 - started",
            "2001:db8::10:20:30 - - [02/Jan/2027:09:00:00 -0400]",
            "02-Jan-2027 10:00:00.000",
            "Sat, 02 Jan 2027 13:00:00 GMT",
            "\"Jan 2, 2027 @ 10:00:00.000\"",
            "<14>Jan  2 10:00:00 web sshd[1]:",
            "2027-01-02 09:00:00 GMT-0400",
            "2027-01-02 01:00:00 PM UTC",
            "1798894800",
            "1798894800.000",
            "1798894800000",
            "1798894800000000000",
        ] {
            assert_eq!(read(text).as_deref(), Some("2027-01-02T13:00:00Z"), "{text}");
        }
    }

    #[test]
    fn a_date_without_a_year_is_not_later_than_its_file() {
        assert_eq!(read("Dec 31 10:00:00.5").as_deref(), Some("2026-12-31T13:00:00.5Z"));
    }

    #[test]
    fn a_date_that_reads_only_one_way_is_not_ambiguous() {
        for text in ["13/04/2027 22:00:00", "04/13/2027, 10:00:00 PM", "13.04.2027 22:00:00"] {
            assert_eq!(read(text).as_deref(), Some("2027-04-14T01:00:00Z"), "{text}");
        }
        assert_eq!(read("04/04/2027 10:00:00").as_deref(), Some("2027-04-04T13:00:00Z"));
    }

    #[test]
    fn ambiguous_and_impossible_times_are_none() {
        for text in ["03/04/2027 10:00:00", "2027-02-30T10:00:00Z", "took 10:00:00", "12345", ":"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
