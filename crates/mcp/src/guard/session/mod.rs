//! One client's conversation with the server.

mod answers;
mod approval;
mod calls;
mod framing;
mod listing;
mod notices;
mod requests;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::mem;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;

use super::{Guard, Packet, Side, Tag};
use crate::agency::CallId;
use crate::jsonrpc::{self, INTERNAL_ERROR, Id, Kind};
use crate::pins;
use approval::Held;
use listing::{Parked, Walk};

/// Requests that one side has not answered. More are refused.
const MOST_OPEN: usize = 1 << 14;
/// Requests that wait for a list, or for a person, and their bytes. More are refused.
const MOST_WAITING: usize = 1 << 10;
const MOST_WAITING_BYTES: usize = jsonrpc::MOST_BYTES;

pub struct Session {
    guard: Arc<Guard>,
    /// The requests that each side has been sent and has not answered.
    open: [HashMap<Id, Open>; 2],
    walks: HashMap<pins::Kind, Walk>,
    parked: Vec<Parked>,
    held: Vec<Held>,
    can_elicit: bool,
    /// The lists that a client with a handshake has asked for.
    followed: BTreeSet<pins::Kind>,
    approvals: u64,
    has_ended: [bool; 2],
    out: Vec<Packet>,
}

struct Open {
    purpose: Purpose,
    /// The guard's own answers to the rest of its batch, which go out with its answer.
    companions: Vec<Packet>,
}

enum Purpose {
    Greeting,
    List {
        kind: pins::Kind,
        edition: u64,
        is_first: bool,
    },
    Call {
        number: u64,
        tool: String,
        approved: Option<CallId>,
    },
    /// A resource, a prompt or a task's result.
    Content,
    Subscription(Vec<pins::Kind>),
    Other,
    /// The guard's own request for a page.
    Walk(pins::Kind),
    /// The guard's own elicitation.
    Question,
}

/// What becomes of one message.
enum Outcome {
    Pass,
    Rewrite(String),
    /// It was answered, held or dropped.
    Stop,
}

/// A message or batch, as it came.
#[derive(Clone)]
struct Arrival {
    bytes: Bytes,
    tag: Tag,
}

impl Session {
    pub fn new(guard: Arc<Guard>) -> Self {
        let approvals = guard.catalog().approvals;
        Self {
            guard,
            open: Default::default(),
            walks: HashMap::new(),
            parked: Vec::new(),
            held: Vec::new(),
            can_elicit: false,
            followed: BTreeSet::new(),
            approvals,
            has_ended: [false; 2],
            out: Vec::new(),
        }
    }

    /// Takes one message or batch.
    pub fn receive(&mut self, from: Side, bytes: Bytes, tag: Tag, now: Instant) -> Vec<Packet> {
        if !self.has_ended[Side::Server as usize] {
            self.take(from, Parked::new(Arrival { bytes, tag }), now);
        }
        self.finish(now)
    }

    /// To be called several times a second.
    pub fn tick(&mut self, now: Instant) -> Vec<Packet> {
        self.expire_walks(now);
        self.poll_held(now);
        self.announce_approvals(now);
        self.finish(now)
    }

    /// `side` will not answer the request `id`.
    pub fn fail(&mut self, side: Side, id: &Id, reason: &str, now: Instant) -> Vec<Packet> {
        self.abandon(side, id, reason, now);
        self.finish(now)
    }

    /// `side` has nothing more to send.
    pub fn end(&mut self, side: Side, now: Instant) -> Vec<Packet> {
        self.has_ended[side as usize] = true;
        self.end_held();
        self.abandon_all(side, "The connection ended before the answer came.", now, |_| true);
        self.finish(now)
    }

    /// Whether nothing more will be sent to `side`.
    pub fn is_done_with(&self, side: Side) -> bool {
        self.has_ended[Side::Server as usize]
            || (side == Side::Server
                && self.has_ended[Side::Client as usize]
                && self.parked.is_empty())
    }

