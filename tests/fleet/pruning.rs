//! Retention, on hosts and in the store.

use serde_json::json;

use crate::{Fleet, assert_has};

#[track_caller]
fn prune(fleet: &Fleet, home: &str, flags: &str) -> [u64; 2] {
    let summary = fleet.json(0, home, &format!("prune {flags}")).remove(0);
    ["dropped", "unshipped"].map(|field| summary[field].as_u64().unwrap())
}

#[test]
fn a_host_keeps_what_is_not_shipped_even_before_its_first_shipment() {
    let fleet = Fleet::since(20);
    fleet.work("web1", 1, 0..4);
    fleet.scratch.write(
        "web1/sigilo.toml",
        format!("[ship.postgres]\nurl = '{}'\n", fleet.store.url("web")),
    );
    assert_eq!(prune(&fleet, "web1", "--retention 1d"), [0, 20]);
    fleet.run(0, "web1", "ship --once");
    fleet.work("web1", 1, 4..6);
    assert_eq!(prune(&fleet, "web1", "--retention 1d"), [20, 10]);

    std::fs::remove_file(fleet.scratch.path("web1/sigilo.toml")).unwrap();
    assert_has(&fleet.run(0, "web1", "prune --retention 1d"), "10 of those wait to be shipped");
    let status = fleet.json(0, "web1", "ship status");
    assert_eq!(
        json!([status.len(), status[0]["position"], status[0]["waiting"]]),
        json!([1, 20, 11])
    );
    fleet.run(2, "web1", "ship forget postgres");
    fleet.run(0, "web1", &format!("ship forget {}", status[0]["destination"].as_str().unwrap()));
    assert_eq!(prune(&fleet, "web1", "--retention 1d"), [10, 0]);

    // What went unshipped leaves its digests, so that the chain is whole.
    fleet.ship(0, "web1");
    assert_has(&fleet.run(0, "dpo", "verify --from @dpo"), "32 events, 10 pruned");
}

#[test]
fn the_store_keeps_what_a_host_prunes_until_its_own_retention_ends() {
    let fleet = Fleet::since(20);
    for (home, host) in [("web1", 1), ("gone", 2)] {
        let traffic = fleet.traffic(host);
        fleet.append(home, &traffic.life(0, "start"));
        fleet.work(home, host, 1..5);
        fleet.append(home, &[traffic.leak(5, "collect.example"), traffic.life(6, "stop")].concat());
        fleet.ship(0, home);
    }
    fleet.store.sql("UPDATE sigilo.checkpoints SET received = now() - interval '10 days'");
    assert_eq!(prune(&fleet, "web1", "--retention 1d"), [26, 0]);
    fleet.ship(0, "web1");
    let open = "incident open --destination collect.example --aware 2026-01-05 --from @dpo";
    let incident = fleet.json(0, "dpo", open).remove(0);
    assert_eq!(incident["subjects"], 4);
    assert!(!incident["assessment"]["gaps"].to_string().contains("pruned"), "{incident}");

    assert_eq!(prune(&fleet, "dpo", "--fleet @owner --retention 15d"), [0, 0]);
    assert_eq!(prune(&fleet, "dpo", "--fleet @owner --retention 5d --dry-run"), [52, 0]);
    assert_has(&fleet.run(2, "dpo", "prune --fleet @dpo"), "permission denied");
    assert_eq!(prune(&fleet, "dpo", "--fleet @owner --retention 5d"), [52, 0]);
    assert_eq!(fleet.store.sql("SELECT string_agg(type, ' ') FROM sigilo.events"), "prune");
    fleet.ship(0, "gone");
    let verdicts = fleet.json(0, "gone", "verify --from @dpo");
    let pruned = verdicts.iter().map(|it| json!([it["pruned"], it["expired"]["through"]]));
    assert_eq!(json!(pruned.collect::<Vec<_>>()), json!([[0, null], [26, null], [26, 26]]));
    assert_has(
        &fleet.run(0, "other", "verify --from @dpo"),
        "the store dropped its events up to 26",
    );
    let incident =
        fleet.json(0, "other", "incident open --server hr --aware 2026-01-05 --from @dpo");
    assert_has(&incident[0]["assessment"]["gaps"].to_string(), r#""kind":"pruned""#);
}

#[test]
fn a_restored_hosts_old_side_expires_while_its_new_one_lives() {
    let fleet = Fleet::since(20);
    fleet.append("web1", &fleet.traffic(1).life(0, "start"));
    fleet.copy("web1", "restored");
    fleet.work("web1", 1, 1..3);
    fleet.ship(0, "web1");
    fleet.store.sql("UPDATE sigilo.checkpoints SET received = now() - interval '10 days'");
    fleet.work("restored", 1, 3..4);
    fleet.ship(1, "restored");
    fleet.run(0, "dpo", "ship explain @owner 2 restored");
    assert_eq!(prune(&fleet, "dpo", "--fleet @owner --retention 5d"), [10, 0]);
    assert_eq!(fleet.json(0, "dpo", "events --from @dpo").len(), 2 + 5 + 1);
    fleet.run(0, "restored", "verify --from @dpo");
}

#[test]
fn a_pruned_hosts_first_shipment_arrives_with_the_events_that_account_for_it() {
    let fleet = Fleet::since(20);
    fleet.work("web1", 1, 0..3400);
    fleet.work("web1", 1, 3400..3401);
    assert_eq!(prune(&fleet, "web1", "--retention 1d"), [17_005, 0]);
    fleet.ship(0, "web1");
    assert_eq!(fleet.store.sql("SELECT count(DISTINCT received) FROM sigilo.checkpoints"), "1");
    assert_has(&fleet.run(0, "dpo", "verify --from @dpo"), "17005 pruned");
}

#[test]
fn a_changed_url_is_a_new_destination_that_lacks_everything() {
    let fleet = Fleet::since(20);
    let configure = |url: String| {
        fleet.scratch.write("web1/sigilo.toml", format!("[ship.postgres]\nurl = '{url}'\n"))
    };
    fleet.work("web1", 1, 0..4);
    configure(fleet.store.url("web"));
    fleet.run(0, "web1", "ship --once");
    configure(fleet.store.url("web").replace("/postgres?", "/other?"));
    assert_eq!(prune(&fleet, "web1", "--retention 1d"), [0, 20]);
    configure(fleet.store.url("web"));
    assert_eq!(prune(&fleet, "web1", "--retention 1d"), [20, 0]);
}
