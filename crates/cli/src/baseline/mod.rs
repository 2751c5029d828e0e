//! `sigilo baseline`: review and change the endpoints that agents are known to use.

mod account;
mod change;
mod journal;
mod learning;
mod listing;
mod rare;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

pub use account::{actor, uid_of};
use anyhow::{Context as _, bail};
pub use journal::{Journal, UNRECORDED, full_path, origin_of};
pub use learning::{TERMS_REMEDY, store_terms, term_event, write_term};
pub use listing::{describe, write_entry};
use sigilo_core::Origin;
use sigilo_core::event::Witness;
use sigilo_egress::{Baseline, BaselineFile, Endpoint, Entry, Owner, SyntaxError, Who};

use crate::{Context, output};

type ServerColumn = Option<Who>;

/// The name of a home's own baseline.
pub const FILE: &str = "baseline.txt";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    location: Location,
    /// Only this agent, as `watch` names it [default: every agent]
    #[arg(long, global = true, value_name = "NAME")]
    agent: Option<Who>,
    /// Only this server; `+tools` is the agent's commands, and `-` the agent itself
    #[arg(long, global = true, value_name = "NAME", value_parser = server_or_none)]
    server: Option<ServerColumn>,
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
    /// List the learned endpoints that nobody has looked at
    Review {
        /// Mark the endpoints as reviewed, or with none all that are listed
        #[arg(long)]
        done: bool,
        #[arg(value_name = "ENDPOINT", requires = "done")]
        endpoints: Vec<Endpoint>,
    },
    /// Show who is learning, and until when
    Status,
    /// End learning now
    Lock,
    /// Print the baseline as a file for `--baseline`
    Export,
    /// List the destinations that an agent reached in one run only
    Rare(rare::Args),
}

#[derive(clap::Args)]
struct Endpoints {
    /// HOST, HOST:PORT, HOST:PORT/udp, or HOST/dns for lookups alone; HOST may begin with `*.`
    #[arg(required = true, value_name = "ENDPOINT")]
    endpoints: Vec<Endpoint>,
}

/// Which baseline a command works on.
#[derive(clap::Args, Default)]
pub struct Location {
    /// The baseline file [default: baseline.txt in $SIGILO_HOME]
    #[arg(long, global = true, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

impl Location {
    pub fn is_named(&self) -> bool {
        self.baseline.is_some()
    }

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
            None => sigilo_core::Home::locate()?.path().join(FILE),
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

impl Args {
    /// Whether this is the very owner that `--agent` and `--server` name.
    fn chooses(&self, owner: &Owner) -> bool {
        self.agent.as_ref().is_none_or(|agent| *agent == owner.agent)
            && self.server.as_ref().is_none_or(|server| *server == owner.server)
    }

    /// Also through a wildcard.
    fn concerns(&self, owner: &Owner) -> bool {
        self.agent.as_ref().is_none_or(|agent| [agent, &Who::any()].contains(&&owner.agent))
            && (self.server.as_ref())
                .is_none_or(|server| [server, &Some(Who::any())].contains(&&owner.server))
    }
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let out = &mut BufWriter::new(io::stdout().lock());
    let mut changed = |kind, entries: Vec<Entry>| {
        entries.iter().try_for_each(|entry| write_entry(out, args.json, kind, entry))
    };
    match &args.action {
        Action::Accept(Endpoints { endpoints }) => {
            changed("accepted", change::accept(endpoints, &args, context)?)?;
        }
        Action::Forget(Endpoints { endpoints }) => {
            changed("forgotten", change::forget(endpoints, &args, context)?)?;
        }
        Action::Review { done: true, endpoints } => {
            changed("reviewed", change::mark_reviewed(endpoints, &args, context)?)?;
        }
        Action::Review { done: false, .. } => review(out, &args, context)?,
        Action::Export if !args.json => export(out, &args, context)?,
        Action::Show | Action::Export => show(out, &args, context)?,
        Action::Status => learning::status(out, &args, context)?,
        Action::Lock => learning::lock(out, &args, context)?,
        Action::Rare(rare) => rare::run(out, rare, &args, context)?,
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

/// `-` is the agent's own traffic.
fn server_or_none(text: &str) -> Result<ServerColumn, SyntaxError> {
    Ok(Owner::from_columns("*", text)?.server)
}

fn show(out: &mut impl Write, args: &Args, context: &Context) -> anyhow::Result<()> {
    let baseline = args.location.load(context)?;
    let entries: Vec<_> = baseline.entries().filter(|entry| args.concerns(&entry.owner)).collect();
    match entries.is_empty() {
        true => output::note("no endpoints are known yet; `sigilo watch --learn` adds them"),
        false if args.json => listing::write_json(out, &entries, &baseline)?,
        false => listing::write_table(out, &entries)?,
    }
    Ok(())
}

fn review(out: &mut impl Write, args: &Args, context: &Context) -> anyhow::Result<()> {
    let baseline = args.location.load(context)?;
    let is_due = |entry: &&Entry| baseline.awaits_review(entry) && args.chooses(&entry.owner);
    let mut entries: Vec<_> = baseline.entries().filter(is_due).collect();
    entries.sort_by_key(|entry| baseline.first_seen(entry));
    match entries.is_empty() {
        true => output::note("nothing awaits review"),
        false if args.json => listing::write_json(out, &entries, &baseline)?,
        false => listing::write_review(out, &entries, &baseline)?,
    }
    Ok(())
}

/// What awaits review keeps its mark, so that sharing it does not vouch for it.
fn export(out: &mut impl Write, args: &Args, context: &Context) -> anyhow::Result<()> {
    let mut baseline = args.location.load(context)?;
    baseline.remove(|entry| !args.concerns(&entry.owner));
    let unreviewed = baseline.entries().filter(|entry| baseline.awaits_review(entry)).count();
    if unreviewed > 0 {
        let endpoints = output::counted(unreviewed as u64, "learned endpoint");
        output::note(format_args!("this includes {endpoints} that `sigilo baseline review` lists"));
    }
    Ok(write!(out, "{baseline}")?)
}
