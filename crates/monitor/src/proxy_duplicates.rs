//! Keeps out of the ledger what a guard's proxy has already put there.
//!
//! Any process can pass for a guard, so an event is left out only once the proxy's own is found in this home.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use sigilo_core::Home;
use sigilo_core::event::{Body, Event, EventType};
use sigilo_egress::INTERVAL;
use sigilo_ledger::{EventSource, Filter, Ledger};

/// How long the proxy gets to store its own account.
const WAIT: SignedDuration = SignedDuration::from_secs(2);

pub struct ProxyDuplicates {
    home: Home,
    held: Vec<(Timestamp, Event)>,
}

/// What two accounts of one thing share: the run, the endpoint, and for a sum its interval.
type Key = (Arc<str>, String, Option<i64>);

impl ProxyDuplicates {
    pub fn new(home: Home) -> Self {
        Self { home, held: Vec::new() }
    }

    pub fn hold(&mut self, event: Event, now: Timestamp) {
        self.held.push((now, event));
    }

    /// The events that have waited, or at the end all, less those that a proxy has recorded.
    pub fn release(&mut self, is_end: bool, now: Timestamp) -> Vec<Event> {
        let due = self
            .held
            .extract_if(.., |(since, _)| is_end || now.duration_since(*since).abs() >= WAIT);
        let mut due: Vec<_> = due.map(|(_, event)| event).collect();
        // If the ledger cannot be read, twice is better than never.
        let known = self.recorded_near(&due).unwrap_or_default();
        due.retain(|event| key_of(event).is_none_or(|key| !known.contains(&key)));
        due
    }

    fn recorded_near(&self, events: &[Event]) -> Option<HashSet<Key>> {
        let since = events.iter().map(|event| event.time).min()?.checked_sub(INTERVAL).ok();
        let ledger = Ledger::read(&self.home).ok()??;
        let types = vec![EventType::Novel, EventType::Connections];
        let filter = Filter { since, types, ..Filter::default() };
        let stored = ledger.select(&filter, ledger.head().ok()?);
        let events = stored.filter_map(|stored| stored.ok()?.event().ok());
        Some(events.filter(is_from_proxy).filter_map(|event| key_of(&event)).collect())
    }
}

fn key_of(event: &Event) -> Option<Key> {
    let interval = event.time.as_second() / INTERVAL.as_secs() as i64;
    let (destination, interval) = match &event.body {
        Body::Novel(novel) => (&novel.destination, None),
        Body::Connections(sum) => (&sum.destination, Some(interval)),
        _ => return None,
    };
    Some((event.origin.run.clone()?, destination.endpoint.clone(), interval))
}

fn is_from_proxy(event: &Event) -> bool {
    match &event.body {
        Body::Novel(novel) => novel.process.is_from_proxy(),
        Body::Connections(sum) => sum.process.is_from_proxy(),
        _ => false,
    }
}
