//! The monitor's events as the ledger's, and the signs of life that show when it was watching.

use std::path::Path;

use jiff::Timestamp;
use sigilo_core::event::{
    self, AttributedBy, Body, Component, Destination, Process, Watching, Witness,
};
use sigilo_core::text::masked_path;
use sigilo_core::{Lost, Origin};
use sigilo_egress::{
    Attribution, BaselineFile, Event, INTERVAL, Novel, Route, Scope, Service, Summary, Unwatched,
    Usage,
};
use sigilo_ledger::Context;
use sigilo_process::account::actor;
use sigilo_redact::Redactor;

use crate::gaps::Gaps;
use crate::journal::{Journal, full_path, origin_of, term_event};
use crate::proxy_duplicates::ProxyDuplicates;
use crate::{Error, Settings, Watched, evidence};

/// A capture file is read faster than its events are stored, so reading waits when this many are on their way.
const BATCH: usize = 1024;

pub struct Recorder {
    pub journal: Journal,
    evidence: evidence::Store,
    origin: Origin,
    what: Component,
    witness: Witness,
    redactor: Redactor,
    /// The time of the last `alive` event.
    last_alive: Option<Timestamp>,
    gaps: Gaps,
    duplicates: ProxyDuplicates,
    /// Events that are not in the outbox yet.
    batch: Vec<event::Event>,
    /// How many of a file's events the outbox was given since it was last empty.
    queued: usize,
    lost: Option<Lost>,
}

impl Recorder {
    pub fn open(
        file: &BaselineFile,
        settings: &Settings,
        origin: Origin,
        context: &Context,
        now: Timestamp,
    ) -> Result<Self, Error> {
        let redactor = context.redactor()?;
        let capture = settings.capture().map(|path| {
            if path == Path::new("-") {
                "-".into()
            } else {
                masked_path(&redactor, &full_path(path))
            }
        });
        let witness = Witness { watch: origin.run.as_deref().map(String::from), capture };
        let home = context.home()?;
        Ok(Self {
            journal: Journal::open(file.clone(), &origin, witness.clone(), context)?,
            evidence: evidence::Store::new(home.clone(), context.config.retention(), context.warn),
            origin,
            what: settings.component(),
            witness,
            redactor,
            last_alive: None,
            gaps: Gaps::new(now),
            duplicates: ProxyDuplicates::new(home),
            batch: Vec::new(),
            queued: 0,
            lost: None,
        })
    }

    /// Returns when the run's start is on disk. A proxy has no `watched`.
    pub fn start(&mut self, watched: Option<&Watched>, is_learning: bool, now: Timestamp) {
        self.about_itself(Body::start(self.what), now);
        if let Some(watched) = watched {
            let is_live = self.witness.capture.is_none();
            let watching = Watching {
                interface: is_live.then(|| self.redactor.redact(&watched.interface).into()),
                capture: self.witness.capture.clone(),
                sources: watched.sources.iter().map(ToString::to_string).collect(),
                cgroup: watched.cgroup.as_deref().map(|path| masked_path(&self.redactor, path)),
                command: match &watched.scope {
                    Scope::Command { name, .. } => Some(name.to_string()),
                    _ => None,
                },
                learning: is_learning,
                baseline: self.journal.name().into(),
                actor: actor(&self.redactor),
            };
            self.about_itself(Body::Watching(watching), now);
        }
        self.flush();
    }

    pub fn event(&mut self, event: &Event, now: Timestamp) {
        let (attribution, mut process) = process_of(event);
        // A proxy knows no process, but all that it relays is its own run's.
        let own = (self.what == Component::Proxy).then_some(&self.origin);
        process.attributed_by = own.map(|_| AttributedBy::Proxy.into()).or(process.attributed_by);
        let witness = || self.witness.clone();
        let (time, owner, mut body) = match event {
            Event::Novel(alert @ Novel { contact, severity, reason, .. }) => {
                let novel = event::Novel {
                    destination: destination(&contact.into()),
                    severity: (*severity).into(),
                    reason: (*reason).into(),
                    source: contact.source,
                    midstream: contact.midstream,
                    bytes_sent: alert.bytes_sent,
                    digest: alert.digest,
                    count: alert.count,
                    examples: alert.examples.iter().map(ToString::to_string).collect(),
                    evidence: None,
                    process,
                    witness: witness(),
                };
                (contact.time, &contact.owner, Body::Novel(novel))
            }
            Event::Usage(Usage { route, first, last, count, bytes_sent, .. }) => {
                let is_measured = route.entry.endpoint.service != Service::Lookup;
                let sum = event::Connections {
                    destination: destination(route),
                    since: as_stored(*first),
                    count: *count,
                    bytes_sent: is_measured.then_some(*bytes_sent),
                    process,
                    witness: witness(),
                };
                (*last, &route.entry.owner, Body::Connections(sum))
            }
            Event::Learning(owner, term) => {
                (now, owner, term_event(term, Default::default(), witness()))
            }
            Event::Connection(_) | Event::Lookup(_) | Event::Learned(..) | Event::Digest(_) => {
                return;
            }
            Event::Unwatched(Unwatched { owner, .. }) => {
                let server = Origin {
                    run: self.origin.run.clone(),
                    ..origin_of(owner, &self.origin, &self.redactor)
                };
                self.journal.outbox.send(self.gaps.unwatched(server, now));
                return;
            }
        };
        let origin = Origin {
            run: attribution.and_then(|it| it.run.clone()).or_else(|| own?.run.clone()),
            container: attribution
                .and_then(|it| it.container.clone())
                .or_else(|| own?.container.clone()),
            ..origin_of(owner, &self.origin, &self.redactor)
        };
        if let (Event::Novel(seen), Body::Novel(novel)) = (event, &mut body) {
            novel.evidence = self.evidence.keep(&seen.contact.evidence, novel, &origin, now);
        }
        let event = event::Event::at(time, &origin, body);
        if attribution.is_some_and(|it| it.is_proxy) {
            self.duplicates.hold(event, now);
        } else {
            self.batch.push(event);
        }
        if self.batch.len() == BATCH {
            self.hand_over();
        }
    }

