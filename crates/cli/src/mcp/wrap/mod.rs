//! `sigilo mcp wrap`: the guard between a client and a server, each over its own transport.

mod egress;
mod http;
mod setup;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::{Arc, mpsc};

use clap::ArgGroup;
use clap::builder::NonEmptyStringValueParser;
use sigilo_mcp::guard::{Guard, Relays, Reporter, Upstream};
use sigilo_mcp::stdio::{LocalServer, serve_client};
use sigilo_process::Family;

use crate::{Context, FAILED};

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

/// Ends the serving: the exit code for a signal, or `None` once the client has all that the server said.
type Ending = Option<u8>;

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let ending = mpsc::channel();
    let end = ending.0.clone();
    let family = Family::start(move |code| _ = end.send(Some(code)))?;
    let policy = egress::policy(&args, context)?;
    let (guard, log) = setup::start(&args, context)?;
    let started = policy.map(|policy| egress::start(&args, policy, &log, context)).transpose();
    let (proxy, prepare) = started.inspect_err(|_| log.finish())?.unzip();
    let mut words = args.command.iter().cloned();
    let local = LocalServer {
        program: words.next().unwrap_or_default(),
        arguments: words.collect(),
        prepare,
        family: family.clone(),
        log: log.clone(),
    };
    let served = serve(&args, guard, local, ending, context);
    let code = family.finish();
    if let Some(Err(error)) = proxy.map(|proxy| proxy.finish()) {
        log.note(&sigilo_core::causes(&error));
    }
    log.finish();
    Ok(served?.unwrap_or(code).into())
}

/// Returns the exit code, unless that is to be the server's.
fn serve(
    args: &Args,
    guard: Guard,
    local: LocalServer,
    (end, ended): (mpsc::Sender<Ending>, mpsc::Receiver<Ending>),
    context: &Context,
) -> anyhow::Result<Ending> {
    let remote = args.url.as_ref().map(|url| http::remote(url, &args.header, context.redactor()?));
    let remote = remote.transpose()?;
    let upstream: Arc<dyn Upstream> = match &remote {
        Some(remote) => Arc::new(remote.clone()),
        None => Arc::new(local),
    };
    let relays = Relays::new(Arc::new(guard), upstream)?;
    if let Some(address) = &args.listen {
        return http::serve(address, args, &relays).map(|()| Some(0));
    }
    serve_client(&relays, move || _ = end.send(None))?;
    let signalled = ended.recv().unwrap_or_default();
    Ok(signalled.or(remote.filter(|remote| remote.is_lost()).map(|_| FAILED)))
}
