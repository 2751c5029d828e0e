//! `sigilo mcp`: guard MCP servers, and review what they tell the model.

mod approve;
mod audit;
mod changes;
mod check;
mod findings;
mod history;
mod install;
mod scan;
mod unused;
mod wrap;

use std::path::PathBuf;
use std::process::ExitCode;

use sigilo_mcp::pins::Store;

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
    /// Review what a guard withheld, and answer the calls that wait
    Approve(approve::Args),
    /// Show what models were told, reviewed with today's rules
    History(history::Args),
    /// Review descriptions for hidden orders
    Scan(scan::Args),
    /// List the write tools that nobody called, and print an allowlist from real use
    Unused(unused::Args),
    /// Find floating packages, plain-text secrets and unguarded servers in the clients' configs
    Audit(audit::Args),
    /// Put the servers of the clients' configs behind the guard
    Install(install::Args),
    /// Undo `install`
    Uninstall(install::Files),
}

#[derive(clap::Args)]
struct Pins {
    /// The pins file, instead of the one in sigilo.toml or the home
    #[arg(long, value_name = "FILE")]
    pins: Option<PathBuf>,
}

impl Pins {
    fn store(&self, context: &Context) -> anyhow::Result<Store> {
        Ok(Store::new(
            &context.home()?,
            self.pins.as_deref().or(context.config.mcp().pins.as_deref()),
        ))
    }
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    match args.command {
        Command::Approve(args) => approve::run(args, context),
        Command::History(args) => history::run(args, context),
        Command::Scan(args) => scan::run(args, context),
        Command::Audit(args) => audit::run(args, context),
        Command::Install(args) => install::install(args, context),
        Command::Uninstall(args) => install::uninstall(args, context),
        Command::Unused(args) => unused::run(args, context),
        Command::Wrap(args) => wrap::run(args, context),
        Command::Check(args) => check::run(args, context),
    }
}