    /// Call it after each round of events. It waits only for earlier rounds, so that a file is read
    /// on while this one is stored.
    pub fn hand_over(&mut self) {
        if self.queued >= BATCH && !self.batch.is_empty() {
            self.flush();
        }
        self.queued += if self.witness.capture.is_some() { self.batch.len() } else { 0 };
        for event in self.batch.drain(..) {
            self.journal.outbox.send(event);
        }
    }

    pub fn keep_up(&mut self, summary: &Summary, now: Timestamp) {
        self.record_due(summary, false, now);
        if self.last_alive.is_none_or(|last| now.duration_since(last).unsigned_abs() >= INTERVAL) {
            self.last_alive = Some(now);
            self.about_itself(Body::Alive { what: self.what.into() }, now);
        }
    }

    /// A run that failed gets no `stop`, so that its counts read as "at least".
    pub fn finish(
        &mut self,
        summary: &Summary,
        is_complete: bool,
        now: Timestamp,
    ) -> Result<(), Lost> {
        self.record_due(summary, true, now);
        let what = self.what.into();
        self.about_itself(
            if is_complete { Body::Stop { what } } else { Body::Alive { what } },
            now,
        );
        self.flush();
        self.lost.take().map_or(Ok(()), Err)
    }

    fn record_due(&mut self, summary: &Summary, is_end: bool, now: Timestamp) {
        let gaps = self.gaps.due(&self.origin, summary, is_end, now);
        for event in self.duplicates.release(is_end, now).into_iter().chain(gaps) {
            self.journal.outbox.send(event);
        }
    }

    fn about_itself(&self, body: Body, now: Timestamp) {
        self.journal.outbox.send(event::Event::at(now, &self.origin, body));
    }

    fn flush(&mut self) {
        self.queued = 0;
        self.evidence.sync();
        if let Err(lost) = self.journal.outbox.flush() {
            let earlier = self.lost.as_ref().map_or(0, |earlier| earlier.count);
            self.lost = Some(Lost { count: earlier + lost.count, ..lost });
        }
    }
}

/// Cuts a time to microseconds, as the ledger does with an event's own. A `since` could otherwise be later than its event.
pub fn as_stored(time: Timestamp) -> Timestamp {
    Timestamp::from_microsecond(time.as_microsecond()).unwrap_or(time)
}

/// A sum over several processes names none of them.
fn process_of(event: &Event) -> (Option<&Attribution>, Process) {
    let (attribution, is_one) = match event {
        Event::Novel(novel) => (novel.contact.process.as_deref(), true),
        Event::Usage(usage) => (usage.route.process.as_deref(), usage.is_one_process),
        _ => (None, false),
    };
    let one = attribution.filter(|_| is_one);
    let process = Process {
        pid: one.map(|it| it.pid),
        name: one.map(|it| it.process.to_string()),
        attributed_by: attribution.map(|it| it.attributed_by.into()),
        chain: one.iter().flat_map(|it| &it.chain).map(ToString::to_string).collect(),
    };
    (attribution, process)
}

fn destination(route: &Route) -> Destination {
    let service = route.entry.endpoint.service;
    Destination {
        endpoint: route.entry.endpoint.to_string(),
        host: route.host.as_ref().map(ToString::to_string),
        port: service.port(),
        transport: service.protocol().into(),
        ip: Some(route.ip),
        named_by: route.named_by.map(Into::into),
        other_hosts: route.other_hosts.iter().map(ToString::to_string).collect(),
    }
}
