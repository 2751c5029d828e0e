//! Events about what a server offers to the model.

use serde::{Deserialize, Serialize};

use super::{Actor, Code, ItemKind, PinVerdict};

/// Something that the event's `server` offers is no longer as it was approved.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Drift {
    /// The kind of item.
    pub item: Code<ItemKind>,
    /// The item's name, as in [`Definition::name`].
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
    /// The version that the server declared along with `after`. Absent if it declared none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version_after: Option<String>,
}

/// The event's `server` is not the one that its guard last ran.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Updated {
    /// It declares another version.
    Version {
        /// What it declared last time. Empty if it declared none.
        version_before: String,
        /// What it declares now.
        version_after: String,
    },
    /// Its package, program or scripts differ.
    Code {
        /// Their digest last time, in hexadecimal.
        code_before: String,
        /// Their digest now.
        code_after: String,
    },
}

impl Updated {
    /// The word `version` or `code`, what that was, and what it is.
    pub fn change(&self) -> (&'static str, &str, &str) {
        match self {
            Self::Version { version_before, version_after } => {
                ("version", version_before, version_after)
            }
            Self::Code { code_before, code_after } => ("code", code_before, code_after),
        }
    }
}

/// One form of an item. The event is `known_as` its hash, and is kept while another refers to that.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Definition {
    /// The kind of item.
    pub item: Code<ItemKind>,
    /// A tool's or prompt's name, a resource template's `uriTemplate`, or the word `instructions`.
    pub name: String,
    /// `sha256:` and the digest, in hexadecimal, of the item's kind and its JSON in canonical form.
    pub hash: String,
    /// The JSON text as the server sent it.
    pub json: String,
}

/// Items that a run was offered for the first time, or with another outcome than before.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Listed {
    /// Only the items that are news to the run, which may be fewer than the server offers.
    pub items: Vec<ListedItem>,
    /// The version that the server declared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

/// One item that a server listed, and what the guard did with it.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct ListedItem {
    /// The kind of item.
    pub item: Code<ItemKind>,
    /// The item's name, as in [`Definition::name`].
    pub name: String,
    /// The [hash](Definition::hash) of the form in which it was listed.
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
    /// The item's name, as in [`Definition::name`].
    pub name: String,
    /// The [hash](Definition::hash) of the form that was approved.
    pub hash: String,
    /// The hash of the form that it was compared with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    /// Whether it was approved at a prompt or with a flag.
    pub via: ApprovedVia,
    /// The account that approved it.
    #[serde(flatten)]
    pub actor: Actor,
}

/// How a person gave an approval, of a definition or of a call.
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
