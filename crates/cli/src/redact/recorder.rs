//! Starts the recording of a wrapped command's run.

use std::io;

use jiff::SignedDuration;
use sigilo_core::event::{Component, Event};
use sigilo_core::{Auditor, Home, LogStream, Origin, Outbox, Sink, passing_token_key, token_key};
use sigilo_redact::{Redactor, TokenKey};

use super::shared_log::SharedLog;
use crate::Context;
use crate::output::note;

/// What recording takes, gathered before the command starts.
pub struct Plan {
    /// The part of Sigilo that records.
    pub what: Component,
    pub retention: SignedDuration,
    pub origin: Origin,
    pub key: TokenKey,
    /// Why `key` is one that will not last.
    pub key_problem: Option<String>,
}

/// The ledger, or else stderr. The first write opens it, on the outbox's thread, so that the command never waits.
struct Destination {
    plan: Plan,
    log: SharedLog,
    /// Set by the first write, to `None` if the home cannot be written.
    ledger: Option<Option<Outbox>>,
}

impl Plan {
    /// For this process as a run. A home without a key stops neither the masking nor the recording.
    pub fn new(what: Component, context: &Context) -> anyhow::Result<(Redactor, Self)> {
        let (key, key_problem) = match token_key() {
            Ok(key) => (key, None),
            Err(error) => (passing_token_key()?, Some(format!("{:#}", anyhow::Error::new(error)))),
        };
        // Only masks with tokens need the key. Any other fault in the configuration comes up again.
        let redactor = context.redactor().or_else(|_| {
            let config = context.config.clone().without_tokens();
            config.redactor_with(|builder| builder.tokens(key.clone()))
        })?;
        let (retention, origin) = (context.config.retention(), Origin::this_run());
        Ok((redactor, Self { what, retention, origin, key, key_problem }))
    }

    pub fn start(self, log: SharedLog) -> io::Result<Auditor> {
        let (what, origin, key) = (self.what, self.origin.clone(), self.key.clone());
        let destination = Destination { plan: self, log: log.clone(), ledger: None };
        let outbox = Outbox::start(destination, origin.clone(), move |warning| log.note(warning))?;
        Auditor::start(outbox, origin, key, what)
    }
}

impl Sink for Destination {
    fn write(&mut self, events: &[Event]) -> io::Result<()> {
        if self.ledger.is_none() {
            self.ledger = Some(self.open());
        }
        let Some(Some(ledger)) = &self.ledger else {
            return LogStream(self.log.clone()).write(events);
        };
        events.iter().for_each(|event| ledger.send_waiting(event.clone()));
        // The ledger's own outbox retries, warns of a loss and counts it in a gap.
        let _ = ledger.flush();
        Ok(())
    }
}

impl Destination {
    fn open(&self) -> Option<Outbox> {
        let ledger = self.start_writer();
        let no_ledger = ledger.as_ref().err().map(|error| {
            let remedy =
                if self.plan.what == Component::Redact { ", unless given --no-record" } else { "" };
            format!("{error:#}; events go to stderr for `sigilo ingest`{remedy}")
        });
        let no_key = self.plan.key_problem.as_ref().map(|problem| {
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
        let (home, origin) = (Home::locate()?, self.plan.origin.clone());
        Ok(sigilo_ledger::start_writer(&home, self.plan.retention, origin, |warning| {
            note(warning)
        })?)
    }
}
