//! What a long-running writer does besides writing: chain the spool, sign while idle, and prune.

use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use sigilo_core::IoError;
use sigilo_core::event::{Body, Event};

use crate::{Error, Ledger};

const TICK: Duration = Duration::from_secs(5);
const CHECKPOINT_INTERVAL: SignedDuration = SignedDuration::from_mins(5);
/// Not at once, since a machine that has just booted may not have set its clock.
const FIRST_PRUNE: Duration = Duration::from_secs(3600);
const PRUNE_INTERVAL: Duration = Duration::from_secs(24 * 3600);
/// The wall clock may drift from the steady one by this much between two ticks.
const MOST_DRIFT: SignedDuration = SignedDuration::from_hours(1);
/// A first look that finds the last checkpoint older than this more likely has the wrong date than a long holiday.
const MOST_SILENCE: SignedDuration = SignedDuration::from_hours(30 * 24);

/// A reading of the wall clock, and of one that nobody can set.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    wall: Timestamp,
    steady: Duration,
}

pub(crate) struct Upkeep {
    ledger: Ledger,
    retention: SignedDuration,
    last: Moment,
    next_prune: Duration,
    warn: Box<dyn Fn(&str) + Send>,
}

impl Upkeep {
    /// Call it before this process writes anything, while the last checkpoint still shows how long the silence was.
    pub fn new(
        ledger: Ledger,
        retention: SignedDuration,
        now: Moment,
        warn: Box<dyn Fn(&str) + Send>,
    ) -> Result<Self, Error> {
        let silence = ledger
            .checkpoint()?
            .map_or(SignedDuration::ZERO, |checkpoint| now.wall.duration_since(checkpoint.time));
        let mut upkeep =
            Self { ledger, retention, last: now, next_prune: now.steady + FIRST_PRUNE, warn };
        if silence > MOST_SILENCE {
            upkeep.stop_pruning(silence)?;
        }
        Ok(upkeep)
    }

    /// Runs until the other end of `stop` is dropped.
    pub fn run(mut self, stop: &Receiver<()>) {
        let mut last_problem = None;
        while stop.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            let problem = self
                .tick(Moment::now(), || stop.try_recv() == Err(TryRecvError::Empty))
                .err()
                .map(|error| error.to_string());
            if let Some(problem) = problem.as_ref().filter(|_| problem != last_problem) {
                (self.warn)(&format!("cannot look after the ledger: {problem}"));
            }
            last_problem = problem;
        }
    }

    fn tick(&mut self, now: Moment, may_go_on: impl Fn() -> bool) -> Result<(), Error> {
        let passed = SignedDuration::try_from(now.steady.saturating_sub(self.last.steady))
            .unwrap_or(SignedDuration::MAX);
        let drift = now.wall.duration_since(self.last.wall).saturating_sub(passed);
        if drift.abs() > MOST_DRIFT {
            self.stop_pruning(drift)?;
        }
        self.last = now;
        // A full disk is exactly when pruning must still be tried.
        let written = self.chain_and_sign(now);
        if now.steady >= self.next_prune {
            self.next_prune = now.steady + PRUNE_INTERVAL;
            if self.ledger.has_stopped_pruning()? {
                (self.warn)(
                    "old events are not being pruned, since the clock once jumped; check it, then run `sigilo prune`",
                );
            } else {
                let before = now.wall.saturating_sub(self.retention).unwrap_or(Timestamp::MIN);
                if self.ledger.prune_while(before, may_go_on)?.unshipped > 0 {
                    (self.warn)(
                        "events past the retention are kept until they are shipped; see `sigilo ship status`",
                    );
                }
            }
        }
        written
    }

    fn chain_and_sign(&mut self, now: Moment) -> Result<(), Error> {
        sigilo_core::Reserve::in_folder(self.ledger.home.path())
            .claim()
            .map_err(IoError::on("write to", self.ledger.home.path()))?;
        self.ledger.chain_spool()?;
        let is_due = self.ledger.checkpoint()?.is_none_or(|checkpoint| {
            now.wall.duration_since(checkpoint.time).abs() >= CHECKPOINT_INTERVAL
        });
        if is_due { self.ledger.append(&[]) } else { Ok(()) }
    }

    /// It is noted in the ledger, so that a restart under the wrong date does not prune either.
    fn stop_pruning(&mut self, jump: SignedDuration) -> Result<(), Error> {
        (self.warn)(&format!(
            "the clock moved by {} hours, so old events are no longer pruned; check it, then run `sigilo prune`",
            jump.as_hours()
        ));
        let mut commit = self.ledger.begin()?;
        commit.transaction.execute("UPDATE ledger SET clock_jumped = 1", [])?;
        commit.add(&Event::now(commit.origin, Body::ClockJump { seconds: jump.as_secs() }))?;
        commit.finish()
    }
}

