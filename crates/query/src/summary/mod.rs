//! What a period's events add up to, in bounded tables and no language.

pub mod changes;
pub mod data;
pub mod machines;
pub mod table;
pub mod timeline;
pub mod traffic;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use changes::Changes;
use data::{PersonalData, occurrences};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use machines::Machine;
use sigilo_core::event::{Body, Component, Decision, Event, EventType};
use sigilo_ledger::{Error, EventSource, Events, Filter, Stored, Unreadable, merged};
use table::Table;
use timeline::{Axis, Lane, Timeline};
use traffic::{Traffic, is_objection};

/// What tells of machines and of changes that the period itself may be silent about.
const EARLIER: &[EventType] =
    &[EventType::Start, EventType::Drift, EventType::Listed, EventType::Approval];
/// What may have settled something since.
const LATER: &[EventType] =
    &[EventType::Baseline, EventType::Listed, EventType::Approval, EventType::Prune];

#[derive(Debug)]
pub struct Summary {
    pub events: u64,
    pub machines: Table<Arc<str>, Machine, 5_000>,
    pub traffic: Traffic,
    pub changes: Changes,
    pub data: PersonalData,
    pub timeline: Timeline,
    /// Set if pruning reached into the period.
    pub pruned_before: Option<Timestamp>,
    pub unreadable: Unreadable,
    /// By run, what each watch covers that does not cover its whole machine.
    scopes: HashMap<Arc<str>, String>,
}

impl Summary {
    /// Reads the period's events once. `until` is exclusive, and should not lie in the future. The timeline's steps
    /// follow the clock of `zone`.
    pub fn read(
        sources: &[&dyn EventSource],
        since: Timestamp,
        until: Timestamp,
        zone: &TimeZone,
    ) -> Result<Self, Error> {
        let heads = sources.iter().map(|source| source.head()).collect::<Result<Vec<_>, _>>()?;
        let mut unreadable = Unreadable::default();
        let mut each = |since, until, types: &[EventType], take: &mut dyn FnMut(&Event)| {
            let types = types.to_vec();
            let filter = Filter { since, until, types, ..Filter::default() };
            let streams = sources.iter().zip(&heads).map(|(source, &head)| -> Events<'_> {
                // A host's pruning takes nothing from a fleet's store.
                let is_spared = |stored: &Stored| source.was_spared(stored).unwrap_or(false);
                Box::new(
                    source
                        .select(&filter, head)
                        .filter(move |it| !it.as_ref().is_ok_and(is_spared)),
                )
            });
            merged(streams).try_for_each(|stored| {
                let event = unreadable.pass_over(stored.and_then(|stored| stored.event()));
                event.map(|event| event.iter().for_each(&mut *take))
            })
        };
        let axis = Axis::new(since, until, zone);
        let mut summary = Self {
            events: 0,
            machines: Table::default(),
            traffic: Traffic::default(),
            changes: Changes::default(),
            data: PersonalData::default(),
            timeline: Timeline::new(axis),
            pruned_before: None,
            scopes: HashMap::new(),
            unreadable: Unreadable::default(),
        };
        each(None, Some(since), EARLIER, &mut |event| summary.note_earlier(event))?;
        summary.changes.narrow(since, until);
        // Ahead of the rest, since a watch says what it covers only after its start.
        each(None, Some(until), &[EventType::Watching], &mut |event| summary.note_scope(event))?;
        each(Some(since), Some(until), &[], &mut |event| summary.note(event))?;
        each(Some(until), None, LATER, &mut |event| summary.note_later(event))?;
        summary.changes.narrow(since, until);

        let changes = summary.changes.sorted();
        let hashes = changes.iter().flat_map(|(_, change)| [&change.before, &change.after]);
        let wanted: HashSet<String> = hashes.flatten().cloned().collect();
        if !wanted.is_empty() {
            each(None, None, &[EventType::Definition], &mut |event| match &event.body {
                Body::Definition(form) if wanted.contains(&form.hash) => {
                    summary.changes.define(form)
                }
                _ => {}
            })?;
        }
        for expiry in sources.iter().filter_map(|source| source.expiry()) {
            summary.note_pruned(expiry.before);
        }
        if unreadable.0 > 0 {
            summary.unreadable = unreadable;
            summary.data.is_partial = [true; 4];
        }
        for machine in summary.machines.rows.values_mut() {
            machine.close(axis);
        }
        summary.traffic.close();
        summary.data.close();
        Ok(summary)
    }

    fn note_scope(&mut self, event: &Event) {
        if let (Body::Watching(watching), Some(run)) = (&event.body, &event.origin.run) {
            let parts: Vec<_> = watching.scope().cloned().collect();
            self.scopes.extend((!parts.is_empty()).then(|| (run.clone(), parts.join(", "))));
        }
    }

    fn note_earlier(&mut self, event: &Event) {
        // Containers come and go, and the dead ones would bury the machines that fell silent.
        let is_lasting = event.origin.container.is_none()
            || matches!(&event.body, Body::Start { what, .. } if *what == Component::Watch)
            || self.machines.rows.contains_key(&event.origin.machine);
        if is_lasting && let Some(machine) = self.machine(event, self.timeline.axis.since) {
            machine.note_earlier(event);
        }
        self.changes.note(event);
    }

    fn note(&mut self, event: &Event) {
        self.events += 1;
        let axis = self.timeline.axis;
        let scope = event.origin.run.as_ref().and_then(|run| self.scopes.get(run)).cloned();
        if let Some(machine) = self.machine(event, event.time) {
            machine.note(event, scope.as_ref(), axis);
        }
        self.traffic.note(event);
        self.changes.note(event);
        self.data.note(event);
        self.note_pruning(event);

        let mut plot = |lane, amount| self.timeline.add(lane, event.time, amount);
        match &event.body {
            Body::Novel(novel) => plot(Lane::Alerts, novel.count.unwrap_or(1)),
            Body::Drift(_) => plot(Lane::Changes, 1),
            Body::Connections(sum) => plot(Lane::Connections, sum.count),
            Body::Outbound(sum) if is_objection(&sum.decision) => plot(Lane::Refusals, sum.count),
            Body::Call(call) if call.decision != Decision::Held => {
                plot(Lane::Calls, 1);
                plot(Lane::Refusals, is_objection(&call.decision).into());
            }
            Body::Masked(data) | Body::Observed(data) | Body::Blocked(data) => {
                plot(Lane::Data, occurrences(&data.findings))
            }
            _ => {}
        }
    }

    fn note_later(&mut self, event: &Event) {
        match &event.body {
            Body::Baseline(change) => self.traffic.baseline(event, change),
            _ => self.changes.note(event),
        }
        self.note_pruning(event);
    }

    fn note_pruning(&mut self, event: &Event) {
        if let Body::Prune { before, .. } = event.body {
            self.note_pruned(before);
        }
    }

    fn note_pruned(&mut self, before: Timestamp) {
        if before > self.timeline.axis.since {
            self.pruned_before = self.pruned_before.max(Some(before));
            self.data.is_partial = [true; 4];
        }
    }

    fn machine(&mut self, event: &Event, known_since: Timestamp) -> Option<&mut Machine> {
        let is_new = !self.machines.rows.contains_key(&event.origin.machine);
        let machine = self.machines.row(event.origin.machine.clone())?;
        if is_new {
            machine.known_since = known_since;
        }
        Some(machine)
    }
}
