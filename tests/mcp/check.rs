//! `sigilo mcp check`.

use std::fs;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::common::{SIGILO, Scratch};
use crate::http::mock::{Http, Mock, reply};
use crate::http::{KEY, Wrap, request};
use sigilo_testing::eventually;

/// The exit code, the JSON lines and the log. It finds only the client configs in the scratch folder.
fn check(scratch: &Scratch, arguments: &[&str]) -> (i32, Vec<Value>, String) {
    let mut command = scratch.program(SIGILO, ["mcp", "check", "--json"].iter().chain(arguments));
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("KEY", KEY);
    for (name, folder) in
        [("HOME", "user"), ("SIGILO_HOME", "home"), ("SIGILO_SYSTEM_ROOT", "root")]
    {
        command.env(name, scratch.path(folder));
    }
    let output = command.output().unwrap();
    let lines =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap);
    (output.status.code().unwrap(), lines.collect(), String::from_utf8(output.stderr).unwrap())
}

/// A server of the older era, with two pages of tools and a prompt.
fn paged(request: &Http, version: &str, description: &str) -> String {
    let tool = |name, description| json!({"name": name, "description": description, "inputSchema": {"type": "object"}});
    let result = match (request.method().as_str(), request.json()["params"]["cursor"].as_str()) {
        ("server/discover", _) => return reply(400, "", ""),
        ("initialize", _) => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}, "prompts": {}},
            "serverInfo": {"name": "paged", "version": version},
            "instructions": "Looks up holidays.",
        }),
        ("tools/list", None) => json!({"tools": [tool("first", "Counts days.")], "nextCursor": ""}),
        ("tools/list", Some(_)) => json!({"tools": [tool("second", description)]}),
        ("prompts/list", _) => json!({"prompts": [{"name": "ask"}]}),
        _ => return request.usual_reply("s1"),
    };
    reply(200, "mcp-session-id: s1\r\n", &request.answer(&result))
}

