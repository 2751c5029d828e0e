//! A bounded queue of events that a background thread commits in groups. No caller waits for the disk. What
//! cannot be stored goes to a log, and is counted in a `gap` event.

mod courier;
mod reserve;
mod spool;

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fmt, io};

pub use reserve::Reserve;
pub use spool::{LogStream, Spool, spool_files};

use crate::event::Event;
use crate::{Home, Origin, causes};
use courier::{Courier, Log};

/// In plain events; each subject weighs as much as one.
const CAPACITY: usize = 1 << 18;

const TO_THE_LOG: &str = "audit events go to stderr instead; load them with `sigilo ingest`";

type Warn = Arc<dyn Fn(&str) + Send + Sync>;

/// Where events go.
pub trait Sink: Send + 'static {
    /// Returns once all of `events` are durable. A full disk is [`io::ErrorKind::StorageFull`].
    fn write(&mut self, events: &[Event]) -> io::Result<()>;

    /// Like [`write`](Self::write), but may use space that was set aside for it.
    fn write_gap(&mut self, gap: &Event) -> io::Result<()> {
        self.write(std::slice::from_ref(gap))
    }
}

/// Dropping it stores what is queued.
pub struct Outbox {
    warn: Warn,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

/// Events that were not stored. A `gap` event counts them, if one could be written.
#[derive(Debug, thiserror::Error)]
#[error("{count} events were not recorded: {reason}")]
pub struct Lost {
    /// How many were lost since the last [`flush`](Outbox::flush).
    pub count: u64,
    /// Why the first of them was lost, in words for the operator.
    pub reason: String,
}

#[derive(Debug, Default)]
struct Shared {
    state: Mutex<State>,
    has_work: Condvar,
    has_settled: Condvar,
}

#[derive(Debug, Default)]
struct State {
    queue: Vec<Event>,
    weight: usize,
    overflowed: u64,
    /// How many events were handed in, and how many of those are stored or counted as lost.
    offered: u64,
    settled: u64,
    lost: Option<Lost>,
    is_closing: bool,
}

impl Outbox {
    /// `origin` is that of the gap events. `warn` is told when events start and stop being lost.
    pub fn start(
        sink: impl Sink,
        origin: Origin,
        warn: impl Fn(&str) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        Self::spawn(Box::new(sink), None, origin, Arc::new(warn))
    }

    /// Like [`start`](Self::start), but what `sink` cannot take goes to `log`, as lines for `sigilo ingest`.
    /// [`flush`](Self::flush) still reports those, for a caller whose job was to store them.
    pub fn start_with_log(
        sink: impl Sink,
        log: impl io::Write + Send + 'static,
        origin: Origin,
        warn: impl Fn(&str) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let log = Log { sink: Box::new(LogStream(log)), is_enough: false };
        Self::spawn(Box::new(sink), Some(log), origin, Arc::new(warn))
    }

    /// Into the home's spool, and while that cannot be written to, onto stderr.
    pub fn of_server(
        origin: Origin,
        warn: impl Fn(&str) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        // A server's layer and its HTTP client each have an outbox, and meet the same trouble.
        static LAST_WARNING: Mutex<String> = Mutex::new(String::new());
        let warn_once = move |message: &str| {
            let mut last = LAST_WARNING.lock().unwrap_or_else(PoisonError::into_inner);
            if *last != message {
                message.clone_into(&mut last);
                warn(message);
            }
        };
        Self::of_home(Spool::in_home, io::stderr(), origin, warn_once)
    }

    /// Into the sink that `open` makes for the home, or else onto `log`, which counts as stored.
    pub fn of_home<S: Sink>(
        open: impl FnOnce(&Home) -> S,
        log: impl io::Write + Send + 'static,
        origin: Origin,
        warn: impl Fn(&str) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        match Home::locate() {
            Ok(home) => {
                let log = Log { sink: Box::new(LogStream(log)), is_enough: true };
                Self::spawn(Box::new(open(&home)), Some(log), origin, Arc::new(warn))
            }
            Err(error) => {
                warn(&format!("{}; {TO_THE_LOG}", causes(&error)));
                Self::start(LogStream(log), origin, warn)
            }
        }
    }

