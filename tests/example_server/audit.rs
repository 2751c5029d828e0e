//! What the server leaves for the ledger, read through the `sigilo` command.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::{PERSONAL, call, connect, isolate, pipe_demo_requests, server};

const MARINA: &str = "529.982.247-25";
pub const STAFF: usize = 5000;

pub fn sigilo(home: &Path, args: &[&str], stdin: &str) -> String {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(stdin.as_bytes()).and_then(|()| input.rewind()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_sigilo"));
    isolate(&mut command, home);
    let output = command.args(args).stdin(input).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn events(home: &Path) -> Vec<Value> {
    json_lines(&sigilo(home, &["events", "--json", "--server", "hr"], ""))
}

fn people(events: &[Value], kind: &str) -> usize {
    let subjects = events.iter().filter(|event| event["type"] == kind);
    let subjects = subjects.flat_map(|event| event["subjects"].as_array().unwrap());
    subjects.map(|subject| subject["confirmed"][0].as_str().unwrap()).collect::<BTreeSet<_>>().len()
}

/// The type and tool of each event that holds `cpf`.
fn passages(home: &Path, cpf: &str) -> BTreeSet<String> {
    let found = json_lines(&sigilo(home, &["events", "--json", "--subject", "-"], cpf));
    found
        .iter()
        .map(|event| format!("{} {}", event["type"], event["tool"]).replace('"', ""))
        .collect()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn contents(folder: &Path) -> String {
    let texts = files(folder).into_iter().filter_map(|path| fs::read(path).ok());
    texts.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
}

#[track_caller]
fn assert_holds_no_value(text: &str) {
    assert!(text.contains("list_employees"));
    for value in PERSONAL.into_iter().chain(["52998224725", "Nogueira"]) {
        assert!(!text.contains(value), "{value} leaked");
    }
}

#[tokio::test]
async fn a_run_that_ends_in_order_leaves_everybody_and_no_value() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    pipe_demo_requests(server(home, "", "")).await;
    assert_holds_no_value(&contents(home));

    let mut events = events(home);
    events.retain(|event| event["type"] != "outbound");
    assert_eq!([&events[0]["type"], &events.last().unwrap()["type"]], ["start", "stop"]);
    assert_eq!([people(&events, "masked"), people(&events, "observed")], [3, STAFF]);
    assert_eq!(
        passages(home, MARINA),
        ["masked get_benefits".into(), "observed list_employees".into()].into()
    );
    assert_holds_no_value(&contents(home));
}

#[tokio::test]
async fn with_logging_off_responses_are_still_observed_under_their_tool() {
    let home = tempfile::tempdir().unwrap();
    assert_eq!(pipe_demo_requests(server(home.path(), "", "off")).await, "");
    assert_eq!(passages(home.path(), MARINA), ["observed list_employees".into()].into());
}

#[tokio::test]
async fn a_killed_server_has_left_its_subjects_and_no_stop_event() {
    let home = tempfile::tempdir().unwrap();
    let (home, log) = (home.path(), File::create(home.path().join("stderr")).unwrap());
    let (mut child, client) = connect(server(home, "", ""), log).await;
    call(&client, "get_benefits", json!({"employee_id": 1002})).await;
    call(&client, "list_employees", json!({})).await;
    let is_spooled = (0..600).any(|_| {
        thread::sleep(Duration::from_millis(100));
        let spool = contents(&home.join("spool"));
        spool.ends_with('\n') && spool.matches("[CPF:").count() > STAFF
    });
    child.kill().await.unwrap();
    assert!(is_spooled);

    let events = events(home);
    assert_eq!([people(&events, "masked"), people(&events, "observed")], [1, STAFF]);
    assert!(events.iter().all(|event| event["type"] != "stop"));
}

#[tokio::test]
async fn without_a_writable_home_the_log_carries_the_events_and_loads_once() {
    let home = tempfile::tempdir().unwrap();
    let (home, key) = (home.path(), home.path().join("token.key"));
    fs::write(&key, "ab".repeat(32)).unwrap();
    // Not even root can make a folder inside a file.
    let mut command = server(&key.join("home"), "json", "");
    command.env("SIGILO_KEY_FILE", &key);
    let log = pipe_demo_requests(command).await;
    let messages: Vec<_> = log.lines().filter(|line| line.starts_with("sigilo: ")).collect();
    assert!(matches!(messages[..], [only] if only.contains("sigilo ingest")), "{messages:?}");
    assert_holds_no_value(&log);

    let ingest = || json_lines(&sigilo(home, &["ingest", "--json"], &log)).remove(0);
    let (first, second) = (ingest(), ingest());
    assert_eq!([&second["added"], &second["known"]], [&json!(0), &first["added"]]);
    let events = events(home);
    assert_eq!(first["added"], events.len());
    assert_eq!(people(&events, "observed"), STAFF);
    assert_eq!(passages(home, MARINA).len(), 2);
}
