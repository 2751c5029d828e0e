//! Events about what a server offers to the model.

use serde::{Deserialize, Serialize};

use super::{Actor, Code, ItemKind, PinVerdict};

/// Something that the event's `server` offers is no longer as it was approved.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Drift {
    /// The kind of item.
    pub item: Code<ItemKind>,
    pub name: String,
    /// The hash of its definition. Absent for an item that was added.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    /// Absent for an item that was removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// The version that the server declared when `before` was approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version_before: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version_after: Option<String>,
}

/// One form of an item. The event is `known_as` its hash, and is kept while another refers to that.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Definition {
    /// The kind of item.
    pub item: Code<ItemKind>,
    pub name: String,
    pub hash: String,
    /// The JSON text as the server sent it.
    pub json: String,
}

/// Items that a run was offered for the first time, or with another outcome than before.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Listed {
    pub items: Vec<ListedItem>,
    /// The version that the server declared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct ListedItem {
    /// The kind of item.
    pub item: Code<ItemKind>,
    pub name: String,
    pub hash: String,
    /// What the pins said of it.
    pub verdict: Code<PinVerdict>,
    /// Whether the pins let it through to the client.
    pub shown: bool,
}

impl ListedItem {
    /// Whether it was listed in a form that is approved.
    pub fn is_approved(&self) -> bool {
        self.verdict.known().is_some_and(PinVerdict::is_approved)
    }
}

/// Somebody approved a definition.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Approval {
    /// The kind of item.
    pub item: Code<ItemKind>,
    pub name: String,
    pub hash: String,
    /// The hash of the form that it was compared with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    pub via: ApprovedVia,
    #[serde(flatten)]
    pub actor: Actor,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovedVia {
    /// By answering a question at a terminal.
    Prompt,
    /// With `--yes`.
    Flag,
    /// In the client's form. Only calls are approved this way.
    Elicitation,
}
