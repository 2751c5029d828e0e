//! Moves frames from the source to the monitor, and its events to the output and the baseline.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Context as _;
use sigilo_egress::capture::{Progress, Source};
use sigilo_egress::{BaselineFile, Entry, Event, Mode, Monitor, Summary};

use super::Printer;
use crate::output::note;

/// How often a live capture looks at the clock, the baseline file and the machine's addresses.
const UPKEEP: Duration = Duration::from_millis(250);
const WRITE_FAILED: &str = "cannot write the output";

pub struct Session {
    source: Box<dyn Source>,
    monitor: Monitor,
    printer: Printer,
    file: BaselineFile,
    mode: Mode,
    revision: Option<(SystemTime, u64)>,
    unsaved: Vec<Entry>,
}

impl Session {
    pub fn new(
        source: Box<dyn Source>,
        monitor: Monitor,
        printer: Printer,
        file: BaselineFile,
        mode: Mode,
    ) -> Self {
        Self { source, monitor, printer, file, mode, revision: None, unsaved: Vec::new() }
    }

    /// However it ends, what was read is judged, what was learned is saved, and both are counted.
    pub fn run(mut self, stop: &AtomicBool) -> (Summary, anyhow::Result<()>) {
        let read = self.read_all(stop);
        self.monitor.finish();
        let printed = self.deliver();
        let saved = self.save();
        let summary = Summary { dropped: self.source.dropped(), ..self.monitor.summary() };
        let closed = match read.is_ok() || summary.packets > 0 {
            true => self.printer.summary(&summary),
            false => Ok(()),
        };
        (summary, saved.and(read).and(printed.and(closed).context(WRITE_FAILED)))
    }

    fn read_all(&mut self, stop: &AtomicBool) -> anyhow::Result<()> {
        let mut last_upkeep = Instant::now();
        loop {
            if stop.load(Ordering::Relaxed) {
                self.source.stop();
            }
            match self.source.read(&mut |frame| self.monitor.observe(frame))? {
                Progress::Ended => return Ok(()),
                Progress::Live(now) if last_upkeep.elapsed() >= UPKEEP => {
                    self.keep_up(now)?;
                    last_upkeep = Instant::now();
                }
                Progress::Live(_) | Progress::Recorded => {}
            }
            match self.deliver() {
                // Learning is for the baseline, and goes on when no one reads along.
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe && self.is_learning() => {}
                printed => printed.context(WRITE_FAILED)?,
            }
        }
    }

    fn keep_up(&mut self, now: Duration) -> anyhow::Result<()> {
        if let Some(addresses) = self.source.own_addresses() {
            self.monitor.set_own_addresses(addresses);
        }
        self.monitor.tick(now);
        if self.is_learning() {
            return self.save();
        }
        let revision = self.file.revision();
        if std::mem::replace(&mut self.revision, revision) != revision {
            match self.file.load() {
                Ok(Some(baseline)) => self.monitor.set_baseline(baseline),
                // An editor may remove the file for a moment while it saves.
                Ok(None) => {}
                Err(error) => {
                    let error = anyhow::Error::new(error);
                    note(format_args!("{error:#}; keeping the last good one"));
                }
            }
        }
        Ok(())
    }

    /// Takes every event, even after one fails to print, so that nothing learned is lost.
    fn deliver(&mut self) -> io::Result<()> {
        let mut printed = Ok(());
        for event in self.monitor.events() {
            printed = printed.and_then(|()| self.printer.event(&event));
            if let Event::Learned(entry) = event {
                self.unsaved.push(entry);
            }
        }
        printed.and_then(|()| self.printer.flush())
    }

    fn save(&mut self) -> anyhow::Result<()> {
        if !self.unsaved.is_empty() {
            self.file.update(|baseline| baseline.extend(self.unsaved.iter().cloned()))?;
            self.unsaved.clear();
        }
        Ok(())
    }

    fn is_learning(&self) -> bool {
        self.mode == Mode::Learn
    }
}