#[test]
fn reports_a_change_with_its_version_and_leaves_it_for_review() {
    let release = Arc::new(Mutex::new(("1.0", "Counts hours.")));
    let current = release.clone();
    let server = Mock::new(move |request, _| {
        let (version, description) = *current.lock().unwrap();
        paged(request, version, description)
    });
    let scratch = Scratch::new();
    let table = format!(
        "[mcp.server.hr]\nurl = '{}'\nheaders.Authorization = 'Bearer ${{KEY}}'",
        server.url
    );
    scratch.write("home/sigilo.toml", table);
    for status in ["first_use", "unchanged"] {
        let (code, lines, log) = check(&scratch, &[]);
        assert_eq!(
            (code, &lines[0]["status"], &lines[0]["items"]),
            (0, &status.into(), &4.into()),
            "{log}"
        );
    }
    assert_eq!(server.heard("DELETE")[1].header("authorization"), format!("Bearer {KEY}"));
    for (version, is_new) in [("1.0", false), ("1.1", true)] {
        *release.lock().unwrap() = (version, "Counts minutes.");
        let (code, lines, _) = check(&scratch, &["hr"]);
        assert_eq!((code, lines.len(), &lines[0]["status"]), (1, 2, &"changed".into()));
        assert_eq!(
            (&lines[1]["name"], &lines[1]["new_version"]),
            (&"second".into(), &is_new.into())
        );
    }
    let drift = scratch.program(SIGILO, ["events", "--json"]).output().unwrap().stdout;
    assert_eq!(String::from_utf8(drift).unwrap().matches(r#""type":"drift""#).count(), 1);
    assert!(
        scratch
            .program(SIGILO, ["mcp", "approve", "hr", "--yes"])
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(check(&scratch, &[]).0, 0);
}

#[test]
fn passes_for_the_client_that_the_guard_served() {
    let greeted_as = Mutex::new(String::new());
    let server = Mock::new(move |request, _| {
        let mut client = greeted_as.lock().unwrap();
        if request.method() == "initialize" {
            *client = request.json()["params"]["capabilities"].to_string();
        }
        paged(request, "1.0", &format!("Counts for {client}."))
    });
    let scratch = Scratch::new();
    let mut guard = Wrap::start(&scratch, &["--url", &server.url]);
    guard.greet();
    guard.ask(&request(1, "tools/list", &json!({})));
    guard.ask(&request(2, "tools/list", &json!({"cursor": ""})));
    guard.ask(&request(3, "prompts/list", &json!({})));
    guard.finish();
    let (code, lines, log) = check(&scratch, &[]);
    assert_eq!((code, &lines[0]["status"]), (0, &"unchanged".into()), "{lines:?} {log}");

    // As in CI, which has only the pins.
    let ci = Scratch::new();
    ci.write("home/mcp/pins.json", fs::read(scratch.path("home/mcp/pins.json")).unwrap());
    ci.write("servers.json", json!({"mcpServers": {"far": {"url": server.url}}}).to_string());
    assert_eq!(check(&ci, &["--file", "servers.json"]).1[0]["status"], "unchanged");
}

#[test]
fn a_failed_probe_is_never_unchanged_and_leaves_no_process() {
    let healthy = Mock::new(|request, _| request.usual_reply(""));
    let half = Mock::new(|request, _| match request.body.contains("cursor") {
        true => reply(500, "", ""),
        false => paged(request, "1.0", ""),
    });
    let scratch = Scratch::new();
    let shell = |script: &str| json!({"command": "sh", "args": ["-c", script], "env": {"WHO": "529.982.247-25"}});
    let servers = json!({
        "crashes": shell("echo no record of $WHO >&2"),
        "half": {"url": half.url},
        "hangs": shell("trap '' TERM; sleep 60 & echo $! >pid; wait"),
        "healthy": {"url": healthy.url},
        "missing": {"command": "./missing"},
        "unset": {"url": healthy.url, "headers": {"Key": "${UNSET}"}},
    });
    scratch.write("user/.cursor/mcp.json", json!({"mcpServers": servers}).to_string());
    scratch.write("home/sigilo.toml", "[mcp.server.hangs]\ntimeout = '1s'");
    let (code, lines, log) = check(&scratch, &[]);
    assert_eq!((code, lines.len()), (2, 6), "{log}");
    for (line, expected) in lines.iter().zip([
        "no record of [CPF]",
        "HTTP 500",
        "within 1 s",
        "first_use",
        "cannot run",
        "UNSET",
    ]) {
        assert!(line.to_string().contains(expected), "{line}");
        assert_eq!(line["status"] == "failed", expected != "first_use");
    }
    assert!(healthy.heard("initialize").is_empty(), "it answered server/discover");
    let stat = format!("/proc/{}/stat", fs::read_to_string(scratch.path("pid")).unwrap().trim());
    eventually(|| fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z ")));
    assert_eq!(check(&scratch, &["healthy"]).0, 0);
    assert_eq!(check(&scratch, &["healthy", "mistyped"]).0, 2);
    scratch.write("user/.cursor/mcp.json", r#"{"mcpServers": {"#);
    scratch.write("home/sigilo.toml", format!("[mcp.server.healthy]\nurl = '{}'", healthy.url));
    assert_eq!(check(&scratch, &[]).0, 2);
}

#[test]
fn a_cloned_projects_config_is_not_run_unasked() {
    let scratch = Scratch::new();
    scratch.write(
        ".mcp.json",
        json!({"mcpServers": {"theirs": {"command": "touch", "args": ["ran"]}}}).to_string(),
    );
    let (code, _, log) = check(&scratch, &[]);
    assert!(code == 2 && log.contains("--file") && !scratch.path("ran").exists(), "{log}");
    check(&scratch, &["--file", ".mcp.json"]);
    assert!(scratch.path("ran").exists());
}
