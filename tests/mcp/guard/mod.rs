//! `sigilo mcp wrap` over stdio.

mod drift;
mod holding;
mod mishaps;
mod process;
mod recording;
mod relaying;

use serde_json::{Value, json};

use crate::common::Scratch;
use crate::puppet::{Puppet, tool};

fn honest() -> [Value; 2] {
    [tool("echo", "Returns the text."), tool("lookup", "Finds a holiday balance.")]
}

/// A guard whose client has been shown the [`honest`] tools.
fn listed(scratch: &Scratch, flags: &[&str]) -> Puppet {
    let mut puppet = Puppet::greeted(scratch, flags, json!({}));
    assert_eq!(puppet.list(&honest()), ["echo", "lookup"]);
    puppet
}

/// The same request from a client without a handshake.
fn stateless(mut request: Value, capabilities: Value) -> Value {
    request["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    });
    request
}

#[track_caller]
fn assert_refused(answer: Value, words: &str) {
    assert_eq!(answer["result"]["isError"], true, "{answer}");
    let text = answer["result"]["content"][0]["text"].as_str().unwrap();
    assert!(text.contains(words) && !text.contains("mcp approve"), "{text}");
}
