mod common;

use common::{Scratch, alive, days_ago};
use rusqlite::params;
use sha2::{Digest, Sha256};
use sigilo_ledger::{FaultKind, Ledger};

fn fault_of(scratch: &Scratch) -> Option<FaultKind> {
    Ledger::verify_home(&scratch.home, &[]).unwrap().unwrap().fault.map(|fault| fault.kind)
}

#[test]
fn a_vacuumed_ledger_is_intact() {
    let scratch = Scratch::with(&[alive("first", days_ago(0))]);
    scratch.database().execute_batch("VACUUM").unwrap();
    assert!(scratch.verify().is_clean());
}

#[test]
fn a_ledger_robbed_of_its_identity_is_damaged() {
    for edit in [
        "DELETE FROM ledger",
        "DROP TABLE ledger",
        "UPDATE ledger SET id = x'00'",
        "PRAGMA application_id = 0",
        "PRAGMA user_version = 0",
    ] {
        let scratch = Scratch::with(&[alive("first", days_ago(0))]);
        scratch.database().execute_batch(edit).unwrap();
        assert_eq!(fault_of(&scratch), Some(FaultKind::Damaged), "{edit}");
    }
}

#[test]
fn a_forged_prune_that_cannot_be_read_is_a_fault() {
    let scratch = Scratch::with(&[alive("first", days_ago(0))]);
    let database = scratch.database();
    let forged = r#"{"sigilo":1,"time":"1970-01-01T00:00:00Z","type":"prune"}"#;
    let head: Vec<u8> = database.query_row("SELECT link FROM chain", [], |row| row.get(0)).unwrap();
    let digest = Sha256::digest(forged).to_vec();
    let link = Sha256::digest([head, digest.clone()].concat()).to_vec();
    database.execute("INSERT INTO chain VALUES (2, ?, ?)", params![digest, link]).unwrap();
    database.execute("INSERT INTO events VALUES (2, 0, 'prune', x'', ?)", [forged]).unwrap();
    assert_eq!(fault_of(&scratch), Some(FaultKind::Damaged));
}

#[cfg(unix)]
#[test]
fn no_connection_writes_through_an_index_that_was_deleted() {
    let scratch = Scratch::with(&[alive("first", days_ago(0))]);
    let (mut one, mut other) = (scratch.open(), scratch.open());
    std::fs::remove_file(scratch.home.path().join("ledger.db-shm")).unwrap();
    let event = [alive("later", days_ago(0))];
    assert!(Ledger::open(&scratch.home).is_err() && one.append(&event).is_err());
    other.append(&event).unwrap();
    one.append(&event).unwrap();
    assert!(scratch.events().len() == 3 && scratch.verify().is_clean());
}
