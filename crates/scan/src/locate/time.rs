//! Reads the timestamps that logs carry.

use std::sync::OnceLock;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::DateOrder;

/// In English, and as the journal writes them in Portuguese.
const MONTHS: [&[u8; 36]; 2] =
    [b"JanFebMarAprMayJunJulAugSepOctNovDec", b"janfevmarabrmaijunjulagosetoutnovdez"];

/// What stands before the time of day. `y`, `m` and `d` are digits, `b` is a month's name, and `e`
/// is a digit or a space.
const DATES: [&[u8]; 11] = [
    b"yyyy-mm-ddT",
    b"yyyy-mm-dd ",
    b"yyyy/mm/dd ",
    b"yyyy/mm/dd - ",
    b"dd/bbb/yyyy:",
    b"dd-bbb-yyyy ",
    b"dd bbb yyyy ",
    b"bbb dd, yyyy @ ",
    b"bbb d, yyyy @ ",
    b"bbb ed ",
    // glog and klog, after the letter of the level.
    b"Lmmdd ",
];

/// Dates that countries write in either order: with the day first, and with the month first.
const TWO_WAY_DATES: [[&[u8]; 2]; 7] = [
    [b"dd/mm/yyyy ", b"mm/dd/yyyy "],
    [b"dd/mm/yyyy, ", b"mm/dd/yyyy, "],
    [b"dd/mm/yyyy - ", b"mm/dd/yyyy - "],
    // rich.
    [b"[dd/mm/yy ", b"[mm/dd/yy "],
    [b"dd-mm-yyyy ", b"mm-dd-yyyy "],
    [b"dd.mm.yyyy ", b"mm.dd.yyyy "],
    [b"dd.mm.yyyy, ", b"mm.dd.yyyy, "],
];

const LONGEST_TWO_WAY: usize = 13;

/// Abbreviations that mean one offset the world over, in hours.
const ZONES: [(&[u8], i8); 9] = [
    (b"BRT", -3),
    (b"BRST", -2),
    (b"EST", -5),
    (b"EDT", -4),
    (b"MDT", -6),
    (b"PST", -8),
    (b"PDT", -7),
    (b"CET", 1),
    (b"CEST", 2),
];

/// A number with no key is a time only if it is at most this much older than the file.
const OLDEST_EPOCH: SignedDuration = SignedDuration::from_hours(20 * 366 * 24);
/// The writer's zone may be ahead of ours.
const GRACE: SignedDuration = SignedDuration::from_hours(24);

/// Supplies what a timestamp leaves out.
#[derive(Debug)]
pub(crate) struct Calendar {
    /// The local one unless set. Finding it takes longer than scanning a small file, so it waits until it is needed.
    zone: OnceLock<TimeZone>,
    /// When the file was last written, which gives syslog's dates their year.
    written: Timestamp,
}

/// A timestamp, and what it left out.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Reading {
    /// With the day first, and with the month first. They differ only for a date such as `03/04/2027`.
    pub times: [Timestamp; 2],
    /// The order that its date shows, as `13/04/2027` does.
    pub shows: Option<DateOrder>,
    pub lacks_zone: bool,
    pub lacks_year: bool,
    pub has_am_pm: bool,
}

/// A time of day in a text.
pub(super) struct Clock {
    /// Where its date starts, or it does if it has none.
    pub start: usize,
    /// `None` without a date.
    pub reading: Option<Reading>,
}

/// The date before a time of day.
struct Day {
    /// As in [`Reading::times`].
    dates: [Date; 2],
    shows: Option<DateOrder>,
    layout: &'static [u8],
}

impl Reading {
    pub fn exact(time: Timestamp) -> Self {
        Self {
            times: [time; 2],
            shows: None,
            lacks_zone: false,
            lacks_year: false,
            has_am_pm: false,
        }
    }

    pub fn is_ambiguous(&self) -> bool {
        self.times[0] != self.times[1]
    }
}

impl Calendar {
    pub fn new(zone: Option<TimeZone>, written: Timestamp) -> Self {
        Self { zone: zone.map_or_else(OnceLock::new, OnceLock::from), written }
    }

    pub fn zone(&self) -> &TimeZone {
        self.zone.get_or_init(TimeZone::system)
    }

    /// Such as `America/Sao_Paulo`, or `UTC-03` for a zone with no name.
    pub fn zone_name(&self) -> String {
        match self.zone().iana_name() {
            Some(name) => name.into(),
            None => format!("UTC{}", self.zone().to_offset(self.written)),
        }
    }

    /// Whether the file was written before `time`, so that no record of it can be from then.
    pub fn is_future(&self, time: Timestamp) -> bool {
        time.duration_since(self.written) > GRACE
    }

