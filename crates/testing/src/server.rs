//! An MCP server over stdio that does as little as it can.

use std::io::{self, Write};

use serde_json::{Value, json};

const PROTOCOL: &str = "2025-06-18";

/// What a client sends with `initialize`.
pub fn hello() -> Value {
    let name = json!({"name": "bench", "version": "1"});
    json!({"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": name})
}

/// Lists the `tools`, and answers each call with its `text`.
pub fn echo(tools: &Value) -> io::Result<()> {
    for line in io::stdin().lines() {
        let request: Value = line?.parse()?;
        let result = match request["method"].as_str() {
            _ if request["id"].is_null() => continue,
            Some("initialize") => json!({
                "protocolVersion": PROTOCOL,
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "echo", "version": "1"},
            }),
            Some("tools/list") => tools.clone(),
            _ => {
                json!({"content": [{"type": "text", "text": request["params"]["arguments"]["text"]}]})
            }
        };
        let answer = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
        io::stdout().write_all(format!("{answer}\n").as_bytes())?;
    }
    Ok(())
}
