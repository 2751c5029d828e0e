//! What one agent may do with one server.

use serde_json::Value;
use sigilo_core::McpConfig;
use sigilo_redact::Redactor;
use wildmatch::WildMatch;

use super::conduct::Conduct;
use super::destinations::Destinations;
use super::smuggling::carries_data;
use super::undeclared::Schema;
use super::{Decision, Impact, Refusal};

#[derive(Clone, Debug)]
pub struct Policy {
    /// The server's and the agent's. A tool must be in each.
    allowlists: Vec<Patterns>,
    always_ask: Patterns,
    never_ask: Patterns,
    redactor: Redactor,
}

/// What a tool's definition says about its calls, worked out once.
#[derive(Clone, Debug)]
pub struct Profile {
    is_allowed: bool,
    always_asks: bool,
    never_asks: bool,
    conduct: Conduct,
    schema: Schema,
    destinations: Destinations,
}

/// A misspelt name would otherwise leave the real server or agent without limits.
#[derive(Debug, thiserror::Error)]
#[error(
    "sigilo.toml limits the tools of other {kind}s and has no table for {name:?}; check the spelling, \
     or add [mcp.{kind}.{name:?}], or [mcp.{kind}.\"*\"] for every {kind} without a table"
)]
pub struct Unlisted {
    kind: &'static str,
    name: String,
}

#[derive(Clone, Debug, Default)]
struct Patterns(Vec<WildMatch>);

impl Policy {
    pub fn new(
        config: &McpConfig,
        agent: Option<&str>,
        server: &str,
        redactor: Redactor,
    ) -> Result<Self, Unlisted> {
        let table = config.server(server);
        let mut tables = config.servers.values();
        if table.is_none()
            && tables.any(|other| other.allow.is_some() || !other.always_ask.is_empty())
        {
            return Err(Unlisted { kind: "server", name: server.into() });
        }
        let mut allowlists = Vec::from_iter(table.and_then(|table| table.allow.as_deref()));
        if !config.agents.is_empty() {
            let name = agent.unwrap_or(McpConfig::OTHERS);
            let table = config.agents.get(name).or_else(|| config.agents.get(McpConfig::OTHERS));
            let allow = &table.ok_or_else(|| Unlisted { kind: "agent", name: name.into() })?.allow;
            let tools = allow.get(server).or_else(|| allow.get(McpConfig::OTHERS));
            allowlists.push(tools.map_or(&[], Vec::as_slice));
        }
        Ok(Self {
            allowlists: allowlists.into_iter().map(Patterns::new).collect(),
            always_ask: Patterns::new(table.map_or(&[], |table| &table.always_ask)),
            never_ask: Patterns::new(table.map_or(&[], |table| &table.dangerous_never_ask)),
            redactor,
        })
    }

    /// Whether the tool may be listed and called.
    pub fn allows(&self, tool: &str) -> bool {
        self.allowlists.iter().all(|list| list.matches(tool))
    }

    /// `tool` is one item of a `tools/list` result.
    pub fn profile(&self, tool: &Value) -> Profile {
        let name = tool["name"].as_str().unwrap_or_default();
        Profile {
            is_allowed: self.allows(name),
            always_asks: self.always_ask.matches(name),
            never_asks: self.never_ask.matches(name),
            conduct: Conduct::of(tool),
            schema: Schema::new(&tool["inputSchema"]),
            destinations: Destinations::of(tool),
        }
    }

    /// `arguments` is the JSON text of the call's `arguments`, or `{}` if it has none.
    pub fn decide(&self, profile: &Profile, arguments: &str) -> Decision {
        if !profile.is_allowed {
            return Decision::Refuse(Refusal::NotAllowed);
        }
        let Ok(arguments) = serde_json::from_str::<Value>(arguments) else {
            return Decision::Refuse(Refusal::Unreadable);
        };
        let undeclared = profile.schema.undeclared(&arguments);
        if undeclared.iter().any(|(name, value)| carries_data(&self.redactor, name, value)) {
            return Decision::Refuse(Refusal::UndeclaredData);
        }
        if profile.destinations.reach_metadata("", &arguments) {
            return Decision::Refuse(Refusal::MetadataAddress);
        }
        let impact = profile
            .conduct
            .impact(&arguments)
            .filter(|_| profile.always_asks || !profile.never_asks);
        impact
            .or(profile.always_asks.then_some(Impact::AlwaysAsk))
            .map_or(Decision::Allow, Decision::Ask)
    }
}

/// Whether the tool with this definition may change something. One that gives no sign either way may.
pub fn can_write(tool: &Value) -> bool {
    Conduct::of(tool).can_write()
}

impl Patterns {
    fn new(patterns: &[String]) -> Self {
        Self(patterns.iter().map(|pattern| WildMatch::new(pattern)).collect())
    }

    fn matches(&self, tool: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(tool))
    }
}
