//! A new agent learns by itself, until something ends that.

use std::fs;

use rustix::process::Signal;
use serde_json::json;
use sigilo_core::event::ItemKind;
use sigilo_core::event::{Body, Drift, Event};
use sigilo_core::{Home, Origin};
use sigilo_ledger::Ledger;

use crate::lab::{Lab, Watcher};
use crate::stored::columns;

fn watch(lab: &Lab, arguments: &str) -> Watcher {
    lab.watch_addresses(&format!("--agent helper {arguments}"))
}

fn visit(lab: &Lab, host: &str) {
    lab.curl(&format!("--resolve {host}:443:10.77.0.2 https://{host}/"));
}

fn succeed(lab: &Lab, arguments: &str) {
    let output = lab.sigilo(&[], arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn learning_outlasts_a_restart_and_once_locked_stays_so() {
    let Some(lab) = Lab::new() else { return };
    let watcher = watch(&lab, "");
    visit(&lab, "first.example");
    assert_eq!(watcher.stop(Signal::TERM).0, Some(0));

    let mut watcher = watch(&lab, "");
    visit(&lab, "second.example");
    assert_eq!(watcher.next("learned")["host"], "second.example");
    succeed(&lab, "baseline lock");
    watcher.stop(Signal::TERM);

    succeed(&lab, "baseline forget first.example second.example");
    let mut watcher = watch(&lab, "");
    visit(&lab, "first.example");
    assert_eq!(watcher.next("novel")["host"], "first.example");
    assert_eq!(
        columns(&lab.events("learning"), "agent state by"),
        json!([["helper", "learning", null], ["helper", "locked", "root"]])
    );
}

#[test]
fn a_changed_tool_in_another_home_ends_learning() {
    let Some(lab) = Lab::new() else { return };
    let guard = lab.scratch.path().join("guard");
    fs::create_dir(&guard).unwrap();
    let mut watcher = watch(&lab, &format!("--from {}", guard.display()));
    visit(&lab, "before.example");
    watcher.next("learned");

    let drift = Drift {
        item: ItemKind::Tool.into(),
        name: "add".into(),
        before: None,
        after: None,
        version_before: None,
        version_after: None,
    };
    let origin =
        Origin { agent: Some("helper".into()), server: Some("sums".into()), ..Origin::here() };
    let event = Event::now(&origin, Body::Drift(drift));
    Ledger::open(&Home::at(guard)).unwrap().append(&[event]).unwrap();
    assert_eq!(watcher.next("learning")["state"], "drift");
    visit(&lab, "after.example");
    assert_eq!(watcher.next("novel")["host"], "after.example");
}

#[test]
fn a_teams_file_is_never_learned_into() {
    let Some(lab) = Lab::new() else { return };
    let (team, entries) = (lab.scratch.path().join("team.txt"), "* * *.ours.example 443 *\n");
    fs::write(&team, entries).unwrap();
    let watcher = watch(&lab, &format!("--baseline {}", team.display()));
    ["api.ours.example", "new.example"].iter().for_each(|host| visit(&lab, host));
    assert_eq!(columns(&watcher.all("novel"), "host"), json!([["new.example"]]));
    assert_eq!(fs::read_to_string(team).unwrap(), entries);
}
