//! MCP servers that run without the guard, and what `sigilo mcp install` could do about each.

use sigilo_core::Home;
use sigilo_mcp::audit::{Auditor, Rule};
use sigilo_mcp::clients::install::{Installer, Outcome, Report};
use sigilo_mcp::clients::{Places, Scope, Server, Source};
use sigilo_redact::Redactor;

use super::Finding;
use crate::output::counted;

pub fn check(home: &Home, redactor: &Redactor) -> anyhow::Result<Vec<Finding>> {
    let places = Places::from_env()?;
    let installer = Installer { is_dry_run: true, ..Installer::new(home, redactor.clone())? };
    let reports = installer.install(&places, places.sources(&[] as &[&str]));
    let auditor = Auditor::offline(redactor);
    let (mut findings, mut guarded, mut others) = (Vec::new(), 0, 0);
    for Report { source, servers, problems, .. } in &reports {
        findings.extend(problems.iter().map(|problem| {
            Finding::unknown(
                format!("cannot fully read {}: {problem}", source.path.display()),
                "correct the file",
            )
        }));
        for (server, outcome) in servers.iter().filter(|(server, _)| server.is_enabled) {
            let rules: Vec<_> =
                auditor.findings(server).iter().map(|finding| finding.rule).collect();
            others += rules
                .iter()
                .filter(|rule| ![Rule::Unguarded, Rule::AgeUnknown].contains(rule))
                .count() as u64;
            match (rules.contains(&Rule::Unguarded), outcome) {
                (true, _) => findings.push(mend(source, server, outcome, "runs without the guard")),
                (false, Outcome::Wrapped(_)) => findings.push(mend(
                    source,
                    server,
                    outcome,
                    "names a sigilo that is no longer there",
                )),
                (false, _) => guarded += u64::from(server.is_guarded()),
            }
        }
    }
    if findings.is_empty() {
        findings.push(Finding::ok(match reports.len() as u64 {
            0 => "no MCP client's config was found".into(),
            files => format!(
                "{} in {}, and none unguarded",
                counted(guarded, "guarded server"),
                counted(files, "config")
            ),
        }));
    }
    if others > 0 {
        findings.push(Finding::note(format!(
            "`sigilo mcp audit` has {} about secrets, versions or plain HTTP",
            counted(others, "finding")
        )));
    }
    Ok(findings)
}

fn mend(source: &Source, server: &Server, outcome: &Outcome, wrong: &str) -> Finding {
    let message =
        format!("{} in {}, line {}, {wrong}", server.name, source.path.display(), server.line);
    let install = if source.scope == Scope::System {
        "sudo sigilo mcp install"
    } else {
        "sigilo mcp install"
    };
    match outcome {
        Outcome::Wrapped(_) => Finding::problem(message, "wrap it, then restart the client")
            .run_on(install, &source.path),
        Outcome::Skipped(why) => {
            Finding::problem(message, format!("`sigilo mcp install` skips it: {why}"))
        }
        _ => Finding::problem(message, "put `sigilo mcp wrap --name NAME --` before its command"),
    }
}
