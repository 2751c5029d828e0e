//! The outbox's thread: takes the queue, writes it, and accounts for what it could not.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, slice, thread};

use jiff::Timestamp;

use super::reserve::is_full;
use super::{Lost, Shared, Sink, TO_THE_LOG, Warn};
use crate::event::{Body, Event, EventId, Gap, GapCause};
use crate::{Origin, causes};

/// Where there is no log, a failure that passes within these pauses loses nothing.
const RETRY_PAUSES: [Duration; 3] =
    [Duration::from_millis(50), Duration::from_millis(250), Duration::from_secs(1)];
/// While the trouble lasts, gaps are written this far apart, so that the reserved space lasts too.
const GAP_INTERVAL: Duration = Duration::from_secs(600);
const TICK: Duration = Duration::from_secs(1);

/// Takes what the sink cannot.
pub(super) struct Log {
    pub sink: Box<dyn Sink>,
    /// Whether a flush is content with events that went here.
    pub is_enough: bool,
}

pub(super) struct Courier {
    shared: Arc<Shared>,
    sink: Box<dyn Sink>,
    log: Option<Log>,
    origin: Origin,
    warn: Warn,
    next_id: EventId,
    /// Losses that no stored gap counts yet.
    unrecorded: Option<Gap>,
    /// The same for events that went to the log, which nobody may ever load.
    logged: Option<Gap>,
    /// Set while writes fail: when a gap was last written or tried.
    failing: Option<Instant>,
}

impl Courier {
    pub fn new(
        shared: Arc<Shared>,
        sink: Box<dyn Sink>,
        log: Option<Log>,
        origin: Origin,
        warn: Warn,
    ) -> Self {
        let next_id = EventId { source: crate::key::random_number(), sequence: 0 };
        Self {
            shared,
            sink,
            log,
            origin,
            warn,
            next_id,
            unrecorded: None,
            logged: None,
            failing: None,
        }
    }

    pub fn run(mut self) {
        let (shared, mut batch) = (Arc::clone(&self.shared), Vec::new());
        loop {
            let woken = shared.has_work.wait_timeout_while(shared.lock(), TICK, |state| {
                state.queue.is_empty() && !state.is_closing
            });
            let mut state = woken.unwrap_or_else(PoisonError::into_inner).0;
            mem::swap(&mut batch, &mut state.queue);
            state.weight = 0;
            let (overflowed, offered, is_closing) =
                (mem::take(&mut state.overflowed), state.offered, state.is_closing);
            drop(state);
            shared.has_settled.notify_all();

            let was_failing = self.failing.is_some();
            self.deliver(&mut batch);
            if overflowed > 0 {
                const REASON: &str = "they came faster than they could be stored";
                (self.warn)(&format!("{overflowed} audit events were lost: {REASON}"));
                self.count_lost(
                    overflowed,
                    GapCause::Overflow,
                    batch.last().map_or_else(Timestamp::now, |event| event.time),
                    REASON,
                );
            }
            if is_closing
                || !was_failing
                || self.failing.is_none_or(|last| last.elapsed() >= GAP_INTERVAL)
            {
                self.record_gaps(is_closing);
            }
            batch.clear();
            shared.lock().settled = offered;
            shared.has_settled.notify_all();
            if is_closing {
                return;
            }
        }
    }

    fn deliver(&mut self, batch: &mut [Event]) {
        let Some(since) = batch.first().map(|event| event.time) else { return };
        batch.iter_mut().for_each(|event| event.id = Some(self.take_id()));
        let mut outcome = guarded(|| self.sink.write(batch));
        for pause in RETRY_PAUSES {
            if outcome.is_err() && self.failing.is_none() && self.log.is_none() {
                thread::sleep(pause);
                outcome = guarded(|| self.sink.write(batch));
            }
        }
        match outcome {
            Ok(()) if self.failing.take().is_some() => {
                (self.warn)("audit events are being stored again")
            }
            Ok(()) => {}
            Err(error) => self.set_aside(batch, since, &error),
        }
    }

    /// Logs and counts a batch that the sink refused.
    fn set_aside(&mut self, batch: &[Event], since: Timestamp, error: &io::Error) {
        let reason = causes(error);
        if self.failing.is_none() {
            (self.warn)(&match self.log {
                Some(_) => format!("{reason}; {TO_THE_LOG}"),
                None => {
                    format!("audit events are being lost, and counted in a gap event: {reason}")
                }
            });
            self.failing = Some(Instant::now());
        }
        let cause = if is_full(error) { GapCause::DiskFull } else { GapCause::WriteFailed };
        let count = batch.len() as u64;
        if self.write_log(batch) {
            self.logged.get_or_insert(Gap { logged: true, ..Gap::new(cause, 0, since) }).lost +=
                count;
            if self.log.as_ref().is_some_and(|log| !log.is_enough) {
                self.report_lost(count, &reason);
            }
        } else {
            self.count_lost(count, cause, since, &reason);
        }
    }

    fn count_lost(&mut self, count: u64, cause: GapCause, since: Timestamp, reason: &str) {
        self.unrecorded.get_or_insert(Gap::new(cause, 0, since)).lost += count;
        self.report_lost(count, reason);
    }

    fn report_lost(&self, count: u64, reason: &str) {
        self.shared
            .lock()
            .lost
            .get_or_insert_with(|| Lost { count: 0, reason: reason.to_owned() })
            .count += count;
    }

    fn record_gaps(&mut self, is_last_chance: bool) {
        if self.unrecorded.is_none() && self.logged.is_none() {
            return;
        }
        if let Some(gap) = self.unrecorded.clone() {
            let lost = gap.lost;
            let event = self.event_for(gap);
            match guarded(|| self.sink.write_gap(&event)) {
                Err(error) if !self.write_log(slice::from_ref(&event)) => {
                    if is_last_chance {
                        let problem = "audit events were lost, and so was their gap event";
                        (self.warn)(&format!("{lost} {problem}: {}", causes(&error)));
                    }
                }
                _ => self.unrecorded = None,
            }
        }
        // This one never goes to the log: whoever loads that has the events themselves.
        if let Some(gap) = self.logged.clone() {
            let event = self.event_for(gap);
            if guarded(|| self.sink.write_gap(&event)).is_ok() {
                self.logged = None;
            }
        }
        self.failing = self.failing.map(|_| Instant::now());
    }

    fn write_log(&mut self, events: &[Event]) -> bool {
        self.log.as_mut().is_some_and(|log| guarded(|| log.sink.write(events)).is_ok())
    }

    fn event_for(&mut self, gap: Gap) -> Event {
        Event { id: Some(self.take_id()), ..Event::now(&self.origin, Body::Gap(gap)) }
    }

    fn take_id(&mut self) -> EventId {
        let next = EventId { sequence: self.next_id.sequence + 1, ..self.next_id };
        mem::replace(&mut self.next_id, next)
    }
}

/// A sink may be the embedding server's own writer. Were it to take this thread down, every flush would hang.
fn guarded(write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    catch_unwind(AssertUnwindSafe(write))
        .unwrap_or_else(|_| Err(io::Error::other("the writer panicked")))
}
