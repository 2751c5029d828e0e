//! `sigilo ingest`: loads the events that servers with a read-only disk wrote to their logs.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use serde::Deserialize;
use serde_json::json;
use sigilo_core::event::MARKER;
use sigilo_ledger::{Imported, Importer, Ledger};
use sigilo_redact::Redactor;

use crate::output::{self, counted, note};
use crate::{Context, FAILED};

/// Events are far shorter; the rest of a longer line is skipped.
const LONGEST_LINE: u64 = 256 << 10;

/// What log collectors put before a line: kubectl's pod, Compose's service, syslog's header, a time, CRI's stream.
/// An event after anything else is text that somebody got the server to log.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u) ^ (?: \[pod/[\w./-]+\]\x20 | [\w.-]+\x20+\|\x20 )?
        (?: (?: [0-9T:.,+Z-]{19,40} | [A-Z][a-z]{2}\x20[\x20\d]\d\x20[\d:.]{8,15} ) \x20 (?: std(?:out|err)\x20F\x20 | [\w.-]+\x20[\w.@-]+\[\d+\]:\x20 )? )? $";
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(clap::Args)]
pub struct Args {
    /// Logs that hold events; `-` or none reads stdin
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

/// Docker's and Fluent Bit's record, or journald's.
#[derive(Deserialize)]
struct Wrapped {
    #[serde(alias = "MESSAGE")]
    log: String,
}

pub fn run(mut args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    if args.files.is_empty() {
        args.files.push("-".into());
    }
    let (redactor, mut ledger) = (context.redactor()?, Ledger::open(&context.home()?)?);
    let (mut importer, mut embedded, mut has_failed) = (ledger.importer(), 0, false);
    for path in &args.files {
        if let Err(error) = load(path, &mut importer, &redactor, &mut embedded) {
            output::note_file(&redactor, "cannot load", path, format_args!("{error:#}"));
            has_failed = true;
        }
    }
    let Imported { added, known, unreadable } = importer.finish()?;
    if unreadable > 0 {
        note(format_args!("{} cut or garbled, and recorded as a gap", counted(unreadable, "line")));
    }
    if embedded > 0 {
        note(format_args!(
            "{} had an event inside other text, which anybody could have put there, and were not loaded",
            counted(embedded, "line")
        ));
    }
    let out = &mut io::stdout().lock();
    match args.json {
        true => output::json_line(
            out,
            "summary",
            &json!({"added": added, "known": known, "unreadable": unreadable, "embedded": embedded}),
        )?,
        false => writeln!(out, "added {}; {known} were there already", counted(added, "event"))?,
    }
    Ok(ExitCode::from(if has_failed || unreadable > 0 { FAILED } else { 0 }))
}

fn load(
    path: &Path,
    importer: &mut Importer<'_>,
    redactor: &Redactor,
    embedded: &mut u64,
) -> anyhow::Result<()> {
    let source: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let (mut text, mut line) = (BufReader::new(sigilo_scan::open_text(source)?), Vec::new());
    loop {
        // Under `kubectl logs -f` the next line may be long in coming.
        if text.buffer().is_empty() && path == "-" {
            importer.commit()?;
        }
        line.clear();
        match text.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64 {
            0 => return Ok(()),
            LONGEST_LINE if !line.ends_with(b"\n") => _ = text.skip_until(b'\n')?,
            _ => {}
        }
        let whole = String::from_utf8_lossy(&line);
        if !whole.contains("sigilo") {
            continue;
        }
        let whole = whole.trim_start_matches('\u{feff}');
        let line =
            serde_json::from_str(whole).map_or(Cow::Borrowed(whole), |Wrapped { log }| log.into());
        match line.find(MARKER) {
            Some(start) if PREFIX.is_match(&line[..start]) => {
                importer.log_line(line[start..].as_bytes(), redactor)?
            }
            Some(_) => *embedded += 1,
            None => *embedded += u64::from(line.contains(r#"{\"sigilo\":"#)),
        }
    }
}
