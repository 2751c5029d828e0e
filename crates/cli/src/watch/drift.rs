//! Follows the `drift` events of several homes. They can only end learning, so any home may be believed.

use jiff::Timestamp;
use sigilo_core::event::EventType;
use sigilo_core::{Home, Origin};
use sigilo_egress::Terms;
use sigilo_ledger::{EventSource, Filter, Ledger};

use crate::output::note;

pub struct Drifts {
    home: Home,
    ledger: Option<Ledger>,
    /// `None` until the events from before the start are read.
    read_through: Option<u64>,
    since: Timestamp,
    has_warned: bool,
}

impl Drifts {
    /// Of the events already stored, those from `since` on count.
    pub fn new(home: Home, since: Timestamp) -> Self {
        Self { home, ledger: None, read_through: None, since, has_warned: false }
    }

    pub fn apply(&mut self, terms: &mut Terms, now: Timestamp) {
        let read = self.read(|origin| end_learning(terms, origin, now));
        let was_warned = std::mem::replace(&mut self.has_warned, read.is_err());
        if let Err(error) = read {
            self.ledger = None;
            if !was_warned {
                note(format_args!(
                    "a changed tool recorded in {} will not end learning: {:#}; let this account read that home",
                    self.home.path().display(),
                    anyhow::Error::new(error)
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
            serde_json::from_str(&stored?.json).into_iter().for_each(&mut each);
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
