//! Settles for a whole file whether `03/04/2027` is April or March. Findings with such a date wait for that.

use jiff::Timestamp;
use sigilo_core::event::Assumed;

use super::{Calendar, Located, Placed, Reading};
use crate::Period;

/// With more findings than this waiting for the order, they go without a time. The file's period still covers them.
const MAX_WAITING: usize = 1 << 18;
/// With this many days, the order that puts them closest together is hardly wrong.
const ENOUGH_DAYS: u32 = 3;
/// The zones of the United States and the Philippines, whose logs put the month first.
const MONTH_FIRST_ZONES: [&str; 18] = [
    "US/",
    "America/New_York",
    "America/Detroit",
    "America/Kentucky",
    "America/Indiana",
    "America/Chicago",
    "America/Menominee",
    "America/North_Dakota",
    "America/Denver",
    "America/Boise",
    "America/Phoenix",
    "America/Los_Angeles",
    "America/Anchorage",
    "America/Juneau",
    "America/Adak",
    "America/Puerto_Rico",
    "Pacific/Honolulu",
    "Asia/Manila",
];

/// How to read a date such as `03/04/2027`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// Gives the findings of one file their times, in order.
#[derive(Default)]
pub(super) struct Dating {
    /// The user's word, which the file's own dates do not change.
    given: Option<DateOrder>,
    /// That of the latest record whose date reads only one way.
    shown: Option<DateOrder>,
    hints: Hints,
    waiting: Vec<Placed>,
    /// Of the findings that waited, read in each order.
    periods_waiting: [Period; 2],
    period: Period,
    assumed: Assumed,
    lacks_zone: bool,
    /// The file has dates in both orders, so that any ambiguous one was a guess.
    is_contradictory: bool,
    orders_used: [bool; 2],
}

/// What the ambiguous dates suggest, should no other date settle them.
#[derive(Default)]
struct Hints {
    periods: [Period; 2],
    days: u32,
    last_day: Option<i64>,
    has_am_pm: bool,
}

impl Dating {
    pub fn new(given: Option<DateOrder>) -> Self {
        Self { given, ..Self::default() }
    }

    /// Whether the time of every record matters, with findings or not.
    pub fn is_in_doubt(&self) -> bool {
        self.hints.days > 0 && self.order().is_none()
    }

    /// Takes a record's own time.
    pub fn observe(&mut self, reading: &Reading, found: &mut Vec<Located>) {
        if let Some(order) = reading.shows {
            self.is_contradictory |= self.shown.is_some_and(|shown| shown != order);
            self.shown = Some(order);
            self.release(self.order(), found);
        } else if reading.is_ambiguous() {
            self.hints.add(reading);
        }
    }

    pub fn add(&mut self, placed: Placed, found: &mut Vec<Located>) {
        let mut is_ambiguous = false;
        if let Some(reading) = &placed.time {
            self.observe(reading, found);
            self.lacks_zone |= reading.lacks_zone;
            self.assumed.year |= reading.lacks_year;
            is_ambiguous = reading.is_ambiguous();
        }
        if self.order().is_some() || (self.waiting.is_empty() && !is_ambiguous) {
            return found.push(self.locate(placed, self.order()));
        }
        if let Some(reading) = placed.time {
            for (period, time) in self.periods_waiting.iter_mut().zip(reading.times) {
                period.include(Some(time));
            }
        }
        self.waiting.push(placed);
        if self.waiting.len() >= MAX_WAITING {
            self.release(None, found);
        }
    }

    /// Releases what still waits. Returns the period of all the findings, and what it rests on.
    pub fn finish(mut self, calendar: &Calendar, found: &mut Vec<Located>) -> (Period, Assumed) {
        let is_guess = self.order().is_none() || (self.given.is_none() && self.is_contradictory);
        if self.periods_waiting[0].first.is_some() {
            self.release(Some(self.hints.guess(calendar)), found);
        }
        if is_guess || self.given.is_some() {
            [self.assumed.day_first, self.assumed.month_first] = self.orders_used;
        }
        self.assumed.time_zones.extend(self.lacks_zone.then(|| calendar.zone_name()));
        (self.period, self.assumed)
    }

    fn order(&self) -> Option<DateOrder> {
        self.given.or(self.shown)
    }

    fn release(&mut self, order: Option<DateOrder>, found: &mut Vec<Located>) {
        for placed in std::mem::take(&mut self.waiting) {
            found.push(self.locate(placed, order));
        }
        let Some(order) = order else { return };
        let Period { first, last } = std::mem::take(&mut self.periods_waiting)[order as usize];
        self.orders_used[order as usize] |= first.is_some();
        self.period.include(first);
        self.period.include(last);
    }

    fn locate(&mut self, placed: Placed, order: Option<DateOrder>) -> Located {
        let time = placed.time.and_then(|reading| self.time(reading, order));
        self.period.include(time);
        Located { rule: placed.rule, line: placed.line, time }
    }

    fn time(&mut self, reading: Reading, order: Option<DateOrder>) -> Option<Timestamp> {
        if !reading.is_ambiguous() {
            return Some(reading.times[0]);
        }
        self.orders_used[order? as usize] = true;
        Some(reading.times[order? as usize])
    }
}

impl Hints {
    fn add(&mut self, reading: &Reading) {
        for (period, time) in self.periods.iter_mut().zip(reading.times) {
            period.include(Some(time));
        }
        // The distance between the two readings changes with the date, and not with the time of day.
        let day = reading.times[0].duration_since(reading.times[1]).as_hours();
        self.days = self.days.saturating_add(u32::from(self.last_day.replace(day) != Some(day)));
        self.has_am_pm |= reading.has_am_pm;
    }

    fn guess(&self, calendar: &Calendar) -> DateOrder {
        let is_future = self.periods.map(|it| it.last.is_some_and(|last| calendar.is_future(last)));
        let lengths = self.periods.map(|it| Some(it.last?.duration_since(it.first?)));
        let is_month_first = if is_future[0] != is_future[1] {
            is_future[0]
        } else if self.days >= ENOUGH_DAYS && lengths[0] != lengths[1] {
            lengths[1] < lengths[0]
        } else {
            let zone = calendar.zone_name();
            self.has_am_pm || MONTH_FIRST_ZONES.iter().any(|start| zone.starts_with(start))
        };
        if is_month_first { DateOrder::MonthFirst } else { DateOrder::DayFirst }
    }
}