    /// Whether a number that nothing calls a time can be this one.
    pub fn is_plausible(&self, time: Timestamp) -> bool {
        !self.is_future(time) && self.written.duration_since(time) < OLDEST_EPOCH
    }

    /// Each time of day in `text`. With `is_utc`, those that name no zone are in UTC.
    pub(super) fn clocks(&self, text: &[u8], is_utc: bool) -> impl Iterator<Item = Clock> {
        let mut read = 0;
        memchr::memchr_iter(b':', text).filter_map(move |colon| {
            if colon < read {
                return None;
            }
            // An hour may have one digit.
            let width = if colon >= 2 && text[colon - 2].is_ascii_digit() { 2 } else { 1 };
            let (before, clock) = text.split_at(colon.checked_sub(width)?);
            let (time, rest) = time_of_day(clock)?;
            let has_seconds = clock.get(width + 3) == Some(&b':');
            let Some(day) = self.day(before) else {
                let stands_alone = before.last().is_none_or(|byte| b" [".contains(byte));
                return (has_seconds && stands_alone)
                    .then_some(Clock { start: before.len(), reading: None });
            };
            read = text.len() - rest.len();
            let offset = offset(rest)
                .or_else(|| offset_of_place(rest, day.dates[0].to_datetime(time)))
                .or(is_utc.then_some(Offset::UTC));
            let first = self.instant(day.dates[0].to_datetime(time), offset)?;
            let mut second = first;
            if day.dates[0] != day.dates[1] {
                second = self.instant(day.dates[1].to_datetime(time), offset)?;
            }
            let reading = Reading {
                times: [first, second],
                shows: day.shows,
                lacks_zone: offset.is_none(),
                lacks_year: !day.layout.contains(&b'y'),
                has_am_pm: text[..read].ends_with(b"M"),
            };
            Some(Clock {
                start: before.len().saturating_sub(day.layout.len()),
                reading: Some(reading),
            })
        })
    }

    /// The value of a time field, which may also count seconds, or thousandths of them, since 1970.
    pub fn read_value(&self, value: &[u8], is_utc: bool) -> Option<Reading> {
        match epoch(value) {
            Some((time, [])) => Some(Reading::exact(time)),
            _ => self.clocks(value, is_utc).find_map(|clock| clock.reading),
        }
    }

    /// A count since 1970 that opens `line`. Ten digits alone could be any number, so seconds need a fraction.
    pub fn read_leading_epoch(&self, line: &[u8]) -> Option<Reading> {
        let line = line.strip_prefix(b"\"").or(line.strip_prefix(b"[")).unwrap_or(line);
        let (time, rest) = epoch(line)?;
        let is_time = line.len() - rest.len() > 10
            && matches!(rest, [b' ' | b'\t' | b',' | b';' | b'"' | b']', ..])
            && self.is_plausible(time);
        is_time.then(|| Reading::exact(time))
    }

    fn instant(&self, time: DateTime, offset: Option<Offset>) -> Option<Timestamp> {
        match offset {
            Some(offset) => offset.to_timestamp(time).ok(),
            None => self.zone().to_timestamp(time).ok(),
        }
    }

    fn day(&self, before: &[u8]) -> Option<Day> {
        for layout in DATES {
            if let Some(date) = self.date(before, layout) {
                return Some(Day { dates: [date; 2], shows: None, layout });
            }
        }
        let padded = padded_date(before);
        TWO_WAY_DATES.into_iter().find_map(|layouts| {
            let (dates, shows) = match layouts.map(|layout| self.date(&padded, layout)) {
                [Some(day_first), Some(month_first)] => ([day_first, month_first], None),
                [Some(date), None] => ([date; 2], Some(DateOrder::DayFirst)),
                [None, Some(date)] => ([date; 2], Some(DateOrder::MonthFirst)),
                [None, None] => return None,
            };
            let zeros = padded.len() - before.len().min(LONGEST_TWO_WAY);
            Some(Day { dates, shows, layout: &layouts[0][zeros.min(2)..] })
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
                    let mut names = MONTHS.iter().flat_map(|names| (1..).zip(names.chunks(3)));
                    month = names.find(|(_, name)| text[at..].starts_with(name))?.0;
                }
                b'b' => {}
                b'L' if b"IWEF".contains(&byte) && before.len() == layout.len() => {}
                _ if wanted == byte => {}
                _ => return None,
            }
        }
        if layout.contains(&b'y') {
            return Date::new(if year < 100 { 2000 + year } else { year }, month, day).ok();
        }
        let latest = self.zone().to_datetime(self.written.checked_add(GRACE).ok()?).date();
        let year = latest.year() - i16::from((month, day) > (latest.month(), latest.day()));
        Date::new(year, month, day).ok()
    }
}

