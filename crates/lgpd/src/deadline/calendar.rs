//! Business days. Only weekends and national holidays are skipped, which gives the earliest defensible date.

use std::collections::BTreeSet;

use jiff::ToSpan;
use jiff::civil::{Date, Weekday, date};

#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Calendar {
    closed: BTreeSet<Date>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Holiday {
    NewYear,
    GoodFriday,
    Tiradentes,
    Labour,
    Independence,
    Aparecida,
    AllSouls,
    Republic,
    BlackConsciousness,
    Christmas,
    /// A day that the controller added.
    Closure,
}

impl Calendar {
    pub fn closed_on(days: impl IntoIterator<Item = Date>) -> Self {
        Self { closed: days.into_iter().collect() }
    }

    /// The last of `days` business days, not counting `start`.
    pub fn after(&self, start: Date, days: u32) -> Date {
        self.business_days_after(start).take(days as usize).last().unwrap_or(start)
    }

    /// How many business days follow `start`, up to and including `end`.
    pub fn between(&self, start: Date, end: Date) -> u32 {
        self.business_days_after(start).take_while(|&day| day <= end).count() as u32
    }

    /// The weekdays after `start`, up to `end`, that do not count.
    pub fn skipped(&self, start: Date, end: Date) -> impl Iterator<Item = (Date, Holiday)> {
        weekdays_after(start)
            .take_while(move |&day| day <= end)
            .filter_map(|day| Some((day, self.holiday(day)?)))
    }

    fn business_days_after(&self, start: Date) -> impl Iterator<Item = Date> {
        weekdays_after(start).filter(|&day| self.holiday(day).is_none())
    }

    fn holiday(&self, day: Date) -> Option<Holiday> {
        Some(match (day.month(), day.day()) {
            (1, 1) => Holiday::NewYear,
            (4, 21) => Holiday::Tiradentes,
            (5, 1) => Holiday::Labour,
            (9, 7) => Holiday::Independence,
            (10, 12) => Holiday::Aparecida,
            (11, 2) => Holiday::AllSouls,
            (11, 15) => Holiday::Republic,
            // Lei 14.759/2023.
            (11, 20) if day.year() >= 2024 => Holiday::BlackConsciousness,
            (12, 25) => Holiday::Christmas,
            (3 | 4, _) if day == easter(day.year()) - 2.days() => Holiday::GoodFriday,
            _ if self.closed.contains(&day) => Holiday::Closure,
            _ => return None,
        })
    }
}

fn weekdays_after(start: Date) -> impl Iterator<Item = Date> {
    let days = start.series(1.day()).skip(1);
    days.filter(|day| !matches!(day.weekday(), Weekday::Saturday | Weekday::Sunday))
}

/// The Sunday after the Gregorian calendar's paschal full moon.
fn easter(year: i16) -> Date {
    let (golden, century) = (i32::from(year).rem_euclid(19), i32::from(year) / 100);
    let drift = century - century / 4 - (8 * century + 13) / 25;
    let full_moon = match (19 * golden + 15 + drift).rem_euclid(30) {
        29 => 28,
        28 if golden > 10 => 27,
        days => days,
    };
    let full_moon = date(year, 3, 21) + full_moon.days();
    full_moon + (7 - full_moon.weekday().to_sunday_zero_offset()).days()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn easter_is_right_in_its_early_late_and_corrected_years() {
        let sundays = "1954-04-18 1981-04-19 2008-03-23 2024-03-31 2025-04-20 2026-04-05 2027-03-28 \
                       2038-04-25 2049-04-18 2076-04-19 2100-03-28 2285-03-22";
        for sunday in sundays.split(' ').map(|text| text.parse::<Date>().unwrap()) {
            assert_eq!(easter(sunday.year()), sunday);
        }
    }

    #[test]
    fn the_twentieth_of_november_counts_until_2023() {
        let calendar = Calendar::default();
        assert_eq!(calendar.after(date(2023, 11, 17), 1), date(2023, 11, 20));
        assert_eq!(calendar.after(date(2024, 11, 19), 1), date(2024, 11, 21));
    }

    #[test]
    fn counting_back_gives_the_days_that_were_added() {
        let mut random = fastrand::Rng::with_seed(15);
        for _ in 0..500 {
            let start = date(2020, 1, 1) + random.i32(0..20_000).days();
            let calendar = Calendar::closed_on([start + random.i32(0..9).days()]);
            let days = random.u32(1..=40);
            let due = calendar.after(start, days);
            assert_eq!(calendar.between(start, due), days);
            assert_eq!(calendar.between(start, due - 1.day()), days - 1);
        }
    }
}
