//! A tool call that went through the guard.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::code::codes;
use super::{Actor, ApprovedVia, CallReason, Code};

/// Recorded when the guard decides. The personal data in the call is in the `observed` or `blocked` events of the same
/// run that name it in their `call`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Call {
    /// Its place among the run's decisions, from 1.
    pub call: u64,
    /// The name of the tool that the client called, masked, and cut if it is long.
    pub tool: String,
    /// Whether the call passed, waits or was stopped.
    pub decision: Code<Decision>,
    /// Why it was refused or needed approval, or under `--report-only` would have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Code<CallReason>>,
    /// The hash of the tool's definition as the server last listed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub definition: Option<String>,
    /// Who allowed or declined it. Absent unless a person answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answered: Option<Box<Answerer>>,
}

/// Who allowed or declined a call that waited. A client does not say who filled in its form.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Answerer {
    /// How the answer was given: at a terminal, with a flag or in the client's form.
    pub via: ApprovedVia,
    /// The account that answered. It is empty for an answer in the client's form.
    #[serde(flatten)]
    pub actor: Actor,
}

codes! {
    /// What became of a tool call, or of an outbound request.
    pub enum Decision {
        Allowed = ("allowed", "passou sem consulta a ninguém", "it passed without anybody being asked"),
        /// The outcome is a later event.
        Held = ("held", "aguarda uma pessoa", "it waits for a person"),
        Approved = ("approved", "uma pessoa autorizou", "a person let it through"),
        Refused = ("refused", "não chegou ao destino", "it never reached its destination"),
        Reported = ("reported", "passou, pois a política só relata", "it passed, since the policy only reports"),
    }
}

/// Where in a call personal data was.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// What the client sent to the tool.
    Arguments,
    /// What the server answered.
    Result,
}

impl Answerer {
    /// An answer given in the client's form, by somebody unknown.
    pub fn in_client() -> Self {
        Self { via: ApprovedVia::Elicitation, actor: Actor::default() }
    }
}

impl Code<Decision> {
    /// Whether the call may have been passed on: true unless it is known to be held or refused.
    pub fn reached_server(&self) -> bool {
        !matches!(self.known(), Some(Decision::Held | Decision::Refused))
    }
}

impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
