//! What changes to the baseline leave in the ledger.

use serde_json::json;

use crate::{Scratch, columns};

#[test]
fn each_change_is_recorded_once_and_one_that_changes_nothing_is_not() {
    let scratch = Scratch::trained();
    scratch.expect(0, "watch --learn --read usual.pcap");
    (0..2).for_each(|_| _ = scratch.expect(0, "baseline accept a.example:443"));
    scratch.expect(0, "baseline forget hr.acme.example");
    let changes = scratch.events("baseline");
    assert_eq!(
        columns(&changes[3..], "via action agent endpoint"),
        json!([
            ["learn", "added", "10.0.0.5", "hr.acme.example:443/tcp"],
            ["accept", "added", "*", "a.example:443/*"],
            ["forget", "removed", "10.0.0.5", "hr.acme.example:443/tcp"],
        ])
    );
    assert!(changes[0]["capture"].as_str().unwrap().ends_with("usual.pcap"));
    assert!(changes.iter().all(|change| change["by"].is_string()));
}

#[test]
fn an_edit_between_runs_is_recorded_and_not_laid_on_whoever_noticed_it() {
    let scratch = Scratch::with_samples();
    scratch.write("team.txt", "a - old.example 443 tcp\n");
    scratch.expect(1, "watch --read usual.pcap --baseline team.txt");
    scratch.write("team.txt", "a - new.example 443 tcp\n");
    scratch.expect(0, "baseline accept b.example:1/tcp --baseline ./team.txt");
    let changes = scratch.events("baseline");
    assert_eq!(
        columns(&changes, "via action endpoint"),
        json!([
            ["found", "added", "old.example:443/tcp"],
            ["edit", "removed", "old.example:443/tcp"],
            ["edit", "added", "new.example:443/tcp"],
            ["accept", "added", "b.example:1/tcp"],
        ])
    );
    assert!(changes[2]["by"].is_null() && changes[2]["file_modified"].is_string());
}

#[cfg(unix)]
#[test]
fn sudo_names_its_caller_and_only_root_is_believed_about_that() {
    let (scratch, uid) = (Scratch::with_samples(), rustix::process::getuid());
    let mut command = scratch.command("baseline accept a.example");
    assert!(command.env("SUDO_UID", "54321").output().unwrap().status.success());
    let change = &scratch.events("baseline")[0];
    assert_eq!(change["by"] == "#54321", uid.is_root(), "{change}");
    assert_eq!(change["uid"], uid.as_raw());
}

#[test]
fn without_a_ledger_traffic_is_judged_but_the_baseline_is_not_changed() {
    let (scratch, entries) = (Scratch::with_samples(), "* * * * *\n");
    // Unlike a folder's permissions, this stops root too.
    scratch.write("home", "");
    scratch.write("team.txt", entries);
    scratch.expect(0, "watch --read usual.pcap --baseline team.txt").says("is not recorded");
    for command in
        ["watch --learn --read usual.pcap", "baseline accept a.example", "baseline forget *"]
    {
        let ran = scratch.expect(2, &format!("{command} --baseline team.txt"));
        ran.says("the baseline was not changed");
        ran.says("set SIGILO_HOME");
        assert_eq!(scratch.read("team.txt"), entries);
    }
}
