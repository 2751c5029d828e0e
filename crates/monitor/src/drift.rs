//! Follows the `drift` and `updated` events of several homes. They can only end learning, so any home may be believed.

use jiff::Timestamp;
use sigilo_core::{Home, Origin, causes};
use sigilo_egress::{Terms, Who};
use sigilo_ledger::{EventSource, Filter, Ledger, Notice};

pub struct DriftFollower {
    home: Home,
    ledger: Option<Ledger>,
    /// `None` until the events from before the start are read.
    read_through: Option<u64>,
    since: Timestamp,
    has_warned: bool,
    warn: fn(&str),
}

impl DriftFollower {
    /// Of the events already stored, those from `since` on count.
    pub fn new(home: Home, since: Timestamp, warn: fn(&str)) -> Self {
        Self { home, ledger: None, read_through: None, since, has_warned: false, warn }
    }

    pub fn apply(&mut self, terms: &mut Terms, now: Timestamp) {
        let read = self.read(|notice, time| end_learning(terms, notice, time, now));
        let was_warned = std::mem::replace(&mut self.has_warned, read.is_err());
        if let Err(error) = read {
            self.ledger = None;
            if !was_warned {
                (self.warn)(&format!(
                    "a changed tool recorded in {} will not end learning: {}; let this account read that home",
                    self.home.path().display(),
                    causes(&error)
                ));
            }
        }
    }

    fn read(
        &mut self,
        mut each: impl FnMut(Notice, Timestamp),
    ) -> Result<(), sigilo_ledger::Error> {
        if self.ledger.is_none() {
            self.ledger = Ledger::read(&self.home)?;
        }
        let Some(ledger) = &self.ledger else { return Ok(()) };
        let head = ledger.head()?;
        let since = self.read_through.is_none().then_some(self.since);
        let filter = Filter { since, ..Filter::of(&Notice::TYPES) };
        let events = match self.read_through {
            Some(after) if after == head => return Ok(()),
            Some(after) => ledger.arrivals(&filter, after, head),
            None => ledger.select(&filter, head),
        };
        for stored in events {
            let stored = stored?;
            if let Ok(notice) = serde_json::from_str(&stored.json) {
                each(notice, stored.time);
            }
        }
        self.read_through = Some(head);
        Ok(())
    }
}

/// `time` is that of the change.
pub fn end_learning(terms: &mut Terms, notice: Notice, time: Timestamp, now: Timestamp) {
    let Origin { agent, server, .. } = &notice.origin;
    let Some(server) = server.as_deref().map(Who::called) else { return };
    match notice.is_update() {
        true => terms.update(&server, time),
        false => terms.drift(agent.as_deref().map(Who::called), server, now),
    }
}
