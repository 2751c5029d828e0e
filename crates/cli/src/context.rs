//! What the subcommands share.

use std::cell::{Cell, OnceCell};

use anyhow::Context as _;
use sigilo_core::{CommandConfig, Home, Origin, Outbox};
use sigilo_ledger::Cursor;
use sigilo_redact::Redactor;

use crate::output::note;

pub struct Context {
    pub config: CommandConfig,
    redactor: OnceCell<Redactor>,
    spool_is_stuck: Cell<bool>,
}

impl Context {
    pub fn new(config: CommandConfig) -> Self {
        Self { config, redactor: OnceCell::new(), spool_is_stuck: Cell::new(false) }
    }

    /// Located on demand, so that a command that keeps no state runs without a home. What servers have spooled there
    /// is chained in first.
    pub fn home(&self) -> anyhow::Result<Home> {
        let home = Home::locate()?;
        let chained = sigilo_ledger::chain_spool(&home);
        let was_stuck = self.spool_is_stuck.replace(chained.is_err());
        if let Some(error) = chained.err().filter(|_| !was_stuck) {
            note(format_args!(
                "spooled events are not in the ledger yet: {:#}",
                anyhow::Error::new(error)
            ));
        }
        Ok(home)
    }

    /// Whether the home has events that a reader of its ledger does not see.
    pub fn spool_is_stuck(&self) -> bool {
        self.spool_is_stuck.get()
    }

    /// The way into the home's ledger. `origin` is that of any gap events.
    pub fn writer(&self, origin: &Origin) -> anyhow::Result<Outbox> {
        let home = self.home()?;
        self.expect_shipping(&home)?;
        sigilo_ledger::start_writer(&home, self.config.retention(), origin.clone(), |warning| {
            note(warning)
        })
        .with_context(|| format!("cannot record in {}", home.path().display()))
    }

    /// Call it before anything may prune, since `sigilo ship` may not have run yet.
    pub fn expect_shipping(&self, home: &Home) -> anyhow::Result<()> {
        Ok(self
            .config
            .ship()
            .settings()
            .try_for_each(|(kind, setting)| Cursor::expect(home, kind, &setting))?)
    }

    /// Built once, since that takes milliseconds.
    pub fn redactor(&self) -> anyhow::Result<Redactor> {
        let built = self.redactor.get().cloned().map_or_else(|| self.config.redactor(), Ok)?;
        Ok(self.redactor.get_or_init(|| built).clone())
    }
}
