//! `sigilo mcp install` and `uninstall`: put the clients' servers behind the guard, and back.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use sigilo_core::Home;
use sigilo_mcp::clients::install::{Installer, Outcome, Report};
use sigilo_mcp::clients::{Places, Scope, Source};
use sigilo_redact::Redactor;

use super::audit::{note_problems, places, sources};
use crate::output::{Escaped, counted, json_line, masked_path, note_file, table};
use crate::{Context, FAILED};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// The agent to record calls under [default: the client that the file belongs to]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    agent: Option<String>,
    /// Wrap this remote server although it has no credential header; may be repeated
    #[arg(long, value_name = "SERVER")]
    without_oauth: Vec<String>,
}

#[derive(clap::Args)]
pub struct Files {
    /// Configs to change [default: the user's and the project's, of every known client]
    #[arg(value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// Say what would be done, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn install(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let Args { files, agent, without_oauth } = args;
    let (installer, places) =
        (Installer { agent, without_oauth, ..files.installer(context)? }, places()?);
    let reports = installer.install(&places, files.sources(&places, &installer.redactor)?);
    files.print(&installer.redactor, &reports)
}

pub fn uninstall(files: Files, context: &Context) -> anyhow::Result<ExitCode> {
    let installer = files.installer(context)?;
    let reports = installer.uninstall(files.sources(&places()?, &installer.redactor)?);
    files.print(&installer.redactor, &reports)
}

impl Files {
    fn installer(&self, context: &Context) -> anyhow::Result<Installer> {
        Ok(Installer {
            is_dry_run: self.dry_run,
            ..Installer::new(&Home::locate()?, context.redactor()?)?
        })
    }

    fn sources(&self, places: &Places, redactor: &Redactor) -> anyhow::Result<Vec<Source>> {
        let (system, own): (Vec<_>, _) =
            sources(places, &self.paths)?.into_iter().partition(|it| it.scope == Scope::System);
        for source in system {
            note_file(
                redactor,
                "left out",
                &source.path,
                "it is every user's; name it as FILE to change it",
            );
        }
        Ok(own)
    }

    fn print(&self, redactor: &Redactor, reports: &[Report]) -> anyhow::Result<ExitCode> {
        let (mut out, mut changed, mut skipped) = (io::stdout().lock(), 0, 0);
        for Report { source, servers, problems, backup } in reports {
            let (path, mut rows) = (masked_path(redactor, &source.path), Vec::new());
            let backup = backup.as_ref().map(|backup| masked_path(redactor, backup));
            for (server, outcome) in servers {
                let (action, pins, reason) = match outcome {
                    Outcome::Wrapped(name) => ("wrapped", Some(name), None),
                    Outcome::Unwrapped => ("unwrapped", None, None),
                    Outcome::Unchanged => ("unchanged", None, None),
                    Outcome::Skipped(why) => ("skipped", None, Some(redactor.redact(why))),
                };
                changed += u64::from(matches!(outcome, Outcome::Wrapped(_) | Outcome::Unwrapped));
                skipped += u64::from(reason.is_some());
                let (name, pins) =
                    (redactor.redact(&server.name), pins.map(|it| redactor.redact(it)));
                if self.json {
                    let line = json!({
                        "name": name, "path": path, "line": server.line, "action": action, "guard": pins,
                        "reason": reason, "backup": backup, "dry_run": self.dry_run,
                    });
                    json_line(&mut out, "server", &line)?;
                } else {
                    let detail = pins.map(|name| format!("as {name}")).or(reason.map(String::from));
                    rows.push([
                        name.into(),
                        server.line.to_string(),
                        action.into(),
                        detail.unwrap_or_default(),
                    ]);
                }
            }
            if !rows.is_empty() {
                writeln!(out, "{}", Escaped(&path))?;
                table(&mut out, ["SERVER", "LINE", "ACTION", "DETAIL"], rows)?;
                let backup = backup.map(|path| format!("Backup: {}\n", Escaped(&path)));
                writeln!(out, "{}", backup.unwrap_or_default())?;
            }
            note_problems(redactor, "cannot fully change", source, problems);
        }
        let next = match changed {
            _ if self.dry_run => " This was a dry run: nothing was written.",
            0 => "",
            _ => " Restart the clients.",
        };
        if !self.json {
            writeln!(out, "{} changed, {skipped} skipped.{next}", counted(changed, "server"))?;
        }
        let is_whole = reports.iter().all(|report| report.problems.is_empty());
        Ok(if is_whole { ExitCode::SUCCESS } else { ExitCode::from(FAILED) })
    }
}
