//! Keeps one destination up with the ledger. The cursor moves only after the destination has the events, so a crash
//! can repeat a batch but never skip one.

use std::time::Duration;
use std::{fmt, io, thread};

use sigilo_core::Home;
use sigilo_ledger::{EventSource, HeldCursor, Ledger};

use crate::{Destination, Failure};

const IDLE_PAUSE: Duration = Duration::from_millis(500);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// A destination may ask for more patience than that, up to this.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub struct Shipper {
    destination: Box<dyn Destination>,
    ledger: Ledger,
    cursor: HeldCursor,
}

/// What a following shipper has to tell.
#[derive(Debug)]
pub enum Step<'a> {
    /// Told once, for as long as it fails in the same way.
    Failed(&'a str),
    Recovered,
}

impl Shipper {
    /// From here on, pruning spares what the destination lacks. Fails if another process ships there.
    /// `setting` is its fingerprint in the configuration, if that names it.
    pub fn new(
        home: &Home,
        mut destination: Box<dyn Destination>,
        setting: Option<String>,
    ) -> Result<Self, sigilo_ledger::Error> {
        let ledger = Ledger::open(home)?;
        let cursor = HeldCursor::take(home, &destination.name(), setting)?;
        cursor.get().created.inspect(|&created| destination.begin(created));
        Ok(Self { destination, ledger, cursor })
    }

    pub fn name(&self) -> &str {
        &self.cursor.get().destination
    }

    /// The destination has every event up to this one.
    pub fn position(&self) -> Result<u64, sigilo_ledger::Error> {
        self.cursor.get().position_in(&self.ledger)
    }

    /// Sends at least what the ledger holds now, and stops at the first failure.
    pub fn catch_up(&mut self) -> Result<(), Failure> {
        let goal = self.ledger.head()?;
        while self.step()? && self.position()? < goal {}
        // Sending may itself have recorded something, such as a fork.
        self.step().map(drop)
    }

    /// Ships until the destination is a stream that has closed.
    pub fn follow(&mut self, mut tell: impl FnMut(Step<'_>)) -> io::Error {
        let (mut problem, mut failures) = (None, 0);
        loop {
            match self.step() {
                Ok(has_moved) => {
                    failures = 0;
                    if problem.take().is_some() {
                        tell(Step::Recovered);
                    }
                    if !has_moved || self.is_level() {
                        thread::sleep(IDLE_PAUSE);
                    }
                }
                Err(failure) => {
                    if let Some(error) = failure.closed_stream() {
                        return error;
                    }
                    let text = failure.to_string();
                    if problem.as_ref() != Some(&text) {
                        tell(Step::Failed(problem.insert(text)));
                    }
                    thread::sleep(pause(failures, failure.wait, fastrand::f64()));
                    failures = failures.saturating_add(1);
                }
            }
        }
    }

    /// Whether the cursor moved.
    fn step(&mut self) -> Result<bool, Failure> {
        self.ledger.reopen_if_replaced()?;
        let after = self.position()?;
        let through = self.destination.send(&mut self.ledger, after)?;
        if through != after {
            self.cursor.move_to(&self.ledger, through)?;
        }
        Ok(through != after)
    }

    /// Whether too little is left to be worth a batch before the next pause.
    fn is_level(&self) -> bool {
        self.ledger.head().is_ok_and(|head| head < self.cursor.get().position + 100)
    }
}

impl fmt::Debug for Shipper {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Shipper").field("cursor", &self.cursor).finish_non_exhaustive()
    }
}

/// Doubles with each failure. `chance`, from 0 to 1, keeps a fleet from coming back all at once.
fn pause(failures: u32, asked: Option<Duration>, chance: f64) -> Duration {
    let grown = FIRST_RETRY.saturating_mul(1 << failures.min(16)).min(LONGEST_RETRY);
    grown.mul_f64(0.5 + chance / 2.0).max(asked.unwrap_or_default().min(LONGEST_WAIT))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_a_minute_unless_more_is_asked() {
        let millis = |failures, asked: Option<u64>, chance| {
            pause(failures, asked.map(Duration::from_secs), chance).as_millis()
        };
        assert_eq!(
            [0, 1, 2, 9, u32::MAX].map(|it| millis(it, None, 1.0)),
            [250, 500, 1000, 60_000, 60_000]
        );
        assert_eq!(millis(2, None, 0.0), 500);
        assert_eq!([90, u64::MAX].map(|it| millis(0, Some(it), 1.0)), [90_000, 3_600_000]);
    }
}
