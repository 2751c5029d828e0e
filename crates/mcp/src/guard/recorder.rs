//! Scans calls for personal data and stores their events, away from the threads that relay them.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, mem};

use bytes::Bytes;
use jiff::Timestamp;
use sigilo_core::event::{Body, Call, Data, Event, Part};
use sigilo_core::text::head;
use sigilo_core::{Auditor, Collector, Origin, Passage};
use sigilo_redact::{Field, Redactor};

use super::lock;

/// With this much unscanned the relay waits, so nothing is dropped and the record stays close behind.
const MOST_QUEUED: usize = 512 << 10;
/// With this many events and subjects on their way, the ledger is awaited, which keeps memory and the lag small.
const MOST_UNSTORED: usize = 2048;
/// A disk that takes longer is left to the outbox, whose queue is long.
const PATIENCE: Duration = Duration::from_millis(100);
/// A text this large takes so long to store that the guard could be killed meanwhile. It waits until it is stored.
const LARGE: usize = 1 << 20;
/// A disk that takes longer does not hold it up any more.
const LONGEST_HOLD: Duration = Duration::from_secs(10);
/// What a record weighs beside its text.
const OVERHEAD: usize = 256;
/// Gathers a burst into one commit.
const PAUSE: Duration = Duration::from_millis(15);
const LONGEST_TOOL: usize = 256;

/// Its texts are JSON, in the clear.
pub enum Record {
    Event(Box<Event>),
    Call {
        call: Call,
        arguments: Bytes,
    },
    /// `call` is the number and the tool, where the result is a call's.
    Result {
        call: Option<(u64, String)>,
        result: Bytes,
    },
    /// A log notification that was passed on masked.
    Log(Bytes),
}

#[derive(Debug)]
pub struct Recorder {
    queue: Arc<Queue>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Debug, Default)]
struct Queue {
    state: Mutex<State>,
    has_changed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    records: Vec<(Timestamp, Record)>,
    weight: usize,
    is_finished: bool,
    /// How many large texts were queued, and how many of those are stored.
    large_queued: u64,
    large_stored: u64,
}

struct CallScanner {
    auditor: Arc<Auditor>,
    origin: Origin,
    redactor: Redactor,
    collector: Collector,
    unstored: usize,
}

impl Recorder {
    pub fn start(auditor: Arc<Auditor>, origin: Origin, redactor: Redactor) -> io::Result<Self> {
        let queue = Arc::<Queue>::default();
        let scanner =
            CallScanner { collector: auditor.collector(), auditor, origin, redactor, unstored: 0 };
        let theirs = Arc::clone(&queue);
        let thread = thread::Builder::new()
            .name("sigilo-record".into())
            .spawn(move || scanner.run(&theirs))?;
        Ok(Self { queue, thread: Mutex::new(Some(thread)) })
    }

    pub fn record(&self, record: Record) {
        let (time, Queue { state, has_changed }) = (Timestamp::now(), &*self.queue);
        let is_full = |state: &mut State| state.weight >= MOST_QUEUED && !state.is_finished;
        let mut state =
            has_changed.wait_while(lock(state), is_full).unwrap_or_else(PoisonError::into_inner);
        let was_light = state.is_light();
        state.weight += OVERHEAD + record.text().len();
        let is_large = record.is_large();
        state.records.push((time, record));
        if state.records.len() == 1 || was_light != state.is_light() {
            has_changed.notify_all();
        }
        if is_large && !state.is_finished {
            state.large_queued += 1;
            let turn = state.large_queued;
            drop(has_changed.wait_timeout_while(state, LONGEST_HOLD, |it| it.large_stored < turn));
        }
    }

    /// Returns once the auditor has all that was recorded so far.
    pub fn finish(&self) {
        lock(&self.queue.state).is_finished = true;
        self.queue.has_changed.notify_all();
        lock(&self.thread).take().map(JoinHandle::join);
    }
}

impl State {
    fn is_light(&self) -> bool {
        self.weight < MOST_QUEUED / 4 && !self.is_finished
    }
}

impl Record {
    fn is_large(&self) -> bool {
        self.text().len() >= LARGE
    }

    fn text(&self) -> &[u8] {
        match self {
            Self::Event(_) => &[],
            Self::Call { arguments: text, .. }
            | Self::Result { result: text, .. }
            | Self::Log(text) => text,
        }
    }
}

impl std::fmt::Debug for Record {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Record").finish_non_exhaustive()
    }
}

impl CallScanner {
    fn run(mut self, Queue { state, has_changed }: &Queue) {
        loop {
            let is_idle = |state: &mut State| state.records.is_empty() && !state.is_finished;
            let mut held = has_changed
                .wait_while(lock(state), is_idle)
                .unwrap_or_else(PoisonError::into_inner);
            let waited = has_changed.wait_timeout_while(held, PAUSE, |state| state.is_light());
            held = waited.unwrap_or_else(PoisonError::into_inner).0;
            let (records, is_finished) = (mem::take(&mut held.records), held.is_finished);
            held.weight = 0;
            drop(held);
            has_changed.notify_all();
            for (time, record) in records {
                let is_large = record.is_large();
                self.write(time, record);
                if is_large {
                    self.auditor.catch_up(LONGEST_HOLD);
                    lock(state).large_stored += 1;
                    has_changed.notify_all();
                }
            }
            if is_finished {
                return;
            }
        }
    }

    fn write(&mut self, time: Timestamp, record: Record) {
        let text = String::from_utf8_lossy(record.text());
        self.redactor.redact_observed(Field::PLAIN, &text, &mut self.collector);
        self.collector.end_text();
        match record {
            Record::Event(event) => self.send(*event),
            Record::Log(_) => self.auditor.record(Passage::Masked, None, &mut self.collector),
            Record::Call { mut call, .. } => {
                call.tool = self.tool(&call.tool);
                let place = Some((call.call, call.tool.clone()));
                let body =
                    if call.decision.reached_server() { Body::Observed } else { Body::Blocked };
                self.send(Event::at(time, &self.origin, Body::Call(call)));
                self.write_data(time, place, Part::Arguments, body);
            }
            Record::Result { call, .. } => {
                let call = call.map(|(number, tool)| (number, self.tool(&tool)));
                self.write_data(time, call, Part::Result, Body::Observed);
            }
        }
    }

    fn write_data(
        &mut self,
        time: Timestamp,
        call: Option<(u64, String)>,
        part: Part,
        body: fn(Data) -> Body,
    ) {
        let Some(data) = self.auditor.take_data(time, &mut self.collector) else { return };
        let (call, tool) = call.unzip();
        for data in (Data { call, tool, part: Some(part), ..data }).split() {
            self.send(Event::at(time, &self.origin, body(data)));
        }
    }

    fn send(&mut self, event: Event) {
        if self.unstored >= MOST_UNSTORED {
            self.auditor.catch_up(PATIENCE);
            self.unstored = 0;
        }
        self.unstored += 1 + event.body.data().map_or(0, |data| data.subjects.len());
        self.auditor.send(event);
    }

    /// A client can call anything.
    fn tool(&self, name: &str) -> String {
        head(&self.redactor.redact(name), LONGEST_TOOL).into()
    }
}
