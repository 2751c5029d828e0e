//! Modes, the configuration and the clients' servers.

use serde_json::json;

use crate::common::Scratch;

#[test]
fn open_modes_are_closed() {
    let scratch = Scratch::new();
    scratch.store(1, 0);
    scratch.run("echo | sigilo redact --tokens");
    scratch.assert_well("home keys config");
    for (loosening, check) in [
        ("755 home", "home"),
        ("2770 home", "home"),
        ("644 home/token.key", "keys"),
        ("640 home/ledger.key", "keys"),
    ] {
        scratch.run(&format!("chmod {loosening}"));
        scratch.cure(check, &format!("has mode {}", loosening.split(' ').next().unwrap()));
    }
}

#[test]
fn a_lost_or_short_key_is_a_problem() {
    let scratch = Scratch::new();
    scratch.store(1, 0);
    scratch.run("mv home/ledger.key backup");
    scratch.fault(1, "keys", "is gone");
    scratch.run("mv backup home/ledger.key; umask 077; echo short > home/token.key");
    scratch.fault(1, "keys", "too short");
    scratch.run("rm home/token.key");
    scratch.assert_well("keys");
}

#[test]
fn a_broken_configuration_is_a_finding_and_the_rest_is_still_checked() {
    let cases = [
        ("sigilo.toml", "[redact]\ntokns = true", "line 2"),
        ("sigilo.toml", "[redact]\nenable = [\"nothing\"]", "line 2"),
        ("sigilo.toml", "\n[http]\ndeny = [\"10.0.0.0/99\"]", "line 3"),
        ("sigilo.toml", "[[agent]]\nname = \"bot\"", "line 1"),
        ("sigilo.toml", "[ship.webhook]\nurl = \"http://hooks.example/x\"", "dangerous_plain_http"),
        ("baseline.txt", "this is no entry at all", "baseline"),
        ("mcp/pins.json", "{", "pins.json"),
    ];
    for (file, text, words) in cases {
        let scratch = Scratch::new();
        scratch.store(1, 0);
        scratch.write(&format!("home/{file}"), text);
        scratch.fault(1, "config ledger servers", words);
        scratch.run(&format!("rm home/{file}"));
        scratch.assert_well("config");
    }
    let scratch = Scratch::new();
    assert_eq!(
        scratch.faults_of(2, "sigilo --config missing.toml doctor config shipping").len(),
        2
    );
    scratch.write("home/sigilo.toml", "[ship.webhook]");
    scratch.fault(2, "config", "SIGILO_WEBHOOK_URL");
    scratch.faults_of(0, "SIGILO_WEBHOOK_URL=https://hooks.example/x sigilo doctor config");
}

#[test]
fn a_credential_that_everybody_can_read_is_closed() {
    let scratch = Scratch::new();
    scratch.write("home/sigilo.toml", "[ship.webhook]\nurl = \"https://hooks.example/quietword\"");
    scratch.run("chmod 644 home/sigilo.toml; chmod 755 home; chmod 700 .");
    scratch.assert_well("config");
    scratch.run("chmod 755 .");
    // Where the folder for temporary files is a user's own, nobody else could get this far.
    if scratch.shell("test -k ..").status().unwrap().success() {
        scratch.cure("config", "holds a credential");
    }
}

#[test]
fn unguarded_servers_are_wrapped() {
    let scratch = Scratch::new();
    let config = json!({"mcpServers": {"hr": {"command": "./hr"}, "off": {"command": "./off", "disabled": true}}});
    for file in ["user/.cursor/mcp.json", ".mcp.json", "root/etc/claude-code/managed-mcp.json"] {
        scratch.write(file, config.to_string());
        scratch.cure("servers", &format!("{file}, line 1, runs without the guard"));
    }
    let moved =
        json!({"command": "/gone/sigilo", "args": ["mcp", "wrap", "--name", "hr", "--", "./hr"]});
    scratch.write(".mcp.json", json!({"mcpServers": {"hr": moved}}).to_string());
    scratch.cure("servers", "no longer there");
}

#[test]
fn no_command_is_offered_where_install_would_not_help() {
    let scratch = Scratch::new();
    scratch.write(
        ".mcp.json",
        json!({"mcpServers": {"hr": {"url": "https://hr.example/mcp"}}}).to_string(),
    );
    let fault = scratch.fault(1, "servers", "without the guard");
    assert!(
        fault["command"].is_null() && fault["fix"].as_str().unwrap().contains("--without-oauth")
    );
    scratch.run("sigilo mcp install --without-oauth hr");
    scratch.assert_well("servers");
    scratch.write(".mcp.json", "{\"mcpServers\": ");
    assert_eq!(scratch.fault(2, "servers", "cannot fully read")["status"], "unknown");
}

#[test]
fn outside_text_is_masked_and_escaped() {
    let (scratch, address) = (Scratch::new(), "ana.souza@mail.example.com.br");
    let config = json!({"mcpServers": {format!("\u{1b}[2J {address}"): {"command": "./hr"}}});
    scratch.write(&format!("{address}/.cursor/mcp.json"), config.to_string());
    let output =
        scratch.shell(&format!("HOME=$PWD/{address} sigilo doctor servers")).output().unwrap();
    let shown = String::from_utf8(output.stdout).unwrap();
    assert!(
        shown.contains("with the real name in")
            && !shown.contains(address)
            && !shown.contains('\u{1b}'),
        "{shown}"
    );
}

#[test]
fn what_would_silently_lose_events_or_people_is_a_problem() {
    let scratch = Scratch::new();
    scratch.run("echo cpf=529.982.247-25 > app.log; sigilo scan --record app.log || true");
    scratch.run("chmod 400 home/ledger.db");
    scratch.cure("home", "is read-only");
    scratch.run("rm home/token.key");
    scratch.fault(1, "keys", "within one run only");
    scratch.run("rm home/ledger.db");
    scratch.fault(1, "ledger", "it is gone");
}

#[test]
fn a_webhooks_own_file_is_closed_and_a_fix_keeps_the_configuration() {
    let scratch = Scratch::new();
    scratch.write("hook", "http://127.0.0.1:1/hook");
    scratch.write(
        "home/sigilo.toml",
        format!("[ship.webhook]\nurl_file = {:?}", scratch.path("hook")),
    );
    scratch.run("chmod 755 .; chmod 644 hook");
    scratch.cure("config", "holds a credential");

    scratch.store(1, 5);
    scratch.write("other.toml", format!("[ship.ocsf]\nfile = {:?}", scratch.path("ocsf.jsonl")));
    scratch.cure("--config other.toml shipping", "lacks 1 event");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_vector_level_is_named_and_can_be_capped() {
    let scratch = Scratch::new();
    scratch.run("SIGILO_SIMD=sse sigilo doctor simd | grep 'masking uses sse'");
    scratch.run("echo 529.982.247-25 | SIGILO_SIMD=sse sigilo redact | grep -F '[CPF]'");
    let refused = scratch.shell("echo | SIGILO_SIMD=avx3 sigilo redact").output().unwrap();
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("SIGILO_SIMD is `avx3`"));
}
