//! Client configs in JSON, TOML and YAML: `install` changes no server's command, and `uninstall` takes it back.

#![no_main]

use std::fs;
use std::sync::LazyLock;

use sigilo_fuzz::{assert_same, scratch, sow};
use sigilo_mcp::clients::install::{Installer, Outcome};
use sigilo_mcp::clients::{Config, Places, Source, Transport};
use sigilo_redact::Redactor;

static INSTALLER: LazyLock<Installer> = LazyLock::new(|| Installer {
    program: "/opt/sigilo".into(),
    agent: None,
    without_oauth: Vec::new(),
    is_dry_run: false,
    redactor: Redactor::default(),
    backups: scratch("backups"),
});

const SEEDS: [&str; 6] = [
    "// a\n{\"mcpServers\": {\"a\": {\"command\": \"npx\", \"args\": [\"-y\", \"é\\\"\",], \"env\": {\"A\": \"1\"}}}}",
    r#"{"servers":{"a":{"type":"http","url":"https://a.example/","headers":{"Authorization":"Bearer ${T}"}},"b":{"command":"uvx b"}}}"#,
    r#"{"mcp":{"a":{"type":"local","command":["uvx","a"]}},"projects":{"/a":{"mcpServers":{"b":{"command":"b"}}}}}"#,
    "[mcp_servers]\nb = { command = 'b' }\nc.command = \"c\"\n[mcp_servers.a]\r\ncommand = \"npx\" # b\nargs = [\n\"a\",\n]\n",
    "extensions:\n  a:\n    cmd: npx # b\n    args:\n    - 'a'\n    - &c c\n  b: {cmd: b, args: [*c]}\n",
    "mcpServers:\n  - name: a\n    command: >\n      npx\n  - command: b\n    name: b\n",
];

libfuzzer_sys::fuzz_target!(init: sow(SEEDS), |original: &[u8]| {
    let path = scratch("config");
    let (sources, read) = (|| vec![Source::named(&path)], || fs::read(&path).unwrap());
    let before = Config::parse(Source::named(&path), original).servers;
    // `uninstall` would take out a guard that was there before, too.
    if before.is_empty() || before.iter().any(|server| server.is_guarded()) {
        return;
    }
    fs::write(&path, original).unwrap();
    let places = Places { system: scratch("nowhere"), ..Places::default() };
    let report = INSTALLER.install(&places, sources()).remove(0);
    let (installed, after) = (read(), Config::read(Source::named(&path)).servers);
    assert_eq!(before.len(), after.len(), "servers were lost or gained");
    for ((old, outcome), new) in report.servers.iter().zip(&after) {
        assert_eq!(matches!(outcome, Outcome::Wrapped(_)), new.is_guarded(), "the report is wrong");
        let is_remote = !matches!(old.transport, Transport::Stdio { .. });
        assert!(is_remote || new.upstream() == old.transport, "another command would run");
    }
    INSTALLER.install(&places, sources());
    assert_same(&installed, &read(), "installing twice changes more");
    INSTALLER.uninstall(sources());
    assert_same(original, &read(), "the backup does not restore the file");

    // As on another machine, where there is no backup.
    let _ = fs::remove_dir_all(&INSTALLER.backups);
    fs::write(&path, &installed).unwrap();
    let report = INSTALLER.uninstall(sources()).remove(0);
    let restored = Config::read(Source::named(&path)).servers;
    for ((old, new), (_, outcome)) in before.iter().zip(restored).zip(report.servers) {
        let is_same = old.transport == new.transport;
        assert!(is_same || matches!(outcome, Outcome::Skipped(_)), "a server came back changed");
    }
});
