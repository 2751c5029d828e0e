use std::io::Write;

use serde_json::json;
use sigilo_egress::synthetic::{Traffic, client_hello};

use crate::{Ran, Scratch};

#[test]
fn learns_one_capture_and_flags_the_new_endpoint_of_another() {
    let scratch = Scratch::trained();
    assert_eq!(
        scratch.read("home/baseline.txt"),
        "sigilo-baseline 1\n\
         # agent server host port transport\n\
         10.0.0.5 - api.model-vendor.example 443 tcp first_seen=2026-01-05T10:00:00Z reviewed=no\n\
         10.0.0.5 - db.acme.example 5432 tcp first_seen=2026-01-05T10:00:00Z reviewed=no\n\
         10.0.0.5 - files.acme.example 80 tcp first_seen=2026-01-05T10:00:00Z reviewed=no\n\
         10.0.0.5 - hr.acme.example 443 tcp first_seen=2026-01-05T10:00:00Z reviewed=no\n"
    );
    let quiet = scratch.expect(0, "watch --read usual.pcap");
    assert_eq!(quiet.stdout, "42 packets, 4 connections, 4 lookups, 0 novel\n");
    assert_eq!(
        scratch.expect(1, "watch --read novel.pcap").stdout,
        "2026-01-06T10:00:30Z  novel high    10.0.0.5 -> collect.unknown-party.example:443/tcp \
         (at 203.0.113.66, named by sni): new domain, 1527 bytes sent\n    \
         if it may be a leak: sigilo incident open --alert a4ed7d2b3\n    \
         if expected: sigilo baseline accept --agent=10.0.0.5 collect.unknown-party.example:443/tcp\n\
         53 packets, 5 connections, 5 lookups, 1 novel\n"
    );
    let incident = scratch.expect(0, "incident open --alert a4ed7d2b3 --aware 2026-01-06 --json");
    assert!(incident.stdout.contains("1/packets-1.pcapng"), "{}", incident.stdout);
}

#[test]
fn json_lines_carry_the_documented_fields() {
    let ran = Scratch::trained().expect(1, "watch --all --json --read novel.pcap");
    let expected = json!({
        "type": "novel", "time": "2026-01-06T10:00:30.044Z", "agent": "10.0.0.5",
        "host": "collect.unknown-party.example", "port": 443, "transport": "tcp",
        "ip": "203.0.113.66", "named_by": "sni", "source": "10.0.0.5:33010", "severity": "high",
        "bytes_sent": client_hello("collect.unknown-party.example").len(), "reason": "new_domain", "endpoint": "collect.unknown-party.example:443/tcp",
    });
    assert_eq!(ran.lines("novel"), [expected]);
    assert_eq!(ran.lines("connection").len(), 5);
    assert_eq!(ran.lines("lookup")[0]["host"], "api.model-vendor.example");
    assert_eq!(ran.lines("summary")[0]["novel"], 1);
}

#[test]
fn reads_stdin_and_writes_a_file() {
    let scratch = Scratch::trained();
    let mut child = scratch.command("watch --read - --output alerts.txt").spawn().unwrap();
    child.stdin.take().unwrap().write_all(&crate::samples::samples()[1].1).unwrap();
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!((ran.code, ran.stdout.as_str()), (1, ""));
    assert_eq!(scratch.read("alerts.txt"), scratch.expect(1, "watch --read novel.pcap").stdout);
}

#[test]
fn a_name_cannot_control_the_terminal_or_forge_a_baseline_line() {
    let (scratch, mut traffic) = (Scratch::with_samples(), Traffic::default());
    traffic.exchange("192.0.2.1", 443, &client_hello("\x1b[2J\n* * * * *\n.example"));
    scratch.write("odd.pcap", traffic.to_pcap());
    let learned = scratch.expect(0, "watch --learn --all --read odd.pcap");
    assert!(!learned.stdout.contains('\x1b'));
    assert_eq!(scratch.read("home/baseline.txt").lines().count(), 3);
    scratch.expect(0, "watch --read odd.pcap");
    scratch.expect(1, "watch --read usual.pcap");
}

#[test]
fn concurrent_learners_lose_nothing() {
    let scratch = Scratch::with_samples();
    let learn =
        |agent| scratch.command(&format!("watch --learn --agent a{agent} --read usual.pcap"));
    let learners: Vec<_> = (0..8).map(|agent| learn(agent).spawn().unwrap()).collect();
    for learner in learners {
        assert!(learner.wait_with_output().unwrap().status.success());
    }
    assert_eq!(scratch.expect(0, "baseline show --json").lines("endpoint").len(), 8 * 4);
    assert_eq!(crate::columns(&scratch.events("baseline"), "via"), json!(vec![["learn"]; 8 * 4]));
}

#[test]
fn a_closed_pipe_is_quiet_and_neither_hides_a_finding_nor_stops_learning() {
    let scratch = Scratch::with_samples();
    for (arguments, code) in [("watch --json -r usual.pcap", 1), ("watch --learn -r usual.pcap", 0)]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::from(scratch.command(arguments).stdout(writer).output().unwrap());
        assert_eq!((ran.code, ran.stderr.as_str()), (code, ""));
    }
    scratch.expect(0, "watch --read usual.pcap");
}

#[cfg(unix)]
#[test]
fn a_learner_that_is_stopped_on_a_quiet_pipe_keeps_what_it_learned() {
    use std::io::{BufRead, BufReader};

    use rustix::process::{Pid, Signal, kill_process};

    let scratch = Scratch::with_samples();
    let mut child = scratch.command("watch --learn --read -").spawn().unwrap();
    let mut still_open = child.stdin.take().unwrap();
    still_open.write_all(&crate::samples::samples()[0].1).unwrap();
    let mut printed = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(printed.any(|line| line.contains("files.acme.example")));
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert!(printed.last().unwrap().ends_with("4 learned"));
    Ran::from(child.wait_with_output().unwrap()).says("stopped by a signal");
    scratch.expect(0, "watch --read usual.pcap");
}

#[test]
fn fail_on_sets_the_exit_status_and_hides_nothing() {
    let (scratch, mut traffic) = (Scratch::trained(), Traffic::default());
    traffic.exchange("192.0.2.1", 8443, &client_hello("hr.acme.example"));
    scratch.write("port.pcap", traffic.to_pcap());
    for (severity, code) in [("low", 1), ("medium", 1), ("HIGH", 0)] {
        let ran = scratch.expect(code, &format!("watch -r port.pcap --json --fail-on {severity}"));
        assert_eq!(ran.lines("novel").len(), 1);
    }
}
