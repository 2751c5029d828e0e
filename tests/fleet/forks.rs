//! Clones, hosts that rewrite their past, and a store that is tampered with.

use std::fs;

use serde_json::{Value, json};

use crate::{Fleet, assert_has};

/// The kind and position of each verdict's fault.
fn faults(fleet: &Fleet, code: i32, home: &str, line: &str) -> Value {
    let verdicts = fleet.json(code, home, line);
    verdicts.iter().map(|it| json!([it["fault"]["kind"], it["fault"]["position"]])).collect()
}

#[test]
fn both_sides_of_a_clone_are_kept_and_the_fork_is_told_once() {
    let fleet = Fleet::new();
    fleet.work("web1", 1, 0..4);
    fleet.ship(0, "web1");
    // The image was taken with events that were not shipped yet.
    fleet.work("web1", 1, 4..6);
    fleet.copy("web1", "web2");
    for (home, host) in [("web1", 1), ("web2", 2)] {
        fleet.work(home, host, 6..9);
    }
    fleet.ship(0, "web1");
    assert_has(
        &fleet.ship(1, "web2"),
        "FORK: the store has another history of this ledger from event 31 on",
    );
    for (home, host) in [("web2", 2), ("web1", 1)] {
        fleet.work(home, host, 9..10);
        fleet.ship(0, home);
    }
    let alerts = fleet.json(0, "dpo", "events --type fork --from @dpo");
    assert_eq!(
        alerts.iter().map(|it| json!([it["machine"], it["position"]])).collect::<Value>(),
        json!([["web2", 31]])
    );
    assert_eq!(fleet.stored(), 30 + 20 + 21);
    assert_eq!(
        fleet.run(0, "dpo", "events --json --from @dpo"),
        fleet.run(0, "dpo", "events --json --from web1 --from web2")
    );
    assert_eq!(
        faults(&fleet, 1, "dpo", "verify --from @dpo"),
        json!([[null, null], ["forked", 31]])
    );

    assert_has(&fleet.run(2, "dpo", "ship explain @dpo 2 cloned"), "permission denied");
    assert_has(&fleet.run(2, "dpo", "ship explain @owner 1 cloned"), "no fork");
    fleet.run(0, "dpo", "ship explain @owner 2 cloned");
    fleet.scratch.write("held", fleet.run(0, "dpo", "checkpoint --from @dpo"));
    assert_has(
        &fleet.run(0, "dpo", "verify --from @dpo --checkpoint held"),
        "a fork, explained: cloned",
    );
    for home in ["web1", "web2"] {
        fleet.run(0, home, "verify --from @dpo");
    }
    fleet.store.sql("DELETE FROM sigilo.events WHERE branch = 1");
    assert_eq!(faults(&fleet, 1, "dpo", "verify --from @dpo"), json!([["cut", 1], ["removed", 1]]));
}

#[test]
fn a_host_that_rewrites_its_past_with_its_own_key_is_exposed() {
    let fleet = Fleet::new();
    fleet.work("web1", 1, 0..2);
    fleet.copy("web1", "before");
    fleet.append("web1", &fleet.traffic(1).leak(2, "collect.example"));
    fleet.ship(0, "web1");
    for file in ["ledger.db", "ledger.db-wal", "ledger.anchor"] {
        fs::copy(fleet.scratch.path("before").join(file), fleet.scratch.path("web1").join(file))
            .unwrap();
    }
    fleet.run(0, "web1", "verify");
    assert_eq!(faults(&fleet, 1, "web1", "verify --from @dpo"), json!([["cut", 11], [null, null]]));

    fleet.work("web1", 1, 2..4);
    fleet.run(0, "web1", "verify");
    assert_eq!(
        faults(&fleet, 1, "web1", "verify --from @dpo"),
        json!([["rewritten", 11], [null, null]])
    );
    assert_has(&fleet.ship(1, "web1"), "FORK");
    assert_eq!(
        faults(&fleet, 1, "dpo", "verify --from @dpo"),
        json!([[null, null], ["forked", 11]])
    );
    assert_has(&fleet.run(0, "dpo", "events --type novel --from @dpo"), "collect.example");
    let said = fleet.run(1, "dpo", "incident open --alert last --aware 2026-01-05 --from @dpo");
    assert_has(&said, "two histories from event 11 on");
}

