//! The sums that wait, and the thread that sends them.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, thread};

use crate::event::Component;
use foldhash::HashSet;
use jiff::Timestamp;
use sigilo_redact::TokenKey;

use super::Passage;
use crate::event::{Body, Data, Event, FindingCount, Gap, SubjectRecord};
use crate::{Lost, Origin, Outbox};

/// How long counts, and subjects that the run has already recorded, are summed before they are sent.
const INTERVAL: Duration = Duration::from_secs(10);
/// Clients kill their servers, so a new subject is sent at once. This pause after each sending gathers a burst.
const PAUSE: Duration = Duration::from_millis(20);
/// Past this many subjects waiting, more are counted as lost.
pub(super) const MOST_WAITING: usize = 1 << 18;
/// Past this many, the run forgets whom it has seen, which only makes them new again.
const MOST_REMEMBERED: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct Shared {
    pub outbox: Outbox,
    pub origin: Origin,
    pub key: TokenKey,
    pub what: Component,
    pub state: Mutex<State>,
    pub wake: Condvar,
    pub has_stopped: Condvar,
}

#[derive(Debug, Default)]
pub(super) struct State {
    pub sums: BTreeMap<(Passage, Option<String>), Sum>,
    pub waiting: usize,
    pub lost: Option<Gap>,
    /// Hashes of the subjects that this run has recorded, each with its passage and tool.
    pub seen: HashSet<u64>,
    pub has_new_subject: bool,
    pub is_finished: bool,
    /// Set once the `stop` event is stored or lost.
    pub outcome: Option<Result<(), Lost>>,
}

#[derive(Debug)]
pub(super) struct Sum {
    pub since: Timestamp,
    pub last: Timestamp,
    pub findings: Vec<FindingCount>,
    pub subjects: HashSet<SubjectRecord>,
}

impl Shared {
    pub fn send_until_finished(&self) {
        let key_id = self.key.id().to_string();
        loop {
            let is_calm = |state: &mut State| {
                !state.has_new_subject && !state.is_finished && state.waiting < MOST_WAITING / 2
            };
            let mut state = self
                .wake
                .wait_timeout_while(self.lock(), INTERVAL, is_calm)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
            let (sums, lost, is_finished) =
                (mem::take(&mut state.sums), state.lost.take(), state.is_finished);
            (state.waiting, state.has_new_subject) = (0, false);
            if state.seen.len() > MOST_REMEMBERED {
                state.seen.clear();
            }
            drop(state);

            let started = Instant::now();
            for ((passage, tool), Sum { since, last, findings, subjects }) in sums {
                let data = Data {
                    since,
                    tool,
                    call: None,
                    part: None,
                    findings,
                    key_id: key_id.clone(),
                    subjects: subjects.into_iter().collect(),
                    total: None,
                };
                let body = if passage == Passage::Masked { Body::Masked } else { Body::Observed };
                data.split().into_iter().for_each(|part| {
                    self.outbox.send_waiting(Event::at(last, &self.origin, body(part)))
                });
            }
            if let Some(gap) = lost {
                self.outbox.warn(&format!("{} data subjects were not recorded: they came faster than they could be stored", gap.lost));
                self.outbox.send_waiting(Event::now(&self.origin, Body::Gap(gap)));
            }
            if is_finished {
                return self
                    .outbox
                    .send_waiting(Event::now(&self.origin, Body::Stop { what: self.what.into() }));
            }
            thread::sleep(PAUSE.saturating_sub(started.elapsed()));
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
