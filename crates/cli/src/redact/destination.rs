//! Where a wrapper's events go: the ledger, or else stderr. It is opened by the first write, on the outbox's thread,
//! so that the command never waits for it.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use jiff::SignedDuration;
use sigilo_core::event::Event;
use sigilo_core::{Home, LogStream, Origin, Outbox, Sink};

use super::shared_log::SharedLog;
use crate::output::note;

#[derive(Clone)]
pub struct Destination(Arc<Mutex<State>>);

struct State {
    retention: SignedDuration,
    origin: Origin,
    log: SharedLog,
    /// Why the tokens are under a key that will not last.
    key_problem: Option<String>,
    /// Set by the first write, to `None` if the home cannot be written.
    ledger: Option<Option<Outbox>>,
}

impl Destination {
    pub fn new(
        retention: SignedDuration,
        origin: Origin,
        log: SharedLog,
        key_problem: Option<String>,
    ) -> Self {
        Self(Arc::new(Mutex::new(State { retention, origin, log, key_problem, ledger: None })))
    }
}

impl Sink for Destination {
    fn write(&mut self, events: &[Event]) -> io::Result<()> {
        let state = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if state.ledger.is_none() {
            state.ledger = Some(state.open());
        }
        let Some(Some(ledger)) = &state.ledger else {
            return LogStream(state.log.clone()).write(events);
        };
        events.iter().for_each(|event| ledger.send_waiting(event.clone()));
        // The ledger's own outbox retries, warns of a loss and counts it in a gap.
        let _ = ledger.flush();
        Ok(())
    }
}

impl State {
    fn open(&self) -> Option<Outbox> {
        let ledger = self.start_writer();
        let no_ledger = ledger.as_ref().err().map(|error| {
            format!("{error:#}; events go to stderr for `sigilo ingest`, unless given --no-record")
        });
        let no_key = self.key_problem.as_ref().map(|problem| {
            format!(
                "{problem}; tokens match within this run only, until SIGILO_KEY_FILE names a key"
            )
        });
        let problems: Vec<_> = no_ledger.into_iter().chain(no_key).collect();
        if !problems.is_empty() {
            self.log.note(&problems.join("; also "));
        }
        ledger.ok()
    }

    /// Unlike other commands it leaves the spool to the writer's upkeep, since a backlog would hold up new subjects.
    fn start_writer(&self) -> anyhow::Result<Outbox> {
        let (home, origin) = (Home::locate()?, self.origin.clone());
        Ok(sigilo_ledger::start_writer(&home, self.retention, origin, |warning| note(warning))?)
    }
}
