//! Times `sigilo report` on a ledger of a million events, and fails if it misses its targets.

use std::path::Path;
use std::process::{Command, ExitCode};

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use sigilo_core::Home;
use sigilo_core::event::Event;
use sigilo_ledger::Ledger;

const EVENTS: i64 = 1_000_000;
const BATCH: i64 = 10_000;
const MOST_SECONDS: f64 = 6.0;
const MOST_MEGABYTES: f64 = 100.0;

fn main() -> ExitCode {
    let home = tempfile::tempdir().unwrap();
    let (mut ledger, now) = (Ledger::open(&Home::at(home.path())).unwrap(), Timestamp::now());
    for first in (0..EVENTS).step_by(BATCH as usize) {
        ledger.append(&Vec::from_iter((first..first + BATCH).map(|at| invent(at, now)))).unwrap();
    }
    drop(ledger);
    let rounds = [(); 3].map(|()| cost(home.path()));
    let seconds = rounds.iter().map(|round| round.0).fold(f64::MAX, f64::min);
    let megabytes = rounds.iter().map(|round| round.1).fold(0.0, f64::max);
    println!("report of {EVENTS} events: {seconds:.1} s, {megabytes:.0} MB");
    let is_met = seconds < MOST_SECONDS && megabytes < MOST_MEGABYTES;
    if !is_met {
        println!("missed the target of {MOST_SECONDS} s and {MOST_MEGABYTES} MB");
    }
    ExitCode::from(u8::from(!is_met))
}

/// Equal parts of signs of life, sums of connections to 10,000 hosts, calls, and one person's data.
fn invent(index: i64, now: Timestamp) -> Event {
    let (time, turn) = (now - SignedDuration::from_secs(2 * (EVENTS - index)), index / 4);
    let (host, tool) = (format!("site-{}.example", turn % 10_000), format!("tool_{}", turn % 50));
    let mut event = match index % 4 {
        0 => json!({"type": "alive", "what": "watch"}),
        1 => json!({"type": "connections", "endpoint": format!("{host}:443/tcp"), "host": host,
            "port": 443, "transport": "tcp", "ip": "203.0.113.7", "count": 2, "bytes_sent": 900}),
        2 => json!({"type": "call", "call": turn, "tool": tool, "decision": "allowed"}),
        _ => json!({"type": "observed", "tool": tool, "key_id": "k",
            "findings": [{"rule": "cpf", "category": "identification", "count": 1}],
            "subjects": [{"confirmed": [format!("[CPF:{turn:016x}]")], "categories": ["identification"]}]}),
    };
    let common = json!({"sigilo": 1, "time": time, "since": time, "run": "r", "agent": "cursor",
        "machine": format!("web{}", turn % 5), "server": format!("server-{}", turn % 20)});
    event.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
    serde_json::from_value(event).unwrap()
}

/// Seconds by the wall clock, and the peak of resident memory in megabytes.
fn cost(home: &Path) -> (f64, f64) {
    let mut command = Command::new("time");
    command.args(["-f", "%e %M", env!("CARGO_BIN_EXE_sigilo"), "report", "--only", "--from"]);
    let output = command.arg(home).output().expect("GNU time is installed");
    assert!(String::from_utf8_lossy(&output.stdout).contains("1.000.000 eventos"));
    let figures = String::from_utf8(output.stderr).unwrap();
    let (seconds, kilobytes) = figures.trim().split_once(' ').unwrap();
    (seconds.parse().unwrap(), kilobytes.parse::<f64>().unwrap() / 1024.0)
}
