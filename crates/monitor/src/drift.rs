//! Follows the `drift` events of several homes. They can only end learning, so any home may be believed.

use jiff::Timestamp;
use sigilo_core::event::EventType;
use sigilo_core::{Home, Origin, causes};
use sigilo_egress::Terms;
use sigilo_ledger::{EventSource, Filter, Ledger};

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
        let read = self.read(|origin| end_learning(terms, origin, now));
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

    fn read(&mut self, mut each: impl FnMut(Origin)) -> Result<(), sigilo_ledger::Error> {
        if self.ledger.is_none() {
            self.ledger = Ledger::read(&self.home)?;
        }
        let Some(ledger) = &self.ledger else { return Ok(()) };
        let head = ledger.head()?;
        let since = self.read_through.is_none().then_some(self.since);
        let filter = Filter { since, types: vec![EventType::Drift], ..Filter::default() };
        let events = match self.read_through {
            Some(after) if after == head => return Ok(()),
            Some(after) => ledger.arrivals(&filter, after, head),
            None => ledger.select(&filter, head),
        };
        for stored in events {
            // Only the origin is read, so that the event of a newer guard counts too.
            if let Ok(origin) = serde_json::from_str(&stored?.json) {
                each(origin);
            }
        }
        self.read_through = Some(head);
        Ok(())
    }
}

pub fn end_learning(terms: &mut Terms, Origin { agent, server, .. }: Origin, now: Timestamp) {
    if let Some(server) = server.and_then(|name| name.parse().ok()) {
        terms.drift(agent.and_then(|name| name.parse().ok()), server, now);
    }
}
