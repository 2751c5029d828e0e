//! The period, cut into equal steps.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::table::add;

const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;
const MOST_STEPS: i64 = 96;

/// Steps of whole hours or days of one zone's clock. Times are in seconds.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub since: Timestamp,
    pub until: Timestamp,
    pub step: i64,
    pub steps: usize,
    origin: i64,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Lane {
    Alerts,
    Changes,
    Refusals,
    Data,
    Calls,
    Connections,
}

#[derive(Debug)]
pub struct Timeline {
    pub axis: Axis,
    lanes: [Vec<u64>; Lane::ALL.len()],
}

impl Axis {
    pub fn new(since: Timestamp, until: Timestamp, zone: &TimeZone) -> Self {
        let (start, end) = (since.as_second(), until.as_second().max(since.as_second() + 1));
        let unit = if end - start > MOST_STEPS * HOUR { DAY } else { HOUR };
        let step = ((end - start - 1) / (MOST_STEPS * unit) + 1) * unit;
        let offset = i64::from(zone.to_offset(since).seconds());
        let origin = start - (start + offset).rem_euclid(unit);
        Self { since, until, step, steps: ((end - origin - 1) / step + 1) as usize, origin }
    }

    pub fn start_of(&self, index: usize) -> Timestamp {
        Timestamp::from_second(self.origin + self.step * index as i64).unwrap_or(self.since)
    }

    /// How many seconds of `from..to` fall in each step that they touch.
    pub fn spread(self, from: i64, to: i64) -> impl Iterator<Item = (usize, i64)> {
        (self.index(from)..=self.index(to)).map(move |index| {
            let start = self.origin + self.step * index as i64;
            (index, (to.min(start + self.step) - from.max(start)).max(0))
        })
    }

    fn index(&self, second: i64) -> usize {
        ((second - self.origin) / self.step).clamp(0, self.steps as i64 - 1) as usize
    }
}

impl Lane {
    pub const ALL: [Self; 6] =
        [Self::Alerts, Self::Changes, Self::Refusals, Self::Data, Self::Calls, Self::Connections];
}

impl Timeline {
    pub fn new(axis: Axis) -> Self {
        Self { axis, lanes: Lane::ALL.map(|_| vec![0; axis.steps]) }
    }

    pub fn add(&mut self, lane: Lane, time: Timestamp, amount: u64) {
        add(&mut self.lanes[lane as usize][self.axis.index(time.as_second())], amount);
    }

    pub fn lane(&self, lane: Lane) -> &[u64] {
        &self.lanes[lane as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_period_is_spread_whole_over_few_steps() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..500 {
            let length = random.i64(1..100) << random.u8(..28);
            let (from, to) = (1_800_000_000 - length, 1_800_000_000);
            let [since, until] = [from, to].map(|second| Timestamp::from_second(second).unwrap());
            let axis = Axis::new(since, until, &TimeZone::fixed(jiff::tz::offset(-3)));
            assert!(axis.steps <= MOST_STEPS as usize + 1 && axis.start_of(0) <= since);
            assert_eq!(axis.spread(from, to).map(|(_, seconds)| seconds).sum::<i64>(), length);
        }
    }
}
