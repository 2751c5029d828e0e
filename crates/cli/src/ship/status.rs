//! `sigilo ship status` and `forget`.

use std::io;

use anyhow::ensure;
use jiff::Timestamp;
use serde::Serialize;
use sigilo_ledger::{Cursor, EventSource, Ledger};

use crate::Context;
use crate::output::{self, note};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct ForgetArgs {
    /// As `sigilo ship status` names it
    #[arg(required = true)]
    destination: Vec<String>,
}

#[derive(Serialize)]
struct Progress {
    destination: String,
    position: u64,
    waiting: u64,
    time: Option<Timestamp>,
}

pub fn show(args: &Args, context: &Context) -> anyhow::Result<()> {
    let home = context.home()?;
    context.expect_shipping(&home)?;
    let ledger = Ledger::read(&home)?;
    let mut all = Vec::new();
    for cursor in Cursor::all(&home)? {
        let position = ledger.as_ref().map_or(Ok(0), |ledger| cursor.position_in(ledger))?;
        let waiting = ledger.as_ref().map_or(Ok(0), Ledger::head)?.saturating_sub(position);
        all.push(Progress {
            destination: cursor.destination,
            position,
            waiting,
            time: cursor.time,
        });
    }
    let out = &mut io::stdout().lock();
    if all.is_empty() {
        note("nothing is shipped from this home");
    } else if args.json {
        all.iter().try_for_each(|progress| output::json_line(out, "cursor", progress))?;
    } else {
        let rows = all.into_iter().map(|Progress { destination, position, waiting, time }| {
            let time = time.map_or("never".into(), |time| format!("{time:.0}"));
            [destination, position.to_string(), waiting.to_string(), time]
        });
        output::table(out, ["DESTINATION", "SHIPPED", "WAITING", "LAST SHIPMENT"], rows)?;
    }
    Ok(())
}

pub fn forget(args: &ForgetArgs, context: &Context) -> anyhow::Result<()> {
    ensure!(
        Cursor::forget(&context.home()?, &args.destination.join(" "))?,
        "there is no such destination; `sigilo ship status` lists them"
    );
    Ok(())
}