    /// Whether `side` owes an answer.
    pub fn awaits(&self, side: Side) -> bool {
        self.open[side as usize].values().any(|open| open.purpose.has_end())
    }

    fn finish(&mut self, now: Instant) -> Vec<Packet> {
        self.release_parked(now);
        mem::take(&mut self.out)
    }

    fn enforces(&self) -> bool {
        !self.guard.settings.report_only
    }

    fn expect(&mut self, side: Side, id: &Id, purpose: Purpose) {
        self.open[side as usize].insert(id.clone(), Open { purpose, companions: Vec::new() });
    }

    /// The request that `side` answers under `id`, which is then no longer open.
    fn close(&mut self, side: Side, id: &Id) -> Option<(Id, Purpose)> {
        let open = &mut self.open[side as usize];
        let (id, request) = open.remove_entry(id).or_else(|| open.remove_entry(&id.twin()?))?;
        self.out.extend(request.companions);
        Some((id, request.purpose))
    }

    fn abandon(&mut self, side: Side, id: &Id, reason: &str, now: Instant) {
        match self.close(side, id) {
            Some((_, Purpose::Walk(kind))) => self.end_walk(kind, false, now),
            Some((id, Purpose::Question)) => self.take_reply(&id, false, now),
            Some((id, _)) => self.error(side.other(), &id, INTERNAL_ERROR, reason),
            None => {}
        }
    }

    fn abandon_all(&mut self, side: Side, reason: &str, now: Instant, which: fn(&Purpose) -> bool) {
        let open = self.open[side as usize].iter().filter(|(_, open)| which(&open.purpose));
        for id in open.map(|(id, _)| id.clone()).collect::<BTreeSet<_>>() {
            self.abandon(side, &id, reason, now);
        }
    }

    fn has_room_to_wait(&self) -> bool {
        let waiting = self.parked.iter().map(|parked| &parked.arrival);
        let waiting = waiting.chain(self.held.iter().map(|held| &held.arrival));
        self.parked.len() + self.held.len() < MOST_WAITING
            && waiting.map(|arrival| arrival.bytes.len()).sum::<usize>() < MOST_WAITING_BYTES
    }

    fn error(&mut self, to: Side, id: &Id, code: i32, message: &str) {
        let bytes = jsonrpc::error(Some(id), code, message);
        self.send(to, bytes, Kind::Response { id: Some(id.clone()) }, None);
    }

    fn send(&mut self, to: Side, bytes: Bytes, kind: Kind, about: Option<&Id>) {
        self.out.push(Packet { to, bytes, kinds: vec![kind], tag: None, about: about.cloned() });
    }

    /// Sends a request of the guard's own. Nobody can guess its id, even from an earlier one.
    fn ask(
        &mut self,
        to: Side,
        (method, params): (&str, &serde_json::Value),
        purpose: Purpose,
        about: &Id,
    ) -> Option<Id> {
        let mut random = [0; 12];
        getrandom::fill(&mut random).ok()?;
        let id = Id::Text(format!("sigilo-{}", hex::encode(random)).into());
        self.expect(to, &id, purpose);
        let kind = Kind::Request { id: id.clone(), method: method.into() };
        self.send(to, jsonrpc::request(&id, method, params), kind, Some(about));
        Some(id)
    }

    fn notify(&mut self, to: Side, method: &str, params: &serde_json::Value, about: Option<&Id>) {
        let kind = Kind::Notification { method: method.into() };
        self.send(to, jsonrpc::notification(method, params), kind, about);
    }
}

impl Purpose {
    fn has_end(&self) -> bool {
        !matches!(self, Self::Subscription(_))
    }
}

impl Arrival {
    /// A part of these bytes, without a copy.
    fn part(&self, json: jsonrpc::Json) -> Bytes {
        self.bytes.slice_ref(json.raw().as_bytes())
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Session").field("guard", &self.guard).finish_non_exhaustive()
    }
}
