//! The `[mcp]` tables: how to reach each server, and what each agent may do with it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::watch::duration;

/// The `[mcp]` tables: how to reach each MCP server, and what each agent may do with it.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mcp {
    /// A pins file that a team shares.
    #[serde(deserialize_with = "absolute_path")]
    pub pins: Option<PathBuf>,
    /// See [`masks_results`](Self::masks_results).
    mask_results: bool,
    /// How long a call waits for a person, and how long an approval that was not used lasts.
    #[serde(deserialize_with = "wait")]
    pub wait: Duration,
    /// By the name given to `mcp wrap --name`.
    #[serde(rename = "server", deserialize_with = "servers")]
    pub servers: BTreeMap<String, McpServer>,
    /// The `[mcp.agent.NAME]` tables. Once there is one, every agent needs its own or that of [`OTHERS`](Self::OTHERS).
    #[serde(rename = "agent")]
    pub agents: BTreeMap<String, McpAgent>,
}

/// Tools are named by patterns that may hold `*` and `?`.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    /// The program and its arguments. Empty if there is a `url`, or if the table only sets policy.
    #[serde(deserialize_with = "command")]
    pub command: Vec<String>,
    /// Variables that `mcp check` adds to the command's environment. A `${NAME}` in a value is expanded.
    pub env: BTreeMap<String, String>,
    /// Where `mcp check` reaches a remote server, in place of a `command`. A `${NAME}` in it is expanded.
    pub url: Option<String>,
    /// HTTP headers that `mcp check` sends to a remote server. A `${NAME}` in a value is expanded.
    pub headers: BTreeMap<String, String>,
    /// How long `mcp check` gives the server.
    #[serde(deserialize_with = "duration")]
    pub timeout: Duration,
    mask_results: Option<bool>,
    /// `None` allows every tool.
    pub allow: Option<Vec<String>>,
    /// Tools whose every call waits for a person. This wins over `dangerous_never_ask`.
    pub always_ask: Vec<String>,
    /// Tools whose calls never wait for a person, whatever their impact. They can still be refused.
    pub dangerous_never_ask: Vec<String>,
}

/// One `[mcp.agent.NAME]` table: what an agent may call. A tool must pass its server's `allow` as well.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpAgent {
    /// Tools by server. A server that is left out is closed to the agent.
    pub allow: BTreeMap<String, Vec<String>>,
}

impl Mcp {
    /// The name of the table for the servers, or agents, that have none of their own.
    pub const OTHERS: &str = "*";

    /// The server's own table, or else that of [`OTHERS`](Self::OTHERS). `None` if there is neither.
    pub fn server(&self, name: &str) -> Option<&McpServer> {
        self.servers.get(name).or_else(|| self.servers.get(Self::OTHERS))
    }

    /// Whether the server's results are masked before the model sees them.
    pub fn masks_results(&self, server: &str) -> bool {
        self.server(server).and_then(|server| server.mask_results).unwrap_or(self.mask_results)
    }
}

impl Default for Mcp {
    fn default() -> Self {
        Self {
            pins: None,
            mask_results: false,
            wait: Duration::from_secs(300),
            servers: BTreeMap::new(),
            agents: BTreeMap::new(),
        }
    }
}

impl Default for McpServer {
    fn default() -> Self {
        Self {
            command: Vec::new(),
            env: BTreeMap::new(),
            url: None,
            headers: BTreeMap::new(),
            timeout: Duration::from_secs(30),
            mask_results: None,
            allow: None,
            always_ask: Vec::new(),
            dangerous_never_ask: Vec::new(),
        }
    }
}

/// The command, URL, headers and environment may hold credentials.
impl fmt::Debug for McpServer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("McpServer").field("allow", &self.allow).finish_non_exhaustive()
    }
}

fn servers<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, McpServer>, D::Error> {
    let servers = BTreeMap::<String, McpServer>::deserialize(from)?;
    for (name, server) in &servers {
        let (has_command, has_url) = (!server.command.is_empty(), server.url.is_some());
        let problem = if has_command && has_url {
            "has both `command` and `url`; keep one"
        } else if name == Mcp::OTHERS && (has_command || has_url) {
            "stands for many servers, so it takes no `command` or `url`"
        } else if server.timeout.is_zero() {
            "needs a `timeout` of 1s or more"
        } else {
            continue;
        };
        return Err(D::Error::custom(format!("the server {name:?} {problem}")));
    }
    Ok(servers)
}

fn command<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a command line, or a list of its words")]
    enum Command {
        Line(String),
        Words(Vec<String>),
    }
    match Command::deserialize(from)? {
        Command::Words(words) => Ok(words),
        Command::Line(line) => {
            shlex::split(&line).ok_or_else(|| D::Error::custom("this command leaves a quote open"))
        }
    }
}

fn wait<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    Some(duration(from)?)
        .filter(|wait| (1..=86_400).contains(&wait.as_secs()))
        .ok_or_else(|| D::Error::custom("`wait` goes from 1s to 1d"))
}

fn absolute_path<'de, D: Deserializer<'de>>(from: D) -> Result<Option<PathBuf>, D::Error> {
    let path = PathBuf::deserialize(from)?;
    match path.is_absolute() {
        true => Ok(Some(path)),
        false => Err(D::Error::custom("write the file's full path, with no ~")),
    }
}
