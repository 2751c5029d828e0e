//! Times `sigilo watch --read` against ndpiReader on the same captures, and fails if it misses its targets.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use sigilo_egress::synthetic::{ACK, QuicClient, Side, Traffic, client_hello};

const HOSTS: u32 = 500;
const ROUNDS: usize = 5;
const LEAST_RATIO: f64 = 4.0;
const MOST_MEGABYTES: f64 = 50.0;
const SIGILO: &str = env!("CARGO_BIN_EXE_sigilo");

fn main() -> ExitCode {
    for (program, flag) in [("ndpiReader", "-h"), ("time", "--version")] {
        if Command::new(program).arg(flag).output().is_err() {
            println!("reading captures: skipped, since {program} is not installed");
            return ExitCode::SUCCESS;
        }
    }
    println!("capture          packets   sigilo M/s    MB   ndpiReader M/s    MB   ratio");
    let mut is_met = true;
    for (label, connections, replies) in [("downloads", 17_000, 10), ("short requests", 45_000, 1)]
    {
        let home = tempfile::tempdir().unwrap();
        let (home, traffic) = (home.path(), invent(connections, replies));
        fs::write(home.join("mix.pcap"), traffic.to_pcap()).unwrap();
        check_names(home, connections);
        let mut best = [(f64::MAX, 0.0_f64); 2];
        for _ in 0..ROUNDS {
            let commands = [[SIGILO, "watch", "--read"], ["ndpiReader", "-q", "-i"]];
            for (best, command) in best.iter_mut().zip(commands) {
                let (seconds, megabytes) = cost(home, command);
                *best = (best.0.min(seconds), best.1.max(megabytes));
            }
        }
        let [(ours, our_peak), (theirs, their_peak)] = best;
        let (packets, ratio) = (traffic.packets.len(), theirs / ours);
        let [our_rate, their_rate] = [ours, theirs].map(|seconds| packets as f64 / seconds / 1e6);
        println!(
            "{label:<15} {packets:>8} {our_rate:>12.2} {our_peak:>5.0} \
             {their_rate:>16.2} {their_peak:>5.0} {ratio:>6.1}x"
        );
        is_met &= ratio >= LEAST_RATIO && our_peak < MOST_MEGABYTES;
    }
    if !is_met {
        println!("missed the target of {LEAST_RATIO}x in under {MOST_MEGABYTES} MB");
    }
    ExitCode::from(u8::from(!is_met))
}

/// Every connection has its own lookup, address and two-packet hello, and every fourth is QUIC.
fn invent(connections: u32, replies: usize) -> Traffic {
    let mut traffic = Traffic::default();
    for index in 0..connections {
        let name = format!("api.vendor-{}.example", index % HOSTS);
        let address = format!("198.18.{}.{}", index / 250, index % 250);
        traffic.look_up(&name, &[(&name, &address)]);
        if index % 4 == 0 {
            let [client, server] = traffic.session(&address, 443).ends;
            let id = u64::from(index).to_be_bytes();
            for initial in QuicClient::new(1, &id).hello(&client_hello(&name)) {
                traffic.datagram(client, server, &initial);
            }
            for _ in 0..replies {
                traffic.datagram(server, client, &[0x47; 1100]);
                traffic.datagram(client, server, &[0x47; 32]);
            }
            continue;
        }
        let mut session = traffic.connect(&address, 443);
        traffic.send(&mut session, Side::Client, &client_hello(&name));
        for _ in 0..replies {
            traffic.send(&mut session, Side::Server, &[0x17; 1100]);
            traffic.segment(&mut session, Side::Client, ACK, &[]);
        }
        traffic.close(&mut session);
    }
    traffic
}

/// Learns the capture, and makes sure that the speed is that of reading every hello.
fn check_names(home: &Path, connections: u32) {
    let learn = ["watch", "--learn", "--all", "--json", "--read", "mix.pcap"];
    let lines = String::from_utf8(at(home, SIGILO).args(learn).output().unwrap().stdout).unwrap();
    assert_eq!(lines.matches(r#""named_by":"sni""#).count(), connections as usize);
}

/// Wall seconds and peak megabytes.
fn cost(home: &Path, command: [&str; 3]) -> (f64, f64) {
    let mut timed = at(home, "time");
    timed.args(["-o", "peak", "-f", "%M"]).args(command).arg("mix.pcap").stdout(Stdio::null());
    let started = Instant::now();
    assert!(timed.status().unwrap().success(), "{} failed", command[0]);
    let seconds = started.elapsed().as_secs_f64();
    let kibibytes: f64 = fs::read_to_string(home.join("peak")).unwrap().trim().parse().unwrap();
    (seconds, kibibytes * 1024.0 / 1e6)
}

fn at(home: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(home).env("SIGILO_HOME", home).env_remove("SIGILO_CONFIG");
    command
}