#[test]
fn clones_of_an_empty_ledger_fork_at_the_first_event_even_when_they_race() {
    let fleet = Fleet::new();
    fleet.append("image", &[]);
    let homes = ["a", "b", "c", "d"];
    for (host, home) in (1..).zip(homes) {
        fleet.copy("image", home);
        fleet.work(home, host, 0..50);
    }
    let shippers =
        homes.map(|home| fleet.command(home, "ship --once --postgres @web").spawn().unwrap());
    let mut codes =
        shippers.map(|shipper| shipper.wait_with_output().unwrap().status.code().unwrap());
    codes.sort_unstable();
    assert_eq!((codes, fleet.stored()), ([0, 1, 1, 1], 4 * 250 + 3));
    assert_eq!(
        faults(&fleet, 1, "dpo", "verify --from @dpo"),
        json!([[null, null], ["forked", 1], ["forked", 1], ["forked", 1]])
    );
}

#[test]
fn what_the_stores_owner_changes_shows_as_it_would_on_a_host() {
    let fleet = Fleet::new();
    let edits = [
        (
            "UPDATE sigilo.events SET event = replace(event, 'web', 'w') WHERE position = 4",
            "edited",
            4,
        ),
        ("UPDATE sigilo.events SET microseconds = 0 WHERE position = 5", "edited", 5),
        ("UPDATE sigilo.events SET type = 'alive' WHERE position = 6", "edited", 6),
        ("UPDATE sigilo.events SET event = NULL WHERE position = 2", "edited", 2),
        (
            "UPDATE sigilo.events SET (salt, microseconds, type, event) = (NULL, NULL, NULL, NULL) WHERE position = 3",
            "removed",
            3,
        ),
        ("DELETE FROM sigilo.events WHERE position = 7", "removed", 7),
        ("DELETE FROM sigilo.events WHERE position > 8", "cut", 9),
        ("UPDATE sigilo.checkpoints SET checkpoint = '?' WHERE true", "damaged", 1),
    ];
    for (branch, (edit, ..)) in (1..).zip(edits) {
        fleet.work(&format!("web{branch}"), branch, 0..2);
        fleet.ship(0, &format!("web{branch}"));
        fleet.store.sql(&format!("{edit} AND branch = {branch}"));
    }
    let expected: Value = edits.iter().map(|(_, kind, position)| json!([kind, position])).collect();
    assert_eq!(faults(&fleet, 1, "dpo", "verify --from @dpo"), expected);

    fleet.scratch.write("held", fleet.run(0, "web1", "checkpoint"));
    fleet.store.sql("DELETE FROM sigilo.branches WHERE branch = 1");
    assert_has(&fleet.run(1, "dpo", "verify --from @dpo --checkpoint held"), "which is not here");
}

#[test]
fn an_event_of_a_later_release_hides_neither_its_own_fork_nor_anothers() {
    let fleet = Fleet::new();
    let mut later = fleet.traffic(1).life(0, "start").remove(0);
    (later.version, later.body) = (2, sigilo_core::event::Body::Unsigned { first: 0, last: 0 });
    fleet.append("web1", &[]);
    fleet.copy("web1", "web2");
    for (home, code) in [("web1", 0), ("web2", 1)] {
        fleet.append(home, std::slice::from_ref(&later));
        fleet.ship(code, home);
    }
    // The chain is mended around a body that this release cannot parse.
    fleet.store.sql(
        r#"UPDATE sigilo.events SET event = replace(event, '"first"', '"from"') WHERE position = 1;
           UPDATE sigilo.events SET digest = sha256(salt || convert_to(event, 'UTF8')) WHERE position = 1;
           UPDATE sigilo.events SET link = sha256(decode(repeat('00', 32), 'hex') || digest) WHERE position = 1"#,
    );
    assert_eq!(faults(&fleet, 1, "dpo", "verify --from @dpo"), json!([["forked", 1]]));
    assert_has(&fleet.run(1, "dpo", "verify --from @dpo"), "upgrade Sigilo");
}
