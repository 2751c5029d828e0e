//! What was found of one server.

use serde::Serialize;
use sigilo_core::text::shortened;
use sigilo_redact::Redactor;

use crate::pins::{Judge, Kind, Verdict};

const LONGEST_ERROR: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Unchanged,
    FirstUse,
    Changed,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct Checked {
    pub name: String,
    pub status: Status,
    pub version: Option<String>,
    pub items: Option<usize>,
    pub error: Option<String>,
    #[serde(skip)]
    pub changes: Vec<Change>,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub server: String,
    pub item: Kind,
    pub name: String,
    pub verdict: Verdict,
    pub version_before: Option<String>,
    pub version_after: Option<String>,
    /// Unknown unless the server declared a version both times.
    pub new_version: Option<bool>,
}

impl Checked {
    pub(super) fn of(server: &str, verdicts: &[(Kind, String, Verdict)], judge: &Judge) -> Self {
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
        let status = if !changes.is_empty() {
            Status::Changed
        } else if verdicts.iter().any(|(.., verdict)| *verdict == Verdict::FirstUse) {
            Status::FirstUse
        } else {
            Status::Unchanged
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

    pub(super) fn failed(server: &str, error: &str, redactor: &Redactor) -> Self {
        let error = Some(shortened(&redactor.redact(error), LONGEST_ERROR));
        Self {
            name: server.into(),
            status: Status::Failed,
            version: None,
            items: None,
            error,
            changes: Vec::new(),
        }
    }
}
