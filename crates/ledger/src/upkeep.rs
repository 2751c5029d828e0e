//! What a long-running writer does besides writing: chain the spool, sign while idle, and prune.

use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use sigilo_core::{Home, IoError, Reserve};

use crate::store::HASTY;
use crate::takeover::MOST_DRIFT;
use crate::writer::{SharedLedger, Warn, explained};
use crate::{Error, Ledger};

const TICK: Duration = Duration::from_secs(5);
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(300);
/// Not at once, since a machine that has just booted may not have set its clock.
const FIRST_PRUNE: Duration = Duration::from_secs(3600);
const PRUNE_INTERVAL: Duration = Duration::from_secs(24 * 3600);

/// A reading of the wall clock, and of one that nobody can set.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    wall: Timestamp,
    steady: Duration,
}

/// It opens the ledger only while it has work, so that it holds on to no file that was deleted.
pub(crate) struct Upkeep {
    home: Home,
    writers_ledger: SharedLedger,
    retention: SignedDuration,
    last: Moment,
    next_checkpoint: Duration,
    next_prune: Duration,
    warn: Warn,
}

impl Upkeep {
    pub fn new(
        home: Home,
        writers_ledger: SharedLedger,
        retention: SignedDuration,
        now: Moment,
        warn: Warn,
    ) -> Self {
        let next_checkpoint = now.steady + CHECKPOINT_INTERVAL;
        let next_prune = now.steady + FIRST_PRUNE;
        Self { home, writers_ledger, retention, last: now, next_checkpoint, next_prune, warn }
    }

    /// Runs until the other end of `stop` is dropped.
    pub fn run(mut self, stop: &Receiver<()>) {
        let mut last_problem = None;
        while stop.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            let ticked = self.tick(Moment::now(), || stop.try_recv() == Err(TryRecvError::Empty));
            let problem = ticked.as_ref().err().map(explained);
            if let Some(problem) = problem.as_ref().filter(|_| problem != last_problem) {
                (self.warn)(&format!("cannot look after the ledger: {problem}"));
            }
            last_problem = problem;
        }
    }

    fn tick(&mut self, now: Moment, may_go_on: impl Fn() -> bool) -> Result<(), Error> {
        // A deleted side file that is still open keeps everybody else out. A deleted home is not made again for nothing.
        if let Some(ledger) =
            self.writers_ledger.lock().as_mut().filter(|_| Ledger::exists_in(&self.home))
        {
            ledger.reopen_if_replaced()?;
        }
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
            self.prune(now, may_go_on)?;
        }
        written
    }

    fn chain_and_sign(&mut self, now: Moment) -> Result<(), Error> {
        let has_spool = !sigilo_core::spool_files(&self.home).is_ok_and(|files| files.is_empty());
        let is_due = now.steady >= self.next_checkpoint && Ledger::exists_in(&self.home);
        if !has_spool && !is_due {
            return Ok(());
        }
        let folder = self.home.path();
        Reserve::in_folder(folder).claim().map_err(IoError::on("write to", folder))?;
        let mut ledger = self.open()?;
        ledger.chain_spool()?;
        if is_due {
            ledger.append(&[])?;
            self.next_checkpoint = now.steady + CHECKPOINT_INTERVAL;
        }
        Ok(())
    }

    fn prune(&self, now: Moment, may_go_on: impl Fn() -> bool) -> Result<(), Error> {
        let mut ledger = self.open()?;
        if ledger.doubts_clock()? {
            (self.warn)(
                "old events are not being pruned, since the clock once jumped; check it, then run `sigilo prune --trust-clock`",
            );
            return Ok(());
        }
        let before = now.wall.saturating_sub(self.retention).unwrap_or(Timestamp::MIN);
        let pruned = ledger.prune_while(before, may_go_on)?;
        if pruned.unshipped > 0 {
            (self.warn)(
                "events past the retention are kept until they are shipped; see `sigilo ship status`",
            );
        }
        if pruned.damaged > 0 {
            (self.warn)("damaged events are kept whatever their age; run `sigilo verify`");
        }
        Ok(())
    }

    fn stop_pruning(&self, jump: SignedDuration) -> Result<(), Error> {
        let mut ledger = self.open()?;
        let mut commit = ledger.begin()?;
        commit.note_clock_jump(jump)?;
        commit.finish()?;
        (self.warn)(&format!(
            "the clock moved by {} hours, so old events are no longer pruned; check it, then run `sigilo prune --trust-clock`",
            jump.as_hours()
        ));
        Ok(())
    }

    fn open(&self) -> Result<Ledger, Error> {
        Ledger::open_with(&self.home, HASTY)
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
    use std::sync::{Arc, mpsc};

    use sigilo_core::Origin;
    use sigilo_core::event::{Body, Event};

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
                self.home.clone(),
                SharedLedger::default(),
                DAY * 180,
                now,
                Arc::new(move |warning: &str| warner.send(warning.into()).unwrap()),
            )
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
        let first = upkeep.open().unwrap().checkpoint().unwrap().unwrap();
        upkeep.tick(rig.after(1, SignedDuration::ZERO), || true).unwrap();
        assert_eq!(upkeep.open().unwrap().checkpoint().unwrap().unwrap(), first);
        upkeep.tick(rig.after(6, SignedDuration::ZERO), || true).unwrap();
        let second = upkeep.open().unwrap().checkpoint().unwrap().unwrap();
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
        restarted.open().unwrap().prune(Timestamp::MIN).unwrap();
        restarted.tick(rig.after(26 * 60, SignedDuration::ZERO), || true).unwrap();
        assert_eq!(rig.pruned(), 1);
    }
}
