//! Destinations that an agent reached in one run only.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use sigilo_core::event::{Body, Event, EventType};
use sigilo_ledger::{EventSource, Filter, Unreadable};
use sigilo_model::baseline::Endpoint;

use crate::Error;
use crate::events::events;

const MOST_DESTINATIONS: usize = 500_000;

/// One agent's traffic to one host, whatever the port.
#[derive(Debug, Serialize)]
pub struct Visit {
    pub machine: Arc<str>,
    pub agent: Arc<str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Arc<str>>,
    /// The monitor's own run, where the process is not known.
    pub run: Option<Arc<str>>,
    /// A name, or else an address.
    pub host: String,
    pub first_seen: Timestamp,
    pub last_seen: Timestamp,
    pub connections: u64,
    pub bytes_sent: u64,
}

/// Oldest first. Well-known hosts are left out.
pub fn rare_visits(
    sources: &[&dyn EventSource],
    since: Timestamp,
    agent: Option<String>,
    unreadable: &mut Unreadable,
) -> Result<Vec<Visit>, Error> {
    let filter = Filter {
        since: Some(since),
        agent,
        ..Filter::of(&[EventType::Connections, EventType::Novel])
    };
    // `None` once a second run is seen.
    let mut visits = BTreeMap::<_, Option<Visit>>::new();
    for event in events(sources, &filter, unreadable)? {
        let Some(visit) = Visit::of(event?) else { continue };
        visits
            .entry((visit.agent.clone(), visit.host.clone()))
            .and_modify(|known| *known = known.take().and_then(|known| known.joined(&visit)))
            .or_insert(Some(visit));
        if visits.len() > MOST_DESTINATIONS {
            return Err(Error::TooManyDestinations(MOST_DESTINATIONS));
        }
    }
    let mut visits: Vec<_> = visits.into_values().flatten().collect();
    visits.sort_by_key(|visit| visit.first_seen);
    Ok(visits)
}

impl Visit {
    fn of(Event { time, body, origin, .. }: Event) -> Option<Self> {
        let (destination, witness, first_seen, connections, bytes_sent) = match body {
            Body::Connections(sum) => {
                let connections = sum.bytes_sent.map_or(0, |_| sum.count);
                (sum.destination, sum.witness, sum.since, connections, sum.bytes_sent.unwrap_or(0))
            }
            // Its sum is lost if the monitor was killed.
            Body::Novel(novel) => (novel.destination, novel.witness, time, 0, 0),
            _ => return None,
        };
        let host = destination.endpoint.parse::<Endpoint>().ok()?.host;
        (!host.is_well_known() && host.as_str() != "*").then_some(Self {
            machine: origin.machine,
            agent: origin.agent?,
            server: origin.server,
            run: origin.run.or(witness.watch.map(Arc::from)),
            host: host.to_string(),
            first_seen,
            last_seen: time,
            connections,
            bytes_sent,
        })
    }

    fn joined(self, other: &Self) -> Option<Self> {
        ((&self.machine, &self.run) == (&other.machine, &other.run)).then(|| Self {
            first_seen: self.first_seen.min(other.first_seen),
            last_seen: self.last_seen.max(other.last_seen),
            connections: self.connections.saturating_add(other.connections),
            bytes_sent: self.bytes_sent.saturating_add(other.bytes_sent),
            ..self
        })
    }
}
