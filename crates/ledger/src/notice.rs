//! What ends a server's learning.

use serde::{Deserialize, Serialize};
use sigilo_core::Origin;
use sigilo_core::event::EventType;

/// The part of a `drift` or `updated` event that a monitor needs. The event's own JSON reads as one, whatever its release.
#[derive(Debug, Deserialize, PartialEq, Serialize)]
pub struct Notice {
    #[serde(flatten)]
    pub origin: Origin,
    #[serde(default, rename = "type")]
    pub(crate) kind: String,
}

impl Notice {
    pub const TYPES: [EventType; 2] = [EventType::Drift, EventType::Updated];

    /// Whether the server's version or code changed, rather than a tool.
    pub fn is_update(&self) -> bool {
        self.kind == EventType::Updated.as_str()
    }
}
