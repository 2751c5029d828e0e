//! Judges captured packets.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, fs, io};

use jiff::Timestamp;
use sigilo_core::{AgentRule, Origin, causes};
use sigilo_egress::capture::{Progress, Seen, Source};
use sigilo_egress::{IpNet, Mode, Monitor, Scope, Summary, Vantage, Who};
use sigilo_ledger::Context;

use crate::dispatcher::Dispatcher;
use crate::earlier::recall_names;
use crate::metrics::Metrics;
use crate::{Error, Output, Settings, Traffic};

/// How often a live capture looks at the baseline file and the machine's addresses.
const UPKEEP: Duration = Duration::from_millis(250);

/// Which packets are judged, and whose they are taken to be.
#[derive(Debug)]
pub struct Watched {
    /// As the user named it, for the ledger.
    pub interface: String,
    pub scope: Scope,
    /// If any, only what these networks start is judged.
    pub sources: Vec<IpNet>,
    pub cgroup: Option<PathBuf>,
    /// Everything counts as this agent's.
    pub agent: Option<Who>,
    /// The configuration's rules for recognising agents.
    pub agent_rules: Vec<AgentRule>,
}

/// Moves frames from a source to the judge, and its events to the ledger, the baseline and the output.
pub struct PacketMonitor {
    source: Box<dyn Source>,
    monitor: Monitor,
    dispatcher: Dispatcher,
    metrics: Option<Metrics>,
    mode: Mode,
    began_empty: bool,
}

impl PacketMonitor {
    /// Returns when the run's start is on disk. It starts threads, so privileges must be given up before. Prometheus
    /// metrics are served at `metrics`.
    pub fn open(
        source: Box<dyn Source>,
        watched: &Watched,
        settings: &Settings,
        metrics: Option<SocketAddr>,
        output: Box<dyn Output>,
        context: &Context,
        now: Timestamp,
    ) -> Result<Self, Error> {
        let metrics = metrics.map(Metrics::serve).transpose()?;
        let (baseline, mode) = settings.load_baseline(context)?;
        let began_empty = baseline.entries().len() == 0;
        let vantage = Vantage {
            own: source.own_addresses().unwrap_or_default(),
            sources: watched.sources.clone(),
            agent: watched.agent.clone(),
            scope: watched.scope.clone(),
        };
        let redactor = context.redactor()?;
        let mut monitor = Monitor::new(baseline, mode, vantage, move |name| redactor.redact(name));
        let mut dispatcher =
            Dispatcher::open(settings, Origin::this_run(), output, monitor.judge(), context, now)?;
        monitor.recognise(watched.agent_rules.clone());
        if settings.capture().is_none() {
            let [hosts, resolv_conf] =
                ["/etc/hosts", "/etc/resolv.conf"].map(|path| fs::read(path).unwrap_or_default());
            monitor.read_resolver_files(
                &String::from_utf8_lossy(&hosts),
                &String::from_utf8_lossy(&resolv_conf),
            );
        }
        // A command has no connections yet.
        if settings.traffic == Traffic::Host
            && dispatcher.recorder.is_some()
            && let Err(error) = recall_names(&mut monitor, &context.home()?, now)
        {
            (context.warn)(&format!(
                "connections that are already open will have no names: {}",
                causes(&error)
            ));
        }
        if let Some(recorder) = &mut dispatcher.recorder {
            recorder.start(Some(watched), settings.learn, now);
        }
        Ok(Self { source, monitor, dispatcher, metrics, mode, began_empty })
    }

    /// Whether the baseline had no entry at the start.
    pub fn began_empty(&self) -> bool {
        self.began_empty
    }

    /// Reads until the source ends or `stop` is set. However it ends, what was read is judged and counted, and what
    /// was learned is saved.
    pub fn run(mut self, stop: &AtomicBool) -> (Summary, Result<(), Error>) {
        let read = self.read_all(stop);
        self.monitor.finish();
        let mut shown = self.deliver();
        let summary = self.summary();
        let is_complete = read.is_ok() && summary.clipped == 0 && summary.unsupported.is_empty();
        let recorded =
            self.dispatcher.finish(self.monitor.judge(), &summary, is_complete, Timestamp::now());
        if read.is_ok() || summary.packets > 0 {
            shown = shown.and(self.dispatcher.output.summary(&summary));
        }
        (summary, recorded.and(read).and(shown.map_err(Error::Output)))
    }

    fn read_all(&mut self, stop: &AtomicBool) -> Result<(), Error> {
        let mut last_upkeep = Instant::now();
        loop {
            if stop.load(Ordering::Relaxed) {
                self.source.stop();
            }
            let progress = self.source.read_owned(&mut |seen| match seen {
                Seen::Frame(frame) => self.monitor.observe(frame),
                Seen::Opened(opened) => self.monitor.attribute(opened),
                Seen::Running(process) => {
                    self.monitor.notice(&process, Timestamp::now().as_duration().unsigned_abs())
                }
            });
            self.monitor.find_daemons(|| self.source.outsiders());
            match progress? {
                Progress::Ended => return Ok(()),
                Progress::Live(read_until) if last_upkeep.elapsed() >= UPKEEP => {
                    self.keep_up(read_until)?;
                    last_upkeep = Instant::now();
                }
                Progress::Live(_) | Progress::Recorded => {}
            }
            self.deliver_or_fail()?;
        }
    }

    fn keep_up(&mut self, read_until: Duration) -> Result<(), Error> {
        if let Some(addresses) = self.source.own_addresses() {
            self.monitor.set_own_addresses(addresses);
        }
        self.monitor.tick(read_until);
        self.deliver_or_fail()?;
        let summary = self.summary();
        self.dispatcher.keep_up(self.monitor.judge(), &summary, Timestamp::now())?;
        if let Some(metrics) = &self.metrics {
            metrics.publish(&summary, read_until);
        }
        Ok(())
    }

    fn summary(&mut self) -> Summary {
        Summary {
            dropped: self.source.dropped(),
            lost_forks: self.source.lost_forks(),
            ..self.monitor.summary()
        }
    }

    fn deliver_or_fail(&mut self) -> Result<(), Error> {
        match self.deliver() {
            // Learning is for the baseline, and goes on when no one reads along.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe && self.mode == Mode::Learn => {
                Ok(())
            }
            shown => shown.map_err(Error::Output),
        }
    }

    fn deliver(&mut self) -> io::Result<()> {
        let events = self.monitor.events().inspect(|event| {
            if let Some(metrics) = &mut self.metrics {
                metrics.count(event);
            }
        });
        self.dispatcher.deliver(events, Timestamp::now())
    }
}

impl fmt::Debug for PacketMonitor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("PacketMonitor").field("mode", &self.mode).finish_non_exhaustive()
    }
}
