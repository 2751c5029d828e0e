//! `sigilo events`, `verify`, `checkpoint`, `ingest` and `prune`, through the real binary.

mod ingesting;
mod reading;
mod released;
mod verifying;

use std::io::Write;
use std::process::Command;

use common::{SIGILO, Scratch};
use jiff::Timestamp;
use serde_json::Value;
use sigilo_core::event::{Body, Code, Event};
use sigilo_core::{Home, Origin};
use sigilo_ledger::Ledger;

sigilo_testing::common!();

impl Scratch {
    fn store(&self, home: &str, events: &[Event]) {
        Ledger::open(&Home::at(self.path(home))).unwrap().append(events).unwrap();
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(SIGILO, arguments.split(' '));
        command.env("TZ", "<-03>3");
        command
    }

    /// Returns stdout and stderr.
    #[track_caller]
    fn expect(&self, code: i32, arguments: &str) -> (String, String) {
        finish(code, self.command(arguments), "")
    }

    /// The `what` of each event that `events` prints.
    #[track_caller]
    fn listed(&self, options: &str) -> Vec<String> {
        whats(&self.expect(0, format!("events --json {options}").trim()).0)
    }
}

#[track_caller]
fn finish(code: i32, mut command: Command, input: &str) -> (String, String) {
    let mut child = command.spawn().unwrap();
    // The command may have refused to start.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|out| String::from_utf8(out).unwrap());
    assert_eq!(output.status.code(), Some(code), "{command:?}\n{stdout}{stderr}");
    (stdout, stderr)
}

fn whats(lines: &str) -> Vec<String> {
    lines
        .lines()
        .map(|line| {
            serde_json::from_str::<Value>(line).unwrap()["what"]
                .as_str()
                .unwrap_or_default()
                .to_owned()
        })
        .collect()
}

fn alive(what: &str, time: &str) -> Event {
    let time = if time == "now" { Timestamp::now() } else { time.parse().unwrap() };
    Event::at(
        time,
        &Origin { machine: "web1".into(), ..Origin::default() },
        Body::Alive { what: Code::parse(what) },
    )
}
