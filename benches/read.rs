//! Times `sigilo watch --read` against ndpiReader on the same captures, and fails if it misses its targets.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use cost::Cost;
use sigilo_testing::cost;
use sigilo_testing::traffic;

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
        let (home, traffic) = (home.path(), traffic::invent(connections, replies));
        fs::write(home.join("mix.pcap"), traffic.to_pcap()).unwrap();
        check_names(home, connections);
        let mut best = [(f64::MAX, 0.0_f64); 2];
        for _ in 0..ROUNDS {
            let commands = [[SIGILO, "watch", "--read"], ["ndpiReader", "-q", "-i"]];
            for (best, command) in best.iter_mut().zip(commands) {
                let mut time = at(home, "time");
                time.stdout(Stdio::null());
                let Cost { seconds, megabytes } =
                    Cost::of(time, &[&command[..], &["mix.pcap"]].concat(), 0);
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

/// Learns the capture, and makes sure that the speed is that of reading every hello.
fn check_names(home: &Path, connections: u32) {
    let learn = ["watch", "--learn", "--all", "--json", "--read", "mix.pcap"];
    let lines = String::from_utf8(at(home, SIGILO).args(learn).output().unwrap().stdout).unwrap();
    assert_eq!(lines.matches(r#""named_by":"sni""#).count(), connections as usize);
}

fn at(home: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(home).env("SIGILO_HOME", home).env_remove("SIGILO_CONFIG");
    command
}
