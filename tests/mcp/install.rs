//! `mcp install` and `uninstall`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::audit::{column, mcp};
use crate::common::{SIGILO, Scratch};
use crate::http::mock::{Mock, reply};
use crate::puppet::{request, response};

const CURSOR: &str = "user/.cursor/mcp.json";

fn pong() -> Value {
    response(1, json!({"from": "upstream"}))
}

/// Wraps the entry, starts what was written as a client would, and returns its answer to a ping.
fn ping_installed(scratch: &Scratch, entry: Value) -> Value {
    scratch.write(CURSOR, json!({"mcpServers": {"hr": entry}}).to_string());
    assert_eq!(column(&mcp(scratch, "install").1, "action"), ["wrapped"]);
    let config: Value = serde_json::from_slice(&fs::read(scratch.path(CURSOR)).unwrap()).unwrap();
    let entry = &config["mcpServers"]["hr"];
    assert_eq!(fs::canonicalize(SIGILO).unwrap().to_str(), entry["command"].as_str());
    let arguments: Vec<String> = serde_json::from_value(entry["args"].clone()).unwrap();
    assert_eq!(arguments[..6], ["mcp", "wrap", "--name", "hr", "--agent", "cursor"]);
    let env = entry["env"].as_object().unwrap().iter();
    let env = env.map(|(name, value)| (name, value.as_str().unwrap()));
    let mut guard = scratch.program(SIGILO, arguments).envs(env).spawn().unwrap();
    writeln!(guard.stdin.as_ref().unwrap(), "{}", request(1, "ping", json!({}))).unwrap();
    let mut answer = String::new();
    BufReader::new(guard.stdout.as_mut().unwrap()).read_line(&mut answer).unwrap();
    guard.wait().unwrap();
    answer.parse().unwrap()
}

#[test]
fn a_wrapped_local_server_starts() {
    let script = r#"read -r line; echo "$ANSWER"; read -r line"#;
    let entry =
        json!({"command": "sh", "args": ["-c", script], "env": {"ANSWER": pong().to_string()}});
    assert_eq!(ping_installed(&Scratch::new(), entry), pong());
}

#[test]
fn a_wrapped_remote_server_gets_its_headers() {
    let (scratch, server) = (Scratch::new(), Mock::new(|_, _| reply(200, "", &pong().to_string())));
    let bearer = format!("Bearer {}", "q7zk".repeat(6));
    let headers = json!({"Authorization": bearer, "X-Team": "a: $b"});
    assert_eq!(ping_installed(&scratch, json!({"url": server.url, "headers": headers})), pong());
    let ping = &server.heard("ping")[0];
    assert_eq!([ping.header("authorization"), ping.header("x-team")], [&bearer, "a: $b"]);
    // Only as a variable, so never in the process list.
    assert_eq!(fs::read_to_string(scratch.path(CURSOR)).unwrap().matches(&bearer).count(), 1);
}

#[test]
fn a_linked_utf16_config_keeps_all_but_its_commands() {
    let scratch = Scratch::new();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let original =
        "\u{feff}// férias\r\n{\"servers\": {\r\n\t\"hr\": {\"command\": \"./hr\"}, // ours\r\n}}";
    let (real, link) = (scratch.path("dotfiles/mcp.json"), scratch.path(".vscode/mcp.json"));
    scratch.write("dotfiles/mcp.json", utf16(original));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(scratch.path(".vscode")).unwrap();
    symlink(&real, &link).unwrap();
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let after = |command| {
        assert_eq!(mcp(&scratch, command).0, Some(0));
        assert!(link.is_symlink() && mode(&real) == 0o640);
        fs::read(&real).unwrap()
    };

    assert_eq!(after("install --dry-run"), utf16(original));
    let program = json!(fs::canonicalize(SIGILO).unwrap());
    let arguments = r#"["mcp", "wrap", "--name", "hr", "--agent", "vscode", "--", "./hr"]"#;
    let wrapped = original.replace("\"./hr\"", &format!("{program}, \"args\": {arguments}"));
    assert_eq!(after("install"), utf16(&wrapped));
    assert_eq!(after("audit --offline"), utf16(&wrapped));
    assert_eq!(after("uninstall"), utf16(original));

    after("install");
    let edit = |text: &str| text.replace("// ours", "\"new\": {\"command\": \"./new\"}");
    fs::write(&real, utf16(&edit(&wrapped))).unwrap();
    assert_eq!(after("uninstall"), utf16(&edit(original)));
    assert_eq!(fs::read_dir(scratch.path("home/backups")).unwrap().count(), 0);
}

#[test]
fn a_secret_header_is_still_reported_once_wrapped() {
    let (scratch, path) = (Scratch::new(), "user/.config/goose/config.yaml");
    let entry =
        "type: sse\n    envs: {}\n    uri: https://hr.example\n    headers:\n      X-Api-Key";
    let original = format!("extensions:\n  hr:\n    {entry}: {}\n", "q7Zk".repeat(6));
    scratch.write(path, &original);
    assert_eq!(column(&mcp(&scratch, "install").1, "action"), ["wrapped"]);
    assert_eq!(column(&mcp(&scratch, "audit --offline").1, "rule"), ["secret"]);
    mcp(&scratch, "uninstall");
    assert_eq!(fs::read_to_string(scratch.path(path)).unwrap(), original);
}

#[test]
fn what_would_break_is_skipped_and_listed() {
    let scratch = Scratch::new();
    let servers = json!({
        "a": {"url": "https://hr.example/mcp"},
        "b": {"url": "https://hr.example/mcp", "oauth": {"clientId": "x"}},
        "c": {"url": format!("https://hr.example/{}/mcp", "q7Zk".repeat(6))},
        "d": {"command": "cd hr && ./hr"},
    });
    let original = json!({"mcpServers": servers}).to_string();
    scratch.write(CURSOR, &original);
    let (code, lines) = mcp(&scratch, "install");
    assert_eq!((code, column(&lines, "action")), (Some(0), vec!["skipped"; 4]));
    assert_eq!(fs::read_to_string(scratch.path(CURSOR)).unwrap(), original);
    let (_, lines) = mcp(&scratch, "install --without-oauth a");
    assert_eq!(column(&lines, "action"), ["wrapped", "skipped", "skipped", "skipped"]);
    assert_eq!(fs::read_to_string(column(&lines, "backup")[0]).unwrap(), original);
}