/// The end of `before`, with a zero before a day or month of one digit, as in `4/3/2027`.
fn padded_date(before: &[u8]) -> Vec<u8> {
    let start = before.len().saturating_sub(LONGEST_TWO_WAY);
    let mut padded = Vec::with_capacity(LONGEST_TWO_WAY + 2);
    for at in start..before.len() {
        let is_first_digit =
            before[at].is_ascii_digit() && (at == 0 || !before[at - 1].is_ascii_digit());
        if is_first_digit && before.get(at + 1) == Some(&b'/') {
            padded.push(b'0');
        }
        padded.push(before[at]);
    }
    padded
}

/// The time that `text` starts with, in seconds or thousandths of them since 1970, and the rest.
fn epoch(text: &[u8]) -> Option<(Timestamp, &[u8])> {
    let (whole, rest) = digits(text);
    if !matches!(whole.len(), 10 | 13 | 16 | 19) {
        return None;
    }
    let (decimals, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), digits);
    let fraction = if whole.len() == 10 { decimals } else { &whole[10..] };
    Some((Timestamp::new(number(&whole[..10])?, nanoseconds(fraction)?).ok()?, rest))
}

/// The seconds may be left out.
fn time_of_day(text: &[u8]) -> Option<(Time, &[u8])> {
    let (hour @ ([_] | [_, _]), [b':', m0, m1, rest @ ..]) = digits(text) else { return None };
    let (second, rest) = match rest {
        [b':', s0, s1, rest @ ..] => (number(&[*s0, *s1]), rest),
        _ => (Some(0), rest),
    };
    let (fraction, rest) = match rest {
        [b'.' | b',', rest @ ..] => digits(rest),
        _ => (&[][..], rest),
    };
    let (hour, minute) = (number(hour), number(&[*m0, *m1]));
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
        ref rest => {
            let word = rest.split(|byte| !byte.is_ascii_alphanumeric()).next()?;
            let &(_, hours) = ZONES.iter().find(|(name, _)| *name == word)?;
            return Offset::from_hours(hours).ok();
        }
    };
    let seconds =
        (number(&hours).filter(|&hours| hours <= 14)? * 60 + number(&minutes)?) as i32 * 60;
    Offset::from_seconds(if sign == b'-' { -seconds } else { seconds }).ok()
}

/// PHP writes ` America/Manaus` after the time.
fn offset_of_place(text: &[u8], time: DateTime) -> Option<Offset> {
    let name = text.strip_prefix(b" ")?.split(|byte| b"] ".contains(byte)).next()?;
    let name = str::from_utf8(name).ok().filter(|name| {
        name.contains('/')
            && name.starts_with(char::is_uppercase)
            && text.get(1 + name.len()) == Some(&b']')
    })?;
    Some(time.in_tz(name).ok()?.offset())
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

    fn reading(text: &str) -> Option<Reading> {
        let zone = TimeZone::fixed(jiff::tz::offset(-3));
        let calendar = Calendar::new(Some(zone), "2027-01-05T00:00:00Z".parse().unwrap());
        calendar.read_value(text.as_bytes(), false)
    }

    fn read(text: &str) -> Option<String> {
        reading(text).filter(|it| !it.is_ambiguous()).map(|it| it.times[0].to_string())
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
            "2027-01-02 08:00:00 EST",
            "2027-01-02 10:00 started",
            "I0102 10:00:00.000000 1 main.go:12]",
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
        for text in [
            "13/04/2027 22:00:00",
            "04/13/2027, 10:00:00 PM",
            "13.04.2027 22:00:00",
            "4/13/2027, 10:00:00 PM",
        ] {
            assert_eq!(read(text).as_deref(), Some("2027-04-14T01:00:00Z"), "{text}");
        }
        assert_eq!(read("04/04/2027 10:00:00").as_deref(), Some("2027-04-04T13:00:00Z"));
    }

    #[test]
    fn a_date_that_reads_both_ways_has_both_times() {
        for text in ["03/04/2027 09:00:00", "3/4/2027, 9:00:00 AM"] {
            let times = reading(text).unwrap().times.map(|time| time.to_string());
            assert_eq!(times, ["2027-04-03T12:00:00Z", "2027-03-04T12:00:00Z"], "{text}");
        }
    }

    #[test]
    fn impossible_times_are_none() {
        for text in ["2027-02-30T10:00:00Z", "took 10:00:00", "12345", ":"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
