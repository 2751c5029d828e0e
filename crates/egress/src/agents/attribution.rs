//! What is reported of the process behind a flow. All of it is masked and printable.

use std::sync::Arc;

use serde::Serialize;

use crate::process::Method;
use crate::{Owner, Who};

/// No server is given a name that begins with `+`.
const TOOLS: &str = "+tools";

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Attribution {
    pub pid: u32,
    /// Its program, or the script or package that an interpreter runs.
    pub process: Arc<str>,
    #[serde(serialize_with = "method")]
    pub attributed_by: Method,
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
}

fn method<S: serde::Serializer>(method: &Method, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(method.as_str())
}
