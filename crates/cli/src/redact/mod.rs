//! `sigilo redact`.

mod child;
mod in_place;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use clap::builder::NonEmptyStringValueParser;
use sigilo_core::Origin;
use sigilo_core::event::Component;
use sigilo_ledger::WrappedRun;
use sigilo_process::{is_same_file, unbuffered};
use sigilo_redact::Redactor;
use sigilo_scan::{CopyError, copy_masked};

use crate::{Context, FAILED, output};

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
    /// The command's name in the ledger [default: that of its script or program]
    #[arg(long, value_name = "NAME", requires = "command", value_parser = NonEmptyStringValueParser::new())]
    server: Option<String>,
    /// The agent that the command serves, for the ledger
    #[arg(long, value_name = "NAME", requires = "command", value_parser = NonEmptyStringValueParser::new())]
    agent: Option<String>,
    /// Keep the command's run, counts and subject tokens out of the ledger
    #[arg(long, requires = "command", conflicts_with_all = ["server", "agent"])]
    no_record: bool,
    /// Run this command and mask its output
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(args: Args, mut context: Context) -> anyhow::Result<ExitCode> {
    if args.tokens {
        context = Context::new(context.config.with_tokens(), context.warn);
    }
    match args.command.split_first() {
        Some((program, arguments)) if args.no_record => {
            child::run(&context.redactor()?, program, arguments, args.stderr_only, None)
        }
        Some((program, arguments)) => {
            let run = recorded_run(&args, &context)?;
            child::run(&run.redactor.clone(), program, arguments, args.stderr_only, Some(run))
        }
        None if args.in_place => in_place::run(&context.redactor()?, &args),
        None if args.files.is_empty() => files(&context.redactor()?, &[PathBuf::from("-")]),
        None => files(&context.redactor()?, &args.files),
    }
}

fn recorded_run(args: &Args, context: &Context) -> anyhow::Result<WrappedRun> {
    let mut run = WrappedRun::new(Component::Redact, context)?;
    let server = args.server.clone().unwrap_or_else(|| {
        let words: Vec<_> = args.command.iter().map(|word| word.to_string_lossy()).collect();
        run.redactor.redact(&sigilo_model::launcher::parse(&words).name).into_owned()
    });
    run.origin = Origin::of_server(&server);
    run.origin.agent = run.origin.agent.or(args.agent.as_deref().map(Into::into));
    Ok(run)
}

/// Like `cat`, goes on to the next file after one that cannot be read.
fn files(redactor: &Redactor, paths: &[PathBuf]) -> anyhow::Result<ExitCode> {
    let mut out = unbuffered(&io::stdout())?;
    let mut code = ExitCode::SUCCESS;
    for path in paths {
        match open(path, &out)
            .map_err(|error| CopyError::Read(error.into()))
            .and_then(|input| copy_masked(redactor, &input, &mut out, None))
        {
            Ok(()) => {}
            Err(CopyError::Write(error)) => return Err(error).context("cannot write the output"),
            Err(CopyError::Read(error)) => {
                output::note_file(redactor, "cannot read", path, error);
                code = ExitCode::from(FAILED);
            }
        }
    }
    Ok(code)
}

fn open(path: &Path, out: &File) -> io::Result<File> {
    let input = if path == "-" { unbuffered(&io::stdin())? } else { File::open(path)? };
    // Appending a file to itself would never end.
    if is_same_file(&input, out) && input.metadata()?.is_file() {
        return Err(io::Error::other("it is also the output"));
    }
    Ok(input)
}
