//! When a machine was watched.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};
use sigilo_core::Origin;

/// A monitor gives a sign of life every minute. After a longer silence, the time between is not taken as watched.
pub const LONGEST_SILENCE: SignedDuration = SignedDuration::from_secs(90);

/// A start and an end.
pub type Period = (Timestamp, Timestamp);

/// A time was watched if it lies between two close signs of life of one monitor. A monitor is a run on a machine.
#[derive(Debug, Default)]
pub struct Coverage {
    last_signs: HashMap<(Arc<str>, Option<Arc<str>>), Sign>,
    watched: Vec<Period>,
    latest: Option<Sign>,
}

#[derive(Clone, Copy, Debug)]
struct Sign {
    time: Timestamp,
    is_stop: bool,
}

impl Coverage {
    /// Takes a monitor's `start`, `alive` or `stop`. Give all signs in time order, or one monitor's after another's.
    pub fn note(&mut self, monitor: &Origin, time: Timestamp, is_stop: bool) {
        if self.last_signs.len() == self.last_signs.capacity() {
            self.last_signs.retain(|_, sign| is_close(sign.time, time));
        }
        let sign = Sign { time, is_stop };
        let key = (monitor.machine.clone(), monitor.run.clone());
        if let Some(last) = self.last_signs.insert(key, sign)
            && is_close(last.time, time)
        {
            self.cover((last.time, time));
        }
        if self.latest.is_none_or(|latest| latest.time <= time) {
            self.latest = Some(sign);
        }
    }

    /// For a reader whose events begin at `since`: a monitor that is heard from soon after, other than by its `start`,
    /// was running by then.
    pub fn note_running_since(&mut self, since: Timestamp, time: Timestamp) {
        if is_close(since, time) {
            self.cover((since, time));
        }
    }

    /// The time of the last sign, and whether that was a `stop`.
    pub fn last_sign(&self) -> Option<(Timestamp, bool)> {
        self.latest.map(|sign| (sign.time, sign.is_stop))
    }

    /// Whether a monitor that has not stopped was heard from shortly before `time`, which must follow the last sign.
    pub fn is_running(&self, time: Timestamp) -> bool {
        self.last_signs.values().any(|sign| !sign.is_stop && is_close(sign.time, time))
    }

    /// The parts of a period that were not watched, in order.
    pub fn gaps(&self, (mut since, until): Period) -> Vec<Period> {
        let mut watched = self.watched.clone();
        watched.retain(|&(first, last)| first < until && last > since);
        watched.sort_unstable();
        let mut gaps = Vec::new();
        for (first, last) in watched.into_iter().chain([(until, until)]) {
            if first > since {
                gaps.push((since, first));
            }
            since = since.max(last);
        }
        gaps
    }

    /// Overlapping periods are joined as they come, so that a steady monitor takes one entry.
    fn cover(&mut self, (mut first, mut last): Period) {
        while let Some(other) = self.watched.pop_if(|other| other.0 <= last && first <= other.1) {
            first = first.min(other.0);
            last = last.max(other.1);
        }
        self.watched.push((first, last));
    }
}

fn is_close(earlier: Timestamp, later: Timestamp) -> bool {
    later.duration_since(earlier) <= LONGEST_SILENCE
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn a_second_is_watched_only_between_two_close_signs_of_one_monitor() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut signs: Vec<_> =
                (0..random.usize(..60)).map(|_| (random.u8(..5), random.i64(0..1500))).collect();
            signs.sort_unstable();
            let pairs = signs
                .windows(2)
                .filter(|pair| pair[0].0 == pair[1].0 && pair[1].1 - pair[0].1 <= 90);
            let pairs: Vec<_> = pairs.map(|pair| pair[0].1..pair[1].1).collect();
            if seed % 2 == 0 {
                signs.sort_by_key(|&(_, second)| second);
            }
            let mut coverage = Coverage::default();
            for (run, second) in signs {
                let monitor = Origin { run: Some(run.to_string().into()), ..Origin::default() };
                coverage.note(&monitor, at(second), false);
            }
            let gaps = coverage.gaps((at(100), at(1400)));
            for second in 100..1400 {
                let is_in_gap =
                    gaps.iter().any(|&(since, until)| (since..until).contains(&at(second)));
                assert_ne!(
                    is_in_gap,
                    pairs.iter().any(|pair| pair.contains(&second)),
                    "seed {seed} at {second}"
                );
            }
        }
    }
}
