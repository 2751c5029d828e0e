use serde_json::{Value, json};

use crate::common::{SIGILO, Scratch};

/// Runs `sigilo mcp` where it can find no config but the scratch folder's.
pub fn mcp(scratch: &Scratch, arguments: &str) -> (Option<i32>, Vec<Value>) {
    let mut command = scratch.program(SIGILO, format!("mcp {arguments} --json").split(' '));
    command.env_clear().env("HOME", scratch.path("user")).env("SIGILO_HOME", scratch.path("home"));
    let output = command.env("SIGILO_SYSTEM_ROOT", scratch.path("root")).output().unwrap();
    let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    (output.status.code(), lines.map(Result::unwrap).collect())
}

#[test]
fn reports_what_is_unsafe_beside_a_broken_config() {
    let (scratch, secret) = (Scratch::new(), "q7Zk".repeat(6));
    let servers = json!({
        "a": {"command": "npx -y hr", "env": {"API_KEY": secret, "TOKEN": "${T}", "SECRET": "your-key-here"}},
        "b": {"url": "http://hr.example/mcp", "headers": {"Authorization": "Bearer ${input:t}"}},
        "c": {"url": "http://localhost:80/mcp"},
    });
    scratch.write("user/.cursor/mcp.json", json!({"mcpServers": servers}).to_string());
    scratch.write(".mcp.json", "{\"mcpServers\": ");
    let (code, lines) = mcp(&scratch, "audit --offline");
    let rules: Vec<_> = lines.iter().filter_map(|line| line["rule"].as_str()).collect();
    assert_eq!(rules, ["secret", "floating", "unguarded", "plain-http", "unguarded", "unguarded"]);
    assert!(!json!(lines).to_string().contains(&secret));
    assert_eq!(code, Some(2));
}
