//! `sigilo incident`: the LGPD workflow.

mod deadline;
mod edit;
mod export;
mod list;
mod open;
mod show;
mod subjects;

use std::process::ExitCode;

use crate::Context;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Enter an incident in the register, with a copy of its evidence and a count of who is affected
    Open(Box<open::Args>),
    /// Search for an incident's evidence again, for a complement
    Gather(open::GatherArgs),
    /// Work out the legal terms that follow from a date of awareness
    Deadline(deadline::Args),
    /// Answer what only people know, at the terminal or from a file
    Edit(edit::Args),
    /// Show the findings, the missing answers and the time left
    Show(show::Args),
    /// Print the register of incidents, reported or not
    List(list::Args),
    /// Find the affected people in the controller's own list
    Subjects(subjects::Args),
    /// Write the report, the draft notice and the signed evidence bundle
    Export(export::Args),
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    match args.command {
        Command::Open(args) => open::run(*args, context),
        Command::Gather(args) => open::gather(args, context),
        Command::Deadline(args) => deadline::run(args, context),
        Command::Edit(args) => edit::run(args, context),
        Command::Show(args) => show::run(args, context),
        Command::List(args) => list::run(args, context),
        Command::Subjects(args) => subjects::run(args, context),
        Command::Export(args) => export::run(args, context),
    }
}
