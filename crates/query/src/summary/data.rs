//! Personal data, by what happened to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use sigilo_core::event::{Body, Component, Data, Event, FindingCount, GapCause, ScannedFile};
use sigilo_redact::Category;

use super::table::{Table, add, clip, total};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Handling {
    Masked,
    Observed,
    Blocked,
    Exposed,
}

/// Occurrences under each [`Handling`].
pub type Counts = [u64; 4];
/// Whether anything was in place to see each [`Handling`].
pub type Sight = [bool; 4];

#[derive(Debug, Default)]
pub struct PersonalData {
    pub categories: BTreeMap<Category, Counts>,
    /// By server, tool and category.
    pub tools: Table<(Option<String>, Option<String>, Category), Counts, 20_000>,
    /// Every server that was seen at all, by name and machine.
    pub servers: Table<(Arc<str>, Arc<str>), Sight, 20_000>,
    /// By machine and path.
    pub files: Table<(String, String), Leak, 5_000>,
    pub sight: Sight,
    /// Whether there may have been more than was counted.
    pub is_partial: Sight,
    /// What passed through each run that has no `stop` yet.
    open_runs: Table<Option<Arc<str>>, Sight, 20_000>,
}

/// A file's worst scan. Scanning it again adds nothing.
#[derive(Debug, Default)]
pub struct Leak {
    pub time: Timestamp,
    pub findings: Vec<FindingCount>,
    /// When a later scan found nothing.
    pub cleaned: Option<Timestamp>,
}

impl Handling {
    pub const ALL: [Self; 4] = [Self::Masked, Self::Observed, Self::Blocked, Self::Exposed];
}

impl PersonalData {
    pub fn note(&mut self, event: &Event) {
        use Handling::*;
        let seen: &[Handling] = match &event.body {
            Body::Start { what, .. } | Body::Alive { what } | Body::Stop { what } => {
                match what.known() {
                    Some(Component::Guard) => &[Masked, Observed, Blocked],
                    Some(Component::Layer | Component::Redact) => &[Masked],
                    _ => &[],
                }
            }
            Body::Call(_) => &[Masked, Observed, Blocked],
            Body::Masked(data) => self.count(event, data, &[Masked]),
            Body::Observed(data) => self.count(event, data, &[Observed]),
            Body::Blocked(data) => self.count(event, data, &[Blocked]),
            Body::Scan(file) => {
                self.scanned(event, file);
                &[Exposed]
            }
            Body::Gap(gap) => {
                use GapCause::*;
                if !matches!(gap.cause.known(), Some(DroppedPackets | LostForks | Unwatched)) {
                    self.is_partial = [true; 4];
                }
                &[]
            }
            Body::Connections(_) | Body::Novel(_) | Body::Outbound(_) => &[],
            _ => return,
        };
        if matches!(event.body, Body::Stop { .. }) {
            self.open_runs.rows.remove(&event.origin.run);
        }
        let key = event.origin.server.clone().map(|name| (name, event.origin.machine.clone()));
        let mut server = key.and_then(|key| self.servers.row(key));
        for &handling in seen {
            self.sight[handling as usize] = true;
            server.iter_mut().for_each(|sight| sight[handling as usize] = true);
        }
    }

    pub(super) fn close(&mut self) {
        for found in self.files.rows.values().flat_map(|leak| &leak.findings) {
            let counts = self.categories.entry(found.category).or_default();
            add(&mut counts[Handling::Exposed as usize], found.count);
        }
        self.is_partial[Handling::Exposed as usize] |= self.files.refused > 0;
        for (index, is_partial) in self.is_partial.iter_mut().enumerate() {
            *is_partial |=
                self.open_runs.refused > 0 || self.open_runs.rows.values().any(|run| run[index]);
        }
    }

    fn count<'a>(&mut self, event: &Event, data: &Data, seen: &'a [Handling; 1]) -> &'a [Handling] {
        let index = seen[0] as usize;
        self.open_runs.row(event.origin.run.clone()).into_iter().for_each(|run| run[index] = true);
        for found in &data.findings {
            add(&mut self.categories.entry(found.category).or_default()[index], found.count);
            let server = event.origin.server.as_deref().map(clip);
            let key = (server, data.tool.as_deref().map(clip), found.category);
            self.tools.row(key).into_iter().for_each(|counts| add(&mut counts[index], found.count));
        }
        seen
    }

    fn scanned(&mut self, event: &Event, file: &ScannedFile) {
        let key = (clip(&event.origin.machine), clip(&file.path));
        self.is_partial[Handling::Exposed as usize] |= file.error.is_some();
        if file.findings.is_empty() {
            let leak = self.files.rows.get_mut(&key).filter(|_| file.error.is_none());
            leak.into_iter().for_each(|leak| leak.cleaned = Some(event.time));
        } else if let Some(leak) = self.files.row(key) {
            if occurrences(&file.findings) >= occurrences(&leak.findings) {
                leak.findings.clone_from(&file.findings);
            }
            (leak.time, leak.cleaned) = (event.time, None);
        }
    }
}

pub fn occurrences(findings: &[FindingCount]) -> u64 {
    total(findings.iter().map(|found| found.count))
}
