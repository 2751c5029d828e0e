//! Whose a connection is: an agent, and perhaps one of its servers.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use serde::Serialize;

use super::{Host, SyntaxError, parse_address};

const LOCAL: &str = "local";
/// No server is given a name that begins with `+`.
const TOOLS: &str = "+tools";
/// Stands for a name of which nothing can be shown.
pub const UNNAMED: &str = "unnamed";
/// In characters, for an agent, a server or a process.
pub const LONGEST_OWNER_NAME: usize = 80;

/// Who made a connection.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Owner {
    pub agent: Who,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Who>,
}

/// The name of an agent or a server: one lower-case word, an address, or `*` for any.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Who(Arc<str>);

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
    /// Every agent, and each of its servers.
    pub fn any() -> Self {
        Self { agent: Who::any(), server: Some(Who::any()) }
    }

    /// Whether this stands for a whole machine, whose processes are not told apart.
    pub fn is_machine(&self) -> bool {
        let agent = self.agent.as_str();
        self.server.is_none() && (agent == LOCAL || agent.parse::<IpAddr>().is_ok())
    }

    /// The server, or `-` for the agent's own traffic.
    pub fn server_column(&self) -> &str {
        self.server.as_ref().map_or("-", Who::as_str)
    }

    pub fn from_columns(agent: &str, server: &str) -> Result<Self, SyntaxError> {
        let server = (server != "-").then(|| server.parse()).transpose()?;
        Ok(Self { agent: agent.parse()?, server })
    }

    /// Each way in which an entry can refer to this owner.
    pub fn spellings(&self) -> impl Iterator<Item = Self> {
        [(false, false), (true, false), (false, true), (true, true)].into_iter().map(
            |(any_agent, any_server)| Self {
                agent: if any_agent { Who::any() } else { self.agent.clone() },
                server: if any_server { Some(Who::any()) } else { self.server.clone() },
            },
        )
    }

    pub fn has_wildcard(&self) -> bool {
        self.agent == Who::any() || self.server == Some(Who::any())
    }

    pub fn role(&self) -> Role {
        match &self.server {
            None => Role::Agent,
            Some(server) if server.as_str() == TOOLS => Role::Tool,
            Some(_) => Role::Server,
        }
    }
}

impl Who {
    pub fn any() -> Self {
        static ANY: LazyLock<Who> = LazyLock::new(|| Who("*".into()));
        ANY.clone()
    }

    /// The machine on which a live capture runs.
    pub fn local() -> Self {
        Self(LOCAL.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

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
        let name: String = name.chars().take(LONGEST_OWNER_NAME).collect();
        name.parse().or_else(|_| UNNAMED.parse()).expect("a valid name")
    }
}

impl From<IpAddr> for Who {
    fn from(address: IpAddr) -> Self {
        Self(Host::from(address).as_str().into())
    }
}

impl FromStr for Who {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let is_allowed = |letter: char| letter.is_alphanumeric() || "-_.:/@+%".contains(letter);
        let word = text.to_lowercase();
        match (parse_address(text), text) {
            (Some(address), _) => Ok(address.into()),
            (_, "*") => Ok(Self::any()),
            (_, "" | "-") => Err(SyntaxError::Who),
            _ if word.chars().all(is_allowed) => Ok(Self(word.into())),
            _ => Err(SyntaxError::Who),
        }
    }
}

impl fmt::Display for Who {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.0)
    }
}
