//! `sigilo mcp history`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use sigilo_core::event::{Body, Event, EventType};
use sigilo_core::text::shortened;
use sigilo_core::text::visible;
use sigilo_ledger::{Filter, merged};
use sigilo_mcp::pins::{Company, Item, Kind};

use super::findings::{About, Threshold, write_findings};
use crate::ledger::{Period, Source, Sources};
use crate::output::{counted, json_line, note, table};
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

/// When one definition was shown.
#[derive(Serialize)]
struct Showing {
    first: Timestamp,
    last: Timestamp,
    runs: u64,
    /// False if a guard that only reports ever let it through unapproved.
    approved: bool,
    /// Null if the ledgers lack it.
    definition: Option<serde_json::Value>,
    #[serde(skip)]
    kind: Kind,
    #[serde(skip)]
    name: String,
}

/// By server and hash.
type Showings = BTreeMap<Arc<str>, BTreeMap<String, Showing>>;

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let ledgers = args.sources.ledgers(context)?;
    let mut showings = showings(&ledgers, &args)?;
    let definitions = definitions(&ledgers, &showings)?;
    for (hash, showing) in showings.values_mut().flatten() {
        showing.definition = definitions.get(hash).map(Item::value);
    }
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
    Ok(ExitCode::from(match args.threshold.is_met(&findings) {
        true => FOUND,
        false if missing > 0 || context.spool_is_stuck() => FAILED,
        false => 0,
    }))
}

fn showings(ledgers: &[Source], args: &Args) -> anyhow::Result<Showings> {
    let filter = |types: &[EventType], since, until| Filter {
        since,
        until,
        types: types.to_vec(),
        agent: args.agent.clone(),
        server: args.server.clone(),
    };
    // What a run listed before the period was still before the model if the run lasted into it.
    let mut lasting = HashSet::new();
    if args.period.since.is_some() {
        for event in events(
            ledgers,
            &filter(
                &[EventType::Alive, EventType::Call, EventType::Listed, EventType::Stop],
                args.period.since,
                None,
            ),
        ) {
            lasting.extend(event?.origin.run);
        }
    }
    let mut showings = Showings::new();
    for event in events(ledgers, &filter(&[EventType::Listed], None, args.period.until)) {
        let Event { time, body: Body::Listed(listed), origin, .. } = event? else { continue };
        let lasts = origin.run.is_some_and(|run| lasting.contains(&run));
        if args.period.since.is_some_and(|since| time < since) && !lasts {
            continue;
        }
        let of_server = showings.entry(origin.server.unwrap_or_default()).or_default();
        for entry in listed.items.into_iter().filter(|entry| entry.shown) {
            let Some(kind) = entry.item.known() else {
                anyhow::bail!(
                    "the ledger has an item of the kind {:?}, which needs a newer Sigilo",
                    entry.item.as_str()
                );
            };
            let is_approved = entry.is_approved();
            let showing = of_server.entry(entry.hash).or_insert(Showing {
                first: time,
                last: time,
                runs: 0,
                approved: true,
                definition: None,
                kind,
                name: entry.name,
            });
            (showing.last, showing.runs) = (time, showing.runs + 1);
            showing.approved &= is_approved;
        }
    }
    Ok(showings)
}

/// By the hash that the text really has.
fn definitions(ledgers: &[Source], showings: &Showings) -> anyhow::Result<HashMap<String, Item>> {
    let wanted: HashSet<_> = showings.values().flat_map(BTreeMap::keys).collect();
    let mut definitions = HashMap::new();
    let filter = Filter::of(&[EventType::Definition]);
    let mut stored = events(ledgers, &filter);
    while definitions.len() < wanted.len()
        && let Some(event) = stored.next()
    {
        if let Body::Definition(stored) = event?.body
            && wanted.contains(&stored.hash)
            && let Some(Ok(item)) = stored.item.known().map(|kind| Item::parse(kind, &stored.json))
            && wanted.contains(&item.hash)
        {
            definitions.insert(item.hash.clone(), item);
        }
    }
    Ok(definitions)
}

fn events<'a>(
    ledgers: &'a [Source],
    filter: &'a Filter,
) -> impl Iterator<Item = Result<Event, sigilo_ledger::Error>> + 'a {
    merged(ledgers.iter().map(|ledger| ledger.chain().select(filter, u64::MAX)))
        .map(|stored| stored?.event())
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
