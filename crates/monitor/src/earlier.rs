//! The names of connections that outlast a watch. The next one joins them midway, when they no longer say where they go.

use std::net::SocketAddr;

use jiff::{SignedDuration, Timestamp};
use sigilo_core::Home;
use sigilo_core::event::{Body, Event, EventType};
use sigilo_egress::{Host, Monitor, Owner};
use sigilo_ledger::{EventSource, Filter, Ledger};

/// As long as the monitor itself keeps an idle connection.
const LOOK_BACK: SignedDuration = SignedDuration::from_hours(3);

/// Alerts come last, so that where one address had several names, a known one does not hide them.
pub fn recall_names(
    monitor: &mut Monitor,
    home: &Home,
    now: Timestamp,
) -> Result<(), sigilo_ledger::Error> {
    let Some(ledger) = Ledger::read(home)? else { return Ok(()) };
    for kind in [EventType::Connections, EventType::Novel] {
        let filter = Filter { since: now.checked_sub(LOOK_BACK).ok(), ..Filter::of(&[kind]) };
        for stored in ledger.select(&filter, ledger.head()?) {
            if let Some((owner, peer, host)) = stored?.event().ok().and_then(named_peer) {
                monitor.recall(owner, peer, host);
            }
        }
    }
    Ok(())
}

/// An event whose name was false has the address as its endpoint, and gives that instead.
fn named_peer(Event { origin, body, .. }: Event) -> Option<(Owner, SocketAddr, Host)> {
    let (destination, witness) = match body {
        Body::Connections(sum) => (sum.destination, sum.witness),
        Body::Novel(novel) => (novel.destination, novel.witness),
        _ => return None,
    };
    let owner =
        Owner::from_columns(origin.agent.as_deref()?, origin.server.as_deref().unwrap_or("-"))
            .ok()?;
    let host = destination.host.as_deref()?;
    let peer = SocketAddr::new(destination.ip?, destination.port?);
    let host =
        if destination.endpoint.starts_with(host) { Host::new(host)? } else { peer.ip().into() };
    (witness.capture.is_none() && !destination.is_proxied()).then_some((owner, peer, host))
}
