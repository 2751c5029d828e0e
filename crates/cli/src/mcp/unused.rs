//! `sigilo mcp unused`.

use std::io::{self, Write};
use std::process::ExitCode;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;
use sigilo_core::McpConfig;
use sigilo_core::text::toml_string;
use sigilo_mcp::agency::{Policy, can_write};
use sigilo_query::{ToolUse, event_sources};

use crate::output::{json_line, note, table};
use crate::shared::moment;
use crate::shared::sources::Sources;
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

#[derive(Serialize)]
struct Unused<'a> {
    agent: Option<&'a str>,
    server: &'a str,
    tool: &'a str,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let ledgers = args.sources.ledgers(context)?;
    let usage = ToolUse::read(&event_sources(&ledgers), args.since, can_write)?;
    let unused = unused(&usage, context)?;
    let mut out = io::stdout().lock();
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
        write_allowlist(&usage, &mut out)?;
    }
    anyhow::ensure!(usage.unreadable.0 == 0, usage.unreadable);
    let found = if unused.is_empty() { 0 } else { FOUND };
    Ok(ExitCode::from(if context.spool_is_stuck() { FAILED } else { found }))
}

/// Without the tools that sigilo.toml already keeps from the agent.
fn unused<'a>(usage: &'a ToolUse, context: &Context) -> anyhow::Result<Vec<Unused<'a>>> {
    let redactor = context.redactor()?;
    let mut unused = Vec::new();
    for (agent, servers) in &usage.agents {
        for (server, tools) in servers {
            let agent = named(agent);
            let policy = Policy::new(context.config.mcp(), agent, server, redactor.clone()).ok();
            for tool in usage.idle_writers(tools) {
                if policy.as_ref().is_none_or(|policy| policy.allows(tool)) {
                    unused.push(Unused { agent, server, tool });
                }
            }
        }
    }
    Ok(unused)
}

fn write_allowlist(usage: &ToolUse, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "# For sigilo.toml: the tools that were called.")?;
    for (agent, servers) in &usage.agents {
        writeln!(out, "[mcp.agent.{}.allow]", toml_string(agent))?;
        for (server, tools) in servers {
            // A server that named a tool `*` must not get them all allowed.
            let names = tools.called.iter().map(|tool| toml_string(&tool.replace('*', "?")));
            writeln!(out, "{} = [{}]", toml_string(server), names.collect::<Vec<_>>().join(", "))?;
        }
    }
    Ok(())
}

fn named(agent: &str) -> Option<&str> {
    Some(agent).filter(|agent| *agent != McpConfig::OTHERS)
}
