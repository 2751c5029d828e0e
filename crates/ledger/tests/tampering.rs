mod common;

use common::{Scratch, alive, days_ago};
use rusqlite::params;
use sha2::{Digest, Sha256};
use sigilo_ledger::{FaultKind, Ledger};

fn ten_events() -> Scratch {
    Scratch::with(
        &(1..=10)
            .map(|number| alive(format!("event-{number}"), days_ago(11 - number)))
            .collect::<Vec<_>>(),
    )
}

/// Moves rows of both tables, by way of negative positions.
fn renumber(condition: &str, new_position: &str) -> String {
    let moves = |table| {
        format!(
            "UPDATE {table} SET position = -({new_position}) WHERE {condition}; UPDATE {table} SET position = -position WHERE position < 0;"
        )
    };
    moves("chain") + &moves("events")
}

/// What a careful forger does: every digest and link is computed again, from the documented formula.
fn rehash(scratch: &Scratch) {
    let database = scratch.database();
    let mut query =
        database.prepare("SELECT position, salt, event FROM events ORDER BY position").unwrap();
    let rows = query
        .query_map([], |row| {
            Ok((row.get::<_, i64>(0)?, row.get::<_, Vec<u8>>(1)?, row.get::<_, String>(2)?))
        })
        .unwrap();
    let mut link = vec![0; 32];
    for (position, salt, event) in rows.map(Result::unwrap) {
        let digest = Sha256::digest([salt, event.into_bytes()].concat()).to_vec();
        link = Sha256::digest([link, digest.clone()].concat()).to_vec();
        database
            .execute(
                "INSERT OR REPLACE INTO chain VALUES (?, ?, ?)",
                params![position, digest, link],
            )
            .unwrap();
    }
}

#[test]
fn an_untouched_ledger_verifies_and_follows_the_documented_formula() {
    let scratch = ten_events();
    rehash(&scratch);
    let verdict = scratch.verify();
    assert!(
        verdict.is_clean() && verdict.events == 10 && verdict.signed_at.is_some(),
        "{verdict:?}"
    );
}

#[test]
fn each_kind_of_tampering_is_named_with_its_position() {
    use FaultKind::*;
    let remove = |condition: &str| {
        format!("DELETE FROM chain WHERE {condition}; DELETE FROM events WHERE {condition};")
    };
    let copy_2_to = |position: i32| {
        format!(
            "INSERT INTO chain SELECT {position}, digest, link FROM chain WHERE position = 2; INSERT INTO events SELECT {position}, time, type, salt, event FROM events WHERE position = 2;"
        )
    };
    let swap_bodies = "UPDATE events SET position = 0 WHERE position = 4; UPDATE events SET position = 4 WHERE position = 7; UPDATE events SET position = 7 WHERE position = 0";
    for (edit, kind, position) in [
        ("UPDATE events SET event = replace(event, 'event-4', 'event-x')".to_owned(), Edited, 4),
        ("UPDATE events SET salt = zeroblob(16) WHERE position >= 4".into(), Edited, 4),
        ("UPDATE events SET time = 0 WHERE position = 4".into(), Edited, 4),
        ("UPDATE events SET type = 'stop' WHERE position = 4".into(), Edited, 4),
        ("UPDATE events SET type = CAST(type AS BLOB) WHERE position = 4".into(), Edited, 4),
        ("UPDATE chain SET digest = zeroblob(32) WHERE position = 4".into(), Edited, 4),
        (remove("position = 4"), Removed, 4),
        (remove("position = 1"), Removed, 1),
        (remove("position = 4") + &renumber("position > 4", "position - 1"), Removed, 4),
        ("DELETE FROM events WHERE position = 4".into(), Removed, 4),
        ("DELETE FROM events WHERE position = 4; UPDATE events SET time = 0 WHERE position = 7".into(), Removed, 4),
        (renumber("position >= 4", "position + 1") + &copy_2_to(4), Inserted, 4),
        (copy_2_to(0), Inserted, 1),
        ("INSERT INTO events SELECT 99, time, type, salt, event FROM events WHERE position = 2".into(), Inserted, 99),
        (renumber("position IN (4, 5)", "9 - position"), Reordered, 4),
        (renumber("position IN (4, 7)", "11 - position"), Reordered, 4),
        (swap_bodies.into(), Reordered, 4),
        (remove("position > 7"), Cut, 8),
        (remove("true"), Cut, 1),
        ("UPDATE checkpoints SET checkpoint = 'none'".into(), Damaged, 1),
        ("DROP INDEX events_by_time; CREATE INDEX events_by_time ON events (time) WHERE position <> 4".into(), Damaged, 1),
        ("DROP TABLE events".into(), Damaged, 1),
    ] {
        let scratch = ten_events();
        scratch.database().execute_batch(&edit).unwrap();
        assert_eq!(scratch.verify().fault.map(|fault| (fault.kind, fault.position)), Some((kind, position)), "{edit}");
    }
}

