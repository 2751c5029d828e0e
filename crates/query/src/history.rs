//! What models were shown.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use sigilo_core::event::{Body, Event, EventType};
use sigilo_ledger::{EventSource, Filter, Unreadable};
use sigilo_model::definition::{Item, Kind};

use crate::Error;
use crate::events::events;

#[derive(Debug, Default)]
pub struct History {
    /// By server, then by the definition's hash.
    pub showings: BTreeMap<Arc<str>, BTreeMap<String, Showing>>,
    /// By the hash that the text really has.
    pub definitions: HashMap<String, Item>,
    pub unreadable: Unreadable,
}

/// When one definition was shown.
#[derive(Debug, Serialize)]
pub struct Showing {
    pub first: Timestamp,
    pub last: Timestamp,
    pub runs: u64,
    /// False if a guard that only reports ever let it through unapproved.
    pub approved: bool,
    /// Null if the ledgers lack it.
    pub definition: Option<serde_json::Value>,
    #[serde(skip)]
    pub kind: Kind,
    #[serde(skip)]
    pub name: String,
}

impl History {
    /// `scope` gives the period, the agent and the server. Its types are not used.
    pub fn read(sources: &[&dyn EventSource], scope: &Filter) -> Result<Self, Error> {
        let mut history = Self::default();
        history.read_showings(sources, scope)?;
        history.read_definitions(sources)?;
        for (hash, showing) in history.showings.values_mut().flatten() {
            showing.definition = history.definitions.get(hash).map(Item::value);
        }
        Ok(history)
    }

    fn read_showings(&mut self, sources: &[&dyn EventSource], scope: &Filter) -> Result<(), Error> {
        // What a run listed before the period was still before the model if the run lasted into it.
        let mut lasting = HashSet::new();
        if scope.since.is_some() {
            let types = vec![EventType::Alive, EventType::Call, EventType::Listed, EventType::Stop];
            let signs = Filter { types, until: None, ..scope.clone() };
            for event in events(sources, &signs, &mut self.unreadable)? {
                lasting.extend(event?.origin.run);
            }
        }
        let lists = Filter { types: vec![EventType::Listed], since: None, ..scope.clone() };
        let mut newer_lists = 0;
        for event in events(sources, &lists, &mut self.unreadable)? {
            let Event { time, body: Body::Listed(listed), origin, .. } = event? else { continue };
            let lasts = origin.run.is_some_and(|run| lasting.contains(&run));
            if scope.since.is_some_and(|since| time < since) && !lasts {
                continue;
            }
            let mut has_newer_kind = false;
            let of_server = self.showings.entry(origin.server.unwrap_or_default()).or_default();
            for entry in listed.items.into_iter().filter(|entry| entry.shown) {
                let Some(kind) = entry.item.known() else {
                    has_newer_kind = true;
                    continue;
                };
                let is_approved = entry.is_approved();
                let showing = of_server.entry(entry.hash).or_insert(Showing {
                    first: time,
                    last: time,
                    runs: 0,
                    approved: true,
                    definition: None,
                    kind,
                    name: entry.name,
                });
                showing.last = time;
                showing.runs += 1;
                showing.approved &= is_approved;
            }
            newer_lists += u64::from(has_newer_kind);
        }
        self.unreadable.0 += newer_lists;
        Ok(())
    }

    fn read_definitions(&mut self, sources: &[&dyn EventSource]) -> Result<(), Error> {
        let wanted: HashSet<_> = self.showings.values().flat_map(BTreeMap::keys).collect();
        let filter = Filter::of(&[EventType::Definition]);
        let mut stored = events(sources, &filter, &mut self.unreadable)?;
        while self.definitions.len() < wanted.len()
            && let Some(event) = stored.next()
        {
            if let Body::Definition(stored) = event?.body
                && wanted.contains(&stored.hash)
                && let Some(Ok(item)) =
                    stored.item.known().map(|kind| Item::parse(kind, &stored.json))
                && wanted.contains(&item.hash)
            {
                self.definitions.insert(item.hash.clone(), item);
            }
        }
        Ok(())
    }
}
