//! Dates as people in Brazil type them.

use crate::words;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};

use super::date_of;
use sigilo_core::{Language, MONTHS};

/// Why a date was refused. No message repeats what was typed.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{}", words::date_error(Language::default(), *self))]
pub enum DateError {
    Unreadable,
    ShortYear,
    MonthFirst,
    NoSuchDay,
    BadTime,
    OutOfRange,
}

/// The day in São Paulo that `text` names: `2027-01-02`, `2/1/2027 às 14h30`, `2 de janeiro de 2027`. A time with
/// an offset is converted, and one without is São Paulo's. The day always comes before the month.
pub fn parse_date(text: &str) -> Result<Date, DateError> {
    let text =
        text.trim_matches(|letter: char| letter.is_whitespace() || "\u{feff}\"'".contains(letter));
    let day = match text.parse::<Timestamp>() {
        Ok(time) => date_of(time),
        Err(_) => parse_typed(&text.to_lowercase())?,
    };
    // The LGPD dates from 2018, so a year outside these is a slip of the finger.
    (2018..2200).contains(&day.year()).then_some(day).ok_or(DateError::OutOfRange)
}

fn parse_typed(text: &str) -> Result<Date, DateError> {
    let (first, rest) = take(text, char::is_numeric);
    let (second, rest) = take(after_separator(rest), |letter| letter.is_alphanumeric());
    let (third, rest) = take(after_separator(rest), char::is_numeric);
    let month = second.parse().ok().or_else(|| month_named(second));
    let (year, day) = if first.len() == 4 { (first, third) } else { (third, first) };
    let (Some(month), Ok(day)) = (month, day.parse::<i8>()) else {
        return Err(DateError::Unreadable);
    };
    let year = match year.len() {
        4 => year.parse().map_err(|_| DateError::Unreadable)?,
        0..4 => return Err(DateError::ShortYear),
        _ => return Err(DateError::OutOfRange),
    };
    let could_swap = first.len() != 4
        && second.parse::<i8>().is_ok()
        && day != month
        && Date::new(year, day, month).is_ok();
    let date = Date::new(year, month, day)
        .map_err(|_| if could_swap { DateError::MonthFirst } else { DateError::NoSuchDay })?;
    // Brazil does not write AM or PM, so this came from a program that may put the month first.
    match rest.strip_suffix("am").or(rest.strip_suffix("pm")) {
        Some(_) if could_swap => Err(DateError::MonthFirst),
        time => at_time(date, time.unwrap_or(rest)),
    }
}

/// `date`, or its neighbour if the time has an offset that puts it on another day in São Paulo.
fn at_time(date: Date, text: &str) -> Result<Date, DateError> {
    let text = text.trim_start_matches([' ', '\u{a0}', ',', '-', 't', 'à', 'a', 's']).trim();
    if matches!(text, "" | ".") {
        return Ok(date);
    }
    let (clock, zone) = take(text, |letter| letter.is_ascii_digit() || ":.hmin".contains(letter));
    let mut parts =
        clock.split(|letter: char| !letter.is_ascii_digit()).filter(|part| !part.is_empty());
    let (hour, minute) = (parts.next().ok_or(DateError::BadTime)?, parts.next().unwrap_or("0"));
    let local = format!("{date}T{hour:0>2}:{minute:0>2}:{:0>2}", parts.next().unwrap_or("0"));
    let zone = zone.trim();
    let converted = match zone.strip_prefix("utc").or(zone.strip_prefix("gmt")).map(str::trim) {
        None if matches!(zone, "" | "brt" | "s" | "rs" | "oras") => {
            local.parse::<DateTime>().map(|_| date)
        }
        Some("") => format!("{local}Z").parse().map(date_of),
        Some(short) if short.len() == 2 && short.is_ascii() => {
            format!("{local}{}0{}", &short[..1], &short[1..]).parse().map(date_of)
        }
        offset => format!("{local}{}", offset.unwrap_or(zone)).parse().map(date_of),
    };
    converted.map_err(|_| DateError::BadTime)
}

fn take(text: &str, is_wanted: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|letter| !is_wanted(letter)).unwrap_or(text.len()))
}

fn after_separator(text: &str) -> &str {
    let text = text.trim_start_matches(['º', '°', '/', '-', '.', ' ', '\u{a0}']);
    text.strip_prefix("de ").unwrap_or(text).trim_start()
}

fn month_named(word: &str) -> Option<i8> {
    let word = word.replace("marco", "março");
    let is_named = |name: &str| word.len() >= 3 && name.to_lowercase().starts_with(&word);
    (1..)
        .zip(MONTHS)
        .find(|(_, names)| names.iter().any(|name| is_named(name)))
        .map(|(month, _)| month)
}

#[cfg(test)]
mod tests {
    use jiff::ToSpan;
    use jiff::civil::date;

    use super::*;

    #[test]
    fn every_spelling_names_the_same_day() {
        let spellings = "2027-01-02|2027/1/2|02/01/2027|2/1/2027| 02-01-2027 |2.1.2027|2 de janeiro de 2027|\
            02/Jan/2027|2 January 2027|02/01/2027 23:59|2/1/2027 às 9h|02/01/2027, 14h30min|02/01/2027 - 14:30:05|\
            2027-01-02T23:30|2027-01-02 00:10:00.123|2027-01-03T02:59:59Z|2027-01-02T23:30-03:00|\
            2027-01-03 09:00+09:00|03/01/2027 01:30 UTC|02/01/2027 23:00 GMT-3|2027-01-03 01:30:00 +0000|\
            02/01/2027 14:30 BRT|2027-01-02 2:30 PM|02/01/2027 14hs";
        for text in spellings.split('|') {
            assert_eq!(parse_date(text), Ok(date(2027, 1, 2)), "{text}");
        }
        assert_eq!(parse_date("1º de março de 2027"), Ok(date(2027, 3, 1)));
        // Summer time, which São Paulo kept until 2019.
        assert_eq!(parse_date("2019-01-03T02:30:00Z"), Ok(date(2019, 1, 3)));
    }

    #[test]
    fn what_is_impossible_or_ambiguous_is_refused() {
        for (text, error) in [
            ("29/02/2027", DateError::NoSuchDay),
            ("2027-13-01", DateError::NoSuchDay),
            ("01/13/2027", DateError::MonthFirst),
            ("1/2/2027 3:00 PM", DateError::MonthFirst),
            ("02/01/27", DateError::ShortYear),
            ("02/01", DateError::ShortYear),
            ("02/01/2027 25:00", DateError::BadTime),
            ("02/01/2027 23:00 EST", DateError::BadTime),
            ("02/01/0227", DateError::OutOfRange),
            ("9999-12-31", DateError::OutOfRange),
            ("ontem", DateError::Unreadable),
            ("", DateError::Unreadable),
        ] {
            assert_eq!(parse_date(text), Err(error), "{text}");
        }
    }

    #[test]
    fn text_after_a_date_moves_it_by_two_days_at_most() {
        let mut random = fastrand::Rng::with_seed(8);
        let pieces = ["1", "23", ":", "h", " ", "utc", "+", "-", "às", "é", "z", "٣", "pm"];
        for _ in 0..5000 {
            let day = date(2020, 1, 1) + random.i32(0..9000).days();
            let typed = day.strftime("%-d/%-m/%Y").to_string();
            assert_eq!(parse_date(&typed), Ok(day));
            let tail: String =
                (0..random.usize(..7)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            if let Ok(read) = parse_date(&format!("{typed} {tail}")) {
                assert!((read - day).get_days().abs() <= 2, "{typed} {tail}");
            }
        }
    }
}
