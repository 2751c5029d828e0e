//! The `sigilo` command: parses, calls, prints.

use clap::Parser;

/// Log redaction and egress audit for MCP servers and AI agents.
#[derive(Parser)]
#[command(name = "sigilo", version)]
struct Cli {}

fn main() {
    Cli::parse();
}
