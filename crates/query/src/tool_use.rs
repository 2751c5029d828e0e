//! Which tools each agent was offered, and which it called.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use jiff::Timestamp;
use serde_json::Value;
use sigilo_core::McpConfig;
use sigilo_core::event::{Body, Event, EventType, ItemKind};
use sigilo_ledger::{Error, EventSource, Filter, Unreadable};

use crate::events::events;

#[derive(Debug, Default)]
pub struct ToolUse {
    /// By agent, then by server. What has no agent is under [`McpConfig::OTHERS`].
    pub agents: BTreeMap<String, BTreeMap<String, Tools>>,
    pub unreadable: Unreadable,
    /// The hashes of the definitions that are known not to write.
    read_only: HashSet<String>,
}

/// One agent's use of one server.
#[derive(Debug, Default)]
pub struct Tools {
    /// Each with the hash of its latest definition.
    offered: BTreeMap<String, String>,
    /// Those with a call that reached the server.
    pub called: BTreeSet<String>,
}

impl ToolUse {
    /// Calls count from `since` on. `can_write` is asked of each definition.
    pub fn read(
        sources: &[&dyn EventSource],
        since: Option<Timestamp>,
        can_write: fn(&Value) -> bool,
    ) -> Result<Self, Error> {
        // A guard that has run for long listed its tools before `since`.
        let offers = Filter::of(&[EventType::Definition, EventType::Listed]);
        let calls = Filter { since, ..Filter::of(&[EventType::Call]) };
        let mut usage = Self::default();
        let mut unreadable = Unreadable::default();
        for filter in [offers, calls] {
            for event in events(sources, &filter, &mut unreadable)? {
                usage.add(event?, can_write);
            }
        }
        Ok(Self { unreadable, ..usage })
    }

    /// Those of `tools` that were never called, and that can write or whose definition is unknown.
    pub fn idle_writers<'a>(&'a self, tools: &'a Tools) -> impl Iterator<Item = &'a str> {
        let is_idle_writer = |(tool, hash): &(&String, &String)| {
            !tools.called.contains(*tool) && !self.read_only.contains(*hash)
        };
        tools.offered.iter().filter(is_idle_writer).map(|(tool, _)| tool.as_str())
    }

    fn add(&mut self, event: Event, can_write: fn(&Value) -> bool) {
        if let Body::Definition(definition) = event.body {
            if serde_json::from_str(&definition.json).is_ok_and(|tool| !can_write(&tool)) {
                self.read_only.insert(definition.hash);
            }
            return;
        }
        let Some(server) = &event.origin.server else { return };
        let agent = event.origin.agent.as_deref().unwrap_or(McpConfig::OTHERS);
        let tools =
            self.agents.entry(agent.into()).or_default().entry(server.to_string()).or_default();
        match event.body {
            Body::Listed(listed) => {
                let shown = listed
                    .items
                    .into_iter()
                    .filter(|item| item.item == ItemKind::Tool && item.shown);
                tools.offered.extend(shown.map(|item| (item.name, item.hash)));
            }
            Body::Call(call) if call.decision.reached_server() => {
                _ = tools.called.insert(call.tool)
            }
            _ => {}
        }
    }
}
