//! `sigilo mcp approve`.

mod calls;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context as _, bail, ensure};
use sigilo_core::Origin;
use sigilo_core::event::ApprovedVia;
use sigilo_mcp::pins::{Company, Item, Journal, Pending, Store, Verdict};
use sigilo_process::account::actor;

use super::Pins;
use super::changes::write_pending;
use crate::output::{counted, note};
use crate::{Context, FOUND};

#[derive(clap::Args)]
pub struct Args {
    /// The name given to `mcp wrap --name`
    server: String,
    /// Only these: a name, KIND:NAME or the start of a hash (sha256:…)
    #[arg(value_name = "ITEM")]
    items: Vec<String>,
    /// Approve definitions without asking; waiting calls only with --calls
    #[arg(long, short)]
    yes: bool,
    /// Answer the waiting calls and leave the definitions; an ITEM is then a tool's name
    #[arg(long, conflicts_with = "replace")]
    calls: bool,
    /// Also withdraw the forms that were approved for other clients
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    pins: Pins,
}

impl Args {
    fn via(&self) -> ApprovedVia {
        if self.yes { ApprovedVia::Flag } else { ApprovedVia::Prompt }
    }
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let (store, server) = (args.pins.store(context)?, &args.server);
    if let Some(path) = store.system_pins().filter(|_| args.yes) {
        bail!(
            "--yes is switched off by the administrator's pins in {}; approve at a terminal",
            path.display()
        );
    }
    let pending = if args.calls { Vec::new() } else { chosen(store.pending(server)?, &args)? };
    let has_definitions = !pending.is_empty();
    let mut left = if has_definitions { review(pending, &args, &store, context)? } else { 0 };
    let waiting = calls::waiting(&args, store.home())?;
    if !waiting.is_empty() {
        left += calls::answer(waiting, &args, context)?;
    } else if !has_definitions {
        let known = Vec::from_iter(store.servers()?);
        let others = if known.is_empty() { "none".into() } else { known.join(", ") };
        ensure!(
            known.contains(server),
            "no guard has seen a server named {server}; the known ones: {others}"
        );
        note(format_args!("nothing of {server} waits for approval"));
    }
    Ok(ExitCode::from(if left == 0 { 0 } else { FOUND }))
}

fn chosen(mut pending: Vec<Pending>, args: &Args) -> anyhow::Result<Vec<Pending>> {
    let names =
        |wanted: &str, Item { kind, name, hash, .. }: &Item| match wanted.starts_with("sha256:") {
            true => hash.starts_with(wanted),
            false => wanted == name || wanted == format!("{kind}:{name}"),
        };
    for wanted in &args.items {
        ensure!(
            pending.iter().any(|one| names(wanted, &one.withheld.item)),
            "nothing called {wanted} waits for approval; leave it out to see what does"
        );
    }
    if !args.items.is_empty() {
        pending.retain(|one| args.items.iter().any(|wanted| names(wanted, &one.withheld.item)));
    }
    Ok(pending)
}

/// Shows each item and pins those that get a yes. Returns how many stay withheld.
fn review(
    pending: Vec<Pending>,
    args: &Args,
    store: &Store,
    context: &Context,
) -> anyhow::Result<usize> {
    let (approved, all) = (store.approved(&args.server)?, store.pending(&args.server)?);
    let items =
        approved.pins().map(|pin| &pin.item).chain(all.iter().map(|one| &one.withheld.item));
    let company = Company::new(items.map(|item| item.name.as_str()));
    let may_approve = store.may_approve(&args.server);
    let (total, mut accepted) = (pending.len(), Vec::new());
    let mut shown = Vec::new();
    for mut one in pending {
        let item = &one.withheld.item;
        let forms = approved.forms(item.kind, &item.name);
        if args.replace {
            one.replaces = forms.iter().map(|pin| pin.item.hash.clone()).collect();
        }
        shown.clear();
        write_pending(&mut shown, &one, forms, &company.review(item))?;
        // A closed pipe must not pass for success here.
        io::stdout()
            .write_all(&shown)
            .map_err(|error| anyhow::anyhow!("nothing was approved: {error}"))?;
        let is_open = may_approve.is_ok() && one.withheld.verdict != Verdict::Duplicate;
        if is_open
            && (args.yes
                || can_ask() && ask(&format!("Approve this {}?", item.kind))? == Some(true))
        {
            accepted.push(one);
        }
    }
    may_approve?;
    ensure!(
        args.yes || can_ask(),
        "nothing was approved, since there is no terminal to ask on; run this in one, or add --yes"
    );
    if !accepted.is_empty() {
        approve(&accepted, args, store, context)?;
    }
    let left = total - accepted.len();
    note(format_args!(
        "{} approved, {left} still withheld",
        counted(accepted.len() as u64, "definition")
    ));
    Ok(left)
}

fn approve(
    accepted: &[Pending],
    args: &Args,
    store: &Store,
    context: &Context,
) -> anyhow::Result<()> {
    let origin = Origin { server: Some(args.server.as_str().into()), ..Origin::here() };
    // Opened first, so that nothing is approved where it cannot be recorded.
    let (ledger, actor) = (context.writer(&origin)?, actor(&context.redactor()?));
    let mut journal = Journal::open(store.clone(), origin);
    for Pending { withheld, before, .. } in accepted {
        journal.approval(
            &withheld.item,
            before.as_ref().map(|pin| &pin.item),
            args.via(),
            actor.clone(),
        );
    }
    store.approve(&args.server, accepted)?;
    journal.take().into_iter().for_each(|event| ledger.send_waiting(event));
    ledger.flush().context("the approval holds, but it is not in the ledger")
}

/// What went to a file was not seen by whoever answers.
fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Any line but a yes is a no. `None` at the end of the input.
fn ask(question: &str) -> io::Result<Option<bool>> {
    write!(io::stdout(), "{question} [y/N] ")?;
    io::stdout().flush()?;
    let answer = io::stdin().lines().next().transpose()?;
    Ok(answer.map(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())))
}
