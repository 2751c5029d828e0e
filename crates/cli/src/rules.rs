//! `sigilo rules`.

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;
use sigilo_redact::{Redactor, Rule};

use crate::output::{self, Escaped, counted};
use crate::{Context, FOUND};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print JSON Lines
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show every rule, and whether it is on
    List,
    /// Run the examples and near misses of every rule, your own included
    Test,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let redactor = context.redactor()?;
    let out = &mut io::stdout().lock();
    match args.action {
        Action::List => list(&redactor, args.json, out)?,
        Action::Test if test(&redactor, args.json, out)? > 0 => return Ok(ExitCode::from(FOUND)),
        Action::Test => {}
    }
    Ok(ExitCode::SUCCESS)
}

fn list(redactor: &Redactor, json: bool, out: &mut impl Write) -> io::Result<()> {
    if json {
        return redactor.rules().iter().try_for_each(|rule| {
            let record = json!({
                "id": rule.id(), "label": rule.label(), "category": rule.category(), "enabled": rule.is_enabled(),
                "built_in": rule.is_built_in(), "description": rule.spec().description,
            });
            output::json_line(out, "rule", &record)
        });
    }
    let row = |rule: &Rule| {
        let state = if rule.is_enabled() { "on" } else { "off" };
        [rule.id(), state, rule.label(), rule.category().as_str(), &rule.spec().description]
            .map(String::from)
    };
    output::table(
        out,
        ["RULE", "STATE", "LABEL", "CATEGORY", "DESCRIPTION"],
        redactor.rules().iter().map(row),
    )
}

/// Returns the number of failures.
fn test(configured: &Redactor, json: bool, out: &mut impl Write) -> anyhow::Result<u64> {
    // A built-in example must not fail because the user allowed its value or switched off a rule that it leans on.
    let default = Redactor::default();
    let (mut rules, mut cases, mut failures) = (0, 0, 0);
    for rule in configured.rules().iter().filter(|rule| rule.is_built_in() || rule.is_enabled()) {
        let redactor = match (rule.is_built_in(), rule.spec().default) {
            (true, true) => default.clone(),
            (true, false) => Redactor::builder().enable(rule.id()).build()?,
            (false, _) => configured.clone(),
        };
        rules += 1;
        cases += (rule.spec().examples.len() + rule.spec().near_misses.len()) as u64;
        for failure in redactor.test_rule(rule) {
            failures += 1;
            match json {
                true => output::json_line(
                    out,
                    "failure",
                    &json!({"rule": rule.id(), "case": failure.case, "problem": failure.problem}),
                )?,
                false => writeln!(
                    out,
                    "{}: {}\n  {}",
                    rule.id(),
                    Escaped(&failure.case),
                    Escaped(&failure.problem)
                )?,
            }
        }
    }
    match json {
        true => output::json_line(
            out,
            "summary",
            &json!({"rules": rules, "cases": cases, "failures": failures}),
        )?,
        false => writeln!(
            out,
            "{}, {}, {}",
            counted(rules, "rule"),
            counted(cases, "case"),
            counted(failures, "failure")
        )?,
    }
    Ok(failures)
}
