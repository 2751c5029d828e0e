//! Recording goes on through accidents in the home, and the damage stays visible.

use std::io::{BufRead, BufReader};

use serde_json::Value;
use sigilo_testing::eventually;

use crate::{CPF, SIGILO, Scratch, Server, alive, finish, masked_in};

impl Scratch {
    #[track_caller]
    fn fault(&self) -> Value {
        self.expect(1, "verify --json").0.parse::<Value>().unwrap()["fault"]["kind"].take()
    }

    /// Returns stderr.
    #[track_caller]
    pub fn under_clock(&self, shift: &str, code: i32, arguments: &str) -> String {
        let words = ["-f", shift, SIGILO].into_iter().chain(arguments.split(' '));
        let mut command = self.program("faketime", words);
        command.env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        finish(code, command, "").1
    }

    /// Returns stderr.
    pub fn in_read_only_home(&self, arguments: &str, input: &str) -> String {
        let script = format!("mount --bind -o ro home home && exec \"$0\" {arguments}");
        let words = ["--map-root-user", "--mount", "sh", "-c", &script, SIGILO];
        finish(0, self.program("unshare", words), input).1
    }
}

#[test]
fn deleted_rows_stop_no_later_event_and_still_show() {
    for (damage, kind) in [
        ("DELETE FROM chain WHERE position = 3", "removed"),
        ("DELETE FROM chain", "removed"),
        ("DELETE FROM events WHERE position = 3", "removed"),
        ("DELETE FROM chain; DELETE FROM events; DELETE FROM checkpoints", "lost"),
    ] {
        let scratch = Scratch::new();
        scratch.run_of("first");
        scratch.edit_ledger(damage);
        scratch.expect(1, "verify");
        assert_eq!(scratch.run_of("second"), "");
        assert_eq!(scratch.events("--server second").len(), 3, "{damage}");
        assert_eq!(scratch.fault(), kind, "{damage}");
    }
}

#[test]
fn a_ledger_that_vanishes_under_a_running_writer_starts_again_with_a_gap() {
    for accident in [
        "rm home/ledger.db",
        "rm home/ledger.db*",
        ": > home/ledger.db",
        "truncate -s 0 home/ledger.db*",
        "mv home/ledger.db elsewhere.db",
        "rm -r home",
    ] {
        let scratch = Scratch::new();
        let mut server = Server::start(&scratch, "hr");
        server.log_person();
        eventually(|| masked_in(&scratch.events("")) == 1);
        finish(0, scratch.program("sh", ["-c", accident]), "");
        if accident != "rm -r home" {
            assert_eq!(scratch.fault(), "lost", "{accident}");
        }
        server.log_person();
        server.log_person();
        server.stop();

        assert_eq!(masked_in(&scratch.events("")), 2, "{accident}");
        let gaps = scratch.events("--type gap");
        assert!(
            matches!(&gaps[..], [gap] if gap["cause"] == "ledger_lost" && gap["lost"] == 2),
            "{gaps:?}"
        );
        assert_eq!(scratch.fault(), "lost", "{accident}");
        assert!(scratch.expect(1, "doctor").0.contains("deleted, emptied"));
    }
}

#[test]
fn a_running_writer_saves_what_was_in_side_files_that_are_deleted() {
    for side_files in ["home/ledger.db-wal", "home/ledger.db-shm"] {
        let scratch = Scratch::new();
        let mut server = Server::start(&scratch, "hr");
        server.log_person();
        eventually(|| masked_in(&scratch.events("")) == 1);
        scratch.remove(side_files);
        server.log_person();
        server.stop();
        assert_eq!(masked_in(&scratch.events("")), 2, "{side_files}");
        scratch.expect(0, "verify");
    }
}

#[test]
fn a_garbled_ledger_leaves_events_in_the_spool_until_it_is_moved_away() {
    let scratch = Scratch::new();
    scratch.run_of("first");
    scratch.write("home/ledger.db", "no database".repeat(500));
    assert!(scratch.run_of("second").contains("away to start a new one"));
    assert_eq!(scratch.fault(), "damaged");
    scratch.remove("home/ledger.db");
    assert_eq!(scratch.events("--server second").len(), 3);
    assert_eq!(scratch.events("--type gap")[0]["lost"], 3);
}

#[test]
fn a_spool_that_is_deleted_or_cut_under_its_writer_is_written_again() {
    for accident in ["rm -r home/spool", "truncate -s 0 home/spool/*"] {
        let scratch = Scratch::new();
        scratch.run_of("first");
        let key = std::fs::read(scratch.path("home/ledger.key")).unwrap();
        scratch.remove("home/ledger.key");
        let mut server = Server::start(&scratch, "hr");
        server.log_person();
        let grep = || scratch.program("grep", ["-rqs", "masked", "home/spool"]).status().unwrap();
        eventually(|| grep().success());
        finish(0, scratch.program("sh", ["-c", accident]), "");
        server.stop();
        scratch.write("home/ledger.key", key);
        assert_eq!(scratch.events("--server hr").len(), 3, "{accident}");
    }
}

