//! `sigilo baseline`: review and change the endpoints that agents are known to use.

mod rare;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use jiff::Timestamp;
use sigilo_egress::{Baseline, Endpoint, Entry, Owner, SyntaxError, Who};
use sigilo_monitor::{BaselineEditor, Selection, current_terms};

use crate::shared::entries::{self, describe, write_entry, write_term};
use crate::shared::flags::Location;
use crate::{Context, output};

type ServerColumn = Option<Who>;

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
    /// Let an agent or server learn that a locked agent started
    Introduce,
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

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let out = &mut BufWriter::new(io::stdout().lock());
    let location = &args.location.chosen();
    let owners = &Selection { agent: args.agent.clone(), server: args.server.clone() };
    let editor = BaselineEditor { location, owners, context, now: Timestamp::now() };
    let json = args.json;
    let mut changed = |kind, entries: Vec<Entry>| {
        entries.iter().try_for_each(|entry| write_entry(out, json, kind, entry))
    };
    match &args.action {
        Action::Accept(Endpoints { endpoints }) => changed("accepted", editor.accept(endpoints)?)?,
        Action::Forget(Endpoints { endpoints }) => {
            let stopped =
                |owner: &Owner| output::note(format_args!("{} no longer learns", describe(owner)));
            changed("forgotten", editor.forget(endpoints, stopped)?)?;
        }
        Action::Review { done: true, endpoints } => {
            changed("reviewed", editor.mark_reviewed(endpoints)?)?
        }
        Action::Review { done: false, .. } => review(out, &location.load(context)?, owners, json)?,
        Action::Export if !json => export(out, location.load(context)?, owners)?,
        Action::Show | Action::Export => show(out, &location.load(context)?, owners, json)?,
        Action::Status => {
            let terms = current_terms(context, editor.now)?;
            let chosen: Vec<_> = terms.iter().filter(|(owner, _)| owners.names(owner)).collect();
            if chosen.is_empty() {
                output::note("nobody has begun to learn; a live `sigilo watch` starts that");
            }
            for (owner, term) in chosen {
                write_term(out, json, owner, term)?;
            }
        }
        Action::Introduce => {
            let (owner, term) = editor.introduce()?;
            write_term(out, json, &owner, &term)?;
        }
        Action::Lock => {
            let ended = editor.lock()?;
            if ended.is_empty() {
                output::note("nobody was learning");
            }
            for (owner, term) in &ended {
                write_term(out, json, owner, term)?;
            }
        }
        Action::Rare(rare) => rare::run(out, rare, owners, json, context)?,
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// `-` is the agent's own traffic.
fn server_or_none(text: &str) -> Result<ServerColumn, SyntaxError> {
    Ok(Owner::from_columns("*", text)?.server)
}

fn show(
    out: &mut impl Write,
    baseline: &Baseline,
    owners: &Selection,
    json: bool,
) -> io::Result<()> {
    let chosen: Vec<_> = baseline.entries().filter(|entry| owners.concerns(&entry.owner)).collect();
    if chosen.is_empty() {
        output::note("no endpoints are known yet; `sigilo watch --learn` adds them");
        return Ok(());
    }
    if json {
        entries::write_json(out, &chosen, baseline)
    } else {
        entries::write_table(out, &chosen)
    }
}

fn review(
    out: &mut impl Write,
    baseline: &Baseline,
    owners: &Selection,
    json: bool,
) -> io::Result<()> {
    let is_due = |entry: &&Entry| baseline.awaits_review(entry) && owners.names(&entry.owner);
    let mut due: Vec<_> = baseline.entries().filter(is_due).collect();
    due.sort_by_key(|entry| baseline.first_seen(entry));
    if due.is_empty() {
        output::note("nothing awaits review");
        return Ok(());
    }
    if json {
        entries::write_json(out, &due, baseline)
    } else {
        entries::write_review(out, &due, baseline)
    }
}

/// What awaits review keeps its mark, so that sharing it does not vouch for it.
fn export(out: &mut impl Write, mut baseline: Baseline, owners: &Selection) -> io::Result<()> {
    baseline.remove(|entry| !owners.concerns(&entry.owner));
    let unreviewed = baseline.entries().filter(|entry| baseline.awaits_review(entry)).count();
    if unreviewed > 0 {
        let endpoints = output::counted(unreviewed as u64, "learned endpoint");
        output::note(format_args!("this includes {endpoints} that `sigilo baseline review` lists"));
    }
    write!(out, "{baseline}")
}
