//! Setting up a scan of files, for `scan` and for an incident that starts from logs.

use std::convert::Infallible;
use std::path::PathBuf;

use anyhow::{Context as _, ensure};
use sigilo_core::Origin;
use sigilo_scan::{Event, Inputs, Pattern, Recording, Scanner};

use super::progress::Progress;
use super::times::Times;
use crate::Context;
use crate::output::note_file;

pub fn scanner(context: &Context, records: bool, times: &Times) -> anyhow::Result<Scanner> {
    // Tokens in masks would need the home's key, and a plain scan leaves nothing on disk.
    let redactor = context.config.clone().without_tokens().redactor()?;
    let scanner = match records {
        true => Scanner::with_key(redactor, context.token_key()?).with_digests(),
        false => Scanner::new(redactor)?,
    };
    Ok(times.apply(scanner))
}

pub fn find(scanner: &Scanner, paths: &[PathBuf], exclude: &[Pattern]) -> Inputs {
    let inputs = Inputs::find(paths, exclude);
    for skipped in inputs.skipped() {
        note_file(scanner.redactor(), "skipped", &skipped.path, skipped.reason);
    }
    inputs
}

/// Scans into the ledger as `scan --record` does, but prints only the problems.
pub fn record(
    paths: &[PathBuf],
    times: &Times,
    origin: &Origin,
    context: &Context,
) -> anyhow::Result<()> {
    let scanner = scanner(context, true, times)?;
    let inputs = find(&scanner, paths, &[]);
    let mut recording = Recording::start(&scanner, context.writer(origin)?, origin.clone());
    let progress = Progress::new(inputs.bytes(), true);
    let mut bytes = 0;
    let Ok(()) = progress.show_during(&scanner, || {
        scanner.run(inputs, false, |path, event| {
            if let Event::Report(report) = event {
                if let Some(problem) = &report.problem {
                    progress
                        .suspend(|| note_file(scanner.redactor(), "cannot read", path, problem));
                }
                recording.file(path, &report);
                bytes += report.counts.bytes;
            }
            Ok::<(), Infallible>(())
        })
    });
    recording.finish().context("the record is incomplete; mend the cause and try again")?;
    ensure!(bytes > 0, "the paths hold no file with anything that could be read");
    Ok(())
}
