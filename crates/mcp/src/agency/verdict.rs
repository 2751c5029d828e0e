//! What can be decided about a call.

use serde::{Deserialize, Serialize};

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

impl Refusal {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotAllowed => "not_allowed",
            Self::UndeclaredData => "undeclared_data",
            Self::MetadataAddress => "metadata_address",
            Self::Unreadable => "unreadable",
            Self::Declined => "declined",
            Self::Unanswered => "unanswered",
        }
    }
}

impl Impact {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Money => "money",
            Self::Credentials => "credentials",
            Self::Account => "account",
            Self::BulkDeletion => "bulk_deletion",
            Self::Sending => "sending",
            Self::AlwaysAsk => "always_ask",
        }
    }

    /// Ends the sentence "This call…".
    pub fn consequence(self) -> &'static str {
        match self {
            Self::Money => "moves money",
            Self::Credentials => "changes credentials",
            Self::Account => "creates an account or changes who has access",
            Self::BulkDeletion => "deletes or overwrites in bulk",
            Self::Sending => "sends something to other people",
            Self::AlwaysAsk => "always needs approval",
        }
    }
}
