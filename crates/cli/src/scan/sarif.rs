//! A scan as SARIF 2.1.0. Results are written as they come, so that any number fit in memory.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use sigilo_redact::{Redactor, Rule};
use sigilo_scan::{Finding, Report};

use super::{Out, Printer, Summary};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub struct Sarif<'a> {
    rules: &'a [Rule],
    has_results: bool,
    /// Of the file whose findings are coming.
    uri: Option<String>,
    notifications: Vec<Value>,
}

impl<'a> Sarif<'a> {
    pub fn begin(out: &mut Out, redactor: &'a Redactor) -> io::Result<Self> {
        write!(out, r#"{{"$schema":"{SCHEMA}","version":"2.1.0","runs":[{{"results":["#)?;
        Ok(Self {
            rules: redactor.rules(),
            has_results: false,
            uri: None,
            notifications: Vec::new(),
        })
    }
}

impl Printer for Sarif<'_> {
    fn finding(&mut self, out: &mut Out, path: &str, finding: Finding<'_>) -> io::Result<()> {
        let separator = if std::mem::replace(&mut self.has_results, true) { "," } else { "" };
        write!(out, "{separator}\n{{\"level\":\"error\",\"ruleId\":")?;
        serde_json::to_writer(&mut *out, finding.rule.id())?;
        write!(out, r#","message":{{"text":"#)?;
        serde_json::to_writer(
            &mut *out,
            &format_args!("Unmasked {} value.", finding.rule.label()),
        )?;
        let (uri, line) = (self.uri.get_or_insert_with(|| uri(path)), finding.line);
        write!(
            out,
            r#"}},"locations":[{{"physicalLocation":{{"artifactLocation":{{"uri":"{uri}"}},"#
        )?;
        write!(out, r#""region":{{"startLine":{line}}}}}}}]}}"#)
    }

    fn file(&mut self, _: &mut Out, path: &str, report: &Report) -> io::Result<()> {
        self.uri = None;
        self.notifications.extend(report.problem.iter().map(|problem| {
            json!({
                "level": "error",
                "message": {"text": format!("Cannot read the file: {problem}")},
                "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri(path)}}}],
            })
        }));
        Ok(())
    }

    fn summary(&mut self, out: &mut Out, summary: &Summary) -> io::Result<()> {
        let found = self.rules.iter().filter(|rule| summary.counts.rules.contains_key(rule.id()));
        let rules: Vec<_> = found.map(describe).collect();
        let driver =
            json!({"name": "Sigilo", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
        let invocation = json!({
            "executionSuccessful": summary.unreadable == 0,
            "toolExecutionNotifications": self.notifications,
        });
        write!(out, "\n],\"tool\":{{\"driver\":{driver}}},\"invocations\":[{invocation}],")?;
        writeln!(out, "\"properties\":{}}}]}}", json!(summary))
    }
}

fn describe(rule: &Rule) -> Value {
    let description = &rule.spec().description;
    json!({
        "id": rule.id(),
        "shortDescription": {"text": if description.is_empty() { rule.label() } else { description }},
        "properties": {"tags": ["security", rule.category()]},
    })
}

/// A relative path stays one, which is how code hosts match it to the repository. Nothing in the result
/// needs escaping in JSON.
fn uri(path: &str) -> String {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let path = utf8_percent_encode(path.trim_start_matches("./"), ESCAPED_IN_URI);
    format!("{scheme}{path}")
}
