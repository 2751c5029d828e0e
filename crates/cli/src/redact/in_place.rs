//! `sigilo redact --in-place`: looks at every file, asks once, and then replaces them.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::ensure;
use sigilo_redact::Redactor;
use sigilo_scan::{CleanError, Cleaning, Scanner, Writers};

use super::Args;
use crate::FAILED;
use crate::output::{counted, note, note_file};

pub fn run(redactor: &Redactor, args: &Args) -> anyhow::Result<ExitCode> {
    ensure!(args.files.iter().all(|path| path != "-"), "--in-place needs files, and `-` is stdin");
    ensure!(
        args.yes || (io::stdin().is_terminal() && io::stderr().is_terminal()),
        "--in-place destroys evidence, and there is no terminal to ask on; \
         run `sigilo scan --record` first, then add --yes to go ahead"
    );
    let writers = match args.dangerous_assume_closed {
        true => Writers::DangerouslyAssumedAbsent,
        false => Writers::MustBeRuledOut,
    };
    let mut code = ExitCode::SUCCESS;
    let mut refuse = |path: &Path, error: CleanError| {
        let remedy = match error {
            CleanError::WritersUnknown(_) => {
                "; run as its owner, or stop its writer and add --dangerous-assume-closed"
            }
            _ => "",
        };
        note_file(redactor, "cannot clean", path, format_args!("{error}{remedy}"));
        code = ExitCode::from(FAILED);
    };

    let scanner = Scanner::new(redactor.clone())?;
    let (mut plans, mut targets) = (Vec::new(), HashSet::new());
    for path in &args.files {
        match Cleaning::plan(&scanner, path, writers) {
            Ok(Some(plan)) if targets.insert(plan.path().to_owned()) => plans.push(plan),
            Ok(Some(_)) => {}
            Ok(None) => note_file(redactor, "left", path, "there is nothing to mask"),
            Err(error) => refuse(path, error),
        }
    }
    ensure!(args.yes || plans.is_empty() || confirm(redactor, &plans)?, "nothing was changed");
    for plan in &plans {
        match plan.apply(redactor) {
            Ok(()) => describe(redactor, "cleaned", plan),
            Err(error) => refuse(plan.path(), error),
        }
    }
    Ok(code)
}

fn confirm(redactor: &Redactor, plans: &[Cleaning]) -> io::Result<bool> {
    plans.iter().for_each(|plan| describe(redactor, "will clean", plan));
    note(
        "this cannot be undone, and destroys the evidence of whose data leaked; \
         run `sigilo scan --record` and keep a copy first",
    );
    write!(io::stderr(), "Replace {}? [y/N] ", counted(plans.len() as u64, "file"))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn describe(redactor: &Redactor, what: &str, plan: &Cleaning) {
    note_file(redactor, what, plan.path(), counted(plan.findings(), "finding"));
}