impl Moment {
    pub fn now() -> Self {
        Self { wall: Timestamp::now(), steady: steady_time() }
    }
}

/// Counts time asleep too, so that a laptop's night is no jump.
#[cfg(target_os = "linux")]
fn steady_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::Boottime).try_into().unwrap_or_default()
}

#[cfg(not(target_os = "linux"))]
fn steady_time() -> Duration {
    static START: std::sync::LazyLock<std::time::Instant> =
        std::sync::LazyLock::new(std::time::Instant::now);
    START.elapsed()
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use sigilo_core::{Home, Origin};

    use super::*;

    const DAY: SignedDuration = SignedDuration::from_hours(24);

    struct Rig {
        home: Home,
        start: Moment,
        warner: mpsc::Sender<String>,
        warnings: mpsc::Receiver<String>,
        _folder: tempfile::TempDir,
    }

    impl Rig {
        /// A ledger with one event from 200 days ago and one from now.
        fn new() -> Self {
            let folder = tempfile::tempdir().unwrap();
            let (home, start, (warner, warnings)) =
                (Home::at(folder.path()), Moment::now(), mpsc::channel());
            let events = [start.wall - DAY * 200, start.wall].map(|time| {
                Event::at(
                    time,
                    &Origin::default(),
                    Body::start(sigilo_core::event::Component::Layer),
                )
            });
            Ledger::open(&home).unwrap().append(&events).unwrap();
            Self { home, start, warner, warnings, _folder: folder }
        }

        fn upkeep(&self, now: Moment) -> Upkeep {
            let warner = self.warner.clone();
            Upkeep::new(
                Ledger::open(&self.home).unwrap(),
                DAY * 180,
                now,
                Box::new(move |warning| warner.send(warning.into()).unwrap()),
            )
            .unwrap()
        }

        fn after(&self, minutes: i64, jump: SignedDuration) -> Moment {
            let passed = SignedDuration::from_mins(minutes);
            Moment {
                wall: self.start.wall + passed + jump,
                steady: self.start.steady + passed.unsigned_abs(),
            }
        }

        fn pruned(&self) -> u64 {
            Ledger::read(&self.home).unwrap().unwrap().verify(&[]).unwrap().pruned
        }
    }

    #[test]
    fn an_idle_writer_signs_and_in_time_prunes() {
        let rig = Rig::new();
        let mut upkeep = rig.upkeep(rig.start);
        let first = upkeep.ledger.checkpoint().unwrap().unwrap();
        upkeep.tick(rig.after(1, SignedDuration::ZERO), || true).unwrap();
        assert_eq!(upkeep.ledger.checkpoint().unwrap().unwrap(), first);
        upkeep.tick(rig.after(6, SignedDuration::ZERO), || true).unwrap();
        let second = upkeep.ledger.checkpoint().unwrap().unwrap();
        assert!(second.time > first.time && second.count == 2 && rig.pruned() == 0);
        upkeep.tick(rig.after(61, SignedDuration::ZERO), || true).unwrap();
        assert_eq!((rig.pruned(), rig.warnings.try_recv().ok()), (1, None));
    }

    #[test]
    fn after_a_jump_of_the_clock_nothing_is_pruned_until_a_person_does() {
        let rig = Rig::new();
        rig.upkeep(rig.start).tick(rig.after(61, DAY * 400), || true).unwrap();
        assert!(rig.warnings.try_recv().unwrap().contains("the clock moved by 9600 hours"));
        let mut restarted = rig.upkeep(rig.start);
        restarted.tick(rig.after(61, SignedDuration::ZERO), || true).unwrap();
        assert_eq!(rig.pruned(), 0);
        restarted.ledger.prune(Timestamp::MIN).unwrap();
        restarted.tick(rig.after(26 * 60, SignedDuration::ZERO), || true).unwrap();
        assert_eq!(rig.pruned(), 1);
    }

    #[test]
    fn a_start_under_the_wrong_date_is_a_jump_too() {
        let rig = Rig::new();
        rig.upkeep(rig.after(0, DAY * 400)).tick(rig.after(61, DAY * 400), || true).unwrap();
        assert_eq!(rig.pruned(), 0);
    }
}
