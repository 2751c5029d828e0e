//! `baseline accept`, `forget` and `review --done`.

use anyhow::Context as _;
use sigilo_core::event::ChangedVia;
use sigilo_egress::{Baseline, Endpoint, Entry, LearningState, Owner, Service, Who};

use super::{Args, learning};
use crate::{Context, output};

pub fn accept(
    endpoints: &[Endpoint],
    args: &Args,
    context: &Context,
) -> anyhow::Result<Vec<Entry>> {
    let owner = Owner {
        agent: args.agent.clone().unwrap_or_else(Who::any),
        server: args.server.clone().unwrap_or_else(|| args.agent.is_none().then(Who::any)),
    };
    let entry = |endpoint: &Endpoint| Entry { owner: owner.clone(), endpoint: endpoint.clone() };
    let entries: Vec<_> = endpoints.iter().map(entry).collect();
    args.location.journal(context)?.change(ChangedVia::Accept, |baseline| {
        baseline.extend(entries.clone());
        entries.iter().for_each(|entry| baseline.mark_reviewed(entry));
    })?;
    Ok(entries)
}

pub fn forget(
    endpoints: &[Endpoint],
    args: &Args,
    context: &Context,
) -> anyhow::Result<Vec<Entry>> {
    let before = load_matching(endpoints, args, context)?;
    if !args.location.is_named() {
        // An owner that went on learning would only learn it again.
        let ended = learning::end_terms(args, context, |terms, now| {
            terms.know(&before, now);
            for entry in before.entries().filter(|entry| is_named(entry, endpoints, args)) {
                if before.first_seen(entry).is_some() {
                    terms.end(&entry.owner, LearningState::Locked, now);
                }
            }
        })?;
        for (owner, _) in ended {
            output::note(format_args!("{} no longer learns", super::describe(&owner)));
        }
    }
    args.location.journal(context)?.change(ChangedVia::Forget, |baseline| {
        let removed = baseline.remove(|entry| is_named(entry, endpoints, args));
        for entry in removed.iter().filter(|entry| baseline.covers(entry)) {
            output::note(format_args!("another entry still allows {}", entry.endpoint));
        }
        removed
    })
}

/// With no endpoints, everything of the chosen owners.
pub fn mark_reviewed(
    endpoints: &[Endpoint],
    args: &Args,
    context: &Context,
) -> anyhow::Result<Vec<Entry>> {
    let before = load_matching(endpoints, args, context)?;
    let is_meant = |entry: &&Entry| {
        before.awaits_review(entry)
            && args.chooses(&entry.owner)
            && (endpoints.is_empty() || is_named(entry, endpoints, args))
    };
    let entries: Vec<_> = before.entries().filter(is_meant).cloned().collect();
    args.location.journal(context)?.change(ChangedVia::Review, |baseline| {
        entries.iter().for_each(|entry| baseline.mark_reviewed(entry));
    })?;
    Ok(entries)
}

/// Fails unless every endpoint matches an entry, so that a typing mistake is noticed.
fn load_matching(
    endpoints: &[Endpoint],
    args: &Args,
    context: &Context,
) -> anyhow::Result<Baseline> {
    let baseline = args.location.load(context)?;
    for wanted in endpoints {
        let is_match = |entry: &&Entry| is_named(entry, std::slice::from_ref(wanted), args);
        baseline.entries().find(is_match).with_context(|| {
            format!("no entry matches {wanted}; `sigilo baseline show` lists them")
        })?;
    }
    Ok(baseline)
}

fn is_named(entry: &Entry, endpoints: &[Endpoint], args: &Args) -> bool {
    let matches = |wanted: &Endpoint| match entry.endpoint.service {
        _ if wanted.host != entry.endpoint.host => false,
        Service::Lookup => matches!(wanted.service, Service::Lookup | Service::Port(None, None)),
        service => wanted.service.covers(service),
    };
    args.chooses(&entry.owner) && endpoints.iter().any(matches)
}
