//! Keeps a running monitor and its baseline file in step.

use std::time::SystemTime;

use anyhow::Context as _;
use jiff::Timestamp;
use sigilo_core::event::ChangedVia;
use sigilo_egress::{Baseline, BaselineFile, Entry, Event, Judge};

use super::Duty;
use super::tutor::Tutor;
use crate::Context;
use crate::baseline::Journal;
use crate::output::note;

type Revision = Option<(SystemTime, u64)>;

pub struct Keeper {
    file: BaselineFile,
    seen: Revision,
    loaded: Revision,
    unsaved: Vec<(Entry, Timestamp)>,
    tutor: Tutor,
    terms_have_changed: bool,
    is_failing: bool,
}

impl Keeper {
    /// Sets the judge up. Nothing is learned unless it `is_recorded`.
    pub fn open(
        file: BaselineFile,
        duty: &Duty<'_>,
        judge: &mut Judge,
        is_recorded: bool,
        context: &Context,
    ) -> anyhow::Result<Self> {
        judge.configure(context.config.watch()).context("cannot use `open` in [watch]")?;
        let tutor = if is_recorded { Tutor::open(duty, judge, context)? } else { Tutor::default() };
        let (unsaved, terms_have_changed, is_failing) = (Vec::new(), false, false);
        Ok(Self { file, seen: None, loaded: None, unsaved, tutor, terms_have_changed, is_failing })
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Learned(entry, first_seen) => self.unsaved.push((entry, first_seen)),
            Event::Learning(..) => self.terms_have_changed = true,
            _ => {}
        }
    }

    pub fn save(&mut self, judge: &mut Judge, journal: &Journal) -> anyhow::Result<()> {
        let saved = self.store(judge, journal);
        let was_failing = std::mem::replace(&mut self.is_failing, saved.is_err());
        match saved {
            // A monitor is there to watch, which it can do without saving.
            Err(error) if self.tutor.is_timed() => {
                if !was_failing {
                    note(format_args!("what is learned is not saved yet: {error:#}"));
                }
                Ok(())
            }
            saved => saved,
        }
    }

    fn store(&mut self, judge: &mut Judge, journal: &Journal) -> anyhow::Result<()> {
        // The terms go first: an owner with entries and no term would not be new after a restart.
        self.tutor.keep_up(judge.terms(), self.terms_have_changed || !self.unsaved.is_empty())?;
        self.terms_have_changed = false;
        if !self.unsaved.is_empty() {
            journal.change(ChangedVia::Learn, |baseline| {
                self.unsaved.iter().for_each(|(entry, time)| baseline.learn(entry.clone(), *time));
            })?;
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
