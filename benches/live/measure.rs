//! The live targets: no connection missed, little CPU beside a bulk transfer, and flat memory.

use std::fs;

use rustix::process::Signal;

use crate::lab::{Lab, Watcher};

const CONNECTIONS: u32 = 40_000;
const BULK_SECONDS: u32 = 10;
const FLOWS_PER_STEP: u32 = 250_000;

pub fn all() {
    let Some(lab) = Lab::new() else { return };
    let _server = lab.server.start(&role("serve", 0));
    connections(&lab);
    bulk(&lab, "upload");
    bulk(&lab, "download");
    flows(&lab);
}

fn connections(lab: &Lab) {
    let watcher = lab.watch("--all");
    let (pace, share) =
        cost(&watcher, lab, "connect", CONNECTIONS, f64::from(CONNECTIONS) / 2000.0);
    let lines = watcher.all("connection");
    let whole =
        lines.iter().filter(|line| line["host"].is_string() && line["pid"].is_u64()).count();
    println!(
        "{:.0} connections/s: {whole} of {CONNECTIONS} named and attributed, {share:.1}% of a core",
        2000.0 * pace
    );
}

/// The hooks run on the sender's time, so the machine is also timed with and without them.
fn bulk(lab: &Lab, direction: &str) {
    let percent = |seconds: f64| 100.0 * seconds / f64::from(BULK_SECONDS);
    let before = machine_seconds();
    lab.client.run(&role(direction, BULK_SECONDS));
    let unwatched = machine_seconds() - before;
    let watcher = lab.watch("");
    let before = machine_seconds();
    let (pace, share) = cost(&watcher, lab, direction, BULK_SECONDS, BULK_SECONDS.into());
    let watched = machine_seconds() - before;
    let dropped = &watcher.stop(Signal::TERM).1["dropped"];
    println!(
        "{pace:.2} Gbit/s {direction}: {share:.1}% of a core (target 5%), {dropped} dropped; \
         the whole machine {:.1}% watched and {:.1}% not",
        percent(watched),
        percent(unwatched)
    );
}

fn flows(lab: &Lab) {
    let watcher = lab.watch("");
    let sizes = [(); 4].map(|()| {
        lab.client.run(&role("flows", FLOWS_PER_STEP));
        let status = fs::read_to_string(format!("/proc/{}/status", watcher.pid())).unwrap();
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        resident.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
    });
    let summary = watcher.stop(Signal::TERM).1;
    println!(
        "resident after each {FLOWS_PER_STEP} flows: {sizes:?} MB; {} seen, {} dropped",
        summary["connections"], summary["dropped"]
    );
}

/// The share of its intended rate that the load reached, and the watch's own share of a core in percent.
fn cost(watcher: &Watcher, lab: &Lab, name: &str, amount: u32, seconds: f64) -> (f64, f64) {
    let before = process_seconds(watcher.pid());
    let pace: f64 = lab.client.run(&role(name, amount)).trim().parse().unwrap();
    (pace, 100.0 * (process_seconds(watcher.pid()) - before) * pace / seconds)
}

fn role(name: &str, amount: u32) -> String {
    format!("exec '{}' {name} {amount}", std::env::current_exe().unwrap().display())
}

fn process_seconds(pid: u32) -> f64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let times =
        threads.map(|thread| fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap());
    times.map(|times| times.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e9).sum()
}

/// User, nice, system, interrupt and soft interrupt time, at 100 ticks a second.
fn machine_seconds() -> f64 {
    let stat = fs::read_to_string("/proc/stat").unwrap();
    let ticks: Vec<f64> =
        stat.split_whitespace().skip(1).map_while(|word| word.parse().ok()).collect();
    [0, 1, 2, 5, 6].map(|column| ticks[column]).iter().sum::<f64>() / 100.0
}
