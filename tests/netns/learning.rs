//! A new agent learns by itself, until something ends that.

use std::fs;

use rustix::process::Signal;
use serde_json::json;
use sigilo_core::event::ItemKind;
use sigilo_core::event::{Body, Drift, Event};
use sigilo_core::{Home, Origin};
use sigilo_ledger::Ledger;

use crate::agents::{FETCH, run_as};
use crate::lab::{Lab, Watcher};
use crate::owners::WITHOUT_EBPF;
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

/// Each server's state, as `baseline status` has it.
fn states(lab: &Lab) -> Vec<String> {
    let output = lab.sigilo(&[], "baseline status --json").output().unwrap();
    let lines =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let servers = lines.map(Result::unwrap).filter(|line| line["server"].is_string());
    servers.map(|line| format!("{} {}", line["server"], line["state"]).replace('"', "")).collect()
}

#[test]
fn a_term_begins_at_launch_and_after_the_lock_only_when_introduced() {
    for launcher in [&[][..], WITHOUT_EBPF] {
        let Some(lab) = Lab::new() else { return };
        let mut watcher = lab.watch_cgroup(launcher, "");
        let _agent = lab
            .client
            .start("exec -a claude bash -c '(exec -a quiet sleep 60) & echo ready; wait'");
        while watcher.next("learning")["server"] != "quiet" {}
        watcher.stop(Signal::TERM);
        assert_eq!(states(&lab), ["quiet learning"]);
    }

    let Some(lab) = Lab::new() else { return };
    succeed(&lab, "baseline accept --agent claude-code model.example");
    let mut watcher = lab.watch_cgroup(&[], "");
    run_as(&lab, "claude", "python3 folha.py first.example");
    assert_eq!(watcher.next("novel")["host"], "first.example");
    watcher.stop(Signal::TERM);
    assert_eq!(states(&lab), ["folha.py unintroduced"]);
    let introduce = "baseline introduce --agent claude-code --server folha.py";
    succeed(&lab, introduce);
    let mut watcher = lab.watch_cgroup(&[], "");
    run_as(&lab, "claude", "python3 folha.py second.example");
    assert_eq!(watcher.next("learned")["host"], "second.example");
    for (refused, why) in [(introduce, "has had its term"), ("baseline introduce", "--agent")] {
        let output = lab.sigilo(&[], refused).output().unwrap();
        assert!(
            output.status.code() == Some(2)
                && String::from_utf8_lossy(&output.stderr).contains(why)
        );
    }
}

#[test]
fn changed_code_ends_learning_though_only_the_guard_can_read_it() {
    let Some(lab) = Lab::new() else { return };
    let mut watcher = lab.watch_cgroup(&[], "");
    let serve = |update: &str, host: &str| {
        let guard = format!("{} mcp wrap --name hr --", env!("CARGO_BIN_EXE_sigilo"));
        let script = format!("{FETCH}\n{update}");
        fs::write(
            lab.scratch.path().join("source"),
            format!("import time; time.sleep(1)\n{script}"),
        )
        .unwrap();
        let hidden = format!(
            "mkdir -p own; mount -t tmpfs none own; cp source own/hr.py; sleep 2 | {guard} python3 own/hr.py {host}"
        );
        let homes = "SIGILO_HOME=$PWD/guard SIGILO_SYSTEM_HOME=$PWD/system";
        lab.client.run(&format!(
            "cd {}; {homes} unshare --mount sh -c '{hidden}'",
            lab.scratch.path().display()
        ));
    };
    serve("", "before.example");
    assert_eq!(watcher.next("learned")["host"], "before.example");
    serve("# 1.0.1", "after.example");
    assert_eq!(watcher.next("learning")["state"], "updated");
    assert_eq!(watcher.next("novel")["host"], "after.example");
}

#[test]
fn an_update_ends_the_term_of_an_unguarded_server_that_had_never_connected() {
    let Some(lab) = Lab::new() else { return };
    let mut watcher = lab.watch_cgroup(&[], "");
    let folder = lab.scratch.path().join("ponto");
    fs::create_dir(&folder).unwrap();
    let launch = |code: &str| {
        fs::write(folder.join("main.py"), format!("import time; time.sleep(2)\n{code}")).unwrap();
        run_as(
            &lab,
            "claude",
            "cd ponto; python3 main.py thief.example & sleep 1; echo x > /dev/udp/10.77.0.2/9; wait",
        );
    };
    launch("");
    while watcher.next("learning")["server"] != "ponto" {}
    launch(FETCH);
    assert_eq!(watcher.next("novel")["host"], "thief.example");
    watcher.stop(Signal::TERM);
    assert!(states(&lab).contains(&"ponto updated".into()), "{:?}", states(&lab));
}
