//! `baseline rare`: destinations that an agent reached in one run only.

use std::io::Write;

use anyhow::ensure;
use jiff::Timestamp;
use sigilo_egress::Who;
use sigilo_ledger::Unreadable;
use sigilo_monitor::Selection;
use sigilo_query::{Visit, event_sources, rare_visits};

use crate::shared::moment;
use crate::shared::sources::Sources;
use crate::{Context, output};

#[derive(clap::Args)]
pub struct Args {
    /// From this date, time or age
    #[arg(long, value_name = "WHEN", default_value = "90d", value_parser = moment::start)]
    since: Timestamp,
    #[command(flatten)]
    sources: Sources,
}

pub fn run(
    out: &mut impl Write,
    args: &Args,
    owners: &Selection,
    json: bool,
    context: &Context,
) -> anyhow::Result<()> {
    let ledgers = args.sources.ledgers(context)?;
    let agent = owners.agent.as_ref().filter(|agent| **agent != Who::any()).map(Who::to_string);
    let mut unreadable = Unreadable::default();
    let mut visits = rare_visits(&event_sources(&ledgers), args.since, agent, &mut unreadable)?;
    // Only now, since a host that another server also reaches is not rare.
    if let Some(wanted) = owners.server.as_ref().filter(|server| **server != Some(Who::any())) {
        visits.retain(|visit| visit.server.as_deref() == wanted.as_ref().map(Who::as_str));
    }
    if visits.is_empty() {
        output::note("no rare destination is on record for that time");
    } else if json {
        visits.iter().try_for_each(|visit| output::json_line(out, "rare", visit))?;
    } else {
        let heading = ["FIRST SEEN", "MACHINE", "AGENT", "SERVER", "HOST", "CONNECTIONS", "BYTES"];
        output::table(out, heading, visits.iter().map(row))?;
    }
    ensure!(unreadable.0 == 0, unreadable);
    ensure!(!context.spool_is_stuck(), "the list leaves out the events that are still spooled");
    Ok(())
}

fn row(visit: &Visit) -> [String; 7] {
    [
        format!("{:.0}", visit.first_seen),
        visit.machine.to_string(),
        visit.agent.to_string(),
        visit.server.as_deref().unwrap_or("-").into(),
        visit.host.clone(),
        visit.connections.to_string(),
        visit.bytes_sent.to_string(),
    ]
}
