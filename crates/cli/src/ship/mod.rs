//! `sigilo ship`.

mod destinations;
mod status;
mod store;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::thread;

use anyhow::ensure;
use serde_json::json;
use sigilo_core::Origin;
use sigilo_ship::{Failure, Shipper, Step};

use crate::output::{self, Escaped, note};
use crate::shared::destinations::{HAS_FOUND, configured};
use crate::{Context, FAILED, FOUND};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
#[command(after_help = "Without a destination, it ships to those under [ship] in sigilo.toml.\n\n\
    Exit status with --once: 0 if all is shipped, 1 if the fleet's store found a fork or a collector \
    refused an event, 2 if a destination failed.")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    destinations: destinations::Args,
    /// Ship what there is now and exit, with no retries
    #[arg(long)]
    once: bool,
    /// Print JSON Lines
    #[arg(long, requires = "once")]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show how far each destination has got
    Status(status::Args),
    /// Give up on a destination, so that it no longer holds back pruning
    Forget(status::ForgetArgs),
    /// Make the tables and roles of a fleet's store in a PostgreSQL database
    Setup(store::SetupArgs),
    /// Mark a fork in a fleet's store as harmless
    Explain(store::ExplainArgs),
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    match args.command {
        Some(Command::Status(args)) => status::show(&args, context),
        Some(Command::Forget(args)) => status::forget(&args, context),
        Some(Command::Setup(args)) => store::set_up(&args),
        Some(Command::Explain(args)) => store::explain(&args, context),
        None => return ship(&args, context),
    }
    .map(|()| ExitCode::SUCCESS)
}

fn ship(args: &Args, context: &Context) -> anyhow::Result<ExitCode> {
    let destinations = args.destinations.chosen(context.config.ship())?;
    ensure!(
        !destinations.is_empty(),
        "there is nowhere to ship to; give a destination, or set one under [ship] in sigilo.toml"
    );
    let home = context.home()?;
    let config = context.config.ship();
    let named: Vec<_> = configured(config).unwrap_or_default().iter().map(|it| it.name()).collect();
    let mut shippers = Vec::new();
    for destination in destinations {
        let name = destination.name();
        let setting =
            config.settings().find(|(kind, _)| name.starts_with(kind) && named.contains(&name));
        shippers.push(Shipper::new(&home, destination, setting.map(|(_, setting)| setting))?);
    }
    context.expect_shipping(&home)?;
    if args.once {
        return ship_once(shippers, args.json, context);
    }
    // On a host with only servers, nothing else chains their spool in, signs or prunes.
    let _upkeep = context.writer(&Origin::here())?;
    let (ended, first_end) = std::sync::mpsc::channel();
    for mut shipper in shippers {
        let (name, ended) = (shipper.name().to_owned(), ended.clone());
        note(format_args!("shipping to {name}"));
        let follower = thread::spawn(move || {
            shipper.follow(|step| match step {
                Step::Failed(why) => note(format_args!("{name}: {why}; trying again")),
                Step::Recovered => note(format_args!("{name}: shipping again")),
            })
        });
        thread::spawn(move || ended.send(follower.join()));
    }
    // Ending with the first follower lets a supervisor start all of them again.
    match first_end.recv() {
        Ok(Ok(closed)) => Err(closed.into()),
        _ => Ok(ExitCode::from(FAILED)),
    }
}

/// Results go to stderr unless they are JSON, since stdout may be a destination.
fn ship_once(shippers: Vec<Shipper>, json: bool, context: &Context) -> anyhow::Result<ExitCode> {
    let mut has_failed = context.spool_is_stuck();
    for mut shipper in shippers {
        let failure = shipper.catch_up().err();
        if let Some(closed) = failure.as_ref().and_then(Failure::closed_stream) {
            return Err(closed.into());
        }
        let failure = failure.map(|failure| failure.to_string());
        let (name, position) = (shipper.name(), shipper.position()?);
        if json {
            let line = json!({"destination": name, "position": position, "error": failure});
            output::json_line(&mut io::stdout().lock(), "shipped", &line)?;
        }
        match &failure {
            Some(why) => note(format_args!("{name}: {why}")),
            None if json => {}
            None => writeln!(io::stderr(), "{}: shipped through event {position}", Escaped(name))?,
        }
        has_failed |= failure.is_some();
    }
    Ok(ExitCode::from(match (has_failed, HAS_FOUND.load(Ordering::Relaxed)) {
        (true, _) => FAILED,
        (false, true) => FOUND,
        (false, false) => 0,
    }))
}
