//! A hundred hosts ship ten million events to one PostgreSQL, and one incident spans ten of them.

use std::fs::{self, File};
use std::time::Instant;

use common::{SIGILO, Scratch};
use jiff::{SignedDuration, Timestamp};
use postgres::Postgres;
use serde_json::Value;
use sigilo_core::Home;
use sigilo_ledger::Ledger;
use sigilo_testing::fleet_traffic as traffic;
use sigilo_testing::postgres;
use traffic::Traffic;

sigilo_testing::common!();

const HOSTS: u64 = 100;
/// Hosts ship in groups of this many at once.
const TOGETHER: u64 = 4;
/// Every tenth host leaks. Each of those shares half of its people with the next.
const LEAKING: u64 = 10;

fn main() {
    let events = std::env::var("FLEET_EVENTS").map_or(10_000_000, |count| count.parse().unwrap());
    let rounds = events / HOSTS / 5;
    let (scratch, store) = (Scratch::new(), Postgres::new(SIGILO, "max_wal_size = 4GB"));
    let (start, mut seconds) = (Timestamp::now() - SignedDuration::from_hours(48), 0.0);
    for first in (0..HOSTS).step_by(TOGETHER as usize) {
        let homes: Vec<_> = std::thread::scope(|scope| {
            let invent = |host| {
                let home = Home::at(scratch.path(&format!("web{host}")));
                scope.spawn(move || invent(home, &Traffic { host, start }, rounds))
            };
            let threads: Vec<_> = (first..first + TOGETHER).map(invent).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        let started = Instant::now();
        let ship = |home: &Home| {
            let mut command =
                scratch.program(SIGILO, ["ship", "--once", "--postgres", &store.url("web")]);
            command.env("SIGILO_HOME", home.path()).spawn().unwrap()
        };
        for shipper in homes.iter().map(ship).collect::<Vec<_>>() {
            assert!(shipper.wait_with_output().unwrap().status.success());
        }
        seconds += started.elapsed().as_secs_f64();
        homes.iter().for_each(|home| fs::remove_dir_all(home.path()).unwrap());
    }
    let stored: f64 = store.sql("SELECT count(*) FROM sigilo.events").parse().unwrap();
    let bytes: f64 = store.sql("SELECT pg_total_relation_size('sigilo.events')").parse().unwrap();
    println!(
        "{stored} events shipped in {seconds:.0} s: {:.0} a second, {:.0} bytes each",
        stored / seconds,
        bytes / stored
    );

    let from = format!("--from={}", store.url("dpo"));
    let time = |line: &str, from: Option<&str>| {
        let words =
            ["-o", "peak", "-f", "%M", SIGILO].into_iter().chain(line.split(' ')).chain(from);
        let (mut command, started) = (scratch.program("time", words), Instant::now());
        let output = command.stdout(File::create(scratch.path("out")).unwrap()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let [peak, out] =
            ["peak", "out"].map(|name| fs::read_to_string(scratch.path(name)).unwrap());
        let megabytes = peak.trim().parse::<f64>().unwrap() * 1024.0 / 1e6;
        println!("{line:<56} {:>6.2} s {megabytes:>5.0} MB", started.elapsed().as_secs_f64());
        out
    };
    assert_eq!(
        time("events --json --type novel", Some(&from)).lines().count() as u64,
        HOSTS / LEAKING
    );
    time(
        &format!("events --json --until {:.0}", start + SignedDuration::from_mins(10)),
        Some(&from),
    );
    time("baseline rare", Some(&from));
    assert_eq!(time("verify", Some(&from)).matches("intact").count() as u64, HOSTS);
    time("report", Some(&from));
    let incident = time("incident open --alert last --aware 2026-01-05 --json", Some(&from));
    let incident: Value = serde_json::from_str(&incident).unwrap();
    assert_eq!(incident["subjects"], (HOSTS / LEAKING + 1) * rounds / 2);
    println!(
        "{} people on {} hosts",
        incident["subjects"],
        incident["assessment"]["machines"].as_array().unwrap().len()
    );
    time("incident export last --out bundle", None);
}

fn invent(home: Home, traffic: &Traffic, rounds: u64) -> Home {
    let mut ledger = Ledger::open(&home).unwrap();
    let mut events = traffic.life(0, "start");
    for round in 1..=rounds {
        events.extend(traffic.round(round, traffic.host / LEAKING * rounds / 2 + round));
        if round % 1000 == 0 {
            ledger.append(&std::mem::take(&mut events)).unwrap();
        }
    }
    if traffic.host.is_multiple_of(LEAKING) {
        events.extend(traffic.leak(rounds + 1, "collect.example"));
    }
    events.extend(traffic.life(rounds + 2, "stop"));
    ledger.append(&events).unwrap();
    home
}
