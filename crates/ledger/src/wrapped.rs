//! Records the run of a program that Sigilo wraps. The program never waits for the ledger, and runs without one.

use std::io::{self, Write};
use std::sync::Arc;

use jiff::SignedDuration;
use sigilo_core::event::Component;
use sigilo_core::{Auditor, Home, IoError, Origin, Outbox, causes, passing_token_key};
use sigilo_redact::{Redactor, TokenKey};

use crate::writer::Writer;
use crate::{Context, Error};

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
}

impl WrappedRun {
    /// `component` is the part of Sigilo that wraps. A home without a key stops neither the masking nor the recording.
    pub fn new(component: Component, context: &Context) -> Result<Self, Error> {
        let (key, key_problem) = match context.token_key() {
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
        })
    }

    /// Events that the home cannot take go to `log` as lines for `sigilo ingest`, and `note` is told why.
    pub fn start(
        self,
        log: impl Write + Send + 'static,
        note: impl Fn(&str) + Clone + Send + Sync + 'static,
    ) -> io::Result<Auditor> {
        if let Some(problem) = &self.key_problem {
            note(&format!("{problem}; until there is a key, tokens match within this run only"));
        }
        let warn = Arc::new(note.clone());
        let writer = |home: &Home| Writer::new(home, self.retention, warn);
        let outbox = Outbox::of_home(writer, log, self.origin.clone(), note)?;
        Auditor::start(outbox, self.origin, self.key, self.component)
    }
}
