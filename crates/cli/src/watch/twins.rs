//! Keeps out of the ledger what a guard's proxy has already put there.
//!
//! Any process can pass for a guard, so an event is left out only once its twin is seen in this home.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sigilo_core::Home;
use sigilo_core::event::{Body, Event, EventType};
use sigilo_egress::INTERVAL;
use sigilo_ledger::{EventSource, Filter, Ledger};

/// How long the proxy gets to store its own account.
const WAIT: Duration = Duration::from_secs(2);

pub struct Twins {
    home: Home,
    held: Vec<(Instant, Event)>,
}

/// The run, the endpoint, and for a sum its interval.
type Likeness = (Arc<str>, String, Option<i64>);

impl Twins {
    pub fn new(home: Home) -> Self {
        Self { home, held: Vec::new() }
    }

    pub fn hold(&mut self, event: Event) {
        self.held.push((Instant::now(), event));
    }

    /// The events that have waited, or at the end all, less those that have a twin.
    pub fn release(&mut self, is_end: bool) -> Vec<Event> {
        let due = self.held.extract_if(.., |(since, _)| is_end || since.elapsed() >= WAIT);
        let mut due: Vec<_> = due.map(|(_, event)| event).collect();
        // If the ledger cannot be read, twice is better than never.
        let known = self.recorded_near(&due).unwrap_or_default();
        due.retain(|event| likeness(event).is_none_or(|(like, _)| !known.contains(&like)));
        due
    }

    fn recorded_near(&self, events: &[Event]) -> Option<HashSet<Likeness>> {
        let since = events.iter().map(|event| event.time).min()?.checked_sub(INTERVAL).ok();
        let ledger = Ledger::read(&self.home).ok()??;
        let types = vec![EventType::Novel, EventType::Connections];
        let filter = Filter { since, types, ..Filter::default() };
        let stored = ledger.select(&filter, ledger.head().ok()?);
        let found = stored.filter_map(|stored| likeness(&stored.ok()?.event().ok()?));
        Some(found.filter(|(_, is_proxys)| *is_proxys).map(|(like, _)| like).collect())
    }
}

/// With whether a proxy recorded it.
fn likeness(event: &Event) -> Option<(Likeness, bool)> {
    let interval = event.time.as_second() / INTERVAL.as_secs() as i64;
    let (destination, process, interval) = match &event.body {
        Body::Novel(novel) => (&novel.destination, &novel.process, None),
        Body::Connections(sum) => (&sum.destination, &sum.process, Some(interval)),
        _ => return None,
    };
    let like = (event.origin.run.clone()?, destination.endpoint.clone(), interval);
    Some((like, process.is_from_proxy()))
}
