//! Turns verdicts and approvals into ledger events, each said once.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use sigilo_core::Origin;
use sigilo_core::event::{
    Actor, Approval, ApprovedVia, Body, Definition, Drift, Event, Listed, ListedItem, Updated,
};

use super::{Item, Pin, Storage, Verdict, Withheld};

/// A drift that another run noticed and that is still not in the ledger after this long was lost.
const IN_TRANSIT: SignedDuration = SignedDuration::from_secs(10);
/// Past this, a table starts again and events may repeat.
const MOST_REMEMBERED: usize = 1 << 16;

#[derive(Debug)]
pub struct Journal {
    origin: Origin,
    /// Asked what is on record once there is something to record, so that a server's start does not wait for that.
    unread: Option<Box<dyn Storage>>,
    defined: HashSet<String>,
    /// When each hash was last recorded as drift.
    drifted: HashMap<String, Timestamp>,
    listed: HashSet<(String, bool)>,
    events: Vec<Event>,
}

impl Journal {
    pub fn open(storage: impl Storage + 'static, origin: Origin) -> Self {
        let (defined, drifted, listed, events) = Default::default();
        Self { origin, unread: Some(Box::new(storage)), defined, drifted, listed, events }
    }

    pub fn take(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    pub fn approval(&mut self, item: &Item, before: Option<&Item>, via: ApprovedVia, actor: Actor) {
        let approval = Approval {
            item: item.kind.into(),
            name: item.name.clone(),
            hash: item.hash.clone(),
            before: before.map(|before| before.hash.clone()),
            via,
            actor,
        };
        self.record(Body::Approval(approval), before.into_iter().chain([item]));
    }

    pub(super) fn updated(&mut self, updated: Updated) {
        self.events.push(Event::now(&self.origin, Body::Updated(updated)));
    }

    /// `is_news` unless some run had withheld the item before.
    pub(super) fn drift(
        &mut self,
        withheld: &Withheld,
        before: Option<&Pin>,
        is_news: bool,
        now: Timestamp,
    ) {
        self.recall();
        let Withheld { item, since, .. } = withheld;
        let is_lost = now.duration_since(*since) > IN_TRANSIT
            && self.drifted.get(&item.hash).is_none_or(|recorded| recorded < since);
        if !is_news && !is_lost {
            return;
        }
        self.drifted.insert(item.hash.clone(), now);
        let drift = Drift {
            item: item.kind.into(),
            name: item.name.clone(),
            before: before.map(|pin| pin.item.hash.clone()),
            after: Some(item.hash.clone()),
            version_before: before.and_then(|pin| pin.version.clone()),
            version_after: withheld.version.clone(),
        };
        self.record(Body::Drift(drift), before.map(|pin| &pin.item).into_iter().chain([item]));
    }

    /// Records the items that this run has not yet been offered with the same outcome.
    /// Each comes with whether the model was shown it.
    pub(super) fn listed(&mut self, mut fresh: Vec<(&Item, Verdict, bool)>, version: Option<&str>) {
        fresh.retain(|(item, verdict, _)| {
            self.listed.insert((item.hash.clone(), verdict.is_approved()))
        });
        let entries = fresh.iter().map(|&(item, verdict, shown)| ListedItem {
            item: item.kind.into(),
            name: item.name.clone(),
            hash: item.hash.clone(),
            verdict: verdict.into(),
            shown,
        });
        if !fresh.is_empty() {
            let listed = Listed { items: entries.collect(), version: version.map(String::from) };
            self.record(Body::Listed(listed), fresh.iter().map(|(item, ..)| *item));
        }
    }

    /// Asks the ledger itself what it holds about the origin's server, so whatever was pruned or lost is said again.
    fn recall(&mut self) {
        // A ledger that cannot be read costs repeated events and no more.
        let Some(storage) = self.unread.take() else { return };
        storage.recorded(self.origin.server.as_deref(), &mut |event| match event.body {
            Body::Definition(definition) => _ = self.defined.insert(definition.hash),
            Body::Drift(Drift { after: Some(hash), .. }) => {
                _ = self.drifted.insert(hash, event.time)
            }
            _ => {}
        });
    }

    /// Adds an event, after any of the definitions that it names which the ledger lacks.
    fn record<'a>(&mut self, body: Body, items: impl Iterator<Item = &'a Item>) {
        self.recall();
        if self.defined.len().max(self.listed.len()) > MOST_REMEMBERED {
            (self.defined, self.drifted, self.listed) = Default::default();
        }
        let mut refers_to = Vec::new();
        for item in items {
            refers_to.push(item.hash.clone());
            if self.defined.insert(item.hash.clone()) {
                let Item { kind, name, json, hash } = item.clone();
                let body = Body::Definition(Definition { item: kind.into(), name, hash, json });
                self.events.push(Event {
                    known_as: Some(item.hash.clone()),
                    ..Event::now(&self.origin, body)
                });
            }
        }
        self.events.push(Event { refers_to, ..Event::now(&self.origin, body) });
    }
}
