//! Six replicas on read-only roots, whose logs two collectors load and ship to one store.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use crate::audit::{STAFF, json_lines, sigilo};
use crate::postgres::Postgres;
use crate::{SERVER, isolate, pipe_demo_requests};

/// The root, and whichever file system has the home, are read-only for the program alone.
const READ_ONLY: &str =
    r#"mount -o remount,bind,ro / && mount -o remount,bind,ro "$(stat -c %m "$0")" && exec "$1""#;

#[tokio::test]
async fn replicas_that_share_a_key_count_each_person_once() {
    let unshare = ["--map-root-user", "--mount", "sh", "-c", READ_ONLY];
    let probe = std::process::Command::new("unshare")
        .args(unshare)
        .args(["/", "true"])
        .stderr(Stdio::null())
        .status();
    if !probe.is_ok_and(|status| status.success()) {
        assert!(std::env::var_os("CI").is_none(), "CI may not skip a test that needs namespaces");
        return eprintln!("skipped: read-only roots need user namespaces");
    }
    let (folder, store) =
        (tempfile::tempdir().unwrap(), Postgres::new(env!("CARGO_BIN_EXE_sigilo"), "fsync = off"));
    let [key, home, east, west, office] =
        ["key", "home", "east", "west", "office"].map(|name| folder.path().join(name));
    fs::write(&key, "ab".repeat(32)).unwrap();
    for replica in 0..6 {
        let mut command = tokio::process::Command::new("unshare");
        isolate(command.as_std_mut(), &home);
        command.args(unshare).arg(folder.path()).arg(&*SERVER);
        command.env("SIGILO_KEY_FILE", &key).env("SIGILO_MACHINE", format!("hr-{replica}"));
        let log = pipe_demo_requests(command).await;
        // Both collectors see the middle two.
        for (collector, _) in
            [(&east, replica < 4), (&west, replica >= 2)].into_iter().filter(|it| it.1)
        {
            sigilo(collector, &["ingest"], &log);
        }
    }
    assert!(!home.exists());
    for collector in [&east, &west] {
        sigilo(collector, &["ship", "--once", "--postgres", &store.url("web")], "");
    }

    let from = format!("--from={}", store.url("dpo"));
    let open = ["incident", "open", "--server=hr", "--aware=2026-01-05", "--json", &from];
    let incident = json_lines(&sigilo(&office, &open, "")).remove(0);
    let (assessment, machines) =
        (&incident["assessment"], (0..6).map(|replica| format!("hr-{replica}")));
    assert_eq!(assessment["machines"], json!(machines.collect::<Vec<_>>()));
    assert_eq!([&incident["subjects"], &assessment["affected"]["upper"]], [STAFF, STAFF]);
    let starts = sigilo(&office, &["events", "--json", "--type=start", &from], "");
    assert_eq!(starts.lines().count(), 6);
}
