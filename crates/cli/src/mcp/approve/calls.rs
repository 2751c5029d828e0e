//! The part of `sigilo mcp approve` that answers waiting calls.

use std::io::{self, Write};

use anyhow::{Context as _, ensure};
use sigilo_core::Home;
use sigilo_core::event::Answerer;
use sigilo_mcp::agency::{Answer, Question, Waiting};
use sigilo_process::account::actor;
use sigilo_redact::{Category, Finding, Redactor};

use super::{Args, ask, can_ask};
use crate::Context;
use crate::output::{counted, note};

pub fn waiting(args: &Args, home: &Home) -> anyhow::Result<Vec<Waiting>> {
    let mut calls = Waiting::all(home).context("cannot list the waiting calls")?;
    calls.retain(|Waiting { question, .. }| {
        question.server == args.server
            && (args.items.is_empty() || args.calls && args.items.contains(&question.tool))
    });
    Ok(calls)
}

/// Returns how many got no answer.
pub fn answer(calls: Vec<Waiting>, args: &Args, context: &Context) -> anyhow::Result<usize> {
    let mut left = calls.len();
    // A script that was written for pins must not wave a payment through.
    if args.yes && !args.calls {
        let count = counted(left as u64, "call");
        note(format_args!(
            "{count} left waiting; answer at a terminal without --yes, or add --calls"
        ));
        return Ok(left);
    }
    ensure!(
        args.yes || can_ask(),
        "a call waits, and there is no terminal to ask on; run this in one, or add --calls --yes"
    );
    let (redactor, mut out) = (context.redactor()?, io::stdout());
    let by = Answerer { via: args.via(), actor: actor(&redactor) };
    for call in calls {
        // A person must see who gets the money. What a script prints ends up in a log.
        let hides = |category| args.yes || category == Category::Authentication;
        writeln!(out, "{}", masked(call.question.clone(), &redactor, hides))?;
        let Some(is_yes) = (if args.yes { Some(true) } else { ask("Allow this one call?")? })
        else {
            note("no answer was typed, so the call still waits");
            break;
        };
        if call.answer(&Answer { is_yes, by: by.clone() }) {
            writeln!(out, "{}", if is_yes { "Approved, once." } else { "Refused." })?;
            left -= 1;
        } else {
            note("that call had stopped waiting; have the agent make it again");
        }
    }
    Ok(left)
}

fn masked(
    mut question: Question,
    redactor: &Redactor,
    hides: impl Fn(Category) -> bool,
) -> Question {
    let names = question.arguments.iter().map(|(path, _)| {
        path.rsplit('.').next().and_then(|name| name.split('[').next()).unwrap_or(path)
    });
    let fields = redactor.fields(&names.collect::<Vec<_>>());
    for ((path, value), field) in question.arguments.iter_mut().zip(fields) {
        for (text, field) in [(path, sigilo_redact::Field::PLAIN), (value, field)] {
            let mut is_hidden = false;
            let mut observer = |finding: &Finding<'_>| is_hidden |= hides(finding.rule.category());
            let masked = redactor.redact_observed(field, text, &mut observer).into_owned();
            if is_hidden {
                *text = masked;
            }
        }
    }
    question
}
