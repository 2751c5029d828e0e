//! `baseline status` and `baseline lock`: who is learning, and ending it.

use std::io::{self, Write};

use anyhow::Context as _;
use jiff::Timestamp;
use serde::Serialize;
use sigilo_core::event::{self, Actor, Witness};
use sigilo_egress::{BaselineFile, LearningState, Owner, Term, Terms, Who};

use super::{Args, describe};
use crate::{Context, output};

pub const TERMS_REMEDY: &str = "cannot tell who is learning; mend or delete learning.txt in \
                                SIGILO_HOME, which reopens learning for nobody who has entries";

/// Changes the file under its lock, and not at all if `change` fails.
pub fn store_terms<T>(
    file: &BaselineFile<Terms>,
    change: impl FnOnce(&mut Terms) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let locked = file.lock().context(TERMS_REMEDY)?;
    let mut terms = locked.baseline().clone();
    let result = change(&mut terms)?;
    locked.draft(&terms)?.commit()?;
    Ok(result)
}

pub fn term_event(term: &Term, actor: Actor, witness: Witness) -> event::Body {
    let until = term.is_learning().then_some(term.until);
    event::Body::Learning(event::Learning { state: term.state.into(), until, actor, witness })
}

pub fn write_term(out: &mut impl Write, json: bool, owner: &Owner, term: &Term) -> io::Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        #[serde(flatten)]
        owner: &'a Owner,
        state: LearningState,
        since: Timestamp,
        until: Timestamp,
        learned: u32,
    }
    let Term { state, since, until, learned, .. } = *term;
    let who = describe(owner);
    match term.is_learning() {
        _ if json => {
            let line = Line { owner, state, since, until, learned };
            output::json_line(out, "learning", &line)
        }
        true => writeln!(out, "{who} is learning until {until:.0}"),
        false => {
            writeln!(out, "{who} is not learning: {}", state.words(sigilo_core::Language::English))
        }
    }
}

pub fn status(out: &mut impl Write, args: &Args, context: &Context) -> anyhow::Result<()> {
    let file = BaselineFile::terms_in(context.home()?.path());
    let mut terms = file.load().context(TERMS_REMEDY)?.unwrap_or_default();
    terms.advance(Timestamp::now());
    let mut chosen = terms.iter().filter(|(owner, _)| args.chooses(owner)).peekable();
    if chosen.peek().is_none() {
        output::note("nobody has begun to learn; a live `sigilo watch` starts that");
    }
    Ok(chosen.try_for_each(|(owner, term)| write_term(out, args.json, owner, term))?)
}

/// An agent or server that is named is barred even if it has not connected yet.
pub fn lock(out: &mut impl Write, args: &Args, context: &Context) -> anyhow::Result<()> {
    let pattern = Owner {
        agent: args.agent.clone().unwrap_or_else(Who::any),
        server: args.server.clone().unwrap_or_else(|| Some(Who::any())),
    };
    let ended = end_terms(args, context, |terms, now| match pattern == Owner::any() {
        true => terms.end(&pattern, LearningState::Locked, now),
        false => terms.bar(&pattern, LearningState::Locked, now),
    })?;
    if ended.is_empty() {
        output::note("nobody was learning");
    }
    Ok(ended.iter().try_for_each(|(owner, term)| write_term(out, args.json, owner, term))?)
}

/// Records and returns the terms that `end` changes.
pub fn end_terms(
    args: &Args,
    context: &Context,
    end: impl FnOnce(&mut Terms, Timestamp),
) -> anyhow::Result<Vec<(Owner, Term)>> {
    let journal = args.location.journal(context)?;
    store_terms(&BaselineFile::terms_in(context.home()?.path()), |terms| {
        end(terms, Timestamp::now());
        let ended = terms.take_changes();
        journal.record_terms(&ended)?;
        Ok(ended)
    })
}
