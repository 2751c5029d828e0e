//! Turns a run's findings into events: counts and subjects for each tool and interval.

mod collector;
mod sender;
#[cfg(test)]
mod tests;

use std::hash::BuildHasher;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, mem};

use crate::event::Component;
use foldhash::HashSet;
use jiff::Timestamp;
use sigilo_redact::TokenKey;

pub use collector::Collector;
use sender::{MOST_WAITING, Shared, Sum};

use crate::event::{Body, Data, Event, Gap, GapCause};
use crate::{Lost, Origin, Outbox};

/// A tool's name may come from a client. Past this many in one interval, or this length, it is left out.
const MOST_TOOLS: usize = 1024;
const LONGEST_TOOL: usize = 256;

/// How personal data passed through a server.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Passage {
    /// It was about to be logged, and was masked.
    Masked,
    /// It was in a response that was not logged.
    Observed,
}

/// Records one run, from its `start` event to its `stop` event. Dropping it finishes it.
#[derive(Debug)]
pub struct Auditor {
    shared: Arc<Shared>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Auditor {
    /// `what` names the part of Sigilo that records the run, such as `layer`.
    pub fn start(
        outbox: Outbox,
        origin: Origin,
        key: TokenKey,
        what: Component,
    ) -> io::Result<Self> {
        outbox.send(Event::now(&origin, Body::start(what)));
        let shared = Arc::new(Shared {
            outbox,
            origin,
            key,
            what,
            state: Mutex::default(),
            wake: Condvar::new(),
            has_stopped: Condvar::new(),
        });
        let sender = Arc::clone(&shared);
        let thread = thread::Builder::new().name("sigilo-audit".into()).spawn(move || {
            sender.send_until_finished();
            let outcome = sender.outbox.flush();
            sender.lock().outcome = Some(outcome);
            sender.has_stopped.notify_all();
        })?;
        Ok(Self { shared, thread: Mutex::new(Some(thread)) })
    }

    /// Worth keeping and reusing.
    pub fn collector(&self) -> Collector {
        Collector::new(self.shared.key.clone())
    }

    /// Takes what `collector` has, but for a record that has not ended. `tool` must be masked already.
    pub fn record(&self, passage: Passage, tool: Option<&str>, collector: &mut Collector) {
        if collector.is_empty() {
            return;
        }
        let now = Timestamp::now();
        let subjects = collector.records(now);
        let state = &mut *self.shared.lock();
        if state.is_finished {
            return collector.clear();
        }
        let had_new_subject = state.has_new_subject;
        let tool = tool
            .filter(|tool| tool.len() <= LONGEST_TOOL && state.sums.len() < MOST_TOOLS)
            .map(String::from);
        let route = state.seen.hasher().hash_one((passage, &tool));
        let new_sum =
            || Sum { since: now, last: now, findings: Vec::new(), subjects: HashSet::default() };
        let sum = state.sums.entry((passage, tool)).or_insert_with(new_sum);
        sum.last = now;
        for found in collector.counts.drain(..) {
            match sum.findings.iter_mut().find(|counted| counted.rule == found.rule) {
                Some(counted) => counted.count += found.count,
                None => sum.findings.push(found),
            }
        }
        for subject in subjects {
            if state.waiting >= MOST_WAITING {
                state.lost.get_or_insert(Gap::new(GapCause::Overflow, 0, now)).lost += 1;
                continue;
            }
            state.has_new_subject |=
                state.seen.insert(state.seen.hasher().hash_one((route, &subject)));
            state.waiting += usize::from(sum.subjects.insert(subject));
        }
        if (state.has_new_subject && !had_new_subject) || state.waiting >= MOST_WAITING / 2 {
            self.shared.wake.notify_one();
        }
        collector.clear();
    }

    /// Takes what `collector` has, for an event of the caller's own. `None` if that is nothing.
    pub fn take_data(&self, since: Timestamp, collector: &mut Collector) -> Option<Data> {
        if collector.is_empty() {
            return None;
        }
        let mut subjects = collector.records(since);
        subjects.sort_unstable();
        subjects.dedup();
        let (findings, key_id) =
            (mem::take(&mut collector.counts), self.shared.key.id().to_string());
        collector.clear();
        Some(Data {
            since,
            tool: None,
            call: None,
            part: None,
            findings,
            key_id,
            subjects,
            total: None,
        })
    }

    /// Stores an event of the caller's own with the run's. It waits while the queue is full.
    pub fn send(&self, event: Event) {
        self.shared.outbox.send_waiting(event);
    }

    /// Waits until what was [sent](Self::send) so far is stored, or for `patience`.
    pub fn catch_up(&self, patience: Duration) {
        self.shared.outbox.catch_up(patience);
    }

    /// Sends what is waiting and the `stop` event, and waits until they are stored. Later findings are not recorded.
    pub fn finish(&self) -> Result<(), Lost> {
        self.finish_within(Duration::ZERO);
        self.thread.lock().unwrap_or_else(PoisonError::into_inner).take().map(JoinHandle::join);
        self.shared.lock().outcome.replace(Ok(())).unwrap_or(Ok(()))
    }

    /// Like [`finish`](Self::finish), but stops waiting after `patience`. It uses no thread-local, so an exit handler
    /// may call it.
    pub fn finish_within(&self, patience: Duration) {
        let mut state = self.shared.lock();
        state.is_finished = true;
        self.shared.wake.notify_one();
        drop(
            self.shared
                .has_stopped
                .wait_timeout_while(state, patience, |state| state.outcome.is_none()),
        );
    }
}

impl Drop for Auditor {
    fn drop(&mut self) {
        // The outbox has warned of any loss.
        let _ = self.finish();
    }
}
