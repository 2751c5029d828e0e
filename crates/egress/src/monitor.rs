//! Frames and time in, events out.

use std::borrow::Cow;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use sigilo_core::AgentRule;

use crate::agents::{Family, Gate};
use crate::capture::Frame;
use crate::event::timestamp;
use crate::flow::{Reporter, Tracker};
use crate::fragments::Fragments;
use crate::hosts::Mask;
use crate::judge::Judge;
use crate::naming::ResolverFiles;
use crate::packet::{DEEPEST_NESTING, Packet, Skipped};
use crate::process::{Opened, Process};
use crate::usage::interval_of;
use crate::{Baseline, Event, Host, Mode, Owner, Scope, Summary, Vantage};

/// How long a flow may go without naming itself while someone waits for alerts.
const LIVE_PATIENCE: Duration = Duration::from_secs(2);
/// No one waits on a recording, so a slow client gets the time to say where it is going.
const RECORDED_PATIENCE: Duration = Duration::from_secs(150);

/// Names the flows in a stream of frames and judges them against a baseline.
///
/// ```
/// use sigilo_egress::{Baseline, Event, Mode, Monitor, Vantage, synthetic::Traffic};
///
/// let mut traffic = Traffic::default();
/// traffic.visit("api.example", "192.0.2.1");
///
/// let (baseline, vantage) = (Baseline::default(), Vantage::default());
/// let mut monitor = Monitor::new(baseline, Mode::Watch, vantage, |name| name.into());
/// traffic.frames().for_each(|frame| monitor.observe(&frame));
/// monitor.finish();
/// assert_eq!(monitor.events().filter(|event| matches!(event, Event::Novel(_))).count(), 1);
/// ```
#[derive(Debug)]
pub struct Monitor {
    fragments: Fragments,
    /// `None` where agents are told apart by address.
    gate: Option<Box<Gate>>,
    tracker: Tracker,
    reporter: Reporter,
    judge: Judge,
    frames_until_sweep: usize,
}

impl Monitor {
    /// Every name passes through `mask` before it is judged, kept or reported.
    pub fn new(
        baseline: Baseline,
        mode: Mode,
        vantage: Vantage,
        mask: impl Fn(&str) -> Cow<'_, str> + Send + Sync + 'static,
    ) -> Self {
        let mask = Arc::new(mask);
        let shared = || -> Mask {
            let mask = mask.clone();
            Box::new(move |text| mask(text))
        };
        let by_process = vantage.scope != Scope::Addresses;
        Self {
            gate: by_process.then(|| Gate::new(Family::new(&vantage, shared())).into()),
            fragments: Fragments::default(),
            tracker: Tracker::new(),
            reporter: Reporter::new(vantage, shared()),
            judge: Judge::new(baseline, mode),
            frames_until_sweep: 0,
        }
    }

    pub fn observe(&mut self, frame: &Frame<'_>) {
        self.reporter.summary.packets += 1;
        self.take(Packet::decode(frame), 0);
        if !self.reporter.sightings.is_empty() {
            self.judge_sightings();
        }
        // Paced by frames and not by their times, which a damaged file could make jump about.
        match self.frames_until_sweep.checked_sub(1) {
            Some(left) => self.frames_until_sweep = left,
            None => self.sweep(frame.time, RECORDED_PATIENCE),
        }
    }

    /// Tells who opened a socket, before or up to a second after its first packet is observed.
    ///
    /// Ports are reused, so UDP is announced again when its process changes. A socket that was found
    /// by sock_diag is also announced again when it sends after a second's pause.
    pub fn attribute(&mut self, opened: Opened) {
        if let Some(gate) = &mut self.gate {
            gate.attribute(&opened, &mut (&mut self.tracker, &mut self.reporter));
            self.judge_launches(opened.time);
            self.judge_sightings();
        }
    }

    /// Tells of a process in the scope that was running at the start or has run a new program.
    /// This is how a server that opens no socket begins its term, or is found to run in a container.
    pub fn notice(&mut self, process: &Arc<Process>, now: Duration) {
        if let Some(gate) = &mut self.gate {
            gate.family.notice(process);
            self.judge_launches(now);
        }
    }

    /// Looks among the processes outside a command's watch for a daemon of an agent that has just started.
    pub fn find_daemons(&mut self, outsiders: impl FnOnce() -> Vec<Process>) {
        if let Some(gate) = &mut self.gate {
            gate.family.find_daemons(outsiders);
        }
    }

    /// Tells what an earlier watch called one of the owner's peers. An address says that its name was false.
    pub fn recall(&mut self, owner: Owner, peer: SocketAddr, host: Host) {
        self.reporter.earlier.insert((owner, peer), host);
    }

