//! `sigilo incident`: the LGPD workflow.

use std::process::ExitCode;

use crate::Context;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {}

pub fn run(args: Args, _context: &Context) -> anyhow::Result<ExitCode> {
    match args.command {}
}
