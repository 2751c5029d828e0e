//! `sigilo redact`.

mod child;
mod filter;
mod in_place;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use sigilo_redact::Redactor;

use crate::{Context, FAILED, is_closed_pipe, output};
use filter::Failure;

#[derive(clap::Args)]
pub struct Args {
    /// Files to mask, in order, plain, gzip or zstd; `-` or none reads stdin
    #[arg(value_name = "FILE", conflicts_with = "command")]
    files: Vec<PathBuf>,
    /// Add a keyed pseudonym to each mask, as in [CPF:3f9a1c0b2e7d4a65]
    #[arg(long)]
    tokens: bool,
    /// Replace the files with their masked form, which destroys evidence
    #[arg(long, requires = "files", conflicts_with = "command")]
    in_place: bool,
    /// Do not ask before replacing files
    #[arg(long, requires = "in_place")]
    yes: bool,
    /// Replace a file even where the system cannot tell whether it is being written
    #[arg(long, requires = "in_place")]
    dangerous_assume_closed: bool,
    /// Leave the command's stdout alone, as a stdio server needs
    #[arg(long, requires = "command")]
    stderr_only: bool,
    /// Run this command and mask its output
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(args: Args, mut context: Context) -> anyhow::Result<ExitCode> {
    if args.tokens {
        context.config = context.config.with_tokens();
    }
    let redactor = context.redactor()?;
    match args.command.split_first() {
        Some((program, arguments)) => child::run(&redactor, program, arguments, args.stderr_only),
        None if args.in_place => in_place::run(&redactor, &args),
        None if args.files.is_empty() => files(&redactor, &[PathBuf::from("-")]),
        None => files(&redactor, &args.files),
    }
}

/// Like `cat`, goes on to the next file after one that cannot be read.
fn files(redactor: &Redactor, paths: &[PathBuf]) -> anyhow::Result<ExitCode> {
    let mut out = filter::unbuffered(&io::stdout())?;
    let mut code = ExitCode::SUCCESS;
    for path in paths {
        match open(path, &out)
            .map_err(|error| Failure::Read(error.into()))
            .and_then(|input| filter::copy(redactor, input, &mut out))
        {
            Ok(()) => {}
            Err(Failure::Write(error)) => return Err(error).context("cannot write the output"),
            Err(Failure::Read(error)) => {
                output::note_file(redactor, "cannot read", path, error);
                code = ExitCode::from(FAILED);
            }
        }
    }
    Ok(code)
}

fn open(path: &Path, out: &File) -> io::Result<File> {
    let input = if path == "-" { filter::unbuffered(&io::stdin())? } else { File::open(path)? };
    if filter::is_same_file(&input, out) {
        return Err(io::Error::other("it is also the output"));
    }
    Ok(input)
}

fn report_unless_closed(error: anyhow::Error) -> bool {
    let is_reported = !is_closed_pipe(&error);
    if is_reported {
        output::note(format_args!("{error:#}"));
    }
    is_reported
}
