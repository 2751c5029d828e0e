//! `sigilo doctor`, through the real binary. Each command that it prints is run, and must make its finding go.

mod ledger;
#[cfg(target_os = "linux")]
mod rights;
mod setup;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use common::{SIGILO, Scratch};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use sigilo_core::event::{Body, Code, Event};
use sigilo_core::{Home, Origin};
use sigilo_ledger::Ledger;

sigilo_testing::common!();

impl Scratch {
    /// A shell that finds this build as `sigilo`, and no client's config but the scratch folder's. `sudo` does nothing.
    fn shell(&self, line: &str) -> Command {
        let path = format!(
            "{}:{}:/usr/sbin:/sbin",
            Path::new(SIGILO).parent().unwrap().display(),
            env::var("PATH").unwrap()
        );
        // It ends the search for a repository's root.
        fs::create_dir_all(self.path(".git")).unwrap();
        let mut command = self.program("sh", ["-c", &format!("sudo() {{ \"$@\"; }}; {line}")]);
        command.env_clear().env("PATH", path);
        let places = [
            ("HOME", "user"),
            ("XDG_CONFIG_HOME", "user/.config"),
            ("XDG_STATE_HOME", "user/.state"),
            ("SIGILO_HOME", "home"),
            ("SIGILO_SYSTEM_HOME", "system"),
            ("SIGILO_SYSTEM_ROOT", "root"),
        ];
        command.envs(places.map(|(name, folder)| (name, self.path(folder))));
        command
    }

    #[track_caller]
    fn run(&self, line: &str) {
        let output = self.shell(line).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
    }

    /// What `line`, which ends in the doctor and its checks, finds wrong or cannot check.
    #[track_caller]
    fn faults_of(&self, code: i32, line: &str) -> Vec<Value> {
        let output = self.shell(&format!("{line} --json")).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{output:?}");
        let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
        let mut lines: Vec<_> = lines.map(Result::unwrap).collect();
        let summary = lines.pop().unwrap();
        lines.retain(|line| line["status"] == "problem" || line["status"] == "unknown");
        assert_eq!(
            summary["problems"].as_u64().unwrap() + summary["unknown"].as_u64().unwrap(),
            lines.len() as u64
        );
        assert!(lines.iter().all(|line| line["fix"].is_string()));
        lines
    }

    #[track_caller]
    fn assert_well(&self, checks: &str) {
        self.faults_of(0, &format!("sigilo doctor {checks}"));
    }

    /// The one fault that `checks` find, which must say `words`.
    #[track_caller]
    fn fault(&self, code: i32, checks: &str, words: &str) -> Value {
        let [fault] = self.faults_of(code, &format!("sigilo doctor {checks}")).try_into().unwrap();
        assert!(fault["message"].as_str().unwrap().contains(words), "{fault}");
        fault
    }

    /// Finds one problem, and runs its command.
    #[track_caller]
    fn cure(&self, checks: &str, words: &str) {
        self.run(self.fault(1, checks, words)["command"].as_str().unwrap());
        self.assert_well(checks);
    }

    fn store(&self, count: usize, hours_ago: i64) {
        let time = Timestamp::now() - SignedDuration::from_hours(hours_ago);
        let event = Event::at(time, &Origin::here(), Body::Alive { what: Code::parse("watch") });
        Ledger::open(&Home::at(self.path("home"))).unwrap().append(&vec![event; count]).unwrap();
    }

    /// Every file's name, mode and contents, but for the memory that SQLite's readers share.
    fn snapshot(&self) -> Vec<u8> {
        self.shell("find . ! -name '*-shm' -exec ls -ld {} + -type f -exec cksum {} +")
            .output()
            .unwrap()
            .stdout
    }
}

#[test]
fn it_changes_nothing() {
    let scratch = Scratch::new();
    for is_in_use in [false, true] {
        if is_in_use {
            scratch.store(3, 5);
            scratch.write("home/spool/1.jsonl", "garbled\n");
            scratch
                .write("home/sigilo.toml", "[redact]\ntokens = true\n[ship.ocsf]\nfile = \"-\"\n");
            scratch
                .write("user/.cursor/mcp.json", r#"{"mcpServers": {"hr": {"command": "./hr"}}}"#);
        }
        let before = scratch.snapshot();
        let shown =
            String::from_utf8(scratch.shell("sigilo doctor").output().unwrap().stdout).unwrap();
        assert_eq!(String::from_utf8(scratch.snapshot()), String::from_utf8(before));
        for check in
            "capture ebpf simd home keys config ledger spool disk shipping servers".split(' ')
        {
            assert!(
                shown.lines().any(|line| line.split_whitespace().nth(1) == Some(check)),
                "{shown}"
            );
        }
        assert_eq!(shown.contains("  sigilo mcp install /"), is_in_use, "{shown}");
    }
}
