//! `sigilo prune`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context as _;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use sigilo_ledger::{Ledger, Pruned};

use super::moment;
use crate::Context;
use crate::output::{self, counted};
use crate::watch::evidence;

#[derive(clap::Args)]
pub struct Args {
    /// Keep this much, as in 90d [default: ledger.retention_days, or 180d]
    #[arg(long, value_name = "AGE", value_parser = moment::duration)]
    retention: Option<SignedDuration>,
    /// Only say what would go
    #[arg(long)]
    dry_run: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let (home, before) = (
        context.home()?,
        moment::before(Timestamp::now(), args.retention.unwrap_or(context.config.retention())),
    );
    let Pruned { dropped, spared } = match super::read(&home)? {
        None => Pruned::default(),
        Some(ledger) if args.dry_run => ledger.prunable(before)?,
        Some(ledger) => {
            drop(ledger);
            let mut ledger = Ledger::open(&home)?;
            let pruned = ledger.prune(before)?;
            evidence::prune(&home, &ledger).context("cannot remove unneeded packet evidence")?;
            sigilo_lgpd::evidence::prune(&ledger)?;
            pruned
        }
    };
    let out = &mut io::stdout().lock();
    let verb = if args.dry_run { "would drop" } else { "dropped" };
    match args.json {
        true => output::json_line(
            out,
            "summary",
            &json!({"before": before, "dropped": dropped, "spared": spared, "dry_run": args.dry_run}),
        )?,
        false => writeln!(
            out,
            "{verb} {} from before {before:.0}; {spared} more are still needed",
            counted(dropped, "event")
        )?,
    }
    Ok(ExitCode::SUCCESS)
}