#[test]
fn a_used_home_that_turns_read_only_sends_its_events_to_stderr() {
    if !sigilo_testing::can_unshare(&["--map-root-user", "--mount"]) {
        return;
    }
    let scratch = Scratch::new();
    scratch.run_of("first");
    let log = scratch.in_read_only_home("redact --server second -- cat", CPF);
    assert_eq!(log.matches("sigilo ingest").count(), 1, "{log}");
    finish(0, scratch.command("ingest"), &log);
    assert_eq!(scratch.events("--server second").len(), 3);
    assert_eq!(scratch.events("--type gap").len(), 0);
}

#[test]
fn another_writers_lock_is_not_awaited() {
    let scratch = Scratch::new();
    scratch.run_of("first");
    let script = "import sqlite3; held = sqlite3.connect('home/ledger.db'); held.execute('BEGIN IMMEDIATE'); print(flush=True); input()";
    let mut holder = scratch.program("python3", ["-c", script]).spawn().unwrap();
    BufReader::new(holder.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    assert_eq!(scratch.run_of("second"), "");
    holder.wait().unwrap();
    assert_eq!(scratch.events("--server second").len(), 3);
    scratch.expect(0, "verify");
}

#[test]
fn an_edited_event_is_kept_and_the_rest_are_pruned() {
    let scratch = Scratch::new();
    scratch.store("home", &["a", "b", "c"].map(|what| alive(what, "2020-01-01T00:00:00Z")));
    scratch
        .edit_ledger("UPDATE events SET event = replace(event, 'web1', 'web2') WHERE position = 2");
    let (done, note) = scratch.expect(1, "prune");
    assert!(done.contains("dropped 2 events") && note.contains("1 damaged event"), "{done}{note}");
    assert_eq!(scratch.listed("--type alive"), ["b"]);
    assert_eq!(scratch.fault(), "edited");
}

#[test]
fn under_a_clock_that_is_far_ahead_nothing_is_pruned_unasked() {
    let scratch = Scratch::new();
    scratch.run_of("first");
    assert!(scratch.under_clock("+400d", 2, "prune").contains("--trust-clock"));
    // Neither a write under that clock nor a harmless pruning makes it trusted.
    scratch.under_clock("+400d", 0, "redact -- true");
    scratch.under_clock("+400d", 0, "prune --retention 900d");
    scratch.under_clock("+400d", 2, "prune");
    assert_eq!(scratch.events("--server first").len(), 3);
    scratch.under_clock("+400d", 0, "prune --trust-clock");
    assert_eq!(scratch.events("--server first").len(), 0);
    assert!(!scratch.under_clock("+400d", 0, "prune --retention 0s").contains("clock"));
}

#[test]
fn a_clock_that_went_back_is_recorded_once() {
    let scratch = Scratch::new();
    scratch.run_of("first");
    scratch.under_clock("-2d", 0, "redact -- true");
    let jumps = scratch.events("--type clock_jump");
    let hours: Vec<_> =
        jumps.iter().map(|jump| (jump["seconds"].as_f64().unwrap() / 3600.0).round()).collect();
    assert_eq!(hours, [-48.0]);
    scratch.expect(0, "verify");
}

#[test]
fn a_running_writer_counts_its_loss_though_another_has_started_the_new_ledger() {
    let scratch = Scratch::new();
    let mut server = Server::start(&scratch, "hr");
    server.log_person();
    eventually(|| masked_in(&scratch.events("")) == 1);
    scratch.remove("home");
    scratch.run_of("other");
    server.stop();
    assert_eq!(scratch.events("--type gap").len(), 1);
    assert_eq!(scratch.fault(), "lost");
}

#[test]
fn an_idle_writer_lets_go_of_a_deleted_log() {
    let scratch = Scratch::new();
    let mut server = Server::start(&scratch, "hr");
    server.log_person();
    eventually(|| masked_in(&scratch.events("")) == 1);
    scratch.remove("home/ledger.db-wal");
    eventually(|| masked_in(&scratch.events("")) == 1);
    server.stop();
    scratch.expect(0, "verify");
}

#[test]
fn a_second_loss_counts_the_first_too() {
    let scratch = Scratch::new();
    for _ in 0..2 {
        scratch.run_of("lost");
        scratch.remove("home/ledger.db");
    }
    scratch.run_of("last");
    // Two runs, and the gap between them.
    assert_eq!(scratch.events("--type gap")[0]["lost"], 7);
}
