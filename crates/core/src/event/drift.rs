//! Events about what a server offers to the model.

use serde::{Deserialize, Serialize};

/// Something that the event's `server` offers is no longer as it was approved.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Drift {
    /// The kind of item, such as `tool` or `prompt`.
    pub item: String,
    pub name: String,
    /// The hash of its definition. Absent for an item that was added.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    /// Absent for an item that was removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}
