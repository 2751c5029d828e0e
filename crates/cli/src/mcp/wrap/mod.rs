//! `sigilo mcp wrap`: the guard between a client and a server, each over its own transport.

mod client;
mod http;
mod server;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use clap::ArgGroup;
use clap::builder::NonEmptyStringValueParser;
use sigilo_mcp::guard::{Guard, Switchboard, Upstream};

use crate::{Context, FAILED};

#[derive(clap::Args)]
#[command(group(ArgGroup::new("server").required(true).args(["url", "command"])))]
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
    /// Record and report what would be withheld, refused or held, and let it pass
    #[arg(long)]
    report_only: bool,
    /// Mask personal data and secrets in results before the model sees them
    #[arg(long)]
    mask_results: bool,
    /// Run this server and guard it
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let remote = args.url.as_ref().map(|url| http::remote(url, &args.header, context.redactor()?));
    let remote = remote.transpose()?;
    let upstream: Arc<dyn Upstream> = match &remote {
        Some(remote) => Arc::new(remote.clone()),
        None => Arc::new(server::Launcher::new(args.command)),
    };
    let switchboard = Switchboard::new(Arc::new(Guard {}), upstream)?;
    match &args.listen {
        Some(address) => http::serve(address, &switchboard)?,
        None => client::serve(&switchboard)?,
    }
    let is_lost = args.listen.is_none() && remote.is_some_and(|remote| remote.is_lost());
    Ok(if is_lost { FAILED.into() } else { ExitCode::SUCCESS })
}