    /// Takes the text of the machine's `/etc/hosts` and `/etc/resolv.conf`.
    pub fn read_resolver_files(&mut self, hosts: &str, resolv_conf: &str) {
        self.reporter.resolutions.files = ResolverFiles::parse(hosts, resolv_conf);
        self.judge.search_domains.files = self.reporter.resolutions.files.clone();
    }

    /// Puts the user's own agents ahead of the common ones.
    pub fn recognise(&mut self, rules: Vec<AgentRule>) {
        if let Some(gate) = &mut self.gate {
            gate.family.recognise(rules);
        }
    }

    /// Tells the time during a live capture, so that a silent flow is reported promptly.
    pub fn tick(&mut self, now: Duration) {
        self.sweep(now, LIVE_PATIENCE);
    }

    /// Reports everything that is still waiting for a name, a connection or the end of its interval.
    pub fn finish(&mut self) {
        self.sweep(Duration::MAX, Duration::ZERO);
        self.reporter.sums.close_before(u64::MAX);
        self.judge.sum_up(self.reporter.sums.closed.drain(..));
        self.judge.finish();
    }

    /// Takes the events so far. They pile up until this is called.
    pub fn events(&mut self) -> impl Iterator<Item = Event> {
        self.judge.sum_up(self.reporter.sums.closed.drain(..));
        let unwatched =
            self.gate.iter_mut().flat_map(|gate| gate.family.launches.newly_unwatched.drain(..));
        self.judge.events().chain(unwatched.map(Event::Unwatched))
    }

    pub fn summary(&self) -> Summary {
        self.judge.summary(self.reporter.summary.clone())
    }

    pub fn set_baseline(&mut self, baseline: Baseline) {
        self.judge.set_baseline(baseline);
    }

    pub fn judge(&mut self) -> &mut Judge {
        &mut self.judge
    }

    pub fn set_own_addresses(&mut self, addresses: Vec<IpAddr>) {
        self.reporter.vantage.own = addresses;
    }

    /// `depth` counts the tunnels and reassemblies that the packet came out of.
    fn take(&mut self, decoded: Result<Packet<'_>, Skipped<'_>>, depth: u8) {
        let summary = &mut self.reporter.summary;
        match decoded {
            _ if depth > DEEPEST_NESTING => summary.other += 1,
            Ok(packet) => {
                match &mut self.gate {
                    Some(gate) => {
                        gate.observe(&packet, &mut (&mut self.tracker, &mut self.reporter))
                    }
                    None => self.tracker.observe(&packet, &mut self.reporter),
                }
                if let Some(inner) = packet.tunnelled() {
                    self.take(inner, depth + 1);
                }
            }
            Err(Skipped::Fragment(fragment)) => {
                if let Some(datagram) = self.fragments.add(&fragment) {
                    self.take(datagram.packet(), depth + 1);
                }
            }
            Err(Skipped::UnsupportedLink(link)) => {
                *summary.unsupported.entry(link).or_default() += 1
            }
            Err(Skipped::Other) => summary.other += 1,
            Err(Skipped::Malformed) => summary.malformed += 1,
            Err(Skipped::Clipped) => summary.clipped += 1,
        }
    }

    fn sweep(&mut self, now: Duration, patience: Duration) {
        while let Some(datagram) = self.fragments.overdue(now, patience) {
            self.take(datagram.packet(), 1);
        }
        if let Some(gate) = &mut self.gate {
            gate.sweep(now, &mut (&mut self.tracker, &mut self.reporter));
        }
        self.tracker.sweep(now, patience, &mut self.reporter);
        self.judge_sightings();
        // A lookup waits longer than a flow, so that the flow that follows it is judged first.
        self.judge.release_until(timestamp(now.saturating_sub(2 * patience)));
        // The end of the input is no time of day.
        if now != Duration::MAX {
            self.judge.tick(timestamp(now));
        }
        // A flow that is still waiting for its name may yet add to the interval in which it began.
        self.reporter.sums.close_before(interval_of(now.saturating_sub(patience)));
        self.frames_until_sweep = 4096 + 4 * self.tracker.len();
    }

    fn judge_launches(&mut self, now: Duration) {
        for launched in self.gate.iter_mut().flat_map(|gate| gate.family.launches.new.drain(..)) {
            self.judge.note_launch(launched, timestamp(now));
        }
    }

    fn judge_sightings(&mut self) {
        self.reporter.sightings.drain(..).for_each(|sighting| self.judge.consider(sighting));
        self.reporter.sums.sent.drain(..).for_each(|sent| self.judge.weigh(sent));
    }
}
