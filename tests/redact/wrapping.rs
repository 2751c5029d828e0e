use std::io::{BufRead, BufReader};

use rustix::process::{Pid, Signal, kill_process};

use crate::Scratch;

const TALKS: &str = "read line; echo \"out $line\"; printf 'err 123-45-1029' >&2; exit 7";

#[test]
fn masks_both_streams_and_exits_as_the_command_did() {
    let output = Scratch::new().expect(7, &["redact", "--", "sh", "-c", TALKS], "529.982.247-25\n");
    assert_eq!(output, ("out [CPF]\n".into(), "err [SSN]".into()));
}

#[test]
fn a_stdio_servers_protocol_is_left_alone() {
    let output = Scratch::new().expect(
        7,
        &["redact", "--stderr-only", "--", "sh", "-c", TALKS],
        "529.982.247-25\n",
    );
    assert_eq!(output, ("out 529.982.247-25\n".into(), "err [SSN]".into()));
}

#[test]
fn a_signal_reaches_the_command_and_its_last_words_are_masked() {
    let scratch = Scratch::new();
    let script =
        "trap 'echo bye 529.982.247-25; exit 3' TERM; echo ready; while :; do sleep 0.05; done";
    let mut child = scratch.command(&["redact", "--", "sh", "-c", script]).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "ready");
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(lines.next().unwrap().unwrap(), "bye [CPF]");
    assert_eq!(child.wait().unwrap().code(), Some(3));
}

#[test]
fn death_by_a_signal_and_a_missing_command_are_told_apart() {
    let scratch = Scratch::new();
    scratch.expect(137, &["redact", "--", "sh", "-c", "kill -9 $$"], "");
    let (_, stderr) = scratch.expect(2, &["redact", "--", "./absent"], "");
    assert!(stderr.contains("cannot run ./absent"), "{stderr}");
}
