//! One event about traffic, and whether it belongs to an incident.

use std::collections::HashSet;
use std::net::IpAddr;

use jiff::Timestamp;
use sigilo_core::Origin;
use sigilo_core::event::{Body, Event, EventType, OutboundVia, Witness};

use super::search::Search;
use super::target::{self, Target};
use crate::{Error, Trigger, Window};

pub(super) const TYPES: [EventType; 3] =
    [EventType::Novel, EventType::Connections, EventType::Outbound];

/// What the three types of event have in common.
pub(super) struct Sighting<'a> {
    pub event: &'a Event,
    /// An index into `TYPES`.
    pub kind: usize,
    pub host: String,
    pub endpoint: Option<&'a str>,
    pub port: Option<u16>,
    /// Unless it is a resolver's or a proxy's.
    pub ip: Option<IpAddr>,
    pub since: Timestamp,
    pub count: u64,
    pub bytes: Option<u64>,
    pub process: Option<&'a str>,
    pub witness: Option<&'a Witness>,
    pub is_refused: bool,
    pub is_remote: bool,
    /// A proxy recorded it, and a monitor may have too.
    pub is_proxys: bool,
}

/// A `novel` event, as far as it decides which traffic belongs with it.
#[derive(Eq, Hash, PartialEq)]
pub(super) struct Lead {
    owner: Origin,
    pub endpoint: Option<String>,
    pub host: String,
    port: Option<u16>,
    /// A flood does not name its endpoints, so all that its owner reached from then on belongs.
    pub flood: Option<Timestamp>,
}

impl<'a> Sighting<'a> {
    pub fn of(event: &'a Event) -> Option<Self> {
        let (kind, to, since, count, bytes, process, witness) = match &event.body {
            Body::Novel(it) => {
                (0, &it.destination, event.time, 1, it.bytes_sent, &it.process, &it.witness)
            }
            Body::Connections(it) => {
                (1, &it.destination, it.since, it.count, it.bytes_sent, &it.process, &it.witness)
            }
            Body::Outbound(it) => {
                return Some(Self {
                    event,
                    kind: 2,
                    host: target::name(it.host.as_deref(), it.ip),
                    endpoint: None,
                    port: it.port,
                    ip: it.ip,
                    since: it.since,
                    count: it.count,
                    bytes: None,
                    process: None,
                    witness: None,
                    is_refused: !it.decision.reached_server(),
                    is_remote: it.via == OutboundVia::Proxy,
                    is_proxys: false,
                });
            }
            _ => return None,
        };
        let is_proxied = to.is_proxied();
        Some(Self {
            event,
            kind,
            host: target::name(to.host.as_deref(), to.ip),
            endpoint: Some(&to.endpoint),
            port: to.port,
            ip: to.ip.filter(|_| to.port.is_some() && !is_proxied),
            since,
            count,
            bytes,
            process: process.name.as_deref(),
            witness: Some(witness),
            is_refused: false,
            is_proxys: process.is_from_proxy(),
            is_remote: witness.capture.is_some() || is_proxied && process.pid.is_none(),
        })
    }

    pub fn is_of(&self, target: &Target) -> bool {
        (target.covers(&self.host) || self.ip.is_some_and(|ip| ip.to_string() == target.host))
            && target.port.zip(self.port).is_none_or(|(wanted, port)| wanted == port)
    }
}

impl Lead {
    /// Others may reach the same host, or its owner another port, by right. A novel lookup says that no port was known.
    pub fn leads_to(&self, seen: &Sighting<'_>) -> bool {
        let (owner, other) = (&self.owner, &seen.event.origin);
        let is_owner = owner.run.is_some() && owner.run == other.run
            || owner.server == other.server
                && (owner.server.is_some() || owner.agent == other.agent);
        let is_port = self.port.zip(seen.port).is_none_or(|(port, other)| port == other);
        let is_place = self.host == seen.host && is_port
            || seen.endpoint.is_some() && self.endpoint.as_deref() == seen.endpoint;
        is_owner && (is_place || self.flood.is_some_and(|since| seen.event.time >= since))
    }
}

/// The alerts about the same host as the trigger's, or else those of the window.
pub(super) fn find_leads(
    search: &mut Search<'_>,
    trigger: &Trigger,
    window: &Window,
) -> Result<HashSet<Lead>, Error> {
    let mut leads = HashSet::new();
    search.each(&[EventType::Novel], window.since, |found| {
        let event = found.stored.event()?;
        if let (Body::Novel(novel), Some(seen)) = (&event.body, Sighting::of(&event))
            && match trigger {
                Trigger::Alert { destination: Some(host), .. } => *host == seen.host,
                _ => window.names(&event.origin) && window.overlaps(event.time, event.time),
            }
        {
            let (endpoint, flood) =
                (seen.endpoint.map(String::from), novel.count.map(|_| event.time));
            let owner = event.origin.clone();
            leads.insert(Lead { owner, endpoint, host: seen.host, port: seen.port, flood });
        }
        Ok(false)
    })?;
    Ok(leads)
}
