//! `baseline rare`: destinations that an agent reached in one run only.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use anyhow::ensure;
use jiff::Timestamp;
use serde::Serialize;
use sigilo_core::event::{Body, Event, EventType};
use sigilo_egress::{Endpoint, Who};
use sigilo_ledger::{EventSource, Filter, Unreadable, merged};

use crate::ledger::{Sources, moment};
use crate::{Context, output};

const MOST_DESTINATIONS: usize = 500_000;

#[derive(clap::Args)]
pub struct Args {
    /// From this date, time or age
    #[arg(long, value_name = "WHEN", default_value = "90d", value_parser = moment::start)]
    since: Timestamp,
    #[command(flatten)]
    sources: Sources,
}

/// One agent's traffic to one host, whatever the port.
#[derive(Serialize)]
struct Visit {
    machine: Arc<str>,
    agent: Arc<str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    server: Option<Arc<str>>,
    /// The monitor's own run, where the process is not known.
    run: Option<Arc<str>>,
    /// A name, or else an address.
    host: String,
    first_seen: Timestamp,
    last_seen: Timestamp,
    connections: u64,
    bytes_sent: u64,
}

pub fn run(
    out: &mut impl Write,
    args: &Args,
    shared: &super::Args,
    context: &Context,
) -> anyhow::Result<()> {
    let ledgers = args.sources.ledgers(context)?;
    let sources: Vec<_> = ledgers.iter().map(|ledger| ledger.chain() as &dyn EventSource).collect();
    let filter = Filter {
        since: Some(args.since),
        types: vec![EventType::Connections, EventType::Novel],
        agent: shared.agent.as_ref().filter(|agent| **agent != Who::any()).map(Who::to_string),
        ..Filter::default()
    };
    let mut unreadable = Unreadable::default();
    let mut visits = single_run_visits(&sources, &filter, &mut unreadable)?;
    // Only now, since a host that another server also reaches is not rare.
    if let Some(wanted) = shared.server.as_ref().filter(|server| **server != Some(Who::any())) {
        visits.retain(|visit| visit.server.as_deref() == wanted.as_ref().map(Who::as_str));
    }
    if visits.is_empty() {
        output::note("no rare destination is on record for that time");
    } else if shared.json {
        visits.iter().try_for_each(|visit| output::json_line(out, "rare", visit))?;
    } else {
        let heading = ["FIRST SEEN", "MACHINE", "AGENT", "SERVER", "HOST", "CONNECTIONS", "BYTES"];
        output::table(out, heading, visits.iter().map(Visit::row))?;
    }
    ensure!(unreadable.0 == 0, unreadable);
    ensure!(!context.spool_is_stuck(), "the list leaves out the events that are still spooled");
    Ok(())
}

fn single_run_visits(
    sources: &[&dyn EventSource],
    filter: &Filter,
    unreadable: &mut Unreadable,
) -> anyhow::Result<Vec<Visit>> {
    let streams = sources.iter().map(|source| Ok(source.select(filter, source.head()?)));
    // `None` once a second run is seen.
    let mut visits = BTreeMap::<_, Option<Visit>>::new();
    for stored in merged(streams.collect::<anyhow::Result<Vec<_>>>()?) {
        let event = unreadable.pass_over(stored.and_then(|stored| stored.event()))?;
        let Some(visit) = event.and_then(Visit::of) else { continue };
        visits
            .entry((visit.agent.clone(), visit.host.clone()))
            .and_modify(|known| *known = known.take().and_then(|known| known.joined(&visit)))
            .or_insert(Some(visit));
        ensure!(
            visits.len() <= MOST_DESTINATIONS,
            "there are more than {MOST_DESTINATIONS} destinations; narrow --since or name an --agent"
        );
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

    fn row(&self) -> [String; 7] {
        [
            format!("{:.0}", self.first_seen),
            self.machine.to_string(),
            self.agent.to_string(),
            self.server.as_deref().unwrap_or("-").into(),
            self.host.clone(),
            self.connections.to_string(),
            self.bytes_sent.to_string(),
        ]
    }
}
