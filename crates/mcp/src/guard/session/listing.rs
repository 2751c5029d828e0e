//! The guard lists for itself when a client uses something that the server has not listed lately.

use std::collections::{BTreeMap, HashSet};
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;

use super::requests::{is_stateless, stateless_params, target};
use super::{Arrival, Purpose, Session, Side};
use crate::jsonrpc::{self, Id, Message};
use crate::pager::{MOST_PASSES, Pager, Turn};
use crate::pins::{Client, Kind, Verdict};

const PATIENCE: Duration = Duration::from_secs(30);

/// A walk through the pages of one list.
pub(super) struct Walk {
    pager: Pager,
    about: Id,
    request: Option<Id>,
    edition: u64,
    names: HashSet<String>,
    passes: usize,
    deadline: Instant,
}

/// An arrival, and what was found out for it while it waited.
pub(super) struct Parked {
    pub arrival: Arrival,
    /// Of its requests, but for those that were cancelled.
    pub ids: HashSet<Id>,
    cancelled: HashSet<Id>,
    awaited: Option<Kind>,
    /// The names in each list that was walked, or `None` if that failed.
    walked: BTreeMap<Kind, Option<Arc<HashSet<String>>>>,
}

pub(super) enum Standing {
    /// With the definition's hash.
    Listed(Verdict, String),
    Unlisted,
    Unknown,
}

impl Parked {
    pub fn new(arrival: Arrival) -> Self {
        let (ids, cancelled) = Default::default();
        Self { arrival, ids, cancelled, awaited: None, walked: BTreeMap::new() }
    }

    pub fn cancel(&mut self, id: &Id) -> bool {
        self.ids.take(id).map(|id| self.cancelled.insert(id)).is_some()
    }

    pub fn is_cancelled(&self, kind: &jsonrpc::Kind) -> bool {
        matches!(kind, jsonrpc::Kind::Request { id, .. } if self.cancelled.contains(id))
    }
}

impl Session {
    /// Gives it back unless it has to wait. A batch waits whole, so that it can still pass as it came.
    pub(super) fn park(
        &mut self,
        mut parked: Parked,
        messages: &[Message],
        now: Instant,
    ) -> Option<Parked> {
        let unknown = messages.iter().find_map(|message| {
            let (kind, name) = target(message)?;
            let is_known = parked.walked.contains_key(&kind)
                || self.guard.catalog().knows(kind, &name, is_stateless(message), now);
            Some((kind, message, message.kind.request_id()?)).filter(|_| !is_known)
        });
        let can_wait = || self.has_room_to_wait() && !self.has_ended[Side::Server as usize];
        let Some((kind, message, about)) = unknown.filter(|_| can_wait()) else {
            return Some(parked);
        };
        parked.ids = messages.iter().filter_map(|one| one.kind.request_id()).cloned().collect();
        parked.awaited = Some(kind);
        self.parked.push(parked);
        if !self.walks.contains_key(&kind) {
            let params = stateless_params(message);
            params.as_ref().inspect(|params| self.guard.catalog().meet(Client::of(params)));
            let walk = Walk {
                pager: Pager::new(params.unwrap_or_else(|| json!({}))),
                about: about.clone(),
                request: None,
                edition: self.guard.catalog().edition(kind),
                names: HashSet::new(),
                passes: 1,
                deadline: now + PATIENCE,
            };
            self.ask_page(kind, walk);
        }
        None
    }

    pub(super) fn standing(
        &self,
        kind: Kind,
        name: &str,
        message: &Message,
        parked: &Parked,
        now: Instant,
    ) -> Standing {
        let mut catalog = self.guard.catalog();
        match parked.walked.get(&kind) {
            Some(Some(names)) if !names.contains(name) => return Standing::Unlisted,
            Some(Some(_)) => {}
            _ if catalog.knows(kind, name, is_stateless(message), now) => {}
            _ => return Standing::Unknown,
        }
        let verdict = catalog.verdict(kind, name);
        verdict.map_or(Standing::Unknown, |(verdict, hash)| Standing::Listed(verdict, hash))
    }

    pub(super) fn take_page(&mut self, kind: Kind, message: &Message, now: Instant) {
        let Some(mut walk) = self.walks.remove(&kind) else { return };
        let judged = self.judge_page((kind, walk.edition), walk.pager.is_at_start(), message, now);
        let names = judged.iter().flatten().filter_map(|(element, _)| element.object());
        // Of two names that a decoder could confuse, neither is listed.
        let names = names.filter(|object| !object.has_lookalike(&["name"]));
        walk.names.extend(names.filter_map(|object| Some(object.text("name")?.into_owned())));
        let edition = self.guard.catalog().edition(kind);
        match walk.pager.turn(&message.body) {
            _ if judged.is_none() => {}
            _ if edition != walk.edition && walk.passes < MOST_PASSES => {
                walk.pager.restart();
                let (names, passes) = (HashSet::new(), walk.passes + 1);
                return self.ask_page(kind, Walk { edition, names, passes, ..walk });
            }
            Turn::More => return self.ask_page(kind, Walk { edition, ..walk }),
            Turn::Last | Turn::Endless => {}
        }
        self.walks.insert(kind, walk);
        self.end_walk(kind, judged.is_some(), now);
    }

    pub(super) fn end_walk(&mut self, kind: Kind, has_succeeded: bool, now: Instant) {
        let Some(walk) = self.walks.remove(&kind) else { return };
        walk.request.map(|id| self.close(Side::Server, &id));
        self.guard.catalog().walked(kind, now);
        let names = has_succeeded.then(|| Arc::new(walk.names));
        for parked in self.parked.iter_mut().filter(|parked| parked.awaited == Some(kind)) {
            parked.walked.insert(kind, names.clone());
            parked.awaited = None;
        }
    }

    pub(super) fn expire_walks(&mut self, now: Instant) {
        for kind in Kind::ALL {
            if self.walks.get(&kind).is_some_and(|walk| now >= walk.deadline) {
                self.guard.reporter.note(&format!("the server did not list its {kind}s in time"));
                self.end_walk(kind, false, now);
            }
        }
    }

    pub(super) fn release_parked(&mut self, now: Instant) {
        if self.parked.iter().all(|parked| parked.awaited.is_some()) {
            return;
        }
        let (ready, waiting): (Vec<_>, _) =
            mem::take(&mut self.parked).into_iter().partition(|parked| parked.awaited.is_none());
        self.parked = waiting;
        ready.into_iter().for_each(|parked| self.take(Side::Client, parked, now));
    }

    fn ask_page(&mut self, kind: Kind, mut walk: Walk) {
        let params = walk.pager.params();
        let method = kind.method().unwrap_or_default();
        walk.request = self.ask(Side::Server, (method, &params), Purpose::Walk(kind), &walk.about);
        self.walks.insert(kind, walk);
    }
}
