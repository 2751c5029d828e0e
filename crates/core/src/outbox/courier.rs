//! The outbox's thread: takes the queue, writes it, and accounts for what it could not.

use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, thread};

use jiff::Timestamp;

use super::{Lost, Shared, Sink, Warn};
use crate::Origin;
use crate::event::{Body, Event, EventId, Gap, GapCause};

/// A failure that passes within these pauses loses nothing.
const RETRY_PAUSES: [Duration; 3] =
    [Duration::from_millis(50), Duration::from_millis(250), Duration::from_secs(1)];
/// While the trouble lasts, gaps are written this far apart, so that the reserved space lasts too.
const GAP_INTERVAL: Duration = Duration::from_secs(600);
const TICK: Duration = Duration::from_secs(1);

pub(super) struct Courier {
    shared: Arc<Shared>,
    sink: Box<dyn Sink>,
    origin: Origin,
    warn: Warn,
    next_id: EventId,
    /// Losses that no stored gap counts yet.
    unrecorded: Option<Gap>,
    /// Set while writes fail: when a gap was last written or tried.
    failing: Option<Instant>,
}

impl Courier {
    pub fn new(shared: Arc<Shared>, sink: Box<dyn Sink>, origin: Origin, warn: Warn) -> Self {
        let next_id = EventId { source: crate::key::random_number(), sequence: 0 };
        Self { shared, sink, origin, warn, next_id, unrecorded: None, failing: None }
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
                self.record_gap(is_closing);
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
            if outcome.is_err() && self.failing.is_none() {
                thread::sleep(pause);
                outcome = guarded(|| self.sink.write(batch));
            }
        }
        match outcome {
            Ok(()) if self.failing.take().is_some() => {
                (self.warn)("audit events are being stored again")
            }
            Ok(()) => {}
            Err(error) => {
                if self.failing.is_none() {
                    (self.warn)(&format!(
                        "audit events are being lost, and counted in a gap event: {error}"
                    ));
                    self.failing = Some(Instant::now());
                }
                let is_full =
                    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
                self.count_lost(
                    batch.len() as u64,
                    if is_full { GapCause::DiskFull } else { GapCause::WriteFailed },
                    since,
                    &error.to_string(),
                );
            }
        }
    }

    fn count_lost(&mut self, count: u64, cause: GapCause, since: Timestamp, reason: &str) {
        self.unrecorded.get_or_insert(Gap { cause: cause.into(), lost: 0, since }).lost += count;
        self.shared
            .lock()
            .lost
            .get_or_insert_with(|| Lost { count: 0, reason: reason.to_owned() })
            .count += count;
    }

    fn record_gap(&mut self, is_last_chance: bool) {
        let Some(gap) = self.unrecorded.clone() else { return };
        let lost = gap.lost;
        let event = Event { id: Some(self.take_id()), ..Event::now(&self.origin, Body::Gap(gap)) };
        match guarded(|| self.sink.write_gap(&event)) {
            Ok(()) => self.unrecorded = None,
            Err(error) if is_last_chance => (self.warn)(&format!(
                "{lost} audit events were lost, and so was their gap event: {error}"
            )),
            Err(_) => {}
        }
        self.failing = self.failing.map(|_| Instant::now());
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
