//! The systemd unit and the metrics.

use std::process::Command;

use rustix::process::Signal;

use crate::lab::Lab;

const UNIT: &str = include_str!("../../packaging/systemd/sigilo-watch.service");

#[test]
fn systemd_accepts_the_unit_and_finds_it_hardened() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sigilo-watch.service");
    let start = format!("ExecStart={}", env!("CARGO_BIN_EXE_sigilo"));
    std::fs::write(&path, UNIT.replace("ExecStart=sigilo", &start)).unwrap();
    for check in [&["verify", "--man=no"][..], &["security", "--offline=true", "--threshold=30"]] {
        let output = Command::new("systemd-analyze").args(check).arg(&path).output().unwrap();
        let complaints = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !complaints.contains("sigilo"), "{complaints}");
    }
}

#[test]
fn metrics_count_what_was_seen() {
    let Some(lab) = Lab::new() else { return };
    let mut watcher = lab.watch("--metrics 9464 --baseline /dev/null");
    lab.curl("--resolve new.example:443:10.77.0.2 https://new.example/");
    watcher.next("novel");
    // From outside the watched cgroup.
    let scrape = |path: &str| {
        let url = format!("http://127.0.0.1:9464{path}");
        let output = lab.client.command("curl").args(["-qsi", &url]).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let pages = std::iter::repeat_with(|| scrape("/metrics")).take(2000);
    let page = pages.into_iter().find(|page| page.contains("sigilo_novel_total 1\n")).unwrap();
    for line in ["sigilo_connections_total 1", "sigilo_alerts_total{severity=\"high\"} 1"] {
        assert!(page.lines().any(|found| found == line), "{page}");
    }
    assert!(scrape("/").starts_with("HTTP/1.1 404"));
    watcher.stop(Signal::TERM);
}

#[test]
fn metrics_stay_on_loopback() {
    let Some(lab) = Lab::new() else { return };
    let output = lab.sigilo(&[], "watch --metrics 0.0.0.0:9464 -- true").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("loopback only"));
}

#[test]
fn the_service_account_has_the_service_home() {
    let folder = tempfile::tempdir().unwrap();
    let mut accept = Command::new(env!("CARGO_BIN_EXE_sigilo"));
    accept.args(["baseline", "accept", "api.example"]).env_clear();
    let output =
        accept.env("HOME", folder.path()).env("SIGILO_SYSTEM_HOME", folder.path()).output();
    assert!(output.unwrap().status.success());
    assert!(folder.path().join("baseline.txt").exists());
}
