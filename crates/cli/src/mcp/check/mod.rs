//! `sigilo mcp check`: ask the servers what they offer now, and compare it with the pins.

mod child;
mod plan;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail};
use sigilo_core::{McpConfig, McpServer, Origin, Outbox};
use sigilo_mcp::clients::{self, Places};
use sigilo_mcp::http::Remote;
use sigilo_mcp::pins::{Judge, Role, Store};
use sigilo_mcp::probe::{self, Deadline, Line, Offered};
use sigilo_redact::Redactor;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::output::{note, note_file};
use crate::{Context, FAILED};
use child::Started;
use plan::Way;
use report::{Checked, Status};

const AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// The servers to probe [default: all that are configured or remembered]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Probe the servers of this client config, and look for no others; may be repeated
    #[arg(long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// Seconds that each server gets [default: its `timeout` in sigilo.toml, or 30]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// The pins file, instead of the one in sigilo.toml or the home
    #[arg(long, value_name = "FILE")]
    pins: Option<PathBuf>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

struct Checker<'a> {
    mcp: &'a McpConfig,
    store: Store,
    redactor: Redactor,
    outbox: Outbox,
    timeout: Option<Duration>,
    is_interrupted: Arc<AtomicBool>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let (mcp, redactor) = (context.config.mcp(), context.redactor()?);
    let store = Store::new(&context.home()?, args.pins.as_deref().or(mcp.pins.as_deref()));
    let configs = clients::load(&Places::from_env()?, &args.file);
    let mut plan = plan::plan(mcp, &configs, &store, &redactor)?;
    let in_files =
        configs.iter().flat_map(|config| &config.servers).filter(|_| !args.file.is_empty());
    let in_files: Vec<_> =
        in_files.map(|server| server.guard_name().unwrap_or(server.name.clone())).collect();
    let is_wanted = |name: &String| match args.names.is_empty() {
        true => args.file.is_empty() || in_files.contains(name),
        false => args.names.contains(name),
    };
    plan.ways.retain(|name, _| is_wanted(name));
    for name in &args.names {
        let unknown = || {
            Err(anyhow!(
                "no server has this name in sigilo.toml, a client's config or the guard's memory"
            ))
        };
        plan.ways.entry(name.clone()).or_insert_with(unknown);
    }
    for (name, path, reason) in plan.left_out.iter().filter(|(name, ..)| is_wanted(name)) {
        note_file(&redactor, &format!("not probing {} of", redactor.redact(name)), path, reason);
    }
    let mut is_whole = true;
    for config in &configs {
        for problem in &config.problems {
            note_file(
                &redactor,
                "cannot read",
                &config.source.path,
                redactor.redact(&problem.to_string()),
            );
            is_whole &= !args.names.is_empty() && args.file.is_empty();
        }
    }
    if plan.ways.is_empty() {
        bail!(
            "no server to check; add an [mcp.server.NAME] table to sigilo.toml, or name a client's config with --file"
        );
    }
    let checker = Checker {
        mcp,
        store,
        redactor,
        outbox: context.writer(&Origin::here())?,
        timeout: args.timeout.map(|seconds| Duration::from_secs(seconds.into())),
        is_interrupted: Arc::default(),
    };
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, checker.is_interrupted.clone())?;
    }
    let checked = checker.check_all(plan.ways.into_iter().collect());
    if let Err(lost) = checker.outbox.flush() {
        note(format_args!("the ledger lacks what was found: {}", lost.reason));
        is_whole = false;
    }
    report::print(&checked, args.json)?;
    let has = |status| checked.iter().any(|one| one.status == status);
    Ok(if !is_whole || has(Status::Failed) { FAILED } else { has(Status::Changed).into() }.into())
}

impl Checker<'_> {
    fn check_all(&self, ways: Vec<(String, anyhow::Result<Way>)>) -> Vec<Checked> {
        let workers = AT_ONCE.min(ways.len());
        let ways = Mutex::new(ways.into_iter());
        let work = || {
            let next = std::iter::from_fn(|| ways.lock().ok()?.next());
            let check = |(name, way): (String, anyhow::Result<Way>)| {
                let checked = way.and_then(|way| self.check(&name, way));
                checked
                    .unwrap_or_else(|error| Checked::failed(&name, &error))
                    .masked(&self.redactor)
            };
            next.map(check).collect::<Vec<_>>()
        };
        let mut checked: Vec<_> = thread::scope(|scope| {
            let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
            let results = workers.into_iter().map(|worker| worker.join());
            results
                .flat_map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        checked.sort_by(|one, other| one.name.cmp(&other.name));
        checked
    }

    fn check(&self, name: &str, way: Way) -> anyhow::Result<Checked> {
        let origin = Origin { server: Some(name.into()), run: None, ..Origin::here() };
        let mut judge = Judge::open(self.store.clone(), name, origin, Role::Probe)?;
        let offered = self.probe(name, way, &judge)?;
        let verdicts = offered.judge(&mut judge);
        judge.take_events().into_iter().for_each(|event| self.outbox.send_waiting(event));
        Ok(Checked::of(name, &verdicts?, &judge))
    }

    fn probe(&self, name: &str, way: Way, judge: &Judge) -> anyhow::Result<Offered> {
        let pins: Vec<_> = judge.approved().pins().collect();
        let kinds: Vec<_> = pins.iter().map(|pin| pin.item.kind).collect();
        let label = pins.iter().max_by_key(|pin| pin.since).and_then(|pin| pin.client.as_deref());
        let client = probe::persona(self.store.seen(name)?.client, label);
        let configured =
            self.mcp.server(name).map_or(McpServer::default().timeout, |table| table.timeout);
        let timeout = self.timeout.unwrap_or(configured).min(Duration::from_secs(86_400));
        let deadline =
            Deadline { at: Instant::now() + timeout, is_interrupted: &self.is_interrupted };
        let (offered, last_words) = match way {
            Way::Url(target) => {
                let remote = Remote::new(target, self.redactor.clone(), |_| ())?;
                (probe::probe(|| Line::to(&remote), &client, &kinds, deadline), None)
            }
            Way::Command(mut command) => {
                let mut started = None;
                let connect = || {
                    let (child, line) = Started::spawn(&mut command)?;
                    started = Some(child);
                    Ok(line)
                };
                let offered = probe::probe(connect, &client, &kinds, deadline);
                (offered, started.and_then(|child| child.stop(&self.redactor)))
            }
        };
        offered.map_err(|error| {
            let last_words =
                last_words.map(|words| format!("; it last logged: {words}")).unwrap_or_default();
            match error {
                probe::Error::Timeout => {
                    anyhow!("no answer within {} s (see --timeout){last_words}", timeout.as_secs())
                }
                error => anyhow!("{:#}{last_words}", anyhow::Error::new(error)),
            }
        })
    }
}
