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

pub fn column<'a>(lines: &'a [Value], field: &str) -> Vec<&'a str> {
    lines.iter().filter_map(|line| line[field].as_str()).collect()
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
    let rules = column(&lines, "rule");
    assert_eq!(rules, ["secret", "floating", "unguarded", "plain-http", "unguarded", "unguarded"]);
    assert!(!json!(lines).to_string().contains(&secret));
    assert_eq!(code, Some(2));
}

#[test]
fn every_client_is_found_read_wrapped_and_restored() {
    let entry = r#"{"hr": {"command": "npx", "args": ["-y", "hr@1.2.3"]}}"#;
    let usual = format!(r#"{{"mcpServers": {entry}}}"#);
    let zed = r#"{"context_servers": {"hr": {"command": {"path": "npx", "args": ["hr@1.2.3"]}}}}"#;
    let goose = "extensions:\n  hr:\n    type: stdio\n    cmd: uvx\n    args:\n    - hr==1.0\n    envs: {}\n";
    let configs = [
        ("claude-desktop", ".config/Claude/claude_desktop_config.json", usual.clone()),
        ("claude-code", ".claude.json", format!(r#"{{"projects": {{"/a.b": {usual}}}}}"#)),
        ("cursor", ".cursor/mcp.json", usual.clone()),
        (
            "vscode",
            ".config/Code/User/settings.json",
            format!(r#"{{"mcp": {{"servers": {entry},}}}}"#),
        ),
        ("windsurf", ".codeium/windsurf/mcp_config.json", usual.clone()),
        ("zed", ".config/zed/settings.json", format!("// Zed\n{zed}")),
        (
            "codex",
            ".codex/config.toml",
            "[mcp_servers.hr]\ncommand = 'uvx'\nargs = ['hr@1.0']".into(),
        ),
        ("gemini-cli", ".gemini/settings.json", usual.clone()),
        (
            "continue",
            ".continue/config.yaml",
            "mcpServers:\n- name: hr\n  command: uvx hr@1.0".into(),
        ),
        ("goose", ".config/goose/config.yaml", goose.into()),
    ];
    let scratch = Scratch::new();
    configs.iter().for_each(|(_, path, text)| scratch.write(&format!("user/{path}"), text));
    let (code, lines) = mcp(&scratch, "audit --offline");
    assert_eq!(column(&lines, "client"), configs.each_ref().map(|config| config.0));
    assert_eq!((code, column(&lines, "rule")), (Some(1), vec!["unguarded"; 10]));
    assert_eq!(lines.iter().filter(|line| line["pinned"] == true).count(), 10);
    assert_eq!(column(&mcp(&scratch, "install").1, "action"), ["wrapped"; 10]);
    assert_eq!(mcp(&scratch, "audit --offline").0, Some(0));
    assert_eq!(column(&mcp(&scratch, "uninstall").1, "action"), ["unwrapped"; 10]);
    for (_, path, text) in configs {
        assert_eq!(std::fs::read_to_string(scratch.path(&format!("user/{path}"))).unwrap(), text);
    }
}

#[test]
fn a_config_without_servers_is_clean_only_if_it_was_understood() {
    let scratch = Scratch::new();
    for (name, text, wanted) in [
        (".claude.json", r#"{"numStartups": 3, "projects": {"/mcp": {}}}"#, 0),
        ("a.json", "{}", 0),
        ("a.json", r#"{"mcpServers": {}}"#, 0),
        (".zed/settings.json", r#"{"agent_servers": {"a": {"command": "a", "args": []}}}"#, 0),
        ("config.toml", "model = 'x'", 0),
        ("config.toml", "[mcp_servers.hr]\nenabled = false", 0),
        ("config.yaml", "# nothing yet", 0),
        ("a.json", "", 2),
        ("a.json", "[1]", 2),
        ("a.json", "error: not found", 2),
        ("a.json", r#"{"command": "npx", "args": ["hr"]}"#, 2),
        (".cursor/mcp.json", r#"{"mcpservers": {"hr": {"url": "http://hr.example"}}}"#, 2),
        ("a.json", r#"{"mcpServers": {"hr": {"comand": "npx"}}}"#, 2),
    ] {
        scratch.write(name, text);
        assert_eq!(mcp(&scratch, &format!("audit --offline {name}")).0, Some(wanted), "{text}");
    }
}

#[test]
fn a_secret_is_found_wherever_it_stands_and_never_printed() {
    let (scratch, secret) = (Scratch::new(), "q7Zk".repeat(6));
    let written_out = [
        json!({"command": "npx hr --api-key VALUE"}),
        json!({"command": "npx", "args": ["--token", "VALUE"]}),
        json!({"command": "npx", "args": ["git+https://ana:VALUE/x@x.example/hr.git"]}),
        json!({"command": "npx", "args": ["https://x.example/hr.tgz#token=VALUE"]}),
        json!({"command": "docker", "args": ["run", "-e", "DB_PASSWORD=VALUE", "hr"]}),
        json!({"command": "hr", "env": {"TOKEN": "${T:-VALUE}"}}),
        json!({"command": "hr", "env": {"AWS_SECRET_ACCESS_KEY": "/VALUE/VALUE"}}),
        json!({"url": "http://ana:VALUE@x.example/mcp"}),
    ];
    let env = json!({"TOKEN": "$T", "API_KEY": "<YOUR_KEY>", "KEY_FILE": "/a/b.pem", "MAX_TOKENS": "4096"});
    let referred = json!({"command": "docker run -e GITHUB_TOKEN hr", "env": env});
    for (entry, wanted) in written_out.iter().map(|entry| (entry, true)).chain([(&referred, false)])
    {
        let config = json!({"mcpServers": {"hr": entry}}).to_string();
        scratch.write(".mcp.json", config.replace("VALUE", &secret));
        let (_, lines) = mcp(&scratch, "audit --offline");
        assert_eq!(column(&lines, "rule").contains(&"secret"), wanted, "{entry}");
        let printed = json!([lines, mcp(&scratch, "install --dry-run").1]).to_string();
        assert!(!printed.contains(&secret), "{entry}");
    }
}
