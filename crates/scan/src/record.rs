//! Turns reports into ledger events.

use std::path::{self, Path};

use jiff::Timestamp;
use sigilo_core::event::{Body, Component, Data, Event, FindingCount, ScannedFile};
use sigilo_core::text::masked_path;
use sigilo_core::{Lost, Origin, Outbox};

use crate::{Report, Scanner};

/// Subjects are spelled out and stored this many at a time, since that takes ten times their memory in a tally.
const BATCH: usize = 8192;

/// One scan as a run: `start`, each file's `scan` and `exposed` events, and `stop` if it is finished.
#[derive(Debug)]
pub struct Recording<'a> {
    scanner: &'a Scanner,
    outbox: Outbox,
    origin: Origin,
    files: u64,
    /// What the outbox has reported so far.
    lost: Option<Lost>,
}

impl<'a> Recording<'a> {
    /// `origin` must name a run of its own, after which the files' events are named. `scanner` should have a lasting
    /// key, and make digests.
    pub fn start(scanner: &'a Scanner, outbox: Outbox, origin: Origin) -> Self {
        outbox.send(Event::now(&origin, Body::start(Component::Scan)));
        Self { scanner, outbox, origin, files: 0, lost: None }
    }

    /// The path is stored in full and masked; `-` is stdin. Waits for the disk rather than lose an event.
    pub fn file(&mut self, path: &Path, report: &Report) {
        let full =
            path.canonicalize().or_else(|_| path::absolute(path)).ok().filter(|_| path != "-");
        let path = masked_path(self.scanner.redactor(), full.as_deref().unwrap_or(path));
        self.files += 1;
        let name = format!("{}f{}", self.origin.run.as_deref().unwrap_or("scan"), self.files);
        let (now, counts) = (Timestamp::now(), &report.counts);
        let mut findings = self.findings(report);
        let file = ScannedFile {
            path,
            sha256: report.sha256.map(hex::encode),
            bytes: counts.bytes,
            findings: findings.clone(),
            subject_records: report.tally.len() as u64,
            unidentified_records: report.headcount.unidentified_records,
            unidentified_categories: report.tally.unidentified_categories(),
            earliest: counts.period.first,
            latest: counts.period.last,
            assumed: counts.assumed.clone(),
            error: report.problem.as_ref().map(ToString::to_string),
        };
        let event = |body| Event::at(now, &self.origin, body);
        self.outbox.send_waiting(Event { known_as: Some(name.clone()), ..event(Body::Scan(file)) });
        let since = counts.period.first.map_or(now, |first| first.min(now));
        let key_id = self.scanner.key.id().to_string();
        let mut records = report.tally.records().peekable();
        while !findings.is_empty() || records.peek().is_some() {
            let data = Data {
                since,
                tool: None,
                call: None,
                part: None,
                findings: std::mem::take(&mut findings),
                key_id: key_id.clone(),
                total: None,
                subjects: records.by_ref().take(BATCH).collect(),
            };
            for part in data.split() {
                let refers_to = vec![name.clone()];
                self.outbox.send_waiting(Event { refers_to, ..event(Body::Exposed(part)) });
            }
            if records.peek().is_some() {
                self.lost = with_loss(self.lost.take(), self.outbox.flush());
            }
        }
    }

    /// Says that no file was left out, and waits until everything is stored.
    pub fn finish(self) -> Result<(), Lost> {
        self.outbox
            .send_waiting(Event::now(&self.origin, Body::Stop { what: Component::Scan.into() }));
        with_loss(self.lost, self.outbox.flush()).map_or(Ok(()), Err)
    }

    fn findings(&self, report: &Report) -> Vec<FindingCount> {
        let counted = self.scanner.redactor().rules().iter().filter_map(|rule| {
            let count = *report.counts.rules.get(rule.id())?;
            Some(FindingCount { rule: rule.id().into(), category: rule.category(), count })
        });
        counted.collect()
    }
}

fn with_loss(earlier: Option<Lost>, flushed: Result<(), Lost>) -> Option<Lost> {
    let Err(lost) = flushed else { return earlier };
    Some(Lost { count: lost.count + earlier.map_or(0, |earlier| earlier.count), ..lost })
}
