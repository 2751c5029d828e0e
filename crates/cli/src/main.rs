//! The `sigilo` command: parses, calls, prints.

mod baseline;
mod output;
mod watch;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use sigilo_core::Home;

/// Log redaction and egress audit for MCP servers and AI agents.
#[derive(Parser)]
#[command(name = "sigilo", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Report connections to endpoints outside the baseline
    Watch(watch::Args),
    /// Review the endpoints that agents are known to use
    Baseline(baseline::Args),
}

/// What the subcommands share.
struct Context {}

impl Context {
    /// Located on demand, so that a command that keeps no state runs without a home.
    fn home(&self) -> anyhow::Result<Home> {
        Ok(Home::locate()?)
    }
}

/// The job was done and something was found.
const FOUND: u8 = 1;
/// The job could not be done.
const FAILED: u8 = 2;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let context = Context {};
    let result = match cli.command {
        Command::Watch(args) => watch::run(args, &context),
        Command::Baseline(args) => baseline::run(args, &context),
    };
    match result {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::note(format_args!("{error:#}"));
            ExitCode::from(FAILED)
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
