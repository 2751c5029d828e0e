//! `sigilo events`, `verify`, `checkpoint`, `ingest` and `prune`, through the real binary.

#[cfg(target_os = "linux")]
mod accidents;
#[cfg(target_os = "linux")]
mod faults;
mod ingesting;
mod keys;
mod reading;
mod released;
mod verifying;

use std::io::{BufRead, Read, Write};
use std::process::{Child, Command};

use common::{SIGILO, Scratch};
use jiff::Timestamp;
use serde_json::Value;
use sigilo_core::event::{Body, Code, Event};
use sigilo_core::{Home, Origin};
use sigilo_ledger::Ledger;

sigilo_testing::common!();

const CPF: &str = "529.982.247-25";

/// A wrapped server that keeps running, and logs each person that it is given.
struct Server {
    child: Child,
    people: u32,
}

impl Server {
    fn start(scratch: &Scratch, name: &str) -> Self {
        let child = scratch.command(&format!("redact --server {name} -- cat")).spawn().unwrap();
        Self { child, people: 0 }
    }

    /// Returns once the person is masked, which is before they are recorded.
    fn log_person(&mut self) {
        self.people += 1;
        let cpf = sigilo_testing::people::cpf(310_000_000 + self.people);
        writeln!(self.child.stdin.as_ref().unwrap(), "cpf {cpf}").unwrap();
        let mut masked = *b"cpf [CPF]\n";
        self.child.stdout.as_mut().unwrap().read_exact(&mut masked).unwrap();
    }

    /// Returns its stderr.
    fn stop(self) -> String {
        let output = self.child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }
}

/// How many values these events say were masked.
fn masked_in(events: &[Value]) -> u64 {
    events.iter().filter_map(|event| event["findings"][0]["count"].as_u64()).sum()
}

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

    /// One run of the server `name` that masks a CPF, which makes three events. Returns its stderr.
    #[track_caller]
    fn run_of(&self, name: &str) -> String {
        self.expect(0, &format!("redact --server {name} -- echo {CPF}")).1
    }

    /// Whatever `events` can read.
    fn events(&self, options: &str) -> Vec<Value> {
        let output = self.command(format!("events --json {options}").trim()).output().unwrap();
        output.stdout.lines().map(|line| line.unwrap().parse().unwrap()).collect()
    }

    fn remove(&self, pattern: &str) {
        let script = format!("rm -rf {pattern}");
        assert!(self.program("sh", ["-c", &script]).status().unwrap().success());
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
