//! Changes to the incident register, and the alerts that incidents start from.

use std::fmt::Display;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Actor, Body, Code, Event, IncidentAction};
use crate::text::short_hash;

/// An incident is what its changes add up to.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct IncidentChange {
    /// The incident's id: a year and a number, such as `2027-001`.
    pub incident: String,
    /// What was done.
    pub action: Code<IncidentAction>,
    /// The account that made the change.
    #[serde(flatten)]
    pub actor: Actor,
    /// That of the Sigilo which made the change.
    #[serde(default)]
    pub release: String,
    /// Its form depends on the action.
    pub detail: serde_json::Value,
}

impl Event {
    /// What a person types to name it, if it is a `novel` or a `drift`.
    pub fn alert_id(&self) -> Option<String> {
        match &self.body {
            Body::Novel(novel) => Some(alert_id(self.time, novel.source)),
            Body::Drift(drift) => Some(alert_id(self.time, &drift.name)),
            _ => None,
        }
    }
}

/// It is worked out from what both an alert and its event have, so that it can be printed before the event is stored.
/// The letter keeps a redactor from taking it for a number.
pub fn alert_id(time: Timestamp, mark: impl Display) -> String {
    format!("a{}", short_hash(&format!("{} {mark}", time.as_microsecond())))
}
