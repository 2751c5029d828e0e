//! `sigilo mcp audit`: what is unsafe in the clients' configs.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use serde_json::json;
use sigilo_mcp::audit::{Auditor, Finding};
use sigilo_mcp::clients::{Config, Places, Problem, Server, Source};
use sigilo_redact::Redactor;

use crate::output::{Escaped, counted, json_line, masked_path, note_file, table};
use crate::{Context, FAILED, FOUND};

#[derive(clap::Args)]
pub struct Args {
    /// Configs to read, or - for stdin [default: those of every known client]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Do not ask npm and uv for versions and their dates
    #[arg(long)]
    offline: bool,
    /// How long to wait for npm or uv, for each package
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..=3600))]
    timeout: u64,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let redactor = context.redactor()?;
    let configs: Vec<_> = sources(&places()?, &args.files)?.into_iter().map(Config::read).collect();
    let servers = || configs.iter().flat_map(|config| &config.servers);
    let auditor = match args.offline {
        true => Auditor::offline(&redactor),
        false => Auditor::online(&redactor, servers(), Duration::from_secs(args.timeout)),
    };
    let (mut out, mut findings, mut unread) = (io::stdout().lock(), 0, 0);
    for config in &configs {
        let found: Vec<_> = config.servers.iter().map(|it| (it, auditor.findings(it))).collect();
        findings += found.iter().map(|(_, findings)| findings.len() as u64).sum::<u64>();
        unread += u64::from(!config.problems.is_empty());
        let path = masked_path(&redactor, &config.source.path);
        if args.json {
            print_lines(&mut out, &redactor, &auditor, &path, &found)?;
        } else if !found.is_empty() {
            print_table(&mut out, &redactor, &path, &found)?;
        }
        note_problems(&redactor, "cannot fully read", &config.source, &config.problems);
    }
    let (files, servers) = (configs.len() as u64, servers().count() as u64);
    if args.json {
        let summary = json!({"files": files, "unread": unread, "servers": servers, "findings": findings, "offline": args.offline});
        json_line(&mut out, "summary", &summary)?;
    } else {
        let (found, servers) = (counted(findings, "finding"), counted(servers, "server"));
        write!(out, "{found} for {servers} in {}", counted(files, "file"))?;
        if unread > 0 {
            write!(out, ", {unread} of them not fully read")?;
        }
        writeln!(out, "{}", if args.offline { ". Publish dates were not checked." } else { "." })?;
    }
    Ok(ExitCode::from(match (unread, findings) {
        (0, 0) => 0,
        (0, _) => FOUND,
        _ => FAILED,
    }))
}

pub(super) fn places() -> anyhow::Result<Places> {
    Places::from_env().context("cannot tell the working directory")
}

pub(super) fn sources(places: &Places, files: &[PathBuf]) -> anyhow::Result<Vec<Source>> {
    let sources = places.sources(files);
    ensure!(!sources.is_empty(), "no MCP client's config was found; name one as FILE");
    Ok(sources)
}

pub(super) fn note_problems(
    redactor: &Redactor,
    what: &str,
    source: &Source,
    problems: &[Problem],
) {
    for problem in problems {
        note_file(redactor, what, &source.path, Escaped(&redactor.redact(&problem.to_string())));
    }
}

type Found<'a> = (&'a Server, Vec<Finding>);

fn print_lines(
    out: &mut impl Write,
    redactor: &Redactor,
    auditor: &Auditor<'_>,
    path: &str,
    found: &[Found<'_>],
) -> io::Result<()> {
    for (server, findings) in found {
        let name = redactor.redact(&server.name);
        let project = server.project.as_ref().map(|project| masked_path(redactor, project));
        let line = json!({
            "name": name, "client": server.client, "path": path, "line": server.line, "project": project,
            "transport": server.transport.kind(), "enabled": server.is_enabled, "guarded": server.is_guarded(),
            "pinned": server.launch().is_pinned(), "packages": auditor.fetched(server),
        });
        json_line(out, "server", &line)?;
        for Finding { rule, message, pin } in findings {
            let line = json!({
                "server": name, "path": path, "line": server.line, "rule": rule.id(), "severity": rule.severity(),
                "message": redactor.redact(message), "pin": pin.as_ref().map(|pin| redactor.redact(pin)),
            });
            json_line(out, "finding", &line)?;
        }
    }
    Ok(())
}

fn print_table(
    out: &mut impl Write,
    redactor: &Redactor,
    path: &str,
    found: &[Found<'_>],
) -> io::Result<()> {
    let client = found.iter().find_map(|(server, _)| server.client);
    writeln!(
        out,
        "{}{}",
        Escaped(path),
        client.map(|name| format!(" ({name})")).unwrap_or_default()
    )?;
    let mut rows = Vec::new();
    for (server, findings) in found {
        let state = if server.is_enabled { "" } else { " (off)" };
        let mut start =
            [format!("{}{state}", redactor.redact(&server.name)), server.line.to_string()];
        let mut row = |rule: &str, message: &str| {
            let [name, line] = std::mem::take(&mut start);
            rows.push([name, line, rule.into(), redactor.redact(message).into()]);
        };
        findings.iter().for_each(|finding| row(finding.rule.id(), &finding.message));
        if findings.is_empty() {
            row("none", "");
        }
    }
    table(out, ["SERVER", "LINE", "FINDING", "DETAIL"], rows)?;
    writeln!(out)
}
