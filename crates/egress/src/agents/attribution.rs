//! What is reported of the process behind a flow. All of it is masked and printable.

use std::net::SocketAddr;
use std::sync::Arc;

use serde::Serialize;

use crate::{Owner, Who};
use sigilo_core::event::AttributedBy;

/// No server is given a name that begins with `+`.
const TOOLS: &str = "+tools";
pub(super) const UNNAMED: &str = "unnamed";
const LONGEST_NAME: usize = 80;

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
    /// Whether it is a guard that connects on its server's behalf.
    #[serde(rename = "proxied", skip_serializing_if = "std::ops::Not::not")]
    pub is_proxy: bool,
}

/// The parts of an agent, each with a baseline of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Agent,
    Server,
    /// A command that the agent ran.
    Tool,
}

impl Owner {
    pub fn role(&self) -> Role {
        match &self.server {
            None => Role::Agent,
            Some(server) if server.as_str() == TOOLS => Role::Tool,
            Some(_) => Role::Server,
        }
    }
}

impl Who {
    /// Stands in the server's place for all the commands that an agent runs.
    pub fn tools() -> Self {
        TOOLS.parse().expect("a valid name")
    }

    /// The nearest to a masked text that can name an agent or a server.
    pub fn called(masked: &str) -> Self {
        let lower = masked.to_lowercase().replace(['[', ']'], "");
        let words =
            lower.split(|letter: char| !letter.is_alphanumeric() && !"-_.:/@".contains(letter));
        let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        let name: String = name.chars().take(LONGEST_NAME).collect();
        name.parse().or_else(|_| UNNAMED.parse()).expect("a valid name")
    }
}

/// With every other character written `%xx`, since a process chooses its own name.
pub(super) fn printable(masked: &str) -> String {
    let mut name = String::new();
    for letter in masked.chars().take(LONGEST_NAME) {
        match letter.is_alphanumeric() || "-_.:/@+[]".contains(letter) {
            true => name.push(letter),
            false => name.extend(letter.to_string().bytes().map(|byte| format!("%{byte:02x}"))),
        }
    }
    if name.is_empty() { UNNAMED.into() } else { name }
}
