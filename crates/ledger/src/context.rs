//! What a program that records starts from.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use sigilo_core::{CommandConfig, Home, Origin, Outbox};
use sigilo_redact::{Redactor, TokenKey};

use crate::writer::explained;
use crate::{Cursor, Error, chain_spool, start_writer, used_token_key};

/// The configuration, and the home, redactor and ledger that follow from it. Nothing is opened until it is asked for.
#[derive(Debug)]
pub struct Context {
    pub config: CommandConfig,
    /// Told of trouble that does not stop the job.
    pub warn: fn(&str),
    home: Option<Home>,
    redactor: OnceLock<Redactor>,
    spool_is_stuck: AtomicBool,
}

impl Context {
    pub fn new(config: CommandConfig, warn: fn(&str)) -> Self {
        Self {
            config,
            warn,
            home: None,
            redactor: OnceLock::new(),
            spool_is_stuck: AtomicBool::new(false),
        }
    }

    /// Records in this home, and not in the one that the environment names.
    pub fn in_home(self, home: Home) -> Self {
        Self { home: Some(home), ..self }
    }

    /// Locates the home, and adds to its ledger what servers have spooled there.
    pub fn home(&self) -> Result<Home, Error> {
        let home = self.home.clone().map_or_else(Home::locate, Ok)?;
        let chained = chain_spool(&home);
        let was_stuck = self.spool_is_stuck.swap(chained.is_err(), Ordering::Relaxed);
        if let Err(error) = chained
            && !was_stuck
        {
            (self.warn)(&format!(
                "spooled events are not in the ledger yet: {}",
                explained(&error)
            ));
        }
        Ok(home)
    }

    /// Whether the home has events that a reader of its ledger does not see.
    pub fn spool_is_stuck(&self) -> bool {
        self.spool_is_stuck.load(Ordering::Relaxed)
    }

    /// The way into the home's ledger. `origin` is that of any gap events.
    pub fn writer(&self, origin: &Origin) -> Result<Outbox, Error> {
        let home = self.home()?;
        self.expect_shipping(&home)?;
        start_writer(&home, self.config.retention(), origin.clone(), self.warn)
            .map_err(|error| Error::Unwritable { home: home.path().into(), source: error.into() })
    }

    /// Keeps pruning from dropping what a configured destination lacks, even if `sigilo ship` has never run.
    pub fn expect_shipping(&self, home: &Home) -> Result<(), Error> {
        for (kind, setting) in self.config.ship().settings() {
            Cursor::expect(home, kind, &setting)?;
        }
        Ok(())
    }

    /// The key for tokens. It is not made anew if the ledger shows that the home had one.
    pub fn token_key(&self) -> Result<TokenKey, sigilo_core::Error> {
        if let Ok(home) = Home::locate() {
            sigilo_core::recall_token_key(&home, || used_token_key(&home));
        }
        sigilo_core::token_key()
    }

    /// Built once, since that takes milliseconds.
    pub fn redactor(&self) -> Result<Redactor, Error> {
        if self.config.has_tokens() && self.redactor.get().is_none() {
            self.token_key()?;
        }
        let built = self.redactor.get().cloned().map_or_else(|| self.config.redactor(), Ok)?;
        Ok(self.redactor.get_or_init(|| built).clone())
    }
}
