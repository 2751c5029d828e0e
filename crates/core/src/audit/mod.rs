//! Turns a run's findings into events: counts and subjects for each tool and interval.

mod collector;

use std::collections::{BTreeMap, HashSet};
use std::hash::BuildHasher;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, mem};

use jiff::Timestamp;
use sigilo_redact::TokenKey;

pub use collector::Collector;

use crate::event::{Body, Data, Event, FindingCount, Gap, GapCause, SubjectRecord};
use crate::{Lost, Origin, Outbox};

/// How long counts, and subjects that the run has already recorded, are summed before they are sent.
const INTERVAL: Duration = Duration::from_secs(10);
/// Clients kill their servers, so a new subject is sent at once. This pause after each sending gathers a burst.
const PAUSE: Duration = Duration::from_millis(20);
/// Past this many subjects waiting, more are counted as lost.
const MOST_WAITING: usize = 1 << 18;
/// Past this many, the run forgets whom it has seen, which only makes them new again.
const MOST_REMEMBERED: usize = 1 << 20;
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

#[derive(Debug)]
struct Shared {
    outbox: Outbox,
    origin: Origin,
    key: TokenKey,
    what: String,
    state: Mutex<State>,
    wake: Condvar,
    has_stopped: Condvar,
}

#[derive(Debug, Default)]
struct State {
    sums: BTreeMap<(Passage, Option<String>), Sum>,
    waiting: usize,
    lost: Option<Gap>,
    /// Hashes of the subjects that this run has recorded, each with its passage and tool.
    seen: HashSet<u64>,
    has_new_subject: bool,
    is_finished: bool,
    /// Set once the `stop` event is stored or lost.
    outcome: Option<Result<(), Lost>>,
}

#[derive(Debug)]
struct Sum {
    since: Timestamp,
    last: Timestamp,
    findings: Vec<FindingCount>,
    subjects: HashSet<SubjectRecord>,
}

impl Auditor {
    /// `what` names the part of Sigilo that records the run, such as `layer`.
    pub fn start(outbox: Outbox, origin: Origin, key: TokenKey, what: &str) -> io::Result<Self> {
        outbox.send(Event::now(&origin, Body::start(what)));
        let shared = Arc::new(Shared {
            outbox,
            origin,
            key,
            what: what.into(),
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
            || Sum { since: now, last: now, findings: Vec::new(), subjects: HashSet::new() };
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
                state
                    .lost
                    .get_or_insert(Gap { cause: GapCause::Overflow, lost: 0, since: now })
                    .lost += 1;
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
        Some(Data { since, tool: None, call: None, part: None, findings, key_id, subjects })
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

impl Shared {
    fn send_until_finished(&self) {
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
                return self.outbox.send_waiting(Event::now(
                    &self.origin,
                    Body::Stop { what: self.what.clone() },
                ));
            }
            thread::sleep(PAUSE.saturating_sub(started.elapsed()));
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use sigilo_redact::Redactor;

    use super::*;
    use crate::Sink;
    use crate::event::AgeBand;

    struct Channel(mpsc::Sender<Event>);

    impl Sink for Channel {
        fn write(&mut self, events: &[Event]) -> io::Result<()> {
            events.iter().try_for_each(|event| self.0.send(event.clone()).map_err(io::Error::other))
        }
    }

    fn auditor() -> (Auditor, mpsc::Receiver<Event>) {
        let ((sender, events), origin) = (mpsc::channel(), Origin::of_server("hr"));
        let outbox =
            Outbox::start(Channel(sender), origin.clone(), |warning| panic!("{warning}")).unwrap();
        (Auditor::start(outbox, origin, TokenKey::new(&[3; 32]), "layer").unwrap(), events)
    }

    fn log(auditor: &Auditor, fields: &[(&str, &str)]) {
        let (redactor, mut collector) = (Redactor::default(), auditor.collector());
        for (name, value) in fields {
            redactor.redact_observed(redactor.field(name), value, &mut collector);
            collector.end_text();
        }
        auditor.record(Passage::Masked, Some("get_benefits"), &mut collector);
    }

    #[test]
    fn the_fields_of_one_event_are_one_subject_who_is_sent_without_waiting_for_the_end() {
        let (auditor, events) = auditor();
        let person = [
            ("cpf", "52998224725"),
            ("ssn", "123451029"),
            ("dob", "1950-01-20"),
            ("senha", "tigre42"),
        ];
        log(&auditor, &person);
        assert!(matches!(events.recv().unwrap().body, Body::Start { .. }));
        let Body::Masked(data) = events.recv().unwrap().body else { panic!() };
        let [subject] = data.subjects.as_slice() else { panic!("{data:?}") };
        assert_eq!(
            subject.confirmed.iter().map(|id| &*id.kind).collect::<Vec<_>>(),
            ["CPF", "SSN"]
        );
        assert_eq!(
            (subject.band, data.tool.as_deref(), data.findings.len()),
            (Some(AgeBand::Elderly), Some("get_benefits"), 4)
        );

        log(&auditor, &person);
        log(&auditor, &person);
        drop(auditor);
        let rest: Vec<Event> = events.iter().collect();
        let cpfs = rest
            .iter()
            .filter_map(|event| event.body.data())
            .flat_map(|data| &data.findings)
            .filter(|found| found.rule == "cpf");
        assert_eq!(cpfs.map(|found| found.count).sum::<u64>(), 2);
        assert!(matches!(rest.last().unwrap().body, Body::Stop { .. }));
    }

    #[test]
    fn many_subjects_make_short_lines_that_a_redactor_leaves_alone() {
        let (auditor, events) = auditor();
        let rows: Vec<String> = (1..=5000)
            .map(|n| {
                format!(
                    r#"{{"ssn":"123-45-{n:04}","email":"p{n}@example.com","dob":"2020-01-20"}}"#
                )
            })
            .collect();
        log(
            &auditor,
            &[
                ("body", &format!("[{}]", rows.join(","))),
                ("cpf", "52998224725"),
                ("cpf_conjuge", "11144477735"),
            ],
        );
        drop(auditor);
        let mut subjects = 0;
        for event in events {
            let line = serde_json::to_string(&event).unwrap();
            assert!(line.len() < 16_000 && line.starts_with(crate::event::MARKER));
            assert_eq!(Redactor::default().redact(&line), line);
            assert_eq!(serde_json::from_str::<Event>(&line).unwrap(), event);
            subjects += event.body.data().map_or(0, |data| data.subjects.len());
        }
        assert_eq!(subjects, 5002);
    }
}
