//! The ledger, the spool and shipping.

use std::fs::{self, File};

use crate::common::Scratch;

#[test]
fn the_newest_events_are_checked_and_the_rest_are_not_vouched_for() {
    let scratch = Scratch::new();
    scratch.store(50, 24 * 400);
    scratch.store(10_050, 0);
    scratch.run("sigilo prune");
    scratch.edit_ledger(
        "UPDATE events SET event = replace(event, 'watch', 'other') WHERE position = 60",
    );
    let shown =
        String::from_utf8(scratch.shell("sigilo doctor ledger").output().unwrap().stdout).unwrap();
    assert!(
        shown.contains("the newest 10000 of 10101 events") && shown.contains("sigilo verify"),
        "{shown}"
    );
    scratch.edit_ledger(
        "UPDATE events SET event = replace(event, 'watch', 'other') WHERE position = 9000",
    );
    scratch.fault(1, "ledger", "9000");
}

#[test]
fn tampering_is_a_problem_and_a_newer_format_is_unknown() {
    let cases = [
        ("DELETE FROM events WHERE position = 2", 1, "removed"),
        ("DELETE FROM events WHERE position = 3; DELETE FROM chain WHERE position = 3", 1, "cut"),
        ("DELETE FROM checkpoints", 1, "no signature"),
        ("DROP TABLE imported", 1, "tables"),
        ("PRAGMA user_version = 9", 2, "upgrade"),
    ];
    for (edit, code, words) in cases {
        let scratch = Scratch::new();
        scratch.store(3, 0);
        scratch.assert_well("ledger");
        scratch.edit_ledger(edit);
        scratch.fault(code, "ledger", words);
    }
    let scratch = Scratch::new();
    scratch.write("home/ledger.db", "no database ".repeat(99));
    scratch.fault(1, "ledger", "database");
}

#[test]
fn pruning_that_a_clock_stopped_is_started_again() {
    let scratch = Scratch::new();
    scratch.store(1, 0);
    scratch.edit_ledger("UPDATE ledger SET clock_jumped = 1");
    scratch.cure("ledger", "not being pruned");
}

#[test]
fn a_stale_spool_is_chained_in_and_a_running_servers_file_is_no_backlog() {
    let scratch = Scratch::new();
    let line = r#"{"sigilo":1,"time":"2027-01-01T00:00:00Z","type":"alive","what":"layer","machine":"web1","id":"s0000000000000007n1"}"#;
    scratch.write("home/spool/1.jsonl", format!("{line}\n"));
    scratch.assert_well("spool");
    scratch.run("touch -t 202001010000 home/spool/1.jsonl");
    let held = File::open(scratch.path("home/spool/1.jsonl")).unwrap();
    held.lock().unwrap();
    scratch.assert_well("spool");
    held.unlock().unwrap();
    scratch.cure("spool", "1 file");
}

#[test]
fn a_configured_destination_that_lags_catches_up() {
    let scratch = Scratch::new();
    scratch.store(3, 5);
    scratch.write("home/sigilo.toml", format!("[ship.ocsf]\nfile = {:?}\n", scratch.path("out")));
    scratch.run("sigilo ship status");
    scratch.cure("shipping", "lacks 3 events");
    assert_eq!(fs::read_to_string(scratch.path("out")).unwrap().lines().count(), 3);
    scratch.store(1, 5);
    scratch.assert_well("shipping");
}

#[test]
fn a_forgotten_destination_is_given_up() {
    let scratch = Scratch::new();
    scratch.store(3, 5);
    scratch.run("sigilo ship --once --ocsf \"no such/it's\"; test $? = 2");
    scratch.cure("shipping", "cannot be pruned");
}
