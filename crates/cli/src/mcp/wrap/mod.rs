//! `sigilo mcp wrap`: the guard between a client and a server, each over its own transport.

mod callers;
mod client;
mod egress;
mod family;
mod http;
mod registries;
mod report;
mod server;
mod setup;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::{Arc, mpsc};

use clap::ArgGroup;
use clap::builder::NonEmptyStringValueParser;
use sigilo_mcp::guard::{Guard, Switchboard, Upstream};

use crate::proxy::Service;
use crate::{Context, FAILED};
use client::Ending;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("server").required(true).args(["url", "command"])))]
// The generated usage leaves out the `--`.
#[command(override_usage = "sigilo mcp wrap [OPTIONS] --name <NAME> -- <CMD>...
       sigilo mcp wrap [OPTIONS] --name <NAME> --url <URL>")]
pub struct Args {
    /// The server's name in the pins, the configuration and the ledger
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    name: String,
    /// The agent that the server works for
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    agent: Option<String>,
    /// Guard the server at this address
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// A header for the server at --url; may be repeated
    #[arg(long, value_name = "NAME: VALUE", requires = "url")]
    header: Vec<String>,
    /// Serve clients over HTTP at this loopback address, not over stdio
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Let every account on this machine use --listen, and so the server's credentials
    #[arg(long, requires = "listen")]
    dangerous_any_user: bool,
    /// Record and report what would be withheld, refused or held, and let it pass
    #[arg(long)]
    report_only: bool,
    /// Mask personal data and secrets in results before the model sees them
    #[arg(long)]
    mask_results: bool,
    /// Send the server's HTTP and HTTPS through a proxy that applies [http] and the baseline
    #[arg(long, conflicts_with = "url")]
    egress_proxy: bool,
    /// Run this server and guard it
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let ending = mpsc::channel();
    let end = ending.0.clone();
    let family = family::Family::start(move |code| _ = end.send(Some(code)))?;
    let policy = egress::policy(&args, context)?;
    let (guard, report) = setup::start(&args, context)?;
    let started = policy.map(|policy| egress::start(&args, policy, &report, context)).transpose();
    let (proxy, egress) = started.inspect_err(|_| report.finish())?.unzip();
    let mut words = args.command.iter().cloned();
    let (program, arguments) = (words.next().unwrap_or_default(), words.collect());
    let launcher = server::Launcher {
        program,
        arguments,
        egress,
        family: family.clone(),
        report: report.clone(),
    };
    let served = serve(&args, guard, launcher, ending, context);
    let code = family.finish();
    if let Some(Err(error)) = proxy.map(Service::finish) {
        report.log.note(&format!("{error:#}"));
    }
    report.finish();
    Ok(served?.unwrap_or(code).into())
}

/// Returns the exit code, unless that is to be the server's.
fn serve(
    args: &Args,
    guard: Guard,
    launcher: server::Launcher,
    ending: (mpsc::Sender<Ending>, mpsc::Receiver<Ending>),
    context: &Context,
) -> anyhow::Result<Ending> {
    let remote = args.url.as_ref().map(|url| http::remote(url, &args.header, context.redactor()?));
    let remote = remote.transpose()?;
    let upstream: Arc<dyn Upstream> = match &remote {
        Some(remote) => Arc::new(remote.clone()),
        None => Arc::new(launcher),
    };
    let switchboard = Switchboard::new(Arc::new(guard), upstream)?;
    if let Some(address) = &args.listen {
        return http::serve(address, args, &switchboard).map(|()| Some(0));
    }
    let signalled = client::serve(&switchboard, ending)?;
    Ok(signalled.or(remote.filter(|remote| remote.is_lost()).map(|_| FAILED)))
}
