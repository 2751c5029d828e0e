//! What can be decided about a call.

use serde::{Deserialize, Serialize};
use sigilo_core::Language;
use sigilo_core::event::CallReason;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Allow,
    Refuse(Refusal),
    Ask(Impact),
}

/// Its text is for the model, so it holds nothing from the call and names no command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("This tool is not among those that this agent may use.")]
    NotAllowed,
    #[error(
        "An argument that the tool does not declare carries a secret or personal data. \
         Send only the declared arguments."
    )]
    UndeclaredData,
    #[error("An argument points at a cloud's metadata service, which hands out credentials.")]
    MetadataAddress,
    #[error("The arguments are not JSON that can be checked, or are nested too deeply.")]
    Unreadable,
    #[error("This call needs a person's approval, and it was not given. Tell the user.")]
    Declined,
    #[error("This call needs a person's approval, and nobody answered in time. Tell the user.")]
    Unanswered,
}

/// Why a call waits for a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Impact {
    Money,
    Credentials,
    Account,
    BulkDeletion,
    Sending,
    /// The tool is listed in `always_ask`.
    AlwaysAsk,
}

impl From<Refusal> for CallReason {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::NotAllowed => Self::NotAllowed,
            Refusal::UndeclaredData => Self::UndeclaredData,
            Refusal::MetadataAddress => Self::MetadataAddress,
            Refusal::Unreadable => Self::Unreadable,
            Refusal::Declined => Self::Declined,
            Refusal::Unanswered => Self::Unanswered,
        }
    }
}

impl From<Impact> for CallReason {
    fn from(impact: Impact) -> Self {
        match impact {
            Impact::Money => Self::Money,
            Impact::Credentials => Self::Credentials,
            Impact::Account => Self::Account,
            Impact::BulkDeletion => Self::BulkDeletion,
            Impact::Sending => Self::Sending,
            Impact::AlwaysAsk => Self::AlwaysAsk,
        }
    }
}

impl Impact {
    /// Ends the sentence "This call…".
    pub fn consequence(self) -> &'static str {
        CallReason::from(self).words(Language::English)
    }
}
