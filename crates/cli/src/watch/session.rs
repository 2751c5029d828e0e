//! Moves frames from the source to the monitor, and its events to the clerk.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Context as _;
use sigilo_egress::capture::{Progress, Seen, Source};
use sigilo_egress::{Mode, Monitor, Summary};

use super::{Clerk, Metrics};

/// How often a live capture looks at the clock, the baseline file and the machine's addresses.
const UPKEEP: Duration = Duration::from_millis(250);
const WRITE_FAILED: &str = "cannot write the output";

pub struct Session {
    pub source: Box<dyn Source>,
    pub monitor: Monitor,
    pub clerk: Clerk,
    pub metrics: Option<Metrics>,
    pub mode: Mode,
}

impl Session {
    /// However it ends, what was read is judged, what was learned is saved, and both are counted.
    pub fn run(mut self, stop: &AtomicBool) -> (Summary, anyhow::Result<()>) {
        let read = self.read_all(stop);
        self.monitor.finish();
        let printed = self.deliver();
        let summary = self.summary();
        let is_complete = read.is_ok() && summary.clipped == 0 && summary.unsupported.is_empty();
        let recorded = self.clerk.finish(self.monitor.judge(), &summary, is_complete);
        let closed = match read.is_ok() || summary.packets > 0 {
            true => self.clerk.printer.summary(&summary),
            false => Ok(()),
        };
        (summary, recorded.and(read).and(printed.and(closed).context(WRITE_FAILED)))
    }

    fn read_all(&mut self, stop: &AtomicBool) -> anyhow::Result<()> {
        let mut last_upkeep = Instant::now();
        loop {
            if stop.load(Ordering::Relaxed) {
                self.source.stop();
            }
            let progress = self.source.read_owned(&mut |seen| match seen {
                Seen::Frame(frame) => self.monitor.observe(frame),
                Seen::Opened(opened) => self.monitor.attribute(opened),
                Seen::Running(process) => self.monitor.notice(&process),
            });
            match progress? {
                Progress::Ended => return Ok(()),
                Progress::Live(now) if last_upkeep.elapsed() >= UPKEEP => {
                    self.keep_up(now)?;
                    last_upkeep = Instant::now();
                }
                Progress::Live(_) | Progress::Recorded => {}
            }
            self.deliver_or_fail()?;
        }
    }

    fn keep_up(&mut self, now: Duration) -> anyhow::Result<()> {
        if let Some(addresses) = self.source.own_addresses() {
            self.monitor.set_own_addresses(addresses);
        }
        self.monitor.tick(now);
        self.deliver_or_fail()?;
        let summary = self.summary();
        self.clerk.keep_up(self.monitor.judge(), &summary)?;
        self.metrics.iter().for_each(|metrics| metrics.publish(&summary, now));
        Ok(())
    }

    fn summary(&mut self) -> Summary {
        let (dropped, lost_forks) = (self.source.dropped(), self.source.lost_forks());
        Summary { dropped, lost_forks, ..self.monitor.summary() }
    }

    fn deliver_or_fail(&mut self) -> anyhow::Result<()> {
        match self.deliver() {
            // Learning is for the baseline, and goes on when no one reads along.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe && self.is_learning() => Ok(()),
            printed => printed.context(WRITE_FAILED),
        }
    }

    fn deliver(&mut self) -> io::Result<()> {
        let count = |event: &_| self.metrics.iter_mut().for_each(|metrics| metrics.count(event));
        self.clerk.deliver(self.monitor.events().inspect(count))
    }

    fn is_learning(&self) -> bool {
        self.mode == Mode::Learn
    }
}
