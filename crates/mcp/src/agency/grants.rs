//! What authorises a call later. It lives in the guard's memory: the client holds at most a random handle, so it has
//! nothing to alter or forge, and each entry is removed when it is first looked up.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::time::{Duration, Instant};

use serde_json::value::RawValue;
use serde_json::{Value, json};
use sigilo_core::event::Answerer;

use super::{CallId, Question, is_yes};

/// Beyond this the oldest entry goes, and its call is asked about again.
const MAX_ENTRIES: usize = 256;
const STATE_PREFIX: &str = "sigilo-approval:";
const REQUEST_KEY: &str = "sigilo_approval";
/// The members of `params` in which a stateless client answers.
const ANSWER_MEMBERS: [&str; 2] = ["requestState", "inputResponses"];

type Members = BTreeMap<String, Box<RawValue>>;

pub struct Grants {
    lifetime: Duration,
    entries: VecDeque<Entry>,
}

/// What the `params` of a stateless call say about its approval.
#[derive(Debug, PartialEq, Eq)]
pub enum Resumed {
    /// They answer no question of ours that is still open, so ask.
    NotAsked,
    /// Forward the call with these `params`, which no longer hold our state.
    Approved(String),
    Declined,
}

struct Entry {
    call: CallId,
    expires: Instant,
    kind: Kind,
}

enum Kind {
    /// A person said yes.
    Kept(Answerer),
    /// `displaced` is what the call carried for the server where our answer will come.
    Asked { state: String, displaced: Members },
    /// The server wants more input for an approved call.
    Continued { state: Option<String> },
}

impl Grants {
    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, entries: VecDeque::new() }
    }

    /// Keeps a yes whose call the client gave up on.
    pub fn keep(&mut self, call: CallId, by: Answerer, now: Instant) {
        self.add(call, Kind::Kept(by), now);
    }

    /// Uses up a yes that was kept for this call.
    pub fn take(&mut self, call: CallId, now: Instant) -> Option<Answerer> {
        let is_kept = |entry: &Entry| entry.call == call && matches!(entry.kind, Kind::Kept(_));
        if let Kind::Kept(by) = self.remove(now, is_kept)?.kind { Some(by) } else { None }
    }

    /// The `result` that asks a stateless client. `params` is the JSON text of the call's.
    pub fn input_required(
        &mut self,
        question: &Question,
        params: &str,
        now: Instant,
    ) -> io::Result<Value> {
        let state = format!("{STATE_PREFIX}{}", random_name::<24>()?);
        let mut displaced: Members = serde_json::from_str(params)?;
        let is_ours = state_in(&displaced).is_some_and(|state| state.starts_with(STATE_PREFIX));
        displaced.retain(|key, _| !is_ours && ANSWER_MEMBERS.contains(&key.as_str()));
        let request = json!({"method": "elicitation/create", "params": question.elicitation()});
        let result = json!({
            "resultType": "input_required",
            "inputRequests": {REQUEST_KEY: request},
            "requestState": state,
        });
        self.add(question.call(), Kind::Asked { state, displaced }, now);
        Ok(result)
    }

    /// Reads a stateless call that needs approval. `params` is its JSON text.
    pub fn resume(&mut self, call: CallId, params: &str, now: Instant) -> Resumed {
        let Ok(mut members) = serde_json::from_str::<Members>(params) else {
            return Resumed::Declined;
        };
        let given = state_in(&members);
        let is_answer = ANSWER_MEMBERS.iter().any(|key| members.contains_key(*key));
        let entry = self.remove(now, |entry| match &entry.kind {
            Kind::Asked { state, .. } => given.as_ref() == Some(state),
            Kind::Continued { state } => is_answer && entry.call == call && given == *state,
            Kind::Kept(_) => false,
        });
        let Some(entry) = entry else { return Resumed::NotAsked };
        let Kind::Asked { displaced, .. } = entry.kind else {
            return Resumed::Approved(params.into());
        };
        let [_, answers] = ANSWER_MEMBERS.map(|key| members.remove(key));
        let answers = answers.and_then(|json| serde_json::from_str::<Value>(json.get()).ok());
        if entry.call != call || !answers.is_some_and(|answers| is_yes(&answers[REQUEST_KEY])) {
            return Resumed::Declined;
        }
        members.extend(displaced);
        serde_json::to_string(&members).map_or(Resumed::Declined, Resumed::Approved)
    }

    /// Shows the server's `result` for an approved call. If that asks for input, the client's answer is the same call
    /// and passes [`resume`](Self::resume) once.
    pub fn follow(&mut self, call: CallId, result: &Value, now: Instant) {
        if result["resultType"] == "input_required" {
            let state = result["requestState"].as_str().map(String::from);
            self.add(call, Kind::Continued { state }, now);
        }
    }

    fn add(&mut self, call: CallId, kind: Kind, now: Instant) {
        if self.entries.len() == MAX_ENTRIES {
            self.entries.pop_front();
        }
        self.entries.push_back(Entry { call, expires: now + self.lifetime, kind });
    }

    fn remove(&mut self, now: Instant, is_wanted: impl Fn(&Entry) -> bool) -> Option<Entry> {
        self.entries.retain(|entry| now < entry.expires);
        self.entries.remove(self.entries.iter().position(is_wanted)?)
    }
}

impl std::fmt::Debug for Grants {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Grants").field("entries", &self.entries.len()).finish()
    }
}

pub(super) fn random_name<const BYTES: usize>() -> io::Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(hex::encode(bytes))
}

fn state_in(members: &Members) -> Option<String> {
    serde_json::from_str(members.get("requestState")?.get()).ok()
}
