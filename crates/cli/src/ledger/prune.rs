//! `sigilo prune`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use sigilo_ledger::{Ledger, Pruned};
use sigilo_monitor::evidence;
use sigilo_ship::fleet;

use crate::output::{self, counted};
use crate::shared::moment;
use crate::{Context, FOUND};

#[derive(clap::Args)]
pub struct Args {
    /// Keep this much, as in 90d [default: ledger.retention_days, or 180d]
    #[arg(long, value_name = "AGE", value_parser = moment::duration)]
    retention: Option<SignedDuration>,
    /// Prune the fleet's store at this postgres:// URL, as its administrator, and not your home
    #[arg(long, value_name = "URL")]
    fleet: Option<String>,
    /// Only say what would go
    #[arg(long)]
    dry_run: bool,
    /// Prune though the clock has jumped, or nothing was recorded for 30 days
    #[arg(long, conflicts_with = "fleet")]
    trust_clock: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let retention = args.retention.unwrap_or(context.config.retention());
    let before = moment::before(Timestamp::now(), retention);
    let Pruned { dropped, spared, unshipped, damaged } = match &args.fleet {
        Some(url) => Pruned {
            dropped: fleet::prune(&url.parse()?, before, args.dry_run)?,
            ..Pruned::default()
        },
        None => prune_home(before, &args, context)?,
    };
    let out = &mut io::stdout().lock();
    let verb = if args.dry_run { "would drop" } else { "dropped" };
    match args.json {
        true => output::json_line(
            out,
            "summary",
            &json!({"before": before, "dropped": dropped, "spared": spared, "unshipped": unshipped, "damaged": damaged, "dry_run": args.dry_run}),
        )?,
        false if args.fleet.is_some() => {
            writeln!(out, "{verb} {} that arrived before {before:.0}", counted(dropped, "event"))?
        }
        false => writeln!(
            out,
            "{verb} {} from before {before:.0}; {spared} more are still needed",
            counted(dropped, "event")
        )?,
    }
    if unshipped > 0 {
        output::note(format_args!(
            "{unshipped} of those wait to be shipped; `sigilo ship status` says where to"
        ));
    }
    if damaged > 0 {
        let events = counted(damaged, "damaged event");
        output::note(format_args!("kept {events} as evidence; run `sigilo verify`"));
        return Ok(ExitCode::from(FOUND));
    }
    Ok(ExitCode::SUCCESS)
}

fn prune_home(before: Timestamp, args: &Args, context: &Context) -> anyhow::Result<Pruned> {
    let home = context.home()?;
    context.expect_shipping(&home)?;
    Ok(match sigilo_query::read_ledger(&home)? {
        None => Pruned::default(),
        Some(ledger) if args.dry_run => ledger.prunable(before)?,
        Some(ledger) if !args.trust_clock && ledger.doubts_clock()? => {
            let due = ledger.prunable(before)?;
            ensure!(
                due.dropped == 0,
                "the clock has jumped, or nothing was recorded for 30 days; if it really is {:.0}, add --trust-clock to drop {}",
                Timestamp::now(),
                counted(due.dropped, "event")
            );
            output::note(
                "the clock is in doubt, so pruning stays stopped until you add --trust-clock",
            );
            due
        }
        Some(ledger) => {
            drop(ledger);
            let mut ledger = Ledger::open(&home)?;
            let pruned = ledger.prune(before)?;
            evidence::prune(&home, &ledger).context("cannot remove unneeded packet evidence")?;
            sigilo_lgpd::evidence::prune(&ledger)?;
            pruned
        }
    })
}
