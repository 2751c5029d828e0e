//! A change to the incident register.

use serde::{Deserialize, Serialize};

use super::Actor;

/// An incident is what its changes add up to.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct IncidentChange {
    pub incident: String,
    /// Such as `opened`, `gathered`, `answered` or `exported`.
    pub action: String,
    #[serde(flatten)]
    pub actor: Actor,
    /// That of the Sigilo which made the change.
    #[serde(default)]
    pub release: String,
    /// Its form depends on the action.
    pub detail: serde_json::Value,
}
