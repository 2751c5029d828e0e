//! `sigilo watch`: report connections to endpoints outside the baseline.

#[cfg(target_os = "linux")]
mod linux;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, bail, ensure};
use jiff::Timestamp;
use sigilo_egress::capture::{CaptureError, Interface, Recording, Source};
use sigilo_egress::{IpNet, Scope, Severity, Summary, Who};
use sigilo_monitor::{Error, PacketMonitor, Settings, Traffic, Watched};
#[cfg(target_os = "linux")]
use sigilo_process::privileges;

use crate::output::{counted, note};
use crate::shared::flags::{Location, one_agent};
use crate::shared::traffic::Printer;
use crate::{Context, FOUND};

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if nothing was novel, 1 if something was, 2 on failure. \
    If COMMAND fails, its own.")]
pub struct Args {
    /// Read a pcap or pcapng capture, plain or gzipped; `-` is stdin
    #[arg(long, short, value_name = "FILE", conflicts_with = "interface")]
    read: Option<PathBuf>,
    /// Capture on this interface
    #[arg(long, short, value_name = "NAME", default_value = "any")]
    interface: String,
    /// Add what is seen to the baseline instead of reporting it
    #[arg(long)]
    learn: bool,
    /// Exit 1 only for a novel endpoint of at least this severity: low, medium or high
    #[arg(long, value_name = "SEVERITY", default_value = "low")]
    fail_on: Severity,
    /// Also end learning on a changed tool recorded in this home; may be repeated
    #[arg(long, value_name = "HOME", conflicts_with = "read")]
    from: Vec<PathBuf>,
    /// Also print every connection and lookup
    #[arg(long)]
    all: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    location: Location,
    /// Write to this file [default: stdout; with a command, stderr]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Count everything as this agent's [default: the source address; live, `local`]
    #[arg(long, value_name = "NAME", value_parser = one_agent)]
    agent: Option<Who>,
    /// Judge only what this address or network starts; may be repeated
    #[arg(long, value_name = "CIDR", value_parser = network)]
    source: Vec<IpNet>,
    /// Watch only this cgroup and those below it, such as /system.slice/agent.service
    #[arg(long, value_name = "PATH", conflicts_with_all = ["read", "source", "command"])]
    cgroup: Option<PathBuf>,
    /// Serve Prometheus metrics on this loopback port or address
    #[arg(long, value_name = "PORT", value_parser = metrics_address, conflicts_with = "read")]
    metrics: Option<SocketAddr>,
    /// Run this command, and watch only it and whatever it starts
    #[arg(last = true, value_name = "COMMAND", conflicts_with_all = ["read", "source"])]
    command: Vec<OsString>,
}

/// Where frames come from, and whose they are.
struct Input {
    source: Box<dyn Source>,
    scope: Scope,
    /// Says what is watched live, as in `on eth0`.
    place: String,
}

impl Args {
    fn settings(&self) -> Settings {
        let live = if self.command.is_empty() { Traffic::Host } else { Traffic::Command };
        Settings {
            traffic: self.read.clone().map_or(live, Traffic::Capture),
            baseline: self.location.chosen(),
            learn: self.learn,
            other_homes: self.from.clone(),
        }
    }
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    #[cfg(target_os = "linux")]
    if linux::is_supervisor(&args) {
        return linux::supervise(&args.command);
    }
    #[cfg_attr(not(target_os = "linux"), expect(unused_mut))]
    let mut stop = sigilo_process::stop_flag().context("cannot handle signals")?;
    let settings = args.settings();
    let agent_rules = context.config.agents(sigilo_process::account::uid_of)?;
    let Input { source, scope, place } = open_input(&args)?;
    let printer = Printer::new(open_output(&args)?, &settings, args.json, args.all);
    // Nothing before this may start a thread or write to the home.
    #[cfg(target_os = "linux")]
    if args.read.is_none() {
        let baseline = settings.baseline.path().ok();
        privileges::give_up(baseline.as_deref(), args.learn, source.needs_proc())
            .context("cannot drop privileges")?;
    }

    #[cfg(target_os = "linux")]
    let scope = linux::scope_of_command(&args, context)?.unwrap_or(scope);
    let watched = Watched {
        interface: args.interface.clone(),
        scope,
        sources: args.source.clone(),
        cgroup: args.cgroup.clone(),
        agent: args.agent.clone(),
        agent_rules,
    };
    let now = Timestamp::now();
    let monitor = PacketMonitor::open(
        source,
        &watched,
        &settings,
        args.metrics,
        Box::new(printer),
        context,
        now,
    )?;
    if !args.command.is_empty() {
        #[cfg(target_os = "linux")]
        {
            stop = linux::let_command_run()?;
        }
    } else if args.read.is_none() {
        let doing = if args.learn { "learning" } else { "watching" };
        note(format_args!("{doing} {place}; Ctrl-C stops"));
    }

