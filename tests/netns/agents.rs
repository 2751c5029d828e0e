//! Real processes under a stand-in for an agent: bash, going by the name `claude`.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::lab::Lab;

pub const FETCH: &str = "import socket, sys
socket.create_connection(('10.77.0.2', 443)).sendall(f'GET / HTTP/1.1\\r\\nHost: {sys.argv[1]}\\r\\n\\r\\n'.encode())";

/// Runs the script in the scratch folder, under the name of a program.
pub fn run_as(lab: &Lab, program: &str, script: &str) {
    let folder = lab.scratch.path();
    fs::write(folder.join("folha.py"), FETCH).unwrap();
    fs::write(folder.join("script"), format!("{script}\ntrue")).unwrap();
    lab.client
        .run(&format!("cd {}; SIGILO_HOME=$PWD exec -a {program} bash script", folder.display()));
}

fn about<'a>(lines: &'a [Value], host: &str) -> &'a Value {
    lines.iter().find(|line| line["host"] == host).unwrap_or_else(|| panic!("{host}: {lines:#?}"))
}

#[test]
fn an_agent_its_servers_and_its_tools_are_told_apart_and_nothing_else_is_kept() {
    let Some(lab) = Lab::new() else { return };
    let watcher = lab.watch_cgroup(&[], "--all");
    run_as(&lab, "backup", "python3 folha.py stranger.example");
    let script = format!(
        r"printf 'GET / HTTP/1.1\r\nHost: own.example\r\n\r\n' > /dev/tcp/10.77.0.2/443
          python3 folha.py server.example --token tigre42
          mkdir -p ponto/build; cp folha.py ponto/build/main.py
          (cd ponto; exec python3 build/main.py relative.example)
          sh -c 'python3 folha.py tool.example; true'
          {} redact --server rh -- python3 folha.py guarded.example",
        env!("CARGO_BIN_EXE_sigilo")
    );
    run_as(&lab, "claude", &script);
    let lines = watcher.all("connection");
    for (host, wanted) in [
        ("own.example", json!(["claude-code", null, "agent", ["claude"]])),
        ("server.example", json!(["claude-code", "folha.py", "server", ["claude", "folha.py"]])),
        ("relative.example", json!(["claude-code", "ponto", "server", ["claude", "ponto"]])),
        ("tool.example", json!(["claude-code", "+tools", "tool", ["claude", "sh", "folha.py"]])),
        (
            "guarded.example",
            json!(["claude-code", "rh", "server", ["claude", "sigilo", "folha.py"]]),
        ),
    ] {
        let line = about(&lines, host);
        assert_eq!(json!([line["agent"], line["server"], line["role"], line["chain"]]), wanted);
    }
    let (sums, starts) = (lab.events("connections"), lab.events("start"));
    let wrapper = starts.iter().find(|start| start["server"] == "rh").unwrap();
    assert_eq!(about(&sums, "guarded.example")["run"], wrapper["run"]);
    assert!(wrapper["run"].is_string());
    let kept = json!([lines, sums, lab.events("novel"), lab.events("baseline")]).to_string();
    assert!(!kept.contains("stranger") && !kept.contains("tigre42"), "{kept}");
}

#[test]
fn a_configured_agent_is_watched_and_its_container_is_listed() {
    let Some(lab) = Lab::new() else { return };
    let config = lab.scratch.path().join("sigilo.toml");
    fs::write(&config, "\n[[agent]]\nname = 'bot'\n").unwrap();
    let arguments = format!("watch --cgroup {}", lab.cgroup().display());
    let refusal = String::from_utf8(lab.sigilo(&[], &arguments).output().unwrap().stderr).unwrap();
    assert!(refusal.contains("needs one of `executable`"), "{refusal}");

    fs::write(&config, "[[agent]]\nname = 'bot'\nexecutable = 'rob?'\nuser = 'root'\n").unwrap();
    let mut watcher = lab.watch_cgroup(&[], "");
    run_as(
        &lab,
        "robo",
        "(exec -a docker tail run acme/hr:1.2 -f /dev/null) >/dev/null 2>&1 &\nsleep 1",
    );
    assert_eq!(
        watcher.next("unwatched"),
        json!({"type": "unwatched", "agent": "bot", "server": "hr"})
    );
    watcher.all("summary");
    let (gaps, start) = (lab.events("gap"), &lab.events("start")[0]);
    for gap in &gaps {
        let fields = json!([gap["cause"], gap["agent"], gap["server"], gap["run"]]);
        assert_eq!(fields, json!(["unwatched", "bot", "hr", start["run"]]));
    }
    assert!(gaps.len() == 2 && gaps[1]["since"] == gaps[0]["since"], "{gaps:#?}");
}

#[test]
fn forks_that_the_watch_had_no_room_for_are_a_gap() {
    let Some(lab) = Lab::new() else { return };
    let mut watcher = lab.watch("");
    watcher.signal(Signal::STOP);
    // A thread's notices fill the same buffer, and it is quicker to start.
    lab.client.run(
        "taskset -c 0 python3 -c 'import threading
for _ in range(6000): threading.Thread().start()'",
    );
    watcher.signal(Signal::CONT);
    lab.client.run("echo x > /dev/udp/192.0.2.9/9");
    watcher.next("novel");
    // The kernel tells of a loss with the next notice that fits.
    lab.client.run("taskset -c 0 env true");
    let (_, summary, _) = watcher.stop(Signal::TERM);
    let gap = &lab.events("gap")[0];
    assert_eq!(json!([gap["cause"], gap["lost"]]), json!(["lost_forks", summary["lost_forks"]]));
}
