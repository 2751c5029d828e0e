//! The part of `sigilo mcp approve` that answers waiting calls.

use std::io::{self, BufRead, Write};

use anyhow::Context as _;
use sigilo_mcp::agency::{Question, Waiting};
use sigilo_redact::{Category, Finding, Redactor};

use crate::Context;
use crate::output::note;

/// Puts each of the server's waiting calls to the person, or with `yes` approves them. Returns how many there were.
pub fn run(server: &str, yes: bool, context: &Context) -> anyhow::Result<usize> {
    let mut calls = Waiting::all(&context.home()?).context("cannot list the waiting calls")?;
    calls.retain(|call| call.question.server == server);
    let (count, redactor, mut out) = (calls.len(), context.redactor()?, io::stdout().lock());
    for call in calls {
        // A person must see who gets the money. What a script prints ends up in a log.
        let hides = |category| yes || category == Category::Authentication;
        writeln!(out, "{}", masked(call.question.clone(), &redactor, hides))?;
        let Some(is_yes) = (if yes { Some(true) } else { ask(&mut out)? }) else {
            note("no answer was typed, so the call still waits");
            break;
        };
        match (call.answer(is_yes), is_yes) {
            (true, true) => writeln!(out, "Approved, once.")?,
            (true, false) => writeln!(out, "Refused.")?,
            (false, _) => note("that call had stopped waiting; have the agent make it again"),
        }
    }
    Ok(count)
}

fn ask(out: &mut impl Write) -> io::Result<Option<bool>> {
    write!(out, "Allow this one call? [y/N] ")?;
    out.flush()?;
    let answer = io::stdin().lock().lines().next().transpose()?;
    Ok(answer.map(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())))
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