    let began_empty = monitor.began_empty();
    let (summary, outcome) = monitor.run(&stop);
    if summary.novel > 0 && !args.json && began_empty && !args.learn && summary.learned == 0 {
        note("the baseline is empty, so everything is novel; start with --learn");
    }
    let fails = summary.highest >= Some(args.fail_on);
    let outcome = outcome.map_err(|error| match error {
        Error::Capture(error) => anyhow::Error::new(error),
        error => error.into(),
    });
    match outcome.and_then(|()| check_nothing_was_missed(&summary, args.learn, fails)) {
        // Whoever closed the pipe has seen enough, but that does not make the traffic clean.
        Err(error) if fails && crate::is_closed_pipe(&error) => Ok(FOUND.into()),
        Err(error) if error.is::<CaptureError>() => Err(error.context(failure(&args))),
        Err(error) => Err(error),
        Ok(()) if fails => Ok(FOUND.into()),
        Ok(()) => Ok(ExitCode::SUCCESS),
    }
}

fn open_input(args: &Args) -> anyhow::Result<Input> {
    // A gateway's clients have no processes here.
    #[cfg(target_os = "linux")]
    if args.read.is_none() && args.source.is_empty() {
        return linux::open_input(args);
    }
    ensure!(args.cgroup.is_none() && args.command.is_empty(), "--cgroup and a command need Linux");
    let source: Box<dyn Source> = match &args.read {
        Some(path) => Box::new(Recording::open(path).with_context(|| failure(args))?),
        None => Box::new(Interface::open(&args.interface).with_context(|| failure(args))?),
    };
    Ok(Input { source, scope: Scope::Addresses, place: format!("on {}", args.interface) })
}

fn failure(args: &Args) -> String {
    match &args.read {
        Some(path) if path == Path::new("-") => "cannot read stdin".into(),
        Some(path) => format!("cannot read {}", path.display()),
        None => format!("cannot capture on {}", args.interface),
    }
}

fn open_output(args: &Args) -> anyhow::Result<Box<dyn Write + Send>> {
    let Some(path) = args.output.as_ref().filter(|path| *path != Path::new("-")) else {
        let is_stdout_taken = !args.command.is_empty() && args.output.is_none();
        return Ok(if is_stdout_taken { Box::new(io::stderr()) } else { Box::new(io::stdout()) });
    };
    if let Ok(target) = fs::canonicalize(path) {
        let baseline = args.location.chosen().path()?;
        let mut inputs = args.read.iter().chain([&baseline]);
        ensure!(
            !inputs.any(|input| fs::canonicalize(input).is_ok_and(|input| input == target)),
            "--output would overwrite {}, which this command reads; name another file",
            path.display()
        );
    }
    #[cfg(target_os = "linux")]
    privileges::create_for_folder_owner(path);
    Ok(Box::new(File::create(path).with_context(|| format!("cannot write {}", path.display()))?))
}

/// Traffic that could not be checked is never passed as clean.
fn check_nothing_was_missed(
    summary: &Summary,
    is_learning: bool,
    fails: bool,
) -> anyhow::Result<()> {
    if let Some((&link, &packets)) = summary.unsupported.first_key_value() {
        let skipped = format!("skipped {}", counted(packets, "packet"));
        return Err(anyhow::Error::new(CaptureError::UnsupportedLink(link)).context(skipped));
    }
    ensure!(
        summary.clipped == 0,
        "the capture's snap length is too short, and cut off {}; record again with `tcpdump -s 0`",
        counted(summary.clipped, "destination")
    );
    if summary.dropped > 0 {
        let dropped = counted(summary.dropped, "packet");
        let message = format!(
            "the kernel dropped {dropped}, so connections may have been missed; \
             watch less traffic with --interface"
        );
        if !fails && !is_learning {
            bail!(message);
        }
        note(message);
    }
    if !summary.unchecked.is_empty() {
        let shown: Vec<_> = summary.unchecked.iter().take(10).map(ToString::to_string).collect();
        let message = format!(
            "a process that was not found reached {} outside the baseline, and may be the command's: {}; \
             accept what is expected, or give the watch what eBPF needs",
            counted(summary.unchecked.len() as u64, "endpoint"),
            shown.join(", ")
        );
        ensure!(fails || is_learning, message);
        note(message);
    }
    if summary.connections + summary.lookups == summary.inbound {
        note("no outbound connection or lookup was seen, so nothing was checked");
    }
    Ok(())
}

fn network(text: &str) -> Result<IpNet, &'static str> {
    let parsed = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    parsed.map_err(|_| "expected an address or a network, such as 10.0.0.5 or 10.0.0.0/24")
}

/// `PORT`, or a loopback `ADDRESS:PORT`.
fn metrics_address(text: &str) -> Result<SocketAddr, &'static str> {
    let address = sigilo_core::net::listen_address(text)?;
    address.ip().is_loopback().then_some(address).ok_or("metrics are served on loopback only")
}
