//! `sigilo mcp unused`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Write};
use std::process::ExitCode;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use sigilo_core::McpConfig;
use sigilo_core::event::{Body, Event, EventType, ItemKind};
use sigilo_core::text::toml_string;
use sigilo_ledger::{Filter, merged};
use sigilo_mcp::agency::{Policy, can_write};

use crate::ledger::{Sources, moment};
use crate::output::{json_line, note, table};
use crate::{Context, FAILED, FOUND};

#[derive(clap::Args)]
pub struct Args {
    /// Count calls from this date, time or age: 2027-01-31, 30d
    #[arg(long, value_name = "WHEN", value_parser = moment::start)]
    since: Option<Timestamp>,
    /// Print only the allowlist, ready for sigilo.toml
    #[arg(long, conflicts_with = "json")]
    allowlist: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Default)]
struct Usage {
    /// By agent, then by server.
    agents: BTreeMap<String, BTreeMap<String, Tools>>,
    /// By a definition's hash.
    can_write: HashMap<String, bool>,
}

#[derive(Default)]
struct Tools {
    /// Each with the hash of its latest definition.
    offered: BTreeMap<String, String>,
    called: BTreeSet<String>,
}

#[derive(Serialize)]
struct Unused<'a> {
    agent: Option<&'a str>,
    server: &'a str,
    tool: &'a str,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let ledgers = args.sources.ledgers(context)?;
    // A guard that has run for long listed its tools before `since`.
    let offers = Filter::of(&[EventType::Definition, EventType::Listed]);
    let calls = Filter { types: vec![EventType::Call], since: args.since, ..Filter::default() };
    let mut usage = Usage::default();
    for filter in [offers, calls] {
        for stored in merged(ledgers.iter().map(|ledger| ledger.chain().select(&filter, u64::MAX)))
        {
            usage.add(stored?.event()?);
        }
    }
    let (unused, mut out) = (usage.unused(context)?, io::stdout().lock());
    if usage.agents.is_empty() {
        note("no tool has been recorded yet; run the servers through `sigilo mcp wrap`");
    } else if args.json {
        unused.iter().try_for_each(|tool| json_line(&mut out, "unused", tool))?;
        for (agent, servers) in &usage.agents {
            for (server, tools) in servers {
                let list = json!({"agent": named(agent), "server": server, "tools": tools.called});
                json_line(&mut out, "allowlist", &list)?;
            }
        }
    } else {
        if unused.is_empty() && !args.allowlist {
            writeln!(out, "Every tool that can write was called.\n")?;
        } else if !args.allowlist {
            let rows = unused.iter().map(|row| [row.agent.unwrap_or("-"), row.server, row.tool]);
            let heading = ["AGENT", "SERVER", "CAN WRITE, NEVER CALLED"];
            table(&mut out, heading, rows.map(|row| row.map(String::from)))?;
            writeln!(out)?;
        }
        usage.write_allowlist(&mut out)?;
    }
    let found = if unused.is_empty() { 0 } else { FOUND };
    Ok(ExitCode::from(if context.spool_is_stuck() { FAILED } else { found }))
}

impl Usage {
    fn add(&mut self, event: Event) {
        if let Body::Definition(definition) = event.body {
            let tool = serde_json::from_str::<Value>(&definition.json);
            self.can_write.insert(definition.hash, tool.map_or(true, |tool| can_write(&tool)));
            return;
        }
        let Some(server) = &event.origin.server else { return };
        let agent = event.origin.agent.as_deref().unwrap_or(McpConfig::OTHERS);
        let servers = self.agents.entry(agent.into()).or_default();
        let tools = servers.entry(server.to_string()).or_default();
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

    /// Without the tools that sigilo.toml already keeps from the agent.
    fn unused(&self, context: &Context) -> anyhow::Result<Vec<Unused<'_>>> {
        let (redactor, mut unused) = (context.redactor()?, Vec::new());
        for (agent, servers) in &self.agents {
            for (server, tools) in servers {
                let agent = named(agent);
                let policy = Policy::new(context.config.mcp(), agent, server, redactor.clone());
                let idle = tools.offered.iter().filter(|(tool, hash)| {
                    !tools.called.contains(*tool)
                        && self.can_write.get(*hash) != Some(&false)
                        && policy.as_ref().map_or(true, |policy| policy.allows(tool))
                });
                unused.extend(idle.map(|(tool, _)| Unused { agent, server, tool }));
            }
        }
        Ok(unused)
    }

    fn write_allowlist(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "# For sigilo.toml: the tools that were called.")?;
        for (agent, servers) in &self.agents {
            writeln!(out, "[mcp.agent.{}.allow]", toml_string(agent))?;
            for (server, tools) in servers {
                // A server that named a tool `*` must not get them all allowed.
                let names = tools.called.iter().map(|tool| toml_string(&tool.replace('*', "?")));
                writeln!(
                    out,
                    "{} = [{}]",
                    toml_string(server),
                    names.collect::<Vec<_>>().join(", ")
                )?;
            }
        }
        Ok(())
    }
}

fn named(agent: &str) -> Option<&str> {
    Some(agent).filter(|agent| *agent != McpConfig::OTHERS)
}
