//! What the ledger records. Stored events are never rewritten, so a field may be added here but not changed.

mod call;
pub(crate) mod code;
mod data;
mod describe;
mod drift;
mod http;
mod incident;
mod kinds;
mod network;
mod reasons;

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use call::{Answerer, Call, Decision, Part};
pub use code::{Code, Vocabulary};
pub use data::{AgeBand, Assumed, Data, FindingCount, Pseudonym, ScannedFile, SubjectRecord};
pub use describe::describe;
pub use drift::{Approval, ApprovedVia, Definition, Drift, Listed, ListedItem, Updated};
pub use http::Outbound;
pub use incident::{IncidentChange, alert_id};
pub use kinds::*;
pub use network::*;
pub use reasons::*;

use code::codes;

use crate::Origin;

/// The version of the events that this release writes, and the newest that it reads.
pub const VERSION: u32 = 1;

/// How every event's JSON starts, which is what tells it from the rest of a log stream.
pub const MARKER: &str = "{\"sigilo\":";

/// One record of the ledger: what happened, when, and to whom. It is stored as one JSON object.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Event {
    /// The [`VERSION`] of the release that wrote it. In JSON it is the first member, `sigilo`.
    #[serde(rename = "sigilo")]
    pub version: u32,
    /// When it happened, to the microsecond. An event that sums up a period bears the period's end.
    pub time: Timestamp,
    /// What happened. In JSON, its `type` and its fields are members of the event itself.
    #[serde(flatten)]
    pub body: Body,
    /// The machine, agent, server and run that the event is about.
    #[serde(flatten)]
    pub origin: Origin,
    /// What other events call this one in their `refers_to`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_as: Option<String>,
    /// Events that must not be pruned while this one is kept: names, positions (`#7`) or ranges (`#7-19`).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refers_to: Vec<String>,
    /// Keeps the event past the retention, as an incident's record must be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keep_until: Option<Timestamp>,
    /// Set by the [`Outbox`](crate::Outbox), so that an event that arrives twice is stored once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<EventId>,
}

/// What an [`Event`] records. The variant's name, in snake case, is the event's `type`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Body {
    /// A run began.
    Start {
        /// The part of Sigilo that records the run.
        what: Code<Component>,
        /// The version of Sigilo that records the run, such as `0.1.0`.
        release: String,
    },
    /// A run ended in good order. Without this, its counts are "at least".
    Stop {
        /// The part of Sigilo that records the run.
        what: Code<Component>,
    },
    /// A run that may have nothing to say for hours is still there.
    Alive {
        /// The part of Sigilo that records the run.
        what: Code<Component>,
    },
    /// Something went unrecorded, so the ledger is incomplete for a period.
    Gap(Gap),
    /// Personal data was masked before it was written.
    Masked(Data),
    /// Personal data passed through a server without being logged.
    Observed(Data),
    /// Personal data was found in the clear in the file of the `scan` event that this refers to.
    Exposed(Data),
    /// Personal data was in the arguments of a call that the guard refused.
    Blocked(Data),
    /// The guard decided on a tool call.
    Call(Call),
    /// The destination policy decided on requests, in the guarded client or the proxy.
    Outbound(Outbound),
    /// `scan --record` read a file. The people found in it are in `exposed` events.
    Scan(ScannedFile),
    /// A run of the monitor stated what it covers.
    Watching(Watching),
    /// An endpoint outside the baseline was reached. This is an alert.
    Novel(Novel),
    /// Traffic went to an endpoint, summed over a period.
    Connections(Connections),
    /// An entry of a baseline was added, removed or reviewed.
    Baseline(BaselineChange),
    /// An agent or server began or ceased to learn its endpoints.
    Learning(Learning),
    /// Something that a server offers is no longer as it was approved. This is an alert.
    Drift(Drift),
    /// A server's version or code has changed since its last launch.
    Updated(Updated),
    /// The full text of a definition, which other events name by its hash.
    Definition(Definition),
    /// A server listed items for the first time in a run, or with another outcome than before.
    Listed(Listed),
    /// Somebody approved a definition.
    Approval(Approval),
    /// An incident was opened or changed in the register.
    Incident(IncidentChange),
    /// The bodies at these ranges of positions were dropped for being older than `before`.
    Prune {
        /// The cut-off. An older event may remain, as when a kept one refers to it or it is not shipped yet.
        before: Timestamp,
        /// How many bodies were dropped.
        count: u64,
        /// The first and last position of each range, both included.
        positions: Vec<(u64, u64)>,
    },
    /// A writer found these positions without a valid signature, so its own does not vouch for them.
    Unsigned {
        /// The first position that no signature covered.
        first: u64,
        /// The last such position, which is part of the range.
        last: u64,
    },
    /// The clock moved by this much at once, and pruning stopped.
    ClockJump {
        /// Negative if the clock went back. After a long silence, the length of the silence.
        seconds: i64,
    },
    /// The fleet's store already had another event at this position: the machine was cloned, restored or rewritten.
    Fork {
        /// The first position at which this ledger and the fleet's copy are known to differ.
        position: u64,
    },
    /// A key was replaced.
    Rotation(Rotation),
}

