//! Takes a judge's events to the ledger, the output and the baseline file.

use std::io;

use jiff::Timestamp;
use sigilo_core::event::ChangedVia;
use sigilo_core::{Origin, causes};
use sigilo_egress::{BaselineFile, Event, Judge, Summary};
use sigilo_ledger::Context;

use crate::baseline_sync::BaselineSync;
use crate::learning_sync::LearningSync;
use crate::recorder::Recorder;
use crate::{Error, Output, Settings};

pub struct Dispatcher {
    pub output: Box<dyn Output>,
    /// `None` if the home cannot be written. Traffic is then judged, but nothing is learned.
    pub recorder: Option<Recorder>,
    baseline: BaselineSync,
}

impl Dispatcher {
    /// Also gives the judge its settings and its terms of learning.
    pub fn open(
        settings: &Settings,
        origin: Origin,
        output: Box<dyn Output>,
        judge: &mut Judge,
        context: &Context,
        now: Timestamp,
    ) -> Result<Self, Error> {
        let file = settings.baseline.file(context)?;
        let recorder = open_recorder(&file, settings, origin, context, now)?;
        judge.configure(context.config.watch()).map_err(Error::OpenServer)?;
        let learning = match recorder {
            Some(_) => LearningSync::open(settings, judge, context, now)?,
            None => LearningSync::default(),
        };
        Ok(Self { output, recorder, baseline: BaselineSync::new(file, learning, context.warn) })
    }

    /// Takes every event, even after the output fails, so that the ledger and the baseline lose none.
    pub fn deliver(
        &mut self,
        events: impl Iterator<Item = Event>,
        now: Timestamp,
    ) -> io::Result<()> {
        let mut shown = Ok(());
        for event in events {
            if let Some(recorder) = &mut self.recorder {
                recorder.event(&event, now);
            }
            shown = shown.and_then(|()| self.output.event(&event));
            self.baseline.take(event);
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.hand_over();
        }
        shown.and_then(|()| self.output.flush())
    }

    /// Call it a few times a second, with every event delivered.
    pub fn keep_up(
        &mut self,
        judge: &mut Judge,
        summary: &Summary,
        now: Timestamp,
    ) -> Result<(), Error> {
        // What was learned is saved first, or reloading would forget it.
        self.save(judge, now)?;
        let journal = self.recorder.as_ref().map(|recorder| &recorder.journal);
        if let Some(baseline) = self.baseline.reload(journal, now) {
            judge.set_baseline(baseline);
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.keep_up(summary, now);
        }
        Ok(())
    }

    /// Saves what was learned, and returns when the run's last event is on disk.
    pub fn finish(
        &mut self,
        judge: &mut Judge,
        summary: &Summary,
        is_complete: bool,
        now: Timestamp,
    ) -> Result<(), Error> {
        let saved = self.save(judge, now);
        let Some(recorder) = &mut self.recorder else { return saved };
        saved.and(recorder.finish(summary, is_complete, now).map_err(Error::PartlyRecorded))
    }

    fn save(&mut self, judge: &mut Judge, now: Timestamp) -> Result<(), Error> {
        let Some(recorder) = &self.recorder else { return Ok(()) };
        self.baseline.save(judge, &recorder.journal, now)
    }
}

/// A run that is told to learn fails without a ledger. Any other goes on, with a warning.
fn open_recorder(
    file: &BaselineFile,
    settings: &Settings,
    origin: Origin,
    context: &Context,
    now: Timestamp,
) -> Result<Option<Recorder>, Error> {
    let recorder = match Recorder::open(file, settings, origin, context, now) {
        Ok(recorder) => recorder,
        Err(error) if settings.learn => return Err(Error::unrecorded(error)),
        Err(error) => {
            (context.warn)(&format!(
                "this run is not recorded: {}; set SIGILO_HOME to a folder that can be written",
                causes(&error)
            ));
            return Ok(None);
        }
    };
    if settings.learn {
        // A baseline that cannot be written should say so now, and not after a day of learning.
        recorder.journal.change(ChangedVia::Learn, now, |_| ())?;
    } else if !recorder.journal.is_current() {
        recorder.journal.catch_up(now);
    }
    Ok(Some(recorder))
}
