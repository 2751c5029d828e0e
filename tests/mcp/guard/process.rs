//! The guard is its server's run: names, signals, exit status and orphans.

use std::io::{BufRead, BufReader};
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::honest;
use crate::common::{SIGILO, Scratch};
use crate::puppet::{Puppet, call, events, eventually};

/// The guard of a script, and the first line of its stderr.
fn guard(scratch: &Scratch, script: &str) -> (Child, String) {
    let arguments = ["mcp", "wrap", "--name", "hr", "--agent", "desk", "--", "sh", "-c", script];
    let mut guard = scratch.program(SIGILO, arguments).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(guard.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    (guard, line.trim().into())
}

fn runs(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn the_server_gets_the_runs_names_and_a_masked_log_and_gives_its_status() {
    let scratch = Scratch::new();
    let script = "echo $SIGILO_AGENT $SIGILO_SERVER $SIGILO_RUN 529.982.247-25 >&2; exit 7";
    let (mut guard, line) = guard(&scratch, script);
    assert_eq!(guard.wait().unwrap().code(), Some(7));
    let run = events(&scratch, &["--type", "stop"])[0]["run"].take();
    assert_eq!(line, format!("desk hr {} [CPF]", run.as_str().unwrap()));
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_outlives_the_guard() {
    let scratch = Scratch::new();
    for (signal, script, code) in [
        (Signal::TERM, "(sleep 60 & echo $! >&2); exec sleep 60", Some(143)),
        (Signal::KILL, "echo $$ >&2; exec sleep 60", None),
    ] {
        let (mut guard, pid) = guard(&scratch, script);
        assert!(runs(&pid));
        kill_process(Pid::from_child(&guard), signal).unwrap();
        assert_eq!(guard.wait().unwrap().code(), code);
        eventually(|| !runs(&pid));
    }
}

#[test]
fn a_server_that_ignores_the_end_of_its_input_is_ended() {
    let (mut guard, _) = guard(&Scratch::new(), "echo >&2; exec sleep 60");
    assert_eq!(guard.wait().unwrap().code(), Some(143));
}

#[test]
fn a_call_is_answered_after_the_client_hangs_up_and_when_the_server_does() {
    let scratch = Scratch::new();
    let mut puppet = Puppet::start(&scratch, &[]);
    puppet.client.say(call(1, "echo", "a"));
    puppet.client.hang_up();
    puppet.server.answer("tools/list", json!({"tools": honest()}));
    assert_eq!(puppet.server.json(), call(1, "echo", "a"));
    puppet.server.hang_up();
    let answer = puppet.client.json();
    assert!(answer["id"] == 1 && answer["error"].is_object(), "{answer}");
}

#[test]
fn a_missing_program_is_named() {
    let arguments = ["mcp", "wrap", "--name", "hr", "--", "./absent"];
    let done = Scratch::new().program(SIGILO, arguments).output().unwrap();
    assert_eq!(done.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&done.stderr).contains("cannot run ./absent"));
}
