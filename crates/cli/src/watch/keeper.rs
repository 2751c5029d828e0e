//! Keeps a running monitor and its baseline file in step.

use std::time::SystemTime;

use sigilo_core::event::ChangedVia;
use sigilo_egress::{Baseline, BaselineFile, Entry};

use crate::baseline::Journal;
use crate::output::note;

type Revision = Option<(SystemTime, u64)>;

pub struct Keeper {
    file: BaselineFile,
    seen: Revision,
    loaded: Revision,
    unsaved: Vec<Entry>,
}

impl Keeper {
    pub fn new(file: BaselineFile) -> Self {
        Self { file, seen: None, loaded: None, unsaved: Vec::new() }
    }

    pub fn learn(&mut self, entry: Entry) {
        self.unsaved.push(entry);
    }

    pub fn save(&mut self, journal: &Journal) -> anyhow::Result<()> {
        if !self.unsaved.is_empty() {
            let learned = self.unsaved.iter().cloned();
            journal.change(ChangedVia::Learn, |baseline| baseline.extend(learned))?;
            self.unsaved.clear();
        }
        Ok(())
    }

    /// The file's contents, if they have changed and then stayed the same from one call to the
    /// next. An editor may empty or remove the file for a moment while it saves.
    pub fn reload(&mut self, journal: Option<&Journal>) -> Option<Baseline> {
        let revision = self.file.revision();
        if std::mem::replace(&mut self.seen, revision) != revision
            || std::mem::replace(&mut self.loaded, revision) == revision
        {
            return None;
        }
        let loaded = self.file.load().map_err(anyhow::Error::new);
        let baseline = loaded
            .inspect_err(|error| note(format_args!("{error:#}; keeping the last good one")))
            .ok()??;
        // The file may have changed once more, and the one in force must be the one on record.
        journal.and_then(record_edits).or(Some(baseline))
    }
}

/// An edit is already made, so a failure is no reason to stop watching.
pub fn record_edits(journal: &Journal) -> Option<Baseline> {
    let warn = |error: &anyhow::Error| {
        note(format_args!("edits to the baseline are not recorded yet: {error:#}"))
    };
    journal.catch_up().inspect_err(warn).ok()
}
