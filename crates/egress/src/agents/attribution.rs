//! What is reported of the process behind a flow. All of it is masked and printable.

use std::net::SocketAddr;
use std::sync::Arc;

use serde::Serialize;
use sigilo_core::text::head;

use sigilo_model::baseline::LONGEST_OWNER_NAME;
pub(super) use sigilo_model::baseline::UNNAMED;

use super::Sends;
use crate::{Owner, Role};
use sigilo_core::event::AttributedBy;

/// The watched process at one end of a flow.
#[derive(Debug)]
pub(crate) struct Sender {
    pub owner: Owner,
    pub process: Arc<Attribution>,
    pub source: SocketAddr,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Attribution {
    pub pid: u32,
    /// Its program, or the script or package that an interpreter runs.
    pub process: Arc<str>,
    pub attributed_by: AttributedBy,
    pub role: Role,
    /// The launch of the server, or else of the agent; see [`sigilo_core::run_of`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container: Option<Arc<str>>,
    /// The names of the processes from the agent down to this one.
    pub chain: Vec<Arc<str>>,
    /// Whether the agent fetches web pages from its own process.
    #[serde(skip)]
    pub browses: bool,
    #[serde(skip)]
    pub(crate) sends: Sends,
    /// Who started its owner, unless a guard or a person did.
    #[serde(skip)]
    pub sponsor: Option<Owner>,
    /// Whether it is a guard that connects on its server's behalf.
    #[serde(rename = "proxied", skip_serializing_if = "std::ops::Not::not")]
    pub is_proxy: bool,
}

/// With every other character written `%xx`, since a process chooses its own name.
pub(super) fn printable(masked: &str) -> String {
    let end = masked.char_indices().nth(LONGEST_OWNER_NAME).map_or(masked.len(), |(at, _)| at);
    let mut name = String::new();
    for letter in head(masked, end).chars() {
        match letter.is_alphanumeric() || "-_.:/@+[]".contains(letter) {
            true => name.push(letter),
            false => name.extend(letter.to_string().bytes().map(|byte| format!("%{byte:02x}"))),
        }
    }
    if name.is_empty() { UNNAMED.into() } else { name }
}