#[test]
fn an_index_that_hides_an_event_from_queries_is_damage() {
    let scratch = ten_events();
    let hide = "DROP INDEX events_by_type; CREATE INDEX events_by_type ON events (type, time) WHERE position <> 4; PRAGMA writable_schema = ON;
        UPDATE sqlite_schema SET sql = 'CREATE INDEX events_by_type ON events (type, time)', rowid = 5 WHERE name = 'events_by_type'";
    scratch.database().execute_batch(hide).unwrap();
    let fault = scratch.verify().fault.unwrap();
    assert!(
        fault.kind == FaultKind::Damaged && fault.detail.contains("events_by_type"),
        "{fault:?}"
    );
}

#[test]
fn a_chain_computed_anew_contradicts_the_signature_even_after_more_is_written() {
    let scratch = ten_events();
    scratch
        .database()
        .execute_batch("UPDATE events SET event = replace(event, 'event-4', 'event-x')")
        .unwrap();
    rehash(&scratch);
    assert_eq!(scratch.verify().fault.unwrap().kind, FaultKind::Rewritten);
    (0..3).for_each(|_| scratch.open().append(&[alive("later", days_ago(0))]).unwrap());
    assert_eq!(scratch.verify().fault.unwrap().kind, FaultKind::Rewritten);
}

#[test]
fn events_without_a_signature_are_reported_and_a_later_writer_does_not_launder_them() {
    let scratch = ten_events();
    scratch
        .database()
        .execute_batch(
            "INSERT INTO events SELECT 11, time, type, salt, event FROM events WHERE position = 2",
        )
        .unwrap();
    rehash(&scratch);
    assert_eq!(scratch.verify().unsigned, [(11, 11)]);
    scratch.open().append(&[alive("later", days_ago(0))]).unwrap();
    let verdict = scratch.verify();
    assert_eq!(
        (verdict.unsigned.as_slice(), verdict.events, &verdict.fault),
        ([(11, 11)].as_slice(), 13, &None)
    );
}

#[test]
fn a_forgers_own_key_signs_nothing() {
    let (scratch, forger) = (ten_events(), Scratch::new());
    let [secret, kept] = [scratch.home.path().join("ledger.key"), forger.home.path().join("kept")];
    std::fs::rename(&secret, &kept).unwrap();
    for file in ["ledger.pub", "ledger.anchor"] {
        std::fs::remove_file(scratch.home.path().join(file)).unwrap();
    }
    scratch
        .database()
        .execute_batch("DELETE FROM checkpoints; DELETE FROM events; DELETE FROM chain")
        .unwrap();
    scratch.open().append(&[alive("forged", days_ago(0))]).unwrap();
    std::fs::rename(&kept, &secret).unwrap();
    assert_eq!(scratch.verify().unsigned, [(1, 1)]);
}

#[test]
fn only_a_checkpoint_held_elsewhere_exposes_the_holder_of_the_key() {
    let scratch = ten_events();
    let held = [scratch.open().checkpoint().unwrap().unwrap()];
    let against_held = || {
        Ledger::read(&scratch.home)
            .unwrap()
            .unwrap()
            .verify(&held)
            .unwrap()
            .fault
            .map(|fault| fault.kind)
    };
    assert_eq!(against_held(), None);
    scratch
        .database()
        .execute_batch("DELETE FROM checkpoints; DELETE FROM events; DELETE FROM chain")
        .unwrap();
    std::fs::remove_file(scratch.home.path().join("ledger.anchor")).unwrap();
    for expected in [FaultKind::Cut, FaultKind::Rewritten] {
        scratch.open().append(&vec![alive("forged", days_ago(0)); 6]).unwrap();
        assert!(scratch.verify().is_clean());
        assert_eq!(against_held(), Some(expected));
    }

    let altered = sigilo_ledger::Checkpoint { count: 9, ..held[0].clone() };
    assert!(
        scratch.open().verify(&[altered]).unwrap_err().to_string().contains("its own signature")
    );
    assert!(ten_events().open().verify(&held).unwrap_err().to_string().contains("another ledger"));
}

#[test]
fn no_flipped_bit_changes_what_a_reader_sees_unnoticed() {
    let scratch = ten_events();
    let (path, events) = (scratch.home.path().join("ledger.db"), scratch.events());
    let original = std::fs::read(&path).unwrap();
    let used: Vec<usize> = (0..original.len()).filter(|&at| original[at] != 0).collect();
    let (mut random, mut noticed) = (fastrand::Rng::with_seed(4), 0);
    for _ in 0..400 {
        let mut bytes = original.clone();
        bytes[used[random.usize(..used.len())]] ^= 1 << random.u8(..8);
        std::fs::write(&path, bytes).unwrap();
        match Ledger::read(&scratch.home)
            .and_then(|ledger| ledger.map(|ledger| ledger.verify(&[])).transpose())
        {
            Ok(Some(verdict)) if verdict.is_clean() => assert_eq!(scratch.events(), events),
            _ => noticed += 1,
        }
    }
    assert!(noticed > 300, "{noticed}");
}
