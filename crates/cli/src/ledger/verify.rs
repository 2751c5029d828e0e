//! `sigilo verify` and `sigilo checkpoint`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, bail};
use serde::Serialize;
use sigilo_ledger::{Checkpoint, Expiry, Verdict, verify_all};
use sigilo_query::Place;

use crate::output::{self, Escaped, counted};
use crate::shared::sources::Sources;
use crate::{Context, FAILED, FOUND};

/// One every ten minutes for over five years.
const LARGEST_CHECKPOINTS_MIB: u64 = 128;

#[derive(clap::Args)]
pub struct Args {
    /// Check this evidence bundle, a ZIP or its unpacked folder, and not the ledger
    #[arg(conflicts_with_all = ["checkpoint", "from", "only"])]
    bundle: Option<PathBuf>,
    /// Trust this public key, as PEM or hexadecimal, and not the home's own; may be repeated
    #[arg(long, value_name = "FILE", requires = "bundle")]
    key: Vec<PathBuf>,
    /// Also check against the checkpoints in this file, as `sigilo checkpoint` printed them; may be repeated
    #[arg(long, value_name = "FILE")]
    checkpoint: Vec<PathBuf>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Serialize)]
struct Line<'a> {
    home: String,
    clean: bool,
    /// Why a fork in a fleet's store is harmless.
    #[serde(skip_serializing_if = "Option::is_none")]
    explanation: Option<String>,
    #[serde(flatten)]
    verdict: &'a Verdict,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    if let Some(bundle) = &args.bundle {
        return super::bundle::verify(bundle, &args.key, args.json);
    }
    let held = args
        .checkpoint
        .iter()
        .map(|path| read_checkpoints(path))
        .collect::<anyhow::Result<Vec<_>>>()?
        .concat();
    let (out, mut verdicts) = (&mut io::stdout().lock(), Vec::new());
    let mut has_failed = false;
    let (places, verifiers): (Vec<_>, _) =
        args.sources.places(context)?.verifiers(&held)?.into_iter().unzip();
    for (Place { name: home, explanation }, verdict) in
        places.into_iter().zip(verify_all(verifiers))
    {
        // One ledger that cannot be read must not hide what is wrong with the rest.
        let verdict = match verdict.with_context(|| format!("cannot verify {home}")) {
            Ok(verdict) => verdict,
            Err(error) => {
                output::note(format_args!("{error:#}"));
                has_failed = true;
                continue;
            }
        };
        let line = Line { home, clean: verdict.is_clean(), explanation, verdict: &verdict };
        if args.json { output::json_line(out, "verdict", &line) } else { print(out, &line) }?;
        verdicts.push(verdict);
    }
    // Replacing the whole ledger is the simplest tampering of all.
    let mut missing: Vec<&str> = held
        .iter()
        .map(|held| held.ledger.as_str())
        .filter(|&id| !has_failed && verdicts.iter().all(|verdict| verdict.ledger != id))
        .collect();
    missing.sort_unstable();
    missing.dedup();
    for id in &missing {
        match args.json {
            true => output::json_line(out, "missing", &serde_json::json!({"ledger": id}))?,
            false => writeln!(
                out,
                "BROKEN: a checkpoint is of the ledger {}, which is not here; it was replaced, or needs --from",
                Escaped(id)
            )?,
        }
    }
    if !missing.is_empty() || !verdicts.iter().all(Verdict::is_clean) {
        return Ok(ExitCode::from(FOUND));
    }
    if verdicts.is_empty() && !has_failed {
        bail!("there is no ledger to verify: nothing has been recorded yet");
    }
    Ok(ExitCode::from(if has_failed || context.spool_is_stuck() { FAILED } else { 0 }))
}

/// Prints the newest checkpoint of each ledger.
pub fn print_checkpoints(sources: &Sources, context: &Context) -> anyhow::Result<ExitCode> {
    let mut checkpoints = Vec::new();
    for source in sources.ledgers(context)? {
        checkpoints.extend(source.chain().checkpoints()?.pop().flatten());
    }
    if checkpoints.is_empty() {
        bail!("there is no checkpoint: nothing has been recorded yet");
    }
    checkpoints.iter().try_for_each(|checkpoint| {
        output::json_line(&mut io::stdout().lock(), "checkpoint", checkpoint)
    })?;
    Ok(ExitCode::SUCCESS)
}

fn print(
    out: &mut impl Write,
    Line { home, verdict, explanation, .. }: &Line<'_>,
) -> io::Result<()> {
    let home = Escaped(home);
    if let Some(fault) = &verdict.fault {
        writeln!(out, "{home}: BROKEN: {}", Escaped(&fault.detail))?;
    }
    for (first, last) in &verdict.unsigned {
        let events = if first == last {
            format!("event {first}")
        } else {
            format!("events {first} to {last}")
        };
        writeln!(out, "{home}: UNSIGNED: no trusted signature vouches for {events}")?;
    }
    if let Some(Expiry { through, before }) = verdict.expired {
        writeln!(
            out,
            "{home}: the store dropped its events up to {through}, as it had been silent since {before:.0}"
        )?;
    }
    if let Some(why) = explanation {
        writeln!(out, "{home}: a fork, explained: {}", Escaped(why))?;
    }
    if verdict.is_clean() {
        let signed =
            verdict.signed_at.map(|time| format!(", signed at {time:.0}")).unwrap_or_default();
        writeln!(
            out,
            "{home}: intact: {}, {} pruned{signed}",
            counted(verdict.events, "event"),
            verdict.pruned
        )?;
    }
    Ok(())
}

/// Any number of them, on a line each or pretty-printed.
fn read_checkpoints(path: &Path) -> anyhow::Result<Vec<Checkpoint>> {
    let read = || -> anyhow::Result<Vec<Checkpoint>> {
        let text = sigilo_core::disk::read_at_most(LARGEST_CHECKPOINTS_MIB, text_in(path)?)?;
        let checkpoints = serde_json::Deserializer::from_slice(&text)
            .into_iter()
            .collect::<Result<Vec<_>, _>>()?;
        Some(checkpoints).filter(|checkpoints| !checkpoints.is_empty()).context("it is empty")
    };
    read().with_context(|| format!("cannot read a checkpoint from {}", path.display()))
}

/// A file or stdin as UTF-8, whichever byte order mark it was saved with.
pub(super) fn text_in(path: &Path) -> io::Result<impl io::Read + use<>> {
    let source: Box<dyn io::Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(fs::File::open(path)?) };
    Ok(encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(source))
}
