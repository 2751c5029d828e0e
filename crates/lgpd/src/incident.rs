//! An entry of the register.

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use sigilo_core::event::{Actor, Code, IncidentAction};

use crate::evidence::Gathering;
use crate::{Answers, Assessment};

/// A suspected incident. Only a person confirms it.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Incident {
    /// The year and a number, as in `2027-001`.
    pub id: String,
    pub opened: Timestamp,
    /// As it was given on opening, or last corrected.
    pub awareness: Awareness,
    pub trigger: Trigger,
    pub answers: Answers,
    /// Of everything gathered so far.
    pub assessment: Assessment,
    /// Oldest first. Each holds only the events that those before it lack.
    pub gatherings: Vec<Gathering>,
    /// Oldest first, from the opening on.
    pub changes: Vec<Change>,
    /// Five years from the last change.
    pub keep_until: Timestamp,
}

/// When the controller learned that personal data was affected.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Awareness {
    /// In São Paulo.
    pub date: Date,
    /// If a time of day was given.
    pub time: Option<Timestamp>,
}

/// What the search for evidence starts from.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Trigger {
    /// `id` is that of the event. `destination` is its host or address, unless it is about a changed definition.
    Alert { id: String, time: Timestamp, destination: Option<String>, window: Window },
    /// A host or an address, perhaps with a port.
    Destination { destination: String, window: Window },
    /// Whatever passed through a server or an agent.
    Window(Window),
    /// Leaked logs. The paths are masked, and `run` is that of their scan.
    Logs { paths: Vec<String>, run: String },
}

/// Narrows a search. What is absent does not narrow it.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Window {
    pub agent: Option<String>,
    pub server: Option<String>,
    pub since: Option<Timestamp>,
    /// Exclusive.
    pub until: Option<Timestamp>,
}

/// One `incident` event.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Change {
    pub time: Timestamp,
    /// In the ledger of the incident's home.
    pub position: u64,
    pub machine: String,
    pub action: Code<IncidentAction>,
    pub actor: Actor,
    pub release: String,
    /// Null for `opened` and `gathered`, whose details are the incident's own fields.
    pub detail: serde_json::Value,
}

impl Incident {
    /// The details of the changes of one kind, oldest first.
    pub fn details(&self, action: IncidentAction) -> impl Iterator<Item = &serde_json::Value> {
        self.changes.iter().filter(move |change| change.action == action).map(|it| &it.detail)
    }
}

impl Default for Trigger {
    fn default() -> Self {
        Self::Window(Window::default())
    }
}
