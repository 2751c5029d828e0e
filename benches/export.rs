//! Opens and exports an incident of 100,000 people from a ledger of a million events, and fails if that misses its
//! targets.

#[path = "../tests/common/mod.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod common;

use std::fs;
use std::process::{Command, ExitCode};
use std::time::Instant;

use common::{SIGILO, Scratch};
use jiff::Timestamp;
use serde_json::{Value, json};
use sigilo_core::Home;
use sigilo_core::event::Event;
use sigilo_ledger::Ledger;

const PEOPLE: u64 = 100_000;
const MOST_SECONDS: f64 = 10.0;
const MOST_MEGABYTES: f64 = 500.0;

fn main() -> ExitCode {
    if Command::new("time").arg("--version").output().is_err() {
        println!("exporting an incident: skipped, since time is not installed");
        return ExitCode::SUCCESS;
    }
    let scratch = Scratch::new();
    invent(&Home::at(scratch.path("home")));
    let (mut total, mut peak) = (0.0, 0.0_f64);
    for words in ["open --alert last --aware 2026-06-02 --json", "export last --out out"] {
        let timed = ["-o", "peak", "-f", "%M %U %S", SIGILO, "incident"]
            .into_iter()
            .chain(words.split(' '));
        let started = Instant::now();
        let output = scratch.program("time", timed).output().unwrap();
        let seconds = started.elapsed().as_secs_f64();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let used = fs::read_to_string(scratch.path("peak")).unwrap();
        let used: Vec<f64> =
            used.split_whitespace().map(|figure| figure.parse().unwrap()).collect();
        let (megabytes, processor) = (used[0] * 1024.0 / 1e6, used[1] + used[2]);
        println!(
            "incident {words:<45} {seconds:>5.1} s {processor:>5.1} s of CPU {megabytes:>4.0} MB"
        );
        if words.starts_with("open") {
            let incident: Value = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!(incident["subjects"], PEOPLE);
        }
        (total, peak) = (total + seconds, peak.max(megabytes));
    }
    let is_met = total < MOST_SECONDS && peak < MOST_MEGABYTES;
    if !is_met {
        println!("missed the target of {MOST_SECONDS} s and {MOST_MEGABYTES} MB");
    }
    ExitCode::from(u8::from(!is_met))
}

/// Four servers each answer one call about one person, and two others connect, over and over. Then the first server
/// reaches a new host. Its events are spread through the whole ledger, which makes the longest proof.
fn invent(home: &Home) {
    let mut ledger = Ledger::open(home).unwrap();
    let life = |round, kind| {
        (0..4).map(move |server| {
            event(round, server, json!({"type": kind, "what": "guard", "release": "0"}))
        })
    };
    let traffic = |round, server, kind, host| {
        event(
            round,
            server,
            json!({
                "type": kind, "endpoint": format!("{host}:443/tcp"), "host": host, "port": 443, "transport": "tcp",
                "since": at(round), "count": (kind == "connections").then_some(1), "bytes_sent": 900,
                "severity": "high", "reason": "new", "source": "10.0.0.5:4000",
            }),
        )
    };
    let mut events: Vec<_> = life(0, "start").collect();
    for round in 1..=PEOPLE {
        for server in 0..4 {
            let token = (round * 4 + server).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            events.push(event(
                round,
                server,
                json!({"type": "call", "call": round, "tool": "lookup", "decision": "allowed"}),
            ));
            events.push(event(round, server, json!({
                "type": "observed", "since": at(round), "tool": "lookup", "call": round, "part": "result", "key_id": "k1",
                "findings": [{"rule": "cpf", "category": "identification", "count": 1}],
                "subjects": [{
                    "confirmed": [format!("[CPF:{token:016x}]"), format!("[SSN:{:016x}]", !token)],
                    "categories": ["identification"], "band": "adult",
                }],
            })));
        }
        events.extend([1, 2].map(|server| traffic(round, server, "connections", "api.example")));
        if round % 1000 == 0 {
            ledger.append(&std::mem::take(&mut events)).unwrap();
        }
    }
    events.extend(
        ["novel", "connections"].map(|kind| traffic(PEOPLE + 1, 0, kind, "collect.example")),
    );
    events.extend(life(PEOPLE + 2, "stop"));
    ledger.append(&events).unwrap();
}

fn event(round: u64, server: u64, mut fields: Value) -> Event {
    (fields["sigilo"], fields["time"]) = (json!(1), json!(at(round)));
    (fields["machine"], fields["agent"]) = (json!("web1"), json!("assistant"));
    fields["server"] = json!(format!("server-{server}"));
    fields["run"] = json!(format!("b5f0c2a9d41e7n4026531836p{server}t1200"));
    serde_json::from_value(fields).unwrap()
}

fn at(round: u64) -> Timestamp {
    Timestamp::from_second(1_780_000_000 + round as i64).unwrap()
}
