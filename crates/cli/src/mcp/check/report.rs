//! What `mcp check` prints.

use std::io::{self, Write};

use serde::Serialize;
use sigilo_core::text::shortened;
use sigilo_mcp::pins::{Judge, Kind, Verdict};
use sigilo_redact::Redactor;

use crate::output::{Escaped, counted, json_line, table};

const LONGEST_ERROR: usize = 400;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Unchanged,
    FirstUse,
    Changed,
    Failed,
}

#[derive(Serialize)]
pub struct Checked {
    pub name: String,
    pub status: Status,
    version: Option<String>,
    items: Option<usize>,
    error: Option<String>,
    #[serde(skip)]
    changes: Vec<Change>,
}

#[derive(Serialize)]
struct Change {
    server: String,
    item: Kind,
    name: String,
    verdict: Verdict,
    version_before: Option<String>,
    version_after: Option<String>,
    /// Unknown unless the server declared a version both times.
    new_version: Option<bool>,
}

impl Checked {
    pub fn of(server: &str, verdicts: &[(Kind, String, Verdict)], judge: &Judge) -> Self {
        let version = judge.version().map(String::from);
        let newest = judge.approved().pins().max_by_key(|pin| pin.since);
        let change = |(kind, name, verdict): &(Kind, String, Verdict)| {
            // The last approval tells which version is known; the item's own pin may be several versions old.
            let before = newest.and_then(|pin| pin.version.clone());
            Change {
                server: server.into(),
                item: *kind,
                name: name.clone(),
                verdict: *verdict,
                new_version: before
                    .as_ref()
                    .zip(version.as_ref())
                    .map(|(before, after)| before != after),
                version_before: before,
                version_after: version.clone(),
            }
        };
        let changes: Vec<_> =
            verdicts.iter().filter(|(.., verdict)| !verdict.is_approved()).map(change).collect();
        let status = match verdicts.iter().any(|(.., verdict)| *verdict == Verdict::FirstUse) {
            _ if !changes.is_empty() => Status::Changed,
            true => Status::FirstUse,
            false => Status::Unchanged,
        };
        Self {
            name: server.into(),
            status,
            version,
            items: Some(verdicts.len()),
            error: None,
            changes,
        }
    }

    pub fn failed(server: &str, error: &anyhow::Error) -> Self {
        let error = Some(format!("{error:#}"));
        Self {
            name: server.into(),
            status: Status::Failed,
            version: None,
            items: None,
            error,
            changes: Vec::new(),
        }
    }

    pub fn masked(self, redactor: &Redactor) -> Self {
        let error = self.error.map(|error| shortened(&redactor.redact(&error), LONGEST_ERROR));
        Self { error, ..self }
    }
}

pub fn print(checked: &[Checked], as_json: bool) -> io::Result<()> {
    let out = &mut io::stdout().lock();
    let changes = || checked.iter().flat_map(|one| &one.changes);
    if as_json {
        checked.iter().try_for_each(|one| json_line(out, "server", one))?;
        return changes().try_for_each(|change| json_line(out, "change", change));
    }
    table(out, ["SERVER", "VERSION", "RESULT"], checked.iter().map(server_row))?;
    if changes().next().is_some() {
        writeln!(out)?;
        table(out, ["SERVER", "ITEM", "STATE", "VERSION"], changes().map(change_row))?;
        writeln!(out)?;
    }
    for one in checked.iter().filter(|one| one.status == Status::Changed) {
        let name = shlex::try_quote(&one.name).unwrap_or_default();
        writeln!(out, "Review with: sigilo mcp approve {}", Escaped(&name))?;
    }
    Ok(())
}

fn server_row(one: &Checked) -> [String; 3] {
    let items = counted(one.items.unwrap_or(0) as u64, "item");
    let result = match one.status {
        Status::Unchanged => format!("unchanged, {items}"),
        Status::FirstUse => format!("first use, {items} pinned"),
        Status::Changed => format!("{} of {items} to review", one.changes.len()),
        Status::Failed => format!("failed: {}", one.error.as_deref().unwrap_or_default()),
    };
    [one.name.clone(), one.version.clone().unwrap_or("-".into()), result]
}

fn change_row(change: &Change) -> [String; 4] {
    let version = match (&change.version_before, &change.version_after) {
        _ if change.verdict == Verdict::Held => "-".into(),
        (Some(before), Some(after)) if before == after => format!("still {after}"),
        (Some(before), Some(after)) => format!("{before} to {after}"),
        _ => "unknown".into(),
    };
    [
        change.server.clone(),
        match change.item {
            Kind::Instructions => change.item.to_string(),
            kind => format!("{kind} {}", change.name),
        },
        change.verdict.as_str().into(),
        version,
    ]
}