codes! {
    /// The `type` of an event: one for each variant of [`Body`].
    pub enum EventType {
        Start = "start",
        Stop = "stop",
        Alive = "alive",
        Gap = "gap",
        Masked = "masked",
        Observed = "observed",
        Exposed = "exposed",
        Blocked = "blocked",
        Call = "call",
        Outbound = "outbound",
        Scan = "scan",
        Watching = "watching",
        Novel = "novel",
        Connections = "connections",
        Baseline = "baseline",
        Learning = "learning",
        Drift = "drift",
        Updated = "updated",
        Definition = "definition",
        Listed = "listed",
        Approval = "approval",
        Incident = "incident",
        Prune = "prune",
        Unsigned = "unsigned",
        ClockJump = "clock_jump",
        Fork = "fork",
        Rotation = "rotation",
    }
}

/// Something went unrecorded between `since` and the event's own time.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Gap {
    /// Why the record is incomplete, which also says what `lost` counts.
    pub cause: Code<GapCause>,
    /// How many events, or else packets, fork notices or servers, as the cause says.
    pub lost: u64,
    /// When the loss began.
    pub since: Timestamp,
    /// Whether the events went to stderr, so that `sigilo ingest` can still load them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub logged: bool,
}

/// One of the home's keys was replaced on purpose.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Rotation {
    /// Which key it was.
    pub key: Code<KeyKind>,
    /// The public half of a signing key in hexadecimal, or a token key's id. Absent if it is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    /// The same for the key that took its place.
    pub new: String,
    /// Who replaced it.
    #[serde(flatten)]
    pub actor: Actor,
}

/// A random number for the process that made the event, and the event's place among that process's.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(into = "String", try_from = "String")]
pub struct EventId {
    /// Drawn when an [`Outbox`](crate::Outbox) starts, and the same for all of its events.
    pub source: u64,
    /// Counts that outbox's events, from 0.
    pub sequence: u64,
}

impl Event {
    /// Like [`at`](Self::at), with the system clock's time.
    pub fn now(origin: &Origin, body: Body) -> Self {
        Self::at(Timestamp::now(), origin, body)
    }

    /// An event of the current [`VERSION`], with no id or references. `time` is cut to whole microseconds.
    pub fn at(time: Timestamp, origin: &Origin, body: Body) -> Self {
        let time = Timestamp::from_microsecond(time.as_microsecond()).unwrap_or(time);
        Self {
            version: VERSION,
            time,
            body,
            origin: origin.clone(),
            known_as: None,
            refers_to: Vec::new(),
            keep_until: None,
            id: None,
        }
    }

