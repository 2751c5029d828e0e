//! The `sigilo` command: parses, calls, prints.

#![allow(rustdoc::broken_intra_doc_links, reason = "doc comments here are help text, not Markdown")]

#[cfg(not(unix))]
compile_error!("the sigilo command needs Linux or macOS; on Windows, build it in WSL 2");

mod baseline;
mod doctor;
mod incident;
mod ledger;
mod manual;
mod mcp;
mod output;
mod proxy;
mod redact;
mod report;
mod rules;
mod scan;
mod shared;
mod ship;
mod url;
mod watch;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use sigilo_core::{CommandConfig, Config};
use sigilo_ledger::Context;
use sigilo_redact::Redactor;

/// Log redaction and egress audit for MCP servers and AI agents.
#[derive(Parser)]
#[command(name = "sigilo", version)]
struct Cli {
    /// Configuration [default: $SIGILO_CONFIG, else sigilo.toml in $SIGILO_HOME]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Mask personal data and secrets in a stream, in files or in a command's output
    Redact(redact::Args),
    /// Find personal data and secrets that have already leaked into logs
    Scan(scan::Args),
    /// Show the masking rules, or run their examples
    Rules(rules::Args),
    /// Report connections to endpoints outside the baseline
    Watch(watch::Args),
    /// Review the endpoints that agents are known to use
    Baseline(baseline::Args),
    /// Guard MCP servers, review their tools and audit client configs
    Mcp(mcp::Args),
    /// Open an LGPD incident, work out its deadlines and export its evidence
    Incident(incident::Args),
    /// Judge URLs by the destination policy, without connecting
    Url(url::Args),
    /// Run a forward proxy that applies the destination policy and the baseline
    Proxy(proxy::Args),
    /// Show what the ledger holds
    Events(ledger::events::Args),
    /// Picture a period of the ledger as one HTML page
    Report(report::Args),
    /// Check that the ledger, or an evidence bundle, is as it was written
    Verify(ledger::verify::Args),
    /// Print the ledger's newest signed checkpoint, to be kept somewhere else
    Checkpoint(shared::sources::Sources),
    /// Print the public key that checks this home's bundles, or replace a key
    Key(ledger::key::Args),
    /// Load the events that servers wrote to their logs
    Ingest(ledger::ingest::Args),
    /// Drop the events that are older than the retention
    Prune(ledger::prune::Args),
    /// Send the ledger to PostgreSQL, a SIEM or a webhook, as it grows
    Ship(ship::Args),
    /// Check the set-up, and say how to mend what is wrong
    Doctor(doctor::Args),
    /// Print the script that completes these commands in a shell
    Completions(manual::CompletionsArgs),
    /// Write a man page for each command
    Man(manual::ManArgs),
}

/// The job was done and something was found.
const FOUND: u8 = 1;
/// The job could not be done.
const FAILED: u8 = 2;

fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|mistake| {
        if let Some(masked) =
            without_passwords(&mistake.to_string()).filter(|_| mistake.use_stderr())
        {
            clap::Error::raw(mistake.kind(), masked.trim_start_matches("error: ")).exit()
        }
        mistake.exit()
    });
    match run(cli) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let text = format!("{error:#}");
            output::note(without_passwords(&text).unwrap_or(text));
            ExitCode::from(FAILED)
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let config =
        cli.config.map_or_else(Config::discover, Config::load).and_then(CommandConfig::new);
    // To the doctor, a broken configuration is a finding.
    if let Command::Doctor(args) = &cli.command {
        return doctor::run(args, config);
    }
    let context = Context::new(config?, output::warn);
    match cli.command {
        Command::Redact(args) => redact::run(args, context),
        Command::Scan(args) => scan::run(args, context),
        Command::Rules(args) => rules::run(args, &context),
        Command::Watch(args) => watch::run(args, &context),
        Command::Baseline(args) => baseline::run(args, &context),
        Command::Mcp(args) => mcp::run(args, &context),
        Command::Incident(args) => incident::run(args, &context),
        Command::Url(args) => url::run(args, &context),
        Command::Proxy(args) => proxy::run(args, &context),
        Command::Events(args) => ledger::events::run(args, &context),
        Command::Report(args) => report::run(args, &context),
        Command::Verify(args) => ledger::verify::run(args, &context),
        Command::Checkpoint(sources) => ledger::verify::print_checkpoints(&sources, &context),
        Command::Key(args) => ledger::key::run(args, &context),
        Command::Ingest(args) => ledger::ingest::run(args, &context),
        Command::Ship(args) => ship::run(args, &context),
        Command::Prune(args) => ledger::prune::run(args, &context),
        Command::Doctor(_) => unreachable!("it needs no context"),
        Command::Completions(args) => manual::print_completions(&args, Cli::command()),
        Command::Man(args) => manual::write_pages(&args, Cli::command()),
    }
}

/// An error may quote a URL that was typed in the wrong place. `None` if this one has nothing to mask.
fn without_passwords(text: &str) -> Option<String> {
    let masked = text.contains("://").then(|| Redactor::default().redact(text).into_owned());
    masked.filter(|masked| masked != text)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
