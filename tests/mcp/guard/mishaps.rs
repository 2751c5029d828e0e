//! What the guard has passed on is on record, whatever then befalls it or its home.

use serde_json::json;
use sigilo_testing::people::cpf;

use crate::common::Scratch;
use crate::puppet::{Puppet, events, tool};

#[test]
fn a_large_result_is_stored_before_the_client_gets_it() {
    let scratch = Scratch::new();
    let mut puppet = Puppet::greeted(&scratch, &[], json!({}));
    puppet.list(&[tool("get_staff", "Lists the staff.")]);
    let record =
        |index: u32| json!({"cpf": cpf(310_000_000 + index), "note": "on leave; ".repeat(8)});
    let staff: Vec<_> = (0..10_000).map(record).collect();
    let result = json!({"content": [], "structuredContent": {"staff": staff}});
    puppet.exchange("tools/call", json!({"name": "get_staff"}), result);
    drop(puppet);

    let parts = events(&scratch, &["--type", "observed"]);
    let stored: usize = parts.iter().map(|part| part["subjects"].as_array().unwrap().len()).sum();
    assert_eq!(stored, 10_000);
    assert!(parts.iter().all(|part| part["total"] == 10_000));
}

#[test]
fn a_guards_events_wait_whole_in_the_spool_for_a_missing_key() {
    let scratch = Scratch::new();
    Puppet::greeted(&scratch, &[], json!({})).finish();
    std::fs::rename(scratch.path("home/ledger.key"), scratch.path("found.key")).unwrap();
    let mut puppet = Puppet::greeted(&scratch, &[], json!({}));
    puppet.list(&[tool("get_staff", "Lists the staff.")]);
    puppet.exchange("tools/call", json!({"name": "get_staff"}), json!({"content": []}));
    puppet.finish();
    std::fs::rename(scratch.path("found.key"), scratch.path("home/ledger.key")).unwrap();

    let count = |kind| events(&scratch, &["--type", kind]).len();
    assert_eq!(["definition", "listed", "call", "gap"].map(count), [1, 1, 1, 0]);
}