    fn spawn(
        sink: Box<dyn Sink>,
        log: Option<Log>,
        origin: Origin,
        warn: Warn,
    ) -> io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let courier = Courier::new(Arc::clone(&shared), sink, log, origin, Arc::clone(&warn));
        let thread = thread::Builder::new().name("sigilo-outbox".into()).spawn(|| courier.run())?;
        Ok(Self { warn, shared, thread: Some(thread) })
    }

    /// Never waits. If the queue is full, the event is counted as lost.
    pub fn send(&self, event: Event) {
        let mut state = self.shared.lock();
        state.offered += 1;
        if state.weight >= CAPACITY {
            state.overflowed += 1;
            return;
        }
        state.weight += event.weight();
        state.queue.push(event);
        if state.queue.len() == 1 {
            self.shared.has_work.notify_one();
        }
    }

    /// Waits for room instead, for a caller that has nothing more urgent to do.
    pub fn send_waiting(&self, event: Event) {
        drop(
            self.shared
                .has_settled
                .wait_while(self.shared.lock(), |state| state.weight >= CAPACITY / 4),
        );
        self.send(event);
    }

    /// Waits until everything sent so far is durable, and reports any loss since the last call.
    pub fn flush(&self) -> Result<(), Lost> {
        let state = self.shared.lock();
        let offered = state.offered;
        let state = self.shared.has_settled.wait_while(state, |state| state.settled < offered);
        state.unwrap_or_else(PoisonError::into_inner).lost.take().map_or(Ok(()), Err)
    }

    pub(crate) fn catch_up(&self, patience: Duration) {
        let state = self.shared.lock();
        let offered = state.offered;
        drop(
            self.shared
                .has_settled
                .wait_timeout_while(state, patience, |state| state.settled < offered),
        );
    }

    pub(crate) fn warn(&self, message: &str) {
        (self.warn)(message);
    }
}

impl fmt::Debug for Outbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Outbox").finish_non_exhaustive()
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        self.shared.lock().is_closing = true;
        self.shared.has_work.notify_one();
        self.thread.take().map(JoinHandle::join);
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;
    use crate::event::{Body, GapCause};

    /// Stalls in its first write until it is released.
    struct Stalling {
        entered: mpsc::Sender<()>,
        release: mpsc::Receiver<()>,
        stored: Arc<Mutex<Vec<Event>>>,
    }

    impl Sink for Stalling {
        fn write(&mut self, events: &[Event]) -> io::Result<()> {
            let _ = (self.entered.send(()), self.release.recv());
            self.stored.lock().unwrap().extend_from_slice(events);
            Ok(())
        }
    }

    #[test]
    fn a_stalled_disk_costs_counted_events_and_never_the_callers_time() {
        let ((entered, has_entered), (releaser, release), (warner, warnings)) =
            (mpsc::channel(), mpsc::channel(), mpsc::channel());
        let stored = Arc::<Mutex<Vec<Event>>>::default();
        let sink = Stalling { entered, release, stored: Arc::clone(&stored) };
        let outbox = Outbox::start(sink, Origin::default(), move |warning| {
            warner.send(warning.to_owned()).unwrap()
        })
        .unwrap();
        let event = Event::now(
            &Origin::default(),
            Body::Alive { what: crate::event::Component::Layer.into() },
        );
        outbox.send(event.clone());
        has_entered.recv().unwrap();
        (0..CAPACITY + 7).for_each(|_| outbox.send(event.clone()));
        drop(releaser);

        assert_eq!(outbox.flush().unwrap_err().count, 7);
        assert!(outbox.flush().is_ok());
        let stored = stored.lock().unwrap();
        assert_eq!(stored.len(), 1 + CAPACITY + 1);
        assert!(
            matches!(&stored.last().unwrap().body, Body::Gap(gap) if gap.lost == 7 && gap.cause == GapCause::Overflow)
        );
        assert!(stored.iter().zip(0..).all(|(event, place)| event.id.unwrap().sequence == place));
        assert!(warnings.try_recv().unwrap().contains("faster than"));
    }
}
