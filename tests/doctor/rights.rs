//! What takes root to set up: other accounts, capabilities and a small disk. Nothing is captured or attached.

use std::io::Write;

use crate::common::{SIGILO, Scratch};

const NOBODY: &str = "setpriv --reuid=65534 --regid=65534 --clear-groups";

/// With a copy of the binary that any account can reach. `None`, after saying why, without root; under CI that fails.
fn shared_scratch() -> Option<Scratch> {
    let scratch = Scratch::new();
    if !scratch.shell("unshare --mount true").status().unwrap().success() {
        assert!(std::env::var_os("CI").is_none(), "this test needs root, and CI may not skip it");
        let _ = writeln!(std::io::stderr(), "skipped a test of the doctor that needs root");
        return None;
    }
    // Only the group of the test's account may enter, since the copy may get capabilities.
    scratch.run(&format!("chgrp 65534 . && chmod 750 . && cp {SIGILO} copy"));
    Some(scratch)
}

#[test]
fn one_setcap_grants_capture_and_ebpf() {
    let Some(scratch) = shared_scratch() else { return };
    let doctor = format!("{NOBODY} ./copy doctor capture ebpf");
    let faults = scratch.faults_of(1, &doctor);
    assert_eq!(faults.len(), 2);
    assert_eq!(faults[0]["command"], faults[1]["command"]);
    scratch.run(faults[0]["command"].as_str().unwrap());
    scratch.faults_of(0, &doctor);
}

#[test]
fn setcap_is_not_offered_where_it_would_not_work() {
    let Some(scratch) = shared_scratch() else { return };
    let cases = [
        (format!("{NOBODY} --bounding-set=-net_raw"), "capture", 1, "--cap-add NET_RAW"),
        (format!("{NOBODY} --no-new-privs"), "capture", 1, "sudo"),
        ("unshare --map-root-user".into(), "ebpf", 1, "on the host"),
        ("unshare --map-root-user".into(), "capture", 2, "try"),
        (
            "unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && \"$@\"' -".into(),
            "ebpf",
            1,
            "BTF",
        ),
    ];
    for (launcher, check, code, words) in cases {
        let fault = &scratch.faults_of(code, &format!("{launcher} ./copy doctor {check}"))[0];
        assert!(
            fault["command"].is_null() && fault["fix"].as_str().unwrap().contains(words),
            "{fault}"
        );
    }
}

#[test]
fn what_another_account_cannot_read_is_unknown_and_what_root_took_is_given_back() {
    let Some(scratch) = shared_scratch() else { return };
    scratch.store(1, 0);
    for check in ["home", "keys", "ledger", "spool", "shipping"] {
        let faults = scratch.faults_of(2, &format!("{NOBODY} ./copy doctor {check}"));
        assert!(faults.iter().all(|fault| fault["status"] == "unknown"), "{faults:?}");
    }
    scratch.run("chown -R 65534:65534 home && chown 0 home/ledger.db");
    scratch.cure("home", "after a run under sudo");
    scratch.faults_of(0, &format!("{NOBODY} ./copy doctor home keys ledger"));
}

#[test]
fn a_disk_that_is_nearly_full_or_read_only_is_a_problem() {
    let Some(scratch) = shared_scratch() else { return };
    let on_disk = |options| {
        format!(
            "mkdir -p home; unshare --mount sh -c 'mount -t tmpfs -o {options} none home && \"$@\"' - sigilo doctor disk"
        )
    };
    assert_eq!(scratch.faults_of(1, &on_disk("size=200m"))[0]["fix"], "free 56 MB or more");
    scratch.faults_of(0, &on_disk("size=256m"));
    scratch.faults_of(1, &on_disk("size=256m,ro"));
}
