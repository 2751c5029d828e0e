//! `sigilo watch`: report connections to endpoints outside the baseline.

mod alert;
mod clerk;
mod drift;
mod duty;
pub mod evidence;
mod gaps;
mod keeper;
#[cfg(target_os = "linux")]
mod linux;
mod metrics;
mod printer;
mod recorder;
mod session;
mod tutor;
mod twins;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context as _, bail, ensure};
pub use clerk::{Clerk, load_baseline};
pub use duty::{Duty, Post};
use metrics::Metrics;
use printer::Printer;
use recorder::Recorder;
use session::Session;
use sigilo_core::Origin;
use sigilo_egress::capture::{CaptureError, Interface, Recording, Source};
use sigilo_egress::{IpNet, Mode, Monitor, Scope, Severity, Summary, Vantage, Who};
use sigilo_redact::Redactor;

use crate::baseline::{Location, one_agent};
use crate::output::{counted, note};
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
    #[arg(long, value_name = "PORT", value_parser = metrics::address, conflicts_with = "read")]
    metrics: Option<SocketAddr>,
    /// Run this command, and watch only it and whatever it starts
    #[arg(last = true, value_name = "COMMAND", conflicts_with_all = ["read", "source"])]
    command: Vec<OsString>,
}

/// Where frames come from, and whose they are.
struct Lookout {
    source: Box<dyn Source>,
    scope: Scope,
    /// Says what is watched live, as in `on eth0`.
    place: String,
}

impl Args {
    fn is_host_wide(&self) -> bool {
        self.read.is_none() && self.command.is_empty()
    }

    fn duty(&self) -> Duty<'_> {
        let live = if self.is_host_wide() { Post::Host } else { Post::Command };
        let post = self.read.as_deref().map_or(live, Post::Capture);
        let Self { learn, json, all, .. } = *self;
        Duty { post, location: &self.location, learn, from: &self.from, json, all }
    }
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    #[cfg(target_os = "linux")]
    if linux::is_supervisor(&args) {
        return linux::supervise(&args.command);
    }
    #[cfg_attr(not(target_os = "linux"), expect(unused_mut))]
    let mut stop = stop_on_signals().context("cannot handle signals")?;
    let agents = context.config.agents(crate::baseline::uid_of)?;
    let Lookout { source, scope, place } = open_lookout(&args)?;
    let output = open_output(&args)?;
    // Nothing before this may start a thread or write to the home.
    #[cfg(target_os = "linux")]
    if args.read.is_none() {
        linux::drop_privileges(&args, source.needs_proc())?;
    }

    let metrics = args.metrics.map(Metrics::serve).transpose()?;
    let (baseline, mode) = load_baseline(&args.duty(), context)?;
    let redactor = context.redactor()?;
    let is_unlearned = baseline.entries().len() == 0;
    let own = source.own_addresses().unwrap_or_default();
    let vantage = Vantage {
        own,
        sources: args.source.clone(),
        agent: args.agent.clone().or_else(|| command_name(&args, &redactor)),
        scope,
    };
    let mut monitor = Monitor::new(baseline, mode, vantage, move |name| redactor.redact(name));
    let mut clerk =
        Clerk::open(&args.duty(), Origin::this_run(), output, monitor.judge(), context)?;
    monitor.recognise(agents);
    if let Some(recorder) = &mut clerk.recorder {
        recorder.start(Some(&args));
    }
    if !args.command.is_empty() {
        #[cfg(target_os = "linux")]
        {
            stop = linux::let_command_run()?;
        }
    } else if args.read.is_none() {
        let doing = if args.learn { "learning" } else { "watching" };
        note(format_args!("{doing} {place}; Ctrl-C stops"));
    }

    let (summary, outcome) = Session { source, monitor, clerk, metrics, mode }.run(&stop);
    if summary.novel > 0 && !args.json && is_unlearned && !args.learn && summary.learned == 0 {
        note("the baseline is empty, so everything is novel; start with --learn");
    }
    let fails = summary.highest >= Some(args.fail_on);
    match outcome.and_then(|()| check_nothing_was_missed(&summary, mode, fails)) {
        // Whoever closed the pipe has seen enough, but that does not make the traffic clean.
        Err(error) if fails && crate::is_closed_pipe(&error) => Ok(FOUND.into()),
        Err(error) if error.is::<CaptureError>() => Err(error.context(failure(&args))),
        Err(error) => Err(error),
        Ok(()) if fails => Ok(FOUND.into()),
        Ok(()) => Ok(ExitCode::SUCCESS),
    }
}

fn open_lookout(args: &Args) -> anyhow::Result<Lookout> {
    // A gateway's clients have no processes here.
    #[cfg(target_os = "linux")]
    if args.read.is_none() && args.source.is_empty() {
        return linux::open_lookout(args);
    }
    ensure!(args.cgroup.is_none() && args.command.is_empty(), "--cgroup and a command need Linux");
    let source: Box<dyn Source> = match &args.read {
        Some(path) => Box::new(Recording::open(path).with_context(|| failure(args))?),
        None => Box::new(Interface::open(&args.interface).with_context(|| failure(args))?),
    };
    Ok(Lookout { source, scope: Scope::Addresses, place: format!("on {}", args.interface) })
}

/// Without `--agent`, a command is known by its package, script or program.
fn command_name(args: &Args, redactor: &Redactor) -> Option<Who> {
    let words: Vec<_> = args.command.iter().map(|word| word.to_string_lossy()).collect();
    let name = sigilo_model::launcher::parse(&words).name;
    (!words.is_empty()).then(|| Who::called(&redactor.redact(&name)))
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
        let baseline = args.location.path()?;
        let mut inputs = args.read.iter().chain([&baseline]);
        ensure!(
            !inputs.any(|input| fs::canonicalize(input).is_ok_and(|input| input == target)),
            "--output would overwrite {}, which this command reads; name another file",
            path.display()
        );
    }
    #[cfg(target_os = "linux")]
    linux::create_for_folder_owner(path);
    Ok(Box::new(File::create(path).with_context(|| format!("cannot write {}", path.display()))?))
}

/// A signal asks for an orderly end.
pub fn stop_on_signals() -> io::Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGINT, SIGTERM};
        // `timeout` and `sudo` can deliver one twice, so a repeat must not cut the end short.
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, stop.clone())?;
        }
    }
    Ok(stop)
}

/// Traffic that could not be checked is never passed as clean.
fn check_nothing_was_missed(summary: &Summary, mode: Mode, fails: bool) -> anyhow::Result<()> {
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
        if !fails && mode == Mode::Watch {
            bail!(message);
        }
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