    /// Appends the event as JSON, with no line end.
    pub fn write_json(&self, out: &mut Vec<u8>) {
        serde_json::to_writer(out, self)
            .expect("an event is plain data, and a vector takes any write");
    }

    /// Roughly its share of memory, with a plain event as one.
    pub(crate) fn weight(&self) -> usize {
        1 + self.body.data().map_or(0, |data| data.subjects.len())
    }
}

impl Gap {
    /// A loss that no log makes up for.
    pub fn new(cause: GapCause, lost: u64, since: Timestamp) -> Self {
        Self { cause: cause.into(), lost, since, logged: false }
    }
}

impl Body {
    /// Its `type`.
    pub fn event_type(&self) -> EventType {
        match self {
            Self::Start { .. } => EventType::Start,
            Self::Stop { .. } => EventType::Stop,
            Self::Alive { .. } => EventType::Alive,
            Self::Gap(_) => EventType::Gap,
            Self::Masked(_) => EventType::Masked,
            Self::Observed(_) => EventType::Observed,
            Self::Exposed(_) => EventType::Exposed,
            Self::Blocked(_) => EventType::Blocked,
            Self::Call(_) => EventType::Call,
            Self::Outbound(_) => EventType::Outbound,
            Self::Scan(_) => EventType::Scan,
            Self::Watching(_) => EventType::Watching,
            Self::Novel(_) => EventType::Novel,
            Self::Connections(_) => EventType::Connections,
            Self::Baseline(_) => EventType::Baseline,
            Self::Learning(_) => EventType::Learning,
            Self::Drift(_) => EventType::Drift,
            Self::Updated(_) => EventType::Updated,
            Self::Definition(_) => EventType::Definition,
            Self::Listed(_) => EventType::Listed,
            Self::Approval(_) => EventType::Approval,
            Self::Incident(_) => EventType::Incident,
            Self::Prune { .. } => EventType::Prune,
            Self::Unsigned { .. } => EventType::Unsigned,
            Self::ClockJump { .. } => EventType::ClockJump,
            Self::Fork { .. } => EventType::Fork,
            Self::Rotation(_) => EventType::Rotation,
        }
    }

    /// The start of a run that this release records.
    pub fn start(what: impl Into<Code<Component>>) -> Self {
        Self::Start { what: what.into(), release: env!("CARGO_PKG_VERSION").into() }
    }

    /// The personal data of a `masked`, `observed`, `exposed` or `blocked` event. `None` for any other.
    pub fn data(&self) -> Option<&Data> {
        match self {
            Self::Masked(data)
            | Self::Observed(data)
            | Self::Exposed(data)
            | Self::Blocked(data) => Some(data),
            _ => None,
        }
    }

    /// [`data`](Self::data), to be changed.
    pub fn data_mut(&mut self) -> Option<&mut Data> {
        match self {
            Self::Masked(data)
            | Self::Observed(data)
            | Self::Exposed(data)
            | Self::Blocked(data) => Some(data),
            _ => None,
        }
    }
}

impl fmt::Display for EventId {
    /// The letter keeps it from ever looking like a card to a redactor further down the log's way.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "s{:016x}n{}", self.source, self.sequence)
    }
}

impl FromStr for EventId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.strip_prefix('s').and_then(|rest| rest.split_once('n'));
        let id = parts.and_then(|(source, sequence)| {
            Some(Self {
                source: u64::from_str_radix(source, 16).ok()?,
                sequence: sequence.parse().ok()?,
            })
        });
        id.ok_or("not an event's id")
    }
}

impl From<EventId> for String {
    fn from(id: EventId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for EventId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_of_types_is_that_of_the_enum() {
        let complaint = serde_json::from_str::<Body>(r#"{"type":"?"}"#).unwrap_err().to_string();
        assert!(
            complaint.contains(&format!(
                "one of `{}` at",
                EventType::ALL.map(EventType::as_str).join("`, `")
            )),
            "{complaint}"
        );
    }
}
