//! Hosts ship to a real PostgreSQL, and people read it.
#![cfg(unix)]

mod access;
mod forks;
mod libpq;
mod mishaps;
mod outages;
mod pruning;
mod reading;
mod released;

use std::ops::Range;
use std::process::{Child, Command};

use common::{SIGILO, Scratch};
use jiff::{SignedDuration, Timestamp};
use postgres::Postgres;
use serde_json::Value;
use sigilo_core::Home;
use sigilo_core::event::Event;
use sigilo_ledger::Ledger;
use sigilo_testing::eventually;
use sigilo_testing::fleet_traffic as traffic;
use sigilo_testing::postgres;
use traffic::Traffic;

sigilo_testing::common!();

/// Homes are folders of the scratch. In a command line, `@web` stands for that login's URL.
struct Fleet {
    scratch: Scratch,
    store: Postgres,
    start: Timestamp,
}

/// Killed with SIGKILL when dropped.
struct Running(Child);

impl Fleet {
    fn new() -> Self {
        Self::since(2)
    }

    fn since(days: i64) -> Self {
        let start = Timestamp::now() - SignedDuration::from_hours(24 * days);
        Self { scratch: Scratch::new(), store: Postgres::new(SIGILO, "fsync = off"), start }
    }

    fn traffic(&self, host: u64) -> Traffic {
        Traffic { host, start: self.start }
    }

    fn append(&self, home: &str, events: &[Event]) {
        Ledger::open(&Home::at(self.scratch.path(home))).unwrap().append(events).unwrap();
    }

    /// Five events a round, each about the person of that number.
    fn work(&self, home: &str, host: u64, rounds: Range<u64>) {
        let traffic = self.traffic(host);
        self.append(
            home,
            &rounds.flat_map(|round| traffic.round(round, round)).collect::<Vec<_>>(),
        );
    }

    fn command(&self, home: &str, line: &str) -> Command {
        let words = line.split(' ').map(|word| match word.strip_prefix('@') {
            Some(user) => self.store.url(user),
            None => word.into(),
        });
        let mut command = self.scratch.program(SIGILO, words);
        command.env("SIGILO_HOME", self.scratch.path(home)).env("SIGILO_MACHINE", home);
        command.env("HOME", self.scratch.path("user"));
        command
    }

    /// Returns stdout, then stderr.
    #[track_caller]
    fn finish(&self, code: i32, command: &mut Command) -> String {
        let output = command.output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{said}");
        assert!(!said.contains(&self.store.password), "{said}");
        said
    }

    #[track_caller]
    fn run(&self, code: i32, home: &str, line: &str) -> String {
        self.finish(code, &mut self.command(home, line))
    }

    #[track_caller]
    fn json(&self, code: i32, home: &str, line: &str) -> Vec<Value> {
        let said = self.run(code, home, &format!("{line} --json"));
        said.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    #[track_caller]
    fn ship(&self, code: i32, home: &str) -> String {
        self.run(code, home, "ship --once --postgres @web")
    }

    fn copy(&self, home: &str, copy: &str) {
        assert!(self.scratch.program("cp", ["-a", home, copy]).status().unwrap().success());
    }

    fn stored(&self) -> u64 {
        self.store.sql("SELECT count(*) FROM sigilo.events").parse().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
