//! Shipping goes on through accidents in the home.

use std::fs;

use crate::{Fleet, assert_has};

#[test]
fn a_backlog_with_one_checkpoint_is_stored_in_signed_parts() {
    let fleet = Fleet::new();
    fleet.work("web1", 1, 0..4000);
    fleet.store.sql("ALTER TABLE sigilo.events ADD CONSTRAINT outage CHECK (position < 19000)");
    fleet.ship(2, "web1");
    assert_eq!(fleet.stored(), 16_384);
    assert_has(&fleet.run(0, "dpo", "verify --from @dpo"), "intact");
    fleet.store.sql("ALTER TABLE sigilo.events DROP CONSTRAINT outage");
    fleet.ship(0, "web1");
    assert_eq!(fleet.stored(), 20_000);
    fleet.run(0, "web1", "verify --from @dpo");
}

#[test]
fn a_home_ships_without_its_key_and_the_store_follows_a_rotation() {
    let fleet = Fleet::new();
    fleet.work("web1", 1, 0..2);
    fs::remove_file(fleet.scratch.path("web1/ledger.key")).unwrap();
    fleet.ship(0, "web1");
    fleet.run(0, "web1", "key rotate");
    fleet.work("web1", 1, 2..4);
    fleet.ship(0, "web1");
    assert_eq!(fleet.stored(), 21);
    fleet.run(0, "web1", "verify --from @dpo");

    fleet.store.sql("UPDATE sigilo.checkpoints SET received = now() - interval '200 days'");
    fleet.run(0, "dpo", "prune --fleet @owner");
    assert_has(&fleet.run(0, "dpo", "verify --from @dpo"), "intact");
}

#[test]
fn a_damaged_fork_event_does_not_stall_shipping() {
    let fleet = Fleet::new();
    fleet.work("web1", 1, 0..1);
    fleet.copy("web1", "home");
    fleet.work("web1", 1, 1..2);
    fleet.work("home", 2, 1..2);
    fleet.ship(0, "web1");
    fleet.ship(1, "home");
    fleet.scratch.edit_ledger("UPDATE events SET event = '{}' WHERE type = 'fork'");
    fleet.work("home", 2, 2..3);
    fleet.ship(1, "home");
    assert_has(&fleet.run(0, "home", "ship status --json"), r#""position":17"#);
}

#[test]
fn a_clock_that_is_ahead_of_the_stores_erases_nothing_there() {
    let fleet = Fleet::new();
    fleet.work("web1", 1, 0..1);
    fleet.ship(0, "web1");
    let words = ["-f", "+400d", crate::SIGILO, "prune", "--fleet", &fleet.store.url("owner")];
    assert_has(&fleet.finish(2, &mut fleet.scratch.program("faketime", words)), "clock is");
    assert_eq!(fleet.store.sql("SELECT count(*) FROM sigilo.log"), "5");
}
