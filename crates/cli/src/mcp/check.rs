//! `sigilo mcp check`: ask the servers what they offer now, and compare it with the pins.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::ensure;
use sigilo_core::Origin;
use sigilo_mcp::check::{self, Change, Checked, Checker, Status};
use sigilo_mcp::clients::{self, Places};
use sigilo_mcp::pins::{Kind, Verdict};
use sigilo_model::launcher::shell_word;

use super::Pins;
use crate::output::{Escaped, counted, json_line, note, note_file, table};
use crate::{Context, FAILED};

#[derive(clap::Args)]
pub struct Args {
    /// The servers to probe [default: all that are configured or remembered]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Probe the servers of this client config, and look for no others; may be repeated
    #[arg(long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// Seconds that each server gets [default: its `timeout` in sigilo.toml, or 30]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    #[command(flatten)]
    pins: Pins,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let config = context.config.mcp();
    let redactor = &context.redactor()?;
    let store = args.pins.store(context)?;
    let configs = clients::load(&Places::from_env()?, &args.file);
    let mut plan = check::plan(config, &configs, &store, redactor)?;
    if !args.names.is_empty() {
        plan.narrow_to(&args.names);
    } else if !args.file.is_empty() {
        plan.narrow_to_configs(&configs);
    }
    for (name, path, reason) in &plan.left_out {
        note_file(redactor, &format!("not probing {} of", redactor.redact(name)), path, reason);
    }
    let mut is_whole = true;
    for config in &configs {
        for problem in &config.problems {
            note_file(
                redactor,
                "cannot read",
                &config.source.path,
                redactor.redact(&problem.to_string()),
            );
            is_whole &= !args.names.is_empty() && args.file.is_empty();
        }
    }
    ensure!(
        !plan.is_empty(),
        "no server to check; add an [mcp.server.NAME] table to sigilo.toml, or name a client's config with --file"
    );
    let outbox = &context.writer(&Origin::here())?;
    let timeout = args.timeout.map(|seconds| Duration::from_secs(seconds.into()));
    let is_interrupted = &*sigilo_process::stop_flag()?;
    let checked =
        Checker { config, store, redactor, outbox, timeout, is_interrupted }.check_all(plan);
    if let Err(lost) = outbox.flush() {
        note(format_args!("the ledger lacks what was found: {}", lost.reason));
        is_whole = false;
    }
    print(&checked, args.json)?;
    let has = |status| checked.iter().any(|one| one.status == status);
    Ok(if !is_whole || has(Status::Failed) { FAILED } else { has(Status::Changed).into() }.into())
}

fn print(checked: &[Checked], as_json: bool) -> io::Result<()> {
    let out = &mut io::stdout().lock();
    let changes = || checked.iter().flat_map(|one| &one.changes);
    if as_json {
        checked.iter().try_for_each(|one| json_line(out, "server", one))?;
        return changes().try_for_each(|change| json_line(out, "change", change));
    }
    table(out, ["SERVER", "VERSION", "RESULT"], checked.iter().map(server_row))?;
    if changes().next().is_some() {
        writeln!(out)?;
        table(out, ["SERVER", "ITEM", "STATE", "VERSION"], changes().map(change_row))?;
        writeln!(out)?;
    }
    for one in checked.iter().filter(|one| one.status == Status::Changed) {
        let name = shell_word(&one.name);
        writeln!(out, "Review with: sigilo mcp approve {}", Escaped(&name))?;
    }
    Ok(())
}

fn server_row(one: &Checked) -> [String; 3] {
    let items = counted(one.items.unwrap_or(0) as u64, "item");
    let result = match one.status {
        Status::Unchanged => format!("unchanged, {items}"),
        Status::FirstUse => format!("first use, {items} pinned"),
        Status::Changed => format!("{} of {items} to review", one.changes.len()),
        Status::Failed => format!("failed: {}", one.error.as_deref().unwrap_or_default()),
    };
    [one.name.clone(), one.version.clone().unwrap_or("-".into()), result]
}

fn change_row(change: &Change) -> [String; 4] {
    let version = match (&change.version_before, &change.version_after) {
        _ if change.verdict == Verdict::Held => "-".into(),
        (Some(before), Some(after)) if before == after => format!("still {after}"),
        (Some(before), Some(after)) => format!("{before} to {after}"),
        _ => "unknown".into(),
    };
    [
        change.server.clone(),
        match change.item {
            Kind::Instructions => change.item.to_string(),
            kind => format!("{kind} {}", change.name),
        },
        change.verdict.as_str().into(),
        version,
    ]
}
