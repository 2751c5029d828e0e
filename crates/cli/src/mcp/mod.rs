//! `sigilo mcp`: guard MCP servers, and review what they tell the model.

use std::process::ExitCode;

use crate::Context;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    match args.command {}
}
