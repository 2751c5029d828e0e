//! A tool call that went through the guard.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Actor, ApprovedVia, CallReason, Code};

/// Recorded when the guard decides. The personal data in the call is in the `observed` or `blocked` events of the same
/// run that name it in their `call`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Call {
    /// Its place among the run's decisions, from 1.
    pub call: u64,
    pub tool: String,
    pub decision: Decision,
    /// Why it was refused or needed approval, or under `--report-only` would have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Code<CallReason>>,
    /// The hash of the tool's definition as the server last listed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub definition: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answered: Option<Box<Answerer>>,
}

/// Who allowed or declined a call that waited. A client does not say who filled in its form.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Answerer {
    pub via: ApprovedVia,
    #[serde(flatten)]
    pub actor: Actor,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allowed,
    /// It waits for a person. The outcome is a later event.
    Held,
    /// A person let it through.
    Approved,
    Refused,
    /// It passed only because of `--report-only`.
    Reported,
}

/// Where in a call personal data was.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Arguments,
    Result,
}

impl Answerer {
    pub fn in_client() -> Self {
        Self { via: ApprovedVia::Elicitation, actor: Actor::default() }
    }
}

impl Decision {
    pub fn reached_server(self) -> bool {
        !matches!(self, Self::Held | Self::Refused)
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
