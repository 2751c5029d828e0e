//! What the record lacks.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use sigilo_core::Origin;
use sigilo_core::event::{Body, Component, EventType, GapCause};
use sigilo_ledger::ChainSource;
use sigilo_query::{Coverage, LONGEST_SILENCE, Period};

use super::contacts::Contacts;
use super::passage::Passage;
use super::runs::{Life, Lives};
use super::search::Search;
use super::timeline::Timeline;
use crate::Error;
use crate::assessment::{Gap, MomentKind, Shortfall};
use crate::evidence::Gathering;

/// What is known of the runs involved, within the time that matters.
pub(super) struct Audit<'a> {
    pub lives: &'a Lives,
    pub contacts: &'a Contacts,
    pub passage: &'a Passage,
    pub servers: &'a HashSet<&'a str>,
    pub span: Period,
}

impl Gap {
    pub(super) fn of(
        kind: Shortfall,
        origin: Option<&Origin>,
        since: Option<Timestamp>,
        until: Option<Timestamp>,
    ) -> Self {
        let machine = origin.map(|origin| origin.machine.to_string());
        let server = origin.and_then(|origin| origin.server.as_deref()).map(String::from);
        Self { kind, since, until, machine, server, cause: None, lost: None }
    }
}

impl Audit<'_> {
    /// Also chooses the events that show when the runs and their monitors lived.
    pub fn gaps(
        &self,
        search: &mut Search<'_>,
        earlier: &[Gathering],
        timeline: &mut Timeline,
    ) -> Result<Vec<Gap>, Error> {
        let mut gaps = Vec::new();
        let signs = self.signs_of_life(search)?;
        for run in &self.passage.runs {
            let (origin, life) = (Some(&run.origin), self.lives.of(&run.origin));
            let (started, stopped) = (life.and_then(|it| it.started), life.and_then(Life::stopped));
            if stopped.is_none() {
                gaps.push(Gap::of(Shortfall::NoStop, origin, started, None));
            }
            if !run.is_guarded {
                gaps.push(Gap::of(Shortfall::Unobserved, origin, started, stopped));
            }
            if run.reach.last_connection.is_some() {
                let mut coverage = Coverage::default();
                for (watcher, times) in signs.iter().filter(|(it, _)| self.watches(it, &run.origin))
                {
                    for &time in times {
                        coverage.note(watcher, time, false);
                    }
                }
                let life = (started.unwrap_or(self.span.0), stopped.unwrap_or(self.span.1));
                for (since, until) in coverage.gaps(life) {
                    // A run that goes on is ahead of its monitor's last sign, and lacks a stop already.
                    if stopped.is_some()
                        || until < life.1
                        || until.duration_since(since) > LONGEST_SILENCE
                    {
                        gaps.push(Gap::of(Shortfall::Unwatched, origin, Some(since), Some(until)));
                    }
                }
            }
        }
        let recorded: HashSet<_> = self.passage.runs.iter().map(|run| &run.origin.server).collect();
        for (owner, contact) in &self.contacts.by_owner {
            // An agent also reads files and prompts, which pass through no guard.
            if !self.passage.involves(owner)
                && (owner.server.is_none() || !recorded.contains(&owner.server))
            {
                gaps.push(Gap::of(Shortfall::Unobserved, Some(owner), None, Some(contact.last)));
            }
        }
        let sources = search.sources;
        let expired = sources.iter().filter_map(|source| Some(source.chain.expiry()?.before)).max();
        if let Some(before) = expired.filter(|&before| before > self.span.0) {
            gaps.push(Gap::of(Shortfall::Pruned, None, None, Some(before)));
        }
        search.each(&[EventType::Gap, EventType::Prune], Some(self.span.0), |found| {
            let event = found.stored.event()?;
            let (origin, time) = (&event.origin, event.time);
            let gap = match event.body {
                Body::Gap(gap)
                    if gap.since <= self.span.1
                        && self.suffers(origin, gap.cause.known(), &signs) =>
                {
                    timeline.add(MomentKind::Gap, origin, None, (gap.since, time), 1);
                    let is_unwatched = gap.cause == GapCause::Unwatched;
                    let kind = if is_unwatched { Shortfall::Unwatched } else { Shortfall::Lost };
                    let (cause, lost) = (Some(gap.cause), (!is_unwatched).then_some(gap.lost));
                    Gap { cause, lost, ..Gap::of(kind, Some(origin), Some(gap.since), Some(time)) }
                }
                Body::Prune { before, .. } if before > self.span.0 => {
                    let chain = found.source.map(|source| sources[source].chain);
                    let ledger = chain.map(ChainSource::ledger_id);
                    let was_copied = earlier.iter().any(|gathering| {
                        (before.min(self.span.1)..=time).contains(&gathering.time)
                            && gathering.sources.iter().any(|it| Some(&*it.ledger) == ledger)
                    });
                    if was_copied || chain.map_or(Ok(false), |it| it.was_spared(&found.stored))? {
                        return Ok(false);
                    }
                    Gap::of(Shortfall::Pruned, Some(origin), None, Some(before))
                }
                _ => return Ok(false),
            };
            gaps.push(gap);
            Ok(true)
        })?;
        Ok(gaps)
    }

    /// For each monitor that could have seen the runs connect, when it was heard from, in order.
    fn signs_of_life(
        &self,
        search: &mut Search<'_>,
    ) -> Result<HashMap<Origin, Vec<Timestamp>>, Error> {
        let mut owners: HashMap<_, _> =
            self.contacts.by_owner.keys().map(|it| (&it.machine, it)).collect();
        owners.extend(self.passage.runs.iter().map(|run| (&run.origin.machine, &run.origin)));
        let is_watcher = |origin: &Origin| {
            let life = self.lives.of(origin).filter(|life| {
                life.started.is_none_or(|it| it <= self.span.1)
                    && life.stopped().is_none_or(|it| it >= self.span.0)
            });
            life.is_some() && owners.values().any(|owner| self.watches(origin, owner))
        };
        let since = self.span.0.checked_sub(LONGEST_SILENCE).ok();
        let until = self.span.1.checked_add(LONGEST_SILENCE).unwrap_or(Timestamp::MAX);
        let mut signs: HashMap<Origin, Vec<Timestamp>> = HashMap::new();
        for (types, since) in [
            (&[EventType::Start, EventType::Stop, EventType::Watching][..], None),
            (&[EventType::Alive], since),
        ] {
            search.each(types, since, |found| {
                let (origin, time) = (found.origin()?, found.stored.time);
                if is_watcher(&origin)
                    && (time <= until || found.stored.event_type() != Some(EventType::Alive))
                {
                    // A guard and its proxy start and stop a moment apart, and are one monitor.
                    let monitor =
                        Origin { machine: origin.machine, run: origin.run, ..Origin::default() };
                    signs.entry(monitor).or_default().push(time);
                    return Ok(true);
                }
                Ok(self.passage.involves(&origin)
                    || self.is_witness(&origin)
                        && found.stored.event_type() != Some(EventType::Alive))
            })?;
        }
        signs.values_mut().for_each(|times| times.sort_unstable());
        Ok(signs)
    }

    fn is_witness(&self, origin: &Origin) -> bool {
        origin.run.as_deref().is_some_and(|run| self.contacts.witnesses.contains(run))
    }

    /// Reading a capture is not watching a machine. A narrowed watch counts only if it saw the contacts.
    fn watches(&self, watcher: &Origin, watched: &Origin) -> bool {
        self.lives.of(watcher).is_some_and(|life| match self.is_witness(watcher) {
            true => !life.has(Component::Capture),
            false => {
                life.has(Component::Watch)
                    && !life.is_narrowed
                    && watcher.machine == watched.machine
            }
        })
    }

    /// Whether the loss may be of something about the incident. A garbled line does not say whose it was.
    fn suffers(
        &self,
        origin: &Origin,
        cause: Option<GapCause>,
        watchers: &HashMap<Origin, Vec<Timestamp>>,
    ) -> bool {
        match cause {
            Some(GapCause::Unwatched) if origin.server.is_some() => {
                origin.server.as_deref().is_some_and(|it| self.servers.contains(it))
            }
            Some(GapCause::Unreadable) => true,
            _ => {
                origin.run.is_none()
                    || self.passage.involves(origin)
                    || self.is_witness(origin)
                    || watchers.keys().any(|watcher| watcher.run == origin.run)
            }
        }
    }
}
