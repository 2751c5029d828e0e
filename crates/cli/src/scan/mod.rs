//! `sigilo scan`: what has already leaked?

mod json;
mod sarif;
mod table;

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use serde::Serialize;
use sigilo_core::{Headcount, Origin, Tally};
use sigilo_scan::{Counts, Event, Finding, Inputs, Pattern, Recording, Report, Scanner};

use crate::output::{masked_path, note, note_file};
use crate::shared::progress::Progress;
use crate::shared::scanning::{find, scanner};
use crate::shared::times::Times;
use crate::{Context, FAILED, FOUND};

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 if nothing was found, 1 if something was, 2 if a file could not be read or recorded."
)]
pub struct Args {
    /// Files and folders to scan; `-` or none reads stdin
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print JSON Lines, as `--format json` does
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// How to print the results
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    /// In folders, leave out what has this name or path, such as `.git` or `*.png`; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<Pattern>,
    #[command(flatten)]
    times: Times,
    /// Keep each file's SHA-256, counts and subject tokens in the ledger, as evidence
    #[arg(long)]
    record: bool,
    /// The server that wrote the logs, for the ledger
    #[arg(long, value_name = "NAME", requires = "record")]
    server: Option<String>,
    /// The agent that the logs are of, for the ledger
    #[arg(long, value_name = "NAME", requires = "record")]
    agent: Option<String>,
}

#[derive(Clone, Copy, Eq, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Sarif,
}

/// One of the formats. Paths are masked already.
trait Printer {
    fn finding(&mut self, out: &mut Out, path: &str, finding: Finding<'_>) -> io::Result<()>;
    fn file(&mut self, out: &mut Out, path: &str, report: &Report) -> io::Result<()>;
    fn summary(&mut self, out: &mut Out, summary: &Summary) -> io::Result<()>;
}

type Out = BufWriter<io::Stdout>;

#[derive(Default, Serialize)]
struct Summary {
    files: u64,
    files_with_findings: u64,
    /// With any, every count is "at least".
    unreadable: u64,
    skipped: u64,
    #[serde(flatten)]
    counts: Counts,
    #[serde(flatten)]
    headcount: Headcount,
}

pub fn run(mut args: Args, context: Context) -> anyhow::Result<ExitCode> {
    if args.paths.is_empty() {
        ensure!(!io::stdin().is_terminal(), "name a file or a folder to scan, or pipe a log in");
        args.paths.push("-".into());
    }
    let scanner = scanner(&context, args.record, &args.times)?;
    let mut recording = None;
    if args.record {
        let (server, agent) = (args.server.map(Into::into), args.agent.map(Into::into));
        let origin = Origin { server, agent, ..Origin::this_run() };
        recording = Some(Recording::start(&scanner, context.writer(&origin)?, origin));
    }
    let inputs = find(&scanner, &args.paths, &args.exclude);
    let mut summary = Summary { skipped: inputs.skipped().len() as u64, ..Summary::default() };
    let expected = inputs.len() as u64;
    let format = if args.json { Format::Json } else { args.format };
    match scan(&scanner, inputs, format, &mut summary, recording.as_mut()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
        printed => printed.context("cannot write the output")?,
    }
    if let Some(recording) = recording {
        ensure!(
            summary.files == expected,
            "the output was closed before every file was recorded; scan again, into a file"
        );
        recording.finish().context("the record is incomplete; mend the cause and scan again")?;
    }
    if summary.counts.bytes == 0 && summary.unreadable == 0 && summary.files == expected {
        note("nothing was scanned: the paths hold no file with anything in it");
    }
    Ok(match summary {
        Summary { unreadable: 1.., .. } => FAILED.into(),
        Summary { files_with_findings: 1.., .. } => FOUND.into(),
        // Whoever closed the pipe has seen enough, but that does not make the other files clean.
        Summary { files, .. } if files < expected => FAILED.into(),
        _ => ExitCode::SUCCESS,
    })
}

fn scan(
    scanner: &Scanner,
    inputs: Inputs,
    format: Format,
    summary: &mut Summary,
    mut recording: Option<&mut Recording<'_>>,
) -> io::Result<()> {
    let redactor = scanner.redactor();
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout());
    let mut printer: Box<dyn Printer + '_> = match format {
        Format::Table => Box::new(table::Table::new(redactor)),
        Format::Json => Box::new(json::JsonLines),
        Format::Sarif => Box::new(sarif::Sarif::begin(&mut out, redactor)?),
    };
    let lists_findings = matches!(format, Format::Json | Format::Sarif);
    // A bar would be torn by results that come out on the same terminal meanwhile.
    let progress = Progress::new(inputs.bytes(), !(lists_findings && io::stdout().is_terminal()));
    // The name is masked once, at a file's first event.
    let (mut tally, mut current) = (Tally::default(), None);
    progress.show_during(scanner, || {
        scanner.run(inputs, lists_findings, |path, event| {
            let name = current.get_or_insert_with(|| masked_path(redactor, path));
            let report = match event {
                Event::Finding(finding) => {
                    let printed = printer.finding(&mut out, name, finding);
                    return printed.inspect_err(|_| summary.files_with_findings += 1);
                }
                Event::Report(report) => report,
            };
            if let Some(problem) = &report.problem {
                progress.suspend(|| note_file(redactor, "cannot read", path, problem));
            }
            if let Some(recording) = &mut recording {
                recording.file(path, &report);
            }
            summary.add(&report);
            printer.file(&mut out, name, &report)?;
            tally.merge(report.tally);
            current = None;
            Ok(())
        })
    })?;
    if summary.files > 1 {
        tally.shrink();
        summary.headcount = tally.headcount();
    }
    printer.summary(&mut out, summary)?;
    out.flush()
}

impl Summary {
    fn add(&mut self, report: &Report) {
        self.files += 1;
        self.files_with_findings += u64::from(report.counts.findings > 0);
        self.unreadable += u64::from(report.problem.is_some());
        self.counts.merge(&report.counts);
        if self.files == 1 {
            self.headcount = report.headcount.clone();
        }
    }
}
