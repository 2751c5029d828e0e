//! Records the run of a program that Sigilo wraps. The program never waits for the ledger, and runs without one.

use std::io::{self, Write};
use std::sync::Arc;

use jiff::SignedDuration;
use sigilo_core::event::{Component, Event};
use sigilo_core::{
    Auditor, Home, IoError, LogStream, Origin, Outbox, Sink, causes, passing_token_key, token_key,
};
use sigilo_redact::{Redactor, TokenKey};

use crate::{Context, Error, start_writer};

/// What recording takes, gathered before the program starts.
#[derive(Debug)]
pub struct WrappedRun {
    /// This process's, until the caller names the agent and the server.
    pub origin: Origin,
    pub redactor: Redactor,
    component: Component,
    retention: SignedDuration,
    key: TokenKey,
    /// Why `key` is a temporary one.
    key_problem: Option<String>,
    warn: fn(&str),
}

/// The first write opens the ledger, on the outbox's thread.
struct LedgerOrLog<W> {
    run: WrappedRun,
    log: LogStream<W>,
    note: Arc<dyn Fn(&str) + Send + Sync>,
    /// Set by the first write, to `None` if the home cannot be written.
    ledger: Option<Option<Outbox>>,
}

impl WrappedRun {
    /// `component` is the part of Sigilo that wraps. A home without a key stops neither the masking nor the recording.
    pub fn new(component: Component, context: &Context) -> Result<Self, Error> {
        let (key, key_problem) = match token_key() {
            Ok(key) => (key, None),
            Err(error) => (
                passing_token_key().map_err(IoError::on("make", "a temporary key"))?,
                Some(causes(&error)),
            ),
        };
        // Only masks with tokens need the key. Any other fault in the configuration comes up again.
        let redactor = context.redactor().or_else(|_| {
            let config = context.config.clone().without_tokens();
            config.redactor_with(|builder| builder.tokens(key.clone()))
        })?;
        Ok(Self {
            origin: Origin::this_run(),
            redactor,
            component,
            retention: context.config.retention(),
            key,
            key_problem,
            warn: context.warn,
        })
    }

    /// If the ledger cannot be opened, events go to `log` as lines for `sigilo ingest`, and `note` is told why.
    pub fn start(
        self,
        log: impl Write + Send + 'static,
        note: impl Fn(&str) + Clone + Send + Sync + 'static,
    ) -> io::Result<Auditor> {
        let component = self.component;
        let origin = self.origin.clone();
        let key = self.key.clone();
        let sink = LedgerOrLog {
            run: self,
            log: LogStream(log),
            note: Arc::new(note.clone()),
            ledger: None,
        };
        Auditor::start(Outbox::start(sink, origin.clone(), note)?, origin, key, component)
    }

    /// The spool is left to the writer's upkeep, since a backlog there would hold up this run's subjects.
    fn open_ledger(&self) -> Result<Outbox, Error> {
        start_writer(&Home::locate()?, self.retention, self.origin.clone(), self.warn)
    }
}

impl<W: Write + Send + 'static> Sink for LedgerOrLog<W> {
    fn write(&mut self, events: &[Event]) -> io::Result<()> {
        if self.ledger.is_none() {
            self.ledger = Some(self.open());
        }
        let Some(Some(ledger)) = &self.ledger else { return self.log.write(events) };
        for event in events {
            ledger.send_waiting(event.clone());
        }
        // The ledger's own outbox retries, warns of a loss and counts it in a gap.
        let _ = ledger.flush();
        Ok(())
    }
}

impl<W> LedgerOrLog<W> {
    fn open(&self) -> Option<Outbox> {
        let ledger = self.run.open_ledger();
        let mut problems = Vec::new();
        if let Err(error) = &ledger {
            let is_optional = self.run.component == Component::Redact;
            let remedy = if is_optional { ", unless given --no-record" } else { "" };
            problems.push(format!(
                "{}; events go to stderr for `sigilo ingest`{remedy}",
                causes(error)
            ));
        }
        if let Some(problem) = &self.run.key_problem {
            problems.push(format!(
                "{problem}; tokens match within this run only, until SIGILO_KEY_FILE names a key"
            ));
        }
        if !problems.is_empty() {
            (self.note)(&problems.join("; also "));
        }
        ledger.ok()
    }
}
