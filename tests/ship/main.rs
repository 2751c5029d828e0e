//! `sigilo ship` to an OCSF file, an OTLP collector and a webhook, through the real binary.

mod ocsf;
mod otlp;
mod receiver;
mod webhook;

use sigilo_testing::eventually;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command};

use common::{SIGILO, Scratch};
use jiff::Timestamp;
use serde_json::{Value, json};
use sigilo_core::Home;
use sigilo_core::event::Event;
use sigilo_ledger::Ledger;

sigilo_testing::common!();

const TOKEN: &str = "3f9a1c0b2e7d4a65";

/// A `sigilo ship` that is killed with SIGKILL when this is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Scratch {
    /// Fills in what every event has. Returns the ledger's id.
    fn store(&self, events: impl IntoIterator<Item = Value>) -> String {
        let complete = |fields: Value| {
            let mut event = json!({"sigilo": 1, "time": Timestamp::now(), "since": Timestamp::now(), "machine": "web1"});
            event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
            serde_json::from_value::<Event>(event).unwrap()
        };
        let mut ledger = Ledger::open(&Home::at(self.path("home"))).unwrap();
        ledger.append(&Vec::from_iter(events.into_iter().map(complete))).unwrap();
        ledger.id().into()
    }

    /// It sees no proxy and no collector of the developer's.
    fn ship(&self, arguments: &str) -> Command {
        let mut command =
            self.program(SIGILO, ["ship"].into_iter().chain(arguments.split_whitespace()));
        command.env_clear().env("SIGILO_HOME", self.path("home"));
        command
    }

    fn follow(&self, arguments: &str) -> Running {
        Running(self.ship(arguments).spawn().unwrap())
    }

    /// Returns stderr.
    #[track_caller]
    fn ship_once(&self, code: i32, arguments: &str) -> String {
        finish(code, self.ship(arguments).arg("--once")).1
    }

    /// Every line must be valid OCSF.
    #[track_caller]
    fn validate(&self, events: &[Value]) {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let mut python =
            self.program(root.join("target/ocsf/bin/python").to_str().unwrap(), ["-B"]);
        let started = python.arg(root.join("tests/ship/validate_ocsf.py")).spawn();
        let mut child = started.expect("`scripts/setup.sh test` installs the validator");
        let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
        child.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(said == format!("checked {}\n", events.len()), "{said}");
    }
}

/// Every type of event, most of them in several forms.
fn samples() -> Vec<Value> {
    json_lines(&include_str!("samples.jsonl").replace("TOKEN", TOKEN))
}

fn signs_of_life(count: usize) -> impl Iterator<Item = Value> {
    std::iter::repeat_n(json!({"type": "alive", "what": "watch"}), count)
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn positions(events: &[Value]) -> Vec<u64> {
    events.iter().filter_map(|event| event["metadata"]["sequence"].as_u64()).collect()
}

/// Returns stdout and stderr.
#[track_caller]
fn finish(code: i32, command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|out| String::from_utf8(out).unwrap());
    assert_eq!(output.status.code(), Some(code), "{stderr}");
    (stdout, stderr)
}
