//! Nothing is lost or stored twice, whatever dies.

use std::io::{BufRead, BufReader};
use std::thread;
use std::time::Duration;

use crate::{Fleet, Running, assert_has, eventually};

fn follow(fleet: &Fleet) -> Running {
    Running(fleet.command("web1", "ship --postgres @web").spawn().unwrap())
}

#[track_caller]
fn assert_level(fleet: &Fleet) {
    let [at_home, in_store] = ["events --json", "events --json --only --from @dpo"]
        .map(|line| fleet.run(0, "web1", line));
    assert!(at_home == in_store);
    assert_eq!(fleet.stored(), at_home.lines().count() as u64);
    fleet.run(0, "web1", "verify --from @dpo");
}

#[test]
fn killing_the_shipper_and_crashing_the_server_at_any_moment_changes_nothing() {
    let (fleet, mut random) = (Fleet::new(), fastrand::Rng::with_seed(9));
    fleet.store.sql("ALTER ROLE web SET synchronous_commit = off");
    let mut rounds = 0;
    for turn in 0..16 {
        let more = random.u64(1..if turn % 8 == 0 { 4000 } else { 200 });
        fleet.work("web1", 1, rounds..rounds + more);
        rounds += more;
        let _shipper = follow(&fleet);
        thread::sleep(Duration::from_millis(random.u64(0..500)));
        if turn % 4 == 1 {
            fleet.store.crash();
            eventually(|| fleet.store.try_start());
        }
    }
    fleet.ship(0, "web1");
    assert_eq!(fleet.stored(), rounds * 5);
    assert_level(&fleet);
}

#[test]
fn a_shipper_outlasts_an_outage_and_has_its_destination_to_itself() {
    let fleet = Fleet::new();
    fleet.work("web1", 1, 0..10);
    let mut shipper = follow(&fleet);
    let mut said = BufReader::new(shipper.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    eventually(|| fleet.stored() == 50);
    assert_has(&fleet.ship(2, "web1"), "another `sigilo ship` is running");

    fleet.store.crash();
    fleet.work("web1", 1, 10..20);
    assert!(said.any(|line| line.ends_with("trying again")));
    assert_eq!(fleet.json(0, "web1", "ship status")[0]["waiting"], 50);
    eventually(|| fleet.store.try_start());
    assert!(said.any(|line| line.ends_with("shipping again")));
    assert_level(&fleet);

    // As when the store is restored from a backup.
    fleet.store.sql("DELETE FROM sigilo.events WHERE position > 50; DELETE FROM sigilo.checkpoints WHERE count > 50");
    fleet.work("web1", 1, 20..21);
    eventually(|| fleet.stored() == 105);
    assert_level(&fleet);
}

#[test]
fn a_lost_or_garbled_cursor_repeats_nothing() {
    let fleet = Fleet::new();
    fleet.work("web1", 1, 0..10);
    fleet.ship(0, "web1");
    for file in fleet.scratch.path("web1/shipped").read_dir().unwrap() {
        std::fs::write(file.unwrap().path(), "{").unwrap();
    }
    fleet.work("web1", 1, 10..13);
    fleet.ship(0, "web1");
    std::fs::remove_dir_all(fleet.scratch.path("web1/shipped")).unwrap();
    assert_has(&fleet.ship(0, "web1"), "through event 65");
    assert_level(&fleet);
}
