//! Takes a judge's events to the ledger, the output and the baseline.

use std::io::{self, Write};

use anyhow::Context as _;
use sigilo_core::Origin;
use sigilo_core::event::ChangedVia;
use sigilo_egress::{Baseline, BaselineFile, Event, Judge, Mode, Summary};

use super::keeper::{Keeper, record_edits};
use super::{Duty, Printer, Recorder};
use crate::Context;
use crate::baseline::UNRECORDED;
use crate::output::note;

pub struct Clerk {
    pub printer: Printer,
    /// `None` if the home cannot be written, which a learner does not start with.
    pub recorder: Option<Recorder>,
    keeper: Keeper,
}

/// What a judge starts from.
pub fn load_baseline(duty: &Duty<'_>, context: &Context) -> anyhow::Result<(Baseline, Mode)> {
    Ok(match duty.learn {
        true => (duty.location.file(context)?.load()?.unwrap_or_default(), Mode::Learn),
        false => (duty.location.load(context)?, Mode::Watch),
    })
}

impl Clerk {
    /// Sets the judge up.
    pub fn open(
        duty: &Duty<'_>,
        origin: Origin,
        output: Box<dyn Write + Send>,
        judge: &mut Judge,
        context: &Context,
    ) -> anyhow::Result<Self> {
        let file = duty.location.file(context)?;
        let recorder = open_recorder(&file, duty, origin, context)?;
        let keeper = Keeper::open(file, duty, judge, recorder.is_some(), context)?;
        Ok(Self { printer: Printer::new(output, duty), recorder, keeper })
    }

    /// Takes every event, even after one fails to print, so that the ledger and the baseline lose none.
    pub fn deliver(&mut self, events: impl Iterator<Item = Event>) -> io::Result<()> {
        let mut printed = Ok(());
        for event in events {
            if let Some(recorder) = &mut self.recorder {
                recorder.event(&event);
            }
            printed = printed.and_then(|()| self.printer.event(&event));
            self.keeper.take(event);
        }
        self.recorder.iter_mut().for_each(Recorder::hand_over);
        printed.and_then(|()| self.printer.flush())
    }

    /// Call it a few times a second, with every event delivered.
    pub fn keep_up(&mut self, judge: &mut Judge, summary: &Summary) -> anyhow::Result<()> {
        // What was learned is saved first, or reloading would forget it.
        self.save(judge)?;
        let journal = self.recorder.as_ref().map(|recorder| &recorder.journal);
        if let Some(baseline) = self.keeper.reload(journal) {
            judge.set_baseline(baseline);
        }
        self.recorder.iter_mut().for_each(|recorder| recorder.keep_up(summary));
        Ok(())
    }

    /// Saves what was learned, and returns when the run's last event is on disk.
    pub fn finish(
        &mut self,
        judge: &mut Judge,
        summary: &Summary,
        is_complete: bool,
    ) -> anyhow::Result<()> {
        let saved = self.save(judge);
        let recorded =
            self.recorder.as_mut().map_or(Ok(()), |recorder| recorder.finish(summary, is_complete));
        saved.and(
            recorded.context(
                "the ledger lacks part of this run; check the disk that holds SIGILO_HOME",
            ),
        )
    }

    fn save(&mut self, judge: &mut Judge) -> anyhow::Result<()> {
        self.recorder.as_ref().map_or(Ok(()), |recorder| self.keeper.save(judge, &recorder.journal))
    }
}

/// Without a ledger, traffic can still be judged, but nothing may be learned.
fn open_recorder(
    file: &BaselineFile,
    duty: &Duty<'_>,
    origin: Origin,
    context: &Context,
) -> anyhow::Result<Option<Recorder>> {
    let opened = Recorder::open(file, duty, origin, context);
    if duty.learn {
        let recorder = opened.context(UNRECORDED)?;
        // A baseline that cannot be written should say so now, and not after a day of learning.
        recorder.journal.change(ChangedVia::Learn, |_| ())?;
        return Ok(Some(recorder));
    }
    let recorder = opened.inspect_err(|error| {
        note(format_args!(
            "this run is not recorded: {error:#}; set SIGILO_HOME to a folder that can be written"
        ))
    });
    let recorder = recorder.ok();
    if let Some(recorder) = recorder.as_ref().filter(|recorder| !recorder.journal.is_current()) {
        record_edits(&recorder.journal);
    }
    Ok(recorder)
}
