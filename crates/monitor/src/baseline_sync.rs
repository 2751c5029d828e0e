//! Keeps a running judge and its baseline file in step.

use std::mem;
use std::time::SystemTime;

use jiff::Timestamp;
use sigilo_core::causes;
use sigilo_core::event::ChangedVia;
use sigilo_egress::{Baseline, BaselineFile, Entry, Event, Judge};

use crate::Error;
use crate::journal::Journal;
use crate::learning_sync::LearningSync;

/// A file's time of change and its size.
pub type Revision = (SystemTime, u64);

pub struct BaselineSync {
    file: BaselineFile,
    /// The revision at the last look, and the one that the judge has.
    seen: Option<Revision>,
    loaded: Option<Revision>,
    /// What was learned and is not in the file yet, with when it was first seen.
    unsaved: Vec<(Entry, Timestamp)>,
    learning: LearningSync,
    terms_have_changed: bool,
    is_failing: bool,
    warn: fn(&str),
}

impl BaselineSync {
    pub fn new(file: BaselineFile, learning: LearningSync, warn: fn(&str)) -> Self {
        Self {
            file,
            seen: None,
            loaded: None,
            unsaved: Vec::new(),
            learning,
            terms_have_changed: false,
            is_failing: false,
            warn,
        }
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Learned(entry, first_seen) => self.unsaved.push((entry, first_seen)),
            Event::Learning(..) => self.terms_have_changed = true,
            _ => {}
        }
    }

    /// A failure ends a run that was told to learn. One that learns by itself warns once and goes on watching.
    pub fn save(
        &mut self,
        judge: &mut Judge,
        journal: &Journal,
        now: Timestamp,
    ) -> Result<(), Error> {
        let saved = self.store(judge, journal, now);
        let was_failing = mem::replace(&mut self.is_failing, saved.is_err());
        match saved {
            Err(error) if self.learning.is_timed() => {
                if !was_failing {
                    (self.warn)(&format!("what is learned is not saved yet: {}", causes(&error)));
                }
                Ok(())
            }
            saved => saved,
        }
    }

    /// The file's contents, if they have changed and then stayed the same from one call to the next. An editor may
    /// empty or remove the file for a moment while it saves.
    pub fn reload(&mut self, journal: Option<&Journal>, now: Timestamp) -> Option<Baseline> {
        let revision = self.file.revision();
        let is_steady = mem::replace(&mut self.seen, revision) == revision;
        if !is_steady || self.loaded == revision {
            return None;
        }
        self.loaded = revision;
        let baseline = match self.file.load() {
            Ok(baseline) => baseline?,
            Err(error) => {
                (self.warn)(&format!("{}; keeping the last good one", causes(&error)));
                return None;
            }
        };
        // The journal reads the file again. Its reading wins, so that the baseline in force is the one on record.
        journal.and_then(|journal| journal.catch_up(now)).or(Some(baseline))
    }

    fn store(&mut self, judge: &mut Judge, journal: &Journal, now: Timestamp) -> Result<(), Error> {
        // The terms go first: an owner with entries and no term would stop learning after a restart.
        self.learning.keep_up(
            judge.terms(),
            self.terms_have_changed || !self.unsaved.is_empty(),
            now,
        )?;
        self.terms_have_changed = false;
        if !self.unsaved.is_empty() {
            journal.change(ChangedVia::Learn, now, |baseline| {
                for (entry, first_seen) in &self.unsaved {
                    baseline.learn(entry.clone(), *first_seen);
                }
            })?;
            self.unsaved.clear();
        }
        Ok(())
    }
}
