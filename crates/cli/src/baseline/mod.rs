//! `sigilo baseline`: review and change the endpoints that agents are known to use.

mod account;
mod journal;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

pub use account::actor;
use anyhow::{Context as _, bail};
pub use journal::{Journal, UNRECORDED, full_path, origin_of};
use serde::Serialize;
use sigilo_core::Origin;
use sigilo_core::event::{ChangedVia, Witness};
use sigilo_egress::{
    Baseline, BaselineFile, Endpoint, Entry, Host, Owner, Service, SyntaxError, Transport, Who,
};

use crate::{Context, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    location: Location,
    /// Only this agent, as `watch` names it [default: every agent]
    #[arg(long, global = true, value_name = "NAME")]
    agent: Option<Who>,
    /// Print JSON Lines
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the known endpoints
    Show,
    /// Add endpoints, so that they are no longer reported
    Accept(Endpoints),
    /// Remove endpoints, so that they are reported again
    Forget(Endpoints),
}

#[derive(clap::Args)]
struct Endpoints {
    /// HOST, HOST:PORT, HOST:PORT/udp, or HOST/dns for lookups alone; HOST may begin with `*.`
    #[arg(required = true, value_name = "ENDPOINT")]
    endpoints: Vec<Endpoint>,
}

/// Which baseline a command works on.
#[derive(clap::Args)]
pub struct Location {
    /// The baseline file [default: baseline.txt in $SIGILO_HOME]
    #[arg(long, global = true, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

impl Location {
    pub fn file(&self, context: &Context) -> anyhow::Result<BaselineFile> {
        if self.baseline.is_none() {
            context.home()?;
        }
        Ok(BaselineFile::at(self.path()?))
    }

    /// Touches nothing on disk.
    pub fn path(&self) -> anyhow::Result<PathBuf> {
        Ok(match &self.baseline {
            Some(path) => path.clone(),
            None => sigilo_core::Home::locate()?.path().join("baseline.txt"),
        })
    }

    fn journal(&self, context: &Context) -> anyhow::Result<Journal> {
        Journal::open(self.file(context)?, &Origin::here(), Witness::default(), context)
            .context(UNRECORDED)
    }

    /// The default file may not exist yet, but one that was named and is missing is a mistake.
    pub fn load(&self, context: &Context) -> anyhow::Result<Baseline> {
        match (self.file(context)?.load()?, &self.baseline) {
            (None, Some(path)) => bail!(
                "the baseline {} does not exist; `sigilo watch --learn` makes one",
                path.display()
            ),
            (baseline, _) => Ok(baseline.unwrap_or_default()),
        }
    }
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let (kind, entries) = match &args.action {
        Action::Show => ("endpoint", show(&args, context)?),
        Action::Accept(Endpoints { endpoints }) => ("accepted", accept(endpoints, &args, context)?),
        Action::Forget(Endpoints { endpoints }) => {
            ("forgotten", forget(endpoints, &args, context)?)
        }
    };
    let mut out = BufWriter::new(io::stdout().lock());
    match args.action {
        _ if args.json => entries.iter().try_for_each(|entry| write_json(&mut out, kind, entry))?,
        Action::Show if !entries.is_empty() => {
            let heading = ["AGENT", "SERVER", "HOST", "PORT", "TRANSPORT"];
            output::table(&mut out, heading, entries.iter().map(row))?;
        }
        _ => entries.iter().try_for_each(|entry| write_text(&mut out, kind, entry))?,
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// Parses the name of one agent, where a wildcard would be learned as permission for all.
pub fn one_agent(text: &str) -> Result<Who, String> {
    match text.parse().map_err(|error: SyntaxError| error.to_string())? {
        agent if agent == Who::any() => Err("name one agent, not `*`".into()),
        agent => Ok(agent),
    }
}

pub fn write_text(out: &mut impl Write, kind: &str, entry: &Entry) -> io::Result<()> {
    writeln!(out, "{kind} {} -> {}", describe(&entry.owner), entry.endpoint)
}

pub fn write_json(out: &mut impl Write, kind: &str, entry: &Entry) -> io::Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        #[serde(flatten)]
        owner: &'a Owner,
        host: &'a Host,
        port: Option<u16>,
        transport: Option<&'static str>,
        endpoint: &'a Endpoint,
    }
    let Entry { owner, endpoint } = entry;
    let port = endpoint.service.port();
    let transport = match endpoint.service {
        Service::Lookup => Some("dns"),
        Service::Port(_, transport) => transport.map(Transport::as_str),
    };
    output::json_line(out, kind, &Line { owner, host: &endpoint.host, port, transport, endpoint })
}

pub fn describe(owner: &Owner) -> String {
    match &owner.server {
        Some(server) if *server != Who::any() => format!("{} ({server})", owner.agent),
        _ if owner.agent == Who::any() => "every agent".into(),
        _ => owner.agent.to_string(),
    }
}

fn show(args: &Args, context: &Context) -> anyhow::Result<Vec<Entry>> {
    let baseline = args.location.load(context)?;
    let applies = |entry: &&Entry| is_chosen(entry, args) || entry.owner.agent == Who::any();
    let entries: Vec<_> = baseline.entries().filter(applies).cloned().collect();
    if entries.is_empty() {
        output::note("no endpoints are known yet; `sigilo watch --learn` adds them");
    }
    Ok(entries)
}

fn accept(endpoints: &[Endpoint], args: &Args, context: &Context) -> anyhow::Result<Vec<Entry>> {
    let owner = match &args.agent {
        Some(agent) => Owner { agent: agent.clone(), server: None },
        None => Owner { agent: Who::any(), server: Some(Who::any()) },
    };
    let entry = |endpoint: &Endpoint| Entry { owner: owner.clone(), endpoint: endpoint.clone() };
    let entries: Vec<_> = endpoints.iter().map(entry).collect();
    args.location
        .journal(context)?
        .change(ChangedVia::Accept, |baseline| baseline.extend(entries.clone()))?;
    Ok(entries)
}

/// Changes nothing unless every endpoint matches, so that a typing mistake is noticed.
fn forget(endpoints: &[Endpoint], args: &Args, context: &Context) -> anyhow::Result<Vec<Entry>> {
    let matches = |wanted: &Endpoint, entry: &Entry| {
        let service_matches = match entry.endpoint.service {
            Service::Lookup => {
                matches!(wanted.service, Service::Lookup | Service::Port(None, None))
            }
            service => wanted.service.covers(service),
        };
        is_chosen(entry, args) && wanted.host == entry.endpoint.host && service_matches
    };
    let before = args.location.load(context)?;
    for wanted in endpoints {
        before.entries().find(|entry| matches(wanted, entry)).with_context(|| {
            format!("no entry matches {wanted}; `sigilo baseline show` lists them")
        })?;
    }
    args.location.journal(context)?.change(ChangedVia::Forget, |baseline| {
        let removed =
            baseline.remove(|entry| endpoints.iter().any(|wanted| matches(wanted, entry)));
        for entry in removed.iter().filter(|entry| baseline.covers(entry)) {
            output::note(format_args!("another entry still allows {}", entry.endpoint));
        }
        removed
    })
}

fn is_chosen(entry: &Entry, args: &Args) -> bool {
    args.agent.as_ref().is_none_or(|agent| *agent == entry.owner.agent)
}

fn row(Entry { owner, endpoint }: &Entry) -> [String; 5] {
    let server = owner.server.as_ref().map_or("-", Who::as_str);
    let (port, transport) = endpoint.service.columns();
    [owner.agent.as_str(), server, endpoint.host.as_str(), &port, transport].map(String::from)
}
