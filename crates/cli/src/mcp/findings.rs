//! The review's findings, as `mcp scan` and `mcp history` print them.

use std::io::{self, Write};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use sigilo_core::text::visible;
use sigilo_mcp::pins::{Item, Kind};
use sigilo_mcp::review::{Finding, Severity};

use crate::output::json_line;

#[derive(clap::Args)]
pub struct Threshold {
    /// Exit 1 on a finding of this severity or more
    #[arg(long, value_name = "SEVERITY", default_value = "medium", value_parser = severity())]
    fail_on: Severity,
}

/// Something said about an item.
#[derive(Serialize)]
pub struct About<'a, T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<&'a str>,
    pub item: Kind,
    /// The name, whatever the kind.
    pub tool: &'a str,
    pub hash: &'a str,
    #[serde(flatten)]
    pub detail: T,
}

impl Threshold {
    pub fn is_met(&self, findings: &[About<'_, Finding>]) -> bool {
        findings.iter().any(|found| found.detail.severity >= self.fail_on)
    }
}

impl<'a, T> About<'a, T> {
    pub fn new(server: Option<&'a str>, item: &'a Item, detail: T) -> Self {
        Self { server, item: item.kind, tool: &item.name, hash: &item.hash, detail }
    }

    /// Such as `hr: tool lookup`.
    pub fn label(&self) -> String {
        let server = self.server.map(|server| format!("{server}: ")).unwrap_or_default();
        visible(&match self.item {
            Kind::Instructions => format!("{server}instructions"),
            kind => format!("{server}{kind} {:.100}", self.tool),
        })
    }
}

/// The most severe first. For people, each row has the text that it is about underneath.
pub fn write_findings(
    out: &mut impl Write,
    findings: &mut [About<'_, Finding>],
    json: bool,
) -> io::Result<()> {
    findings.sort_by_key(|found| std::cmp::Reverse(found.detail.severity));
    if json {
        return findings.iter().try_for_each(|found| json_line(out, "finding", found));
    }
    if findings.is_empty() {
        return Ok(());
    }
    let rows = findings.iter().map(|found| {
        let Finding { severity, rule, message, .. } = found.detail;
        [severity.as_str().into(), found.label(), rule.into(), message.into()]
    });
    let mut table = Vec::new();
    crate::output::table(&mut table, ["SEVERITY", "ITEM", "RULE", "WHY"], rows)?;
    let quoted = [None].into_iter().chain(findings.iter().map(|found| Some(&found.detail)));
    for (row, finding) in table.split_inclusive(|&byte| byte == b'\n').zip(quoted) {
        out.write_all(row)?;
        if let Some(Finding { at, excerpt, .. }) = finding {
            writeln!(out, "          {}", visible(format!("{at} \"{excerpt}\"").trim_start()))?;
        }
    }
    writeln!(out)
}

fn severity() -> impl TypedValueParser<Value = Severity> {
    PossibleValuesParser::new(["low", "medium", "high"])
        .try_map(|name| serde_json::from_value(name.into()))
}
