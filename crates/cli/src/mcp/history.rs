//! `sigilo mcp history`.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use sigilo_core::text::{shortened, visible};
use sigilo_ledger::Filter;
use sigilo_mcp::pins::Company;
use sigilo_query::{History, Showing, event_sources};

use super::findings::{About, Threshold, write_findings};
use crate::output::{counted, json_line, note, table};
use crate::shared::flags::Period;
use crate::shared::sources::Sources;
use crate::{Context, FAILED, FOUND};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    period: Period,
    /// Only what this agent saw
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only this server
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    #[command(flatten)]
    threshold: Threshold,
    /// Print JSON Lines, with each definition
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sources: Sources,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let ledgers = args.sources.ledgers(context)?;
    let Period { since, until } = args.period;
    let scope = Filter { since, until, agent: args.agent, server: args.server, types: Vec::new() };
    let History { showings, definitions, unreadable } =
        History::read(&event_sources(&ledgers), &scope)?;
    let (mut rows, mut findings) = (Vec::new(), Vec::new());
    for (server, shown) in &showings {
        let (server, company) =
            (Some(&**server), Company::new(shown.values().map(|one| &*one.name)));
        for (hash, showing) in shown {
            rows.push(About {
                server,
                item: showing.kind,
                tool: &showing.name,
                hash,
                detail: showing,
            });
            if let Some(item) = definitions.get(hash) {
                findings.extend(
                    company.review(item).into_iter().map(|found| About::new(server, item, found)),
                );
            }
        }
    }
    rows.sort_by_key(|row| (row.server, row.item, row.tool, row.detail.first));
    let mut out = BufWriter::new(io::stdout().lock());
    match args.json {
        _ if rows.is_empty() => note("no guard recorded showing anything to a model in that time"),
        true => rows.iter().try_for_each(|row| json_line(&mut out, "shown", row))?,
        false => write_table(&mut out, &rows)?,
    }
    write_findings(&mut out, &mut findings, args.json)?;
    out.flush()?;
    let missing = rows.iter().filter(|row| row.detail.definition.is_none()).count() as u64;
    if missing > 0 {
        note(format_args!(
            "not reviewed, because the ledger lacks the text: {}",
            counted(missing, "definition")
        ));
    }
    if unreadable.0 > 0 {
        note(unreadable);
    }
    Ok(ExitCode::from(match args.threshold.is_met(&findings) {
        true => FOUND,
        false if missing > 0 || unreadable.0 > 0 || context.spool_is_stuck() => FAILED,
        false => 0,
    }))
}

fn write_table(out: &mut impl Write, rows: &[About<'_, &Showing>]) -> io::Result<()> {
    let zone = TimeZone::system();
    let local =
        |time: Timestamp| time.to_zoned_datetime(zone.clone()).strftime("%F %R").to_string();
    let cells = rows.iter().map(|row| {
        let Showing { first, last, runs, approved, definition, .. } = row.detail;
        let text = definition.as_ref().and_then(|all| all.as_str().or(all["description"].as_str()));
        let text = visible(text.unwrap_or_default());
        let warning = if *approved { "" } else { " (not approved)" };
        let hash = format!("{:.8}", row.hash.trim_start_matches("sha256:"));
        [
            row.label() + warning,
            hash,
            local(*first),
            local(*last),
            runs.to_string(),
            shortened(&text, 70),
        ]
    });
    table(out, ["ITEM", "HASH", "FIRST LISTED", "LAST LISTED", "RUNS", "TEXT"], cells)?;
    writeln!(out)
}
