//! `sigilo mcp scan`.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use serde_json::json;
use sigilo_mcp::pins::{Company, Item, Kind, Saved, read_text};
use sigilo_mcp::review::{Finding, Input, Severity, inputs};

use super::Pins;
use super::findings::{About, Threshold, write_findings};
use crate::output::{counted, json_line, note, table};
use crate::{Context, FAILED, FOUND};

#[derive(clap::Args)]
pub struct Args {
    /// Review this saved `tools/list` result, or `-`, instead of what the guards have seen
    #[arg(long, value_name = "FILE", conflicts_with = "servers")]
    tools: Option<PathBuf>,
    /// Only these of the guarded servers
    #[arg(value_name = "SERVER")]
    servers: Vec<String>,
    #[command(flatten)]
    threshold: Threshold,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pins: Pins,
}

/// What one server offers. A file does not name its server.
struct Offer {
    server: Option<String>,
    items: Vec<Item>,
    is_partial: bool,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let mut offers = match &args.tools {
        Some(path) => {
            vec![saved(path).with_context(|| format!("cannot review {}", path.display()))?]
        }
        None => seen(&args, context)?,
    };
    for Offer { items, .. } in &mut offers {
        let mut hashes = HashSet::new();
        items.retain(|item| hashes.insert(item.hash.clone()));
    }
    let (mut findings, mut reaching, mut is_whole) = (Vec::new(), Vec::new(), true);
    for Offer { server, items, is_partial } in &offers {
        is_whole &= !is_partial;
        let (server, company) =
            (server.as_deref(), Company::new(items.iter().map(|item| &*item.name)));
        if let Some(server) = server.filter(|_| items.is_empty()) {
            note(format_args!("{server} was not reviewed, since it has listed nothing yet"));
            is_whole = false;
        }
        for item in items {
            findings.extend(
                company.review(item).into_iter().map(|found| About::new(server, item, found)),
            );
            reaching.extend(
                inputs(&item.value()).into_iter().map(|input| About::new(server, item, input)),
            );
        }
        // In pins, one name has a form for each client, and another while a change waits.
        if server.is_none() {
            findings.extend(namesakes(items));
        }
    }
    let mut out = BufWriter::new(io::stdout().lock());
    write_findings(&mut out, &mut findings, args.json)?;
    write_inputs(&mut out, &reaching, args.json)?;
    write_summary(&mut out, &offers, &findings, args.json)?;
    out.flush()?;
    Ok(ExitCode::from(match args.threshold.is_met(&findings) {
        true => FOUND,
        false if is_whole => 0,
        false => FAILED,
    }))
}

fn saved(path: &Path) -> anyhow::Result<Offer> {
    let text =
        if path == "-" { read_text(io::stdin()) } else { File::open(path).and_then(read_text) };
    let Saved { items, is_partial } = Saved::parse(&text?)?;
    ensure!(!items.is_empty(), "it holds no tool, prompt, template or instructions");
    if is_partial {
        note(
            "the list goes on (`nextCursor`), and its later pages were not reviewed; add them to the file",
        );
    }
    Ok(Offer { server: None, items, is_partial })
}

fn seen(args: &Args, context: &Context) -> anyhow::Result<Vec<Offer>> {
    let store = args.pins.store(context)?;
    let servers = if args.servers.is_empty() {
        Vec::from_iter(store.servers()?)
    } else {
        args.servers.clone()
    };
    let mut offers = Vec::new();
    for server in servers {
        let mut items: Vec<_> =
            store.approved(&server)?.pins().map(|pin| pin.item.clone()).collect();
        items.extend(store.pending(&server)?.into_iter().map(|pending| pending.withheld.item));
        offers.push(Offer { server: Some(server), items, is_partial: false });
    }
    ensure!(
        offers.iter().any(|offer| !offer.items.is_empty()),
        "there is nothing to review: run the server through `sigilo mcp wrap`, or give --tools FILE"
    );
    Ok(offers)
}

fn namesakes(items: &[Item]) -> impl Iterator<Item = About<'_, Finding>> {
    let mut counts = HashMap::new();
    let seconds = items.iter().filter(move |item| {
        item.kind != Kind::Instructions
            && *counts.entry((item.kind, &item.name)).and_modify(|count| *count += 1).or_insert(1)
                == 2
    });
    seconds.map(|item| {
        let finding = Finding {
            rule: "duplicate-name",
            severity: Severity::Medium,
            message: "shares its name with a different definition",
            at: "/name".into(),
            excerpt: format!("{:.100}", item.name),
        };
        About::new(None, item, finding)
    })
}

fn write_inputs(out: &mut impl Write, inputs: &[About<'_, Input>], json: bool) -> io::Result<()> {
    if json {
        return inputs.iter().try_for_each(|input| json_line(out, "input", input));
    }
    if inputs.is_empty() {
        return Ok(());
    }
    let rows = inputs.iter().map(|input| {
        [
            input.detail.kind.as_str().into(),
            input.label(),
            format!("{:.100}", input.detail.argument),
        ]
    });
    table(out, ["TAKES", "ITEM", "ARGUMENT"], rows)?;
    writeln!(out)
}

fn write_summary(
    out: &mut impl Write,
    offers: &[Offer],
    findings: &[About<'_, Finding>],
    json: bool,
) -> io::Result<()> {
    let items = || offers.iter().flat_map(|offer| &offer.items);
    let (total, tools) = (items().count(), items().filter(|item| item.kind == Kind::Tool).count());
    let [high, medium, low] = [Severity::High, Severity::Medium, Severity::Low]
        .map(|severity| findings.iter().filter(|found| found.detail.severity == severity).count());
    if json {
        let counts = json!({"items": total, "tools": tools, "findings": findings.len(), "high": high, "medium": medium, "low": low});
        return json_line(out, "summary", &counts);
    }
    let others = match total - tools {
        0 => String::new(),
        count => format!(" and {}", counted(count as u64, "other definition")),
    };
    let outcome = match findings.is_empty() {
        true => "no findings".into(),
        false => format!("{high} high, {medium} medium, {low} low"),
    };
    writeln!(out, "Reviewed {}{others}: {outcome}.", counted(tools as u64, "tool"))
}
