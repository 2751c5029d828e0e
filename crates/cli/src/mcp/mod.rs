//! `sigilo mcp`: guard MCP servers, and review what they tell the model.

mod check;
mod unused;
mod wrap;

use std::process::ExitCode;

use crate::Context;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Guard a server: pin its definitions, check its calls and mask its logs
    Wrap(wrap::Args),
    /// Probe the servers, and report what differs from the pins
    Check(check::Args),
    /// List the write tools that nobody called, and print an allowlist from real use
    Unused(unused::Args),
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    match args.command {
        Command::Unused(args) => unused::run(args, context),
        Command::Wrap(args) => wrap::run(args, context),
        Command::Check(args) => check::run(args, context),
    }
}
