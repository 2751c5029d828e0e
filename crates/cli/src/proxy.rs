//! `sigilo proxy`: the destination policy and the baseline, for programs in any language.

use std::io;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::ensure;
use sigilo_core::Origin;
use sigilo_egress::Who;
use sigilo_http::proxy::Limits;
use sigilo_monitor::{ProxyService, ProxySetup, Settings, Traffic, proxy_policy};

use crate::Context;
use crate::output::note;
use crate::shared::flags::{Location, one_agent};
use crate::shared::traffic::Printer;

#[derive(clap::Args)]
pub struct Args {
    /// Listen on this loopback port, or at this address; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8940", value_parser = sigilo_core::net::listen_address)]
    listen: SocketAddr,
    /// Count everything as this agent's [default: `local`]
    #[arg(long, value_name = "NAME", value_parser = one_agent)]
    agent: Option<Who>,
    /// Count everything as this server's
    #[arg(long, value_name = "NAME", value_parser = one_agent)]
    server: Option<Who>,
    /// Also apply the lists under [http.tool.NAME]
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Report what the lists would refuse, and let it pass; private addresses stay refused
    #[arg(long)]
    report_only: bool,
    /// Add what passes to the baseline instead of reporting it
    #[arg(long)]
    learn: bool,
    #[command(flatten)]
    location: Location,
    /// Serve this many clients at once [default: 1024]
    #[arg(long, value_name = "COUNT")]
    max_connections: Option<NonZeroUsize>,
    /// Close a connection that is silent this long [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = idle_time)]
    idle: Option<Duration>,
    /// Also print every connection
    #[arg(long)]
    all: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let stop = sigilo_process::stop_flag()?;
    let policy = proxy_policy(args.report_only, context)?;
    ensure!(
        args.tool.as_ref().is_none_or(|tool| policy.tools().any(|known| known == tool)),
        "the configuration has no [http.tool.NAME] for this --tool; leave it out for the shared lists"
    );
    let usual = Limits::default();
    let connections = args.max_connections.map_or(usual.connections, NonZeroUsize::get);
    let limits = Limits { connections, idle: args.idle.unwrap_or(usual.idle), ..usual };
    allow_all_descriptors();

    let name = |who: &Option<Who>| who.as_ref().map(|who| who.as_str().into());
    let origin =
        Origin { agent: name(&args.agent), server: name(&args.server), ..Origin::this_run() };
    let settings = Settings {
        traffic: Traffic::Proxy,
        baseline: args.location.chosen(),
        learn: args.learn,
        other_homes: Vec::new(),
    };
    let setup = ProxySetup {
        addresses: &[args.listen],
        policy,
        tool: args.tool,
        waiver: None,
        limits,
        threads: std::thread::available_parallelism().map_or(1, |cores| cores.get().min(4)),
        origin,
        output: Box::new(Printer::new(Box::new(io::stdout()), &settings, args.json, args.all)),
        settings,
    };
    let service = ProxyService::start(setup, context)?;
    note(format_args!("listening at {}; Ctrl-C stops", service.url()));
    if !args.listen.ip().is_loopback() {
        note("the proxy asks for no password, so whoever reaches this address can use it");
    }
    while !stop.load(Ordering::Relaxed) && service.is_running() {
        std::thread::sleep(Duration::from_millis(50));
    }
    service.finish()?;
    Ok(ExitCode::SUCCESS)
}

/// The usual limit of 1,024 would be met at half as many clients.
fn allow_all_descriptors() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}

fn idle_time(text: &str) -> Result<Duration, &'static str> {
    let range = Duration::from_secs(1)..=Duration::from_secs(7 * 24 * 3600);
    let time = sigilo_core::parse_duration(text).ok().filter(|time| range.contains(time));
    time.ok_or("write it like 90s or 15m, from 1s to 7d")
}
