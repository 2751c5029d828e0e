//! Decides on a tool call, and records it.

use std::collections::HashMap;
use std::time::Instant;

use bytes::Bytes;
use serde_json::{Value, json};
use sigilo_core::event::{Answerer, Call, CallReason, Decision};
use sigilo_core::text::shortened;

use super::approval::Asked;
use super::listing::{Parked, Standing};
use super::requests::{NEEDS_REVIEW, is_stateless};
use super::{Arrival, Outcome, Purpose, Session, Side};
use crate::agency::{self, Impact, Question, Refusal};
use crate::guard::Record;
use crate::jsonrpc::{self, Id, Json, Message, folded};
use crate::pins::Kind;

/// What it takes to record a call and to answer it.
#[derive(Clone)]
pub(super) struct Attempt {
    pub tool: String,
    pub definition: Option<String>,
    pub arguments: Bytes,
    pub is_stateless: bool,
    pub answered: Option<Answerer>,
}

/// The reason for the ledger, and the words for the model.
pub(super) struct Objection(pub CallReason, pub String);

impl Session {
    pub(super) fn call(
        &mut self,
        id: &Id,
        tool: &str,
        message: &Message,
        parked: &Parked,
        now: Instant,
    ) -> Outcome {
        let arguments = message.body.get("arguments").filter(|arguments| !arguments.is_null());
        let standing = self.standing(Kind::Tool, tool, message, parked, now);
        let mut attempt = Attempt {
            tool: tool.into(),
            definition: if let Standing::Listed(_, hash) = &standing {
                Some(hash.clone())
            } else {
                None
            },
            arguments: arguments.map(|json| parked.arrival.part(json)).unwrap_or_default(),
            is_stateless: is_stateless(message),
            answered: None,
        };
        let (mut outcome, mut approved) = (Outcome::Pass, None);
        let (decision, reason) = match self.examine(tool, standing, arguments) {
            Ok(None) => (Decision::Allowed, None),
            Ok(Some(impact)) if !self.enforces() => (Decision::Reported, Some(impact.into())),
            Err(Objection(reason, _)) if !self.enforces() => (Decision::Reported, Some(reason)),
            Err(objection) => return self.refuse(Some(id), attempt, objection),
            Ok(Some(impact)) => {
                let arguments = arguments.map_or("{}", Json::raw);
                let question = Question::new(&self.guard.settings.server, tool, impact, arguments);
                let tag = parked.arrival.tag.clone();
                let alone = Arrival { bytes: parked.arrival.part(message.json), tag };
                match self.seek_approval(id, &question, message, (&attempt, alone), now) {
                    Asked::Yes(passing, by) => {
                        (outcome, approved, attempt.answered) = (passing, Some(question.call()), by)
                    }
                    Asked::No(refusal, answered) => {
                        return self.refuse(
                            Some(id),
                            Attempt { answered, ..attempt },
                            refusal.into(),
                        );
                    }
                    Asked::Waiting => {
                        let attempt = Attempt { arguments: Bytes::new(), ..attempt };
                        self.record(attempt, Decision::Held, Some(impact.into()));
                        return Outcome::Stop;
                    }
                }
                (Decision::Approved, Some(impact.into()))
            }
        };
        let number = self.record(attempt, decision, reason);
        self.expect(Side::Server, id, Purpose::Call { number, tool: tool.into(), approved });
        outcome
    }

    /// `id` is absent if nobody waits any longer.
    pub(super) fn refuse(&mut self, id: Option<&Id>, attempt: Attempt, why: Objection) -> Outcome {
        let mut result = json!({"content": [{"type": "text", "text": why.1}], "isError": true});
        if attempt.is_stateless {
            result["resultType"] = "complete".into();
        }
        id.inspect(|id| self.reply(id, &result));
        self.record(attempt, Decision::Refused, Some(why.0));
        Outcome::Stop
    }

    pub(super) fn reply(&mut self, id: &Id, result: &Value) {
        let kind = jsonrpc::Kind::Response { id: Some(id.clone()) };
        self.send(Side::Client, jsonrpc::result(id, result), kind, None);
    }

    /// The impact, if the call needs a person.
    fn examine(
        &self,
        tool: &str,
        standing: Standing,
        arguments: Option<Json>,
    ) -> Result<Option<Impact>, Objection> {
        let policy = &self.guard.settings.policy;
        let object = |reason, words: &str| Err(Objection(reason, words.into()));
        let hash = match standing {
            _ if !policy.allows(tool) => return Err(Refusal::NotAllowed.into()),
            Standing::Listed(verdict, hash) => match verdict.refusal() {
                Some(reason) => return object(reason, NEEDS_REVIEW),
                None => hash,
            },
            Standing::Unlisted => {
                return object(CallReason::Unlisted, "The server lists no tool of this name.");
            }
            Standing::Unknown => {
                return object(
                    CallReason::Unchecked,
                    "Sigilo could not check the server's list of tools.",
                );
            }
        };
        if arguments.is_some_and(|arguments| self.are_ambiguous(tool, arguments)) {
            return object(
                CallReason::Ambiguous,
                "Two arguments have names that differ only in case.",
            );
        }
        let profile = self.guard.catalog().profile(tool, &hash);
        match policy.decide(&profile, arguments.map_or("{}", Json::raw)) {
            agency::Decision::Allow => Ok(None),
            agency::Decision::Ask(impact) => Ok(Some(impact)),
            agency::Decision::Refuse(refusal) => Err(refusal.into()),
        }
    }

    /// A server in Go would take `to` and `TO` for one argument, unless it declares both.
    fn are_ambiguous(&self, tool: &str, arguments: Json) -> bool {
        let (arguments, mut seen) = (arguments.object().unwrap_or_default(), HashMap::new());
        let mut definition = None;
        arguments.iter().any(|(key, _)| {
            seen.insert(folded(key).collect::<String>(), key).is_some_and(|other| {
                let definition =
                    definition.get_or_insert_with(|| self.guard.catalog().definition(tool));
                [key, other]
                    .iter()
                    .any(|key| definition["inputSchema"]["properties"][key].is_null())
            })
        })
    }

    /// Returns the call's number.
    fn record(&self, attempt: Attempt, decision: Decision, reason: Option<CallReason>) -> u64 {
        let Attempt { tool, definition, arguments, answered, .. } = attempt;
        let action = match decision {
            Decision::Refused => Some("refused"),
            Decision::Reported => Some("would stop"),
            _ => None,
        };
        if let Some((action, reason)) = action.zip(reason) {
            let tool = shortened(&self.guard.settings.redactor.redact(&tool), 100);
            self.guard.reporter.note(&format!("{action} a call to {tool} ({reason})"));
        }
        let number = self.guard.calls.fetch_add(1, std::sync::atomic::Ordering::Relaxed) + 1;
        let (reason, answered) = (reason.map(Into::into), answered.map(Box::new));
        let call =
            Call { call: number, tool, decision: decision.into(), reason, definition, answered };
        self.guard.reporter.record(Record::Call { call, arguments });
        number
    }
}

impl From<Refusal> for Objection {
    fn from(refusal: Refusal) -> Self {
        Self(refusal.into(), refusal.to_string())
    }
}
