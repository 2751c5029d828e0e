//! Every reader gives for the store what it gives for the hosts' own homes.

use std::io::{BufRead, BufReader};

use serde_json::json;
use sigilo_core::event::{Body, Code};

use crate::{Fleet, Running, assert_has, eventually};

const HOMES: &str = "--from web1 --from web2 --from web3";

/// The first two reach one new host, having seen people 1 to 1000 and 601 to 1500. The third reaches another.
fn three_hosts() -> Fleet {
    let fleet = Fleet::new();
    for (host, people, to) in
        [(1, 1..1001, "collect"), (2, 601..1501, "collect"), (3, 2001..2011, "odd")]
    {
        let (home, traffic) = (format!("web{host}"), fleet.traffic(host));
        fleet.append(&home, &traffic.life(0, "start"));
        fleet.work(&home, host, people);
        // Later in the ledger than in time.
        fleet.work(&home, host + 10, 3..5);
        let leak = traffic.leak(3000 - host, &format!("{to}.example"));
        fleet.append(&home, &[leak, traffic.life(3001, "stop")].concat());
        fleet.ship(0, &home);
    }
    fleet
}

#[test]
fn events_rare_hosts_checkpoints_and_the_report_are_the_same() {
    let fleet = three_hosts();
    let until = format!("--until {:.0}", fleet.start + jiff::SignedDuration::from_mins(15));
    for (line, lines) in [
        ("events --json", 9598),
        ("events --type novel,stop", 10),
        ("events --json --server hr --type call", 1916),
        ("events --json --agent assistant --server billing --type start", 3),
        (&format!("events --json --type connections {until}"), 899 + 299 + 6),
        ("baseline rare --json", 1),
        ("checkpoint", 3),
    ] {
        let [homes, store] =
            [HOMES, "--from @dpo"].map(|from| fleet.run(0, "dpo", &format!("{line} {from}")));
        assert!(homes == store, "{line}");
        assert_eq!(store.lines().count(), lines, "{line}");
    }
    assert_eq!(fleet.run(0, "web1", "events --json --from @dpo").lines().count(), 9598);
    let [homes, store] = [HOMES, "--from @dpo"].map(|from| {
        fleet.run(
            0,
            "dpo",
            &format!(
                "report --until {:.0} {from}",
                fleet.start + jiff::SignedDuration::from_hours(3)
            ),
        )
    });
    assert_has(&store, "collect.example");
    // The line with the time of writing may differ.
    assert!(homes.lines().zip(store.lines()).filter(|(a, b)| a != b).count() <= 1);
    assert_eq!(homes.len(), store.len());
}

#[test]
fn one_incident_spans_hosts_counts_each_person_once_and_exports_with_proofs() {
    let fleet = three_hosts();
    let open = |home, from| {
        fleet
            .json(0, home, &format!("incident open --alert last --aware 2026-01-05 {from}"))
            .remove(0)
    };
    let (from_homes, incident) = (open("other", HOMES), open("dpo", "--from @dpo"));
    assert_eq!(incident["subjects"], 1500);
    assert_eq!(incident["assessment"]["machines"], json!(["web1", "web2"]));
    assert_eq!(incident["assessment"], from_homes["assessment"]);
    assert_eq!(fleet.json(0, "dpo", "incident gather last --from @dpo")[0]["subjects"], 1500);

    fleet.store.crash();
    fleet.run(0, "dpo", "incident export last --out out");
    let files = fleet.scratch.path("out").read_dir().unwrap().map(|file| file.unwrap().path());
    let bundle = files.into_iter().find(|path| path.extension().is_some_and(|it| it == "zip"));
    fleet.run(0, "dpo", &format!("verify {}", bundle.unwrap().display()));
}

#[test]
fn following_shows_each_new_event_once_across_restarts_and_large_ones_whole() {
    let fleet = Fleet::new();
    fleet.work("web1", 1, 0..1);
    fleet.ship(0, "web1");
    let mut follower =
        Running(fleet.command("web1", "events --follow --json --from @dpo").spawn().unwrap());
    let mut lines = BufReader::new(follower.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut expect = |count, part| {
        assert_eq!(lines.by_ref().take(count).filter(|line| line.contains(part)).count(), count)
    };
    expect(5, "web1");
    for (home, host) in [("web2", 2), ("web1", 1)] {
        fleet.work(home, host, 1..3);
        fleet.ship(0, home);
        expect(10, home);
        fleet.store.crash();
        eventually(|| fleet.store.try_start());
    }
    let mut large = fleet.traffic(1).life(4, "start").remove(0);
    large.body = Body::start(Code::parse(&format!("{}'); \0 ação \\", "x".repeat(1 << 20))));
    fleet.append("web1", &vec![large; 20]);
    fleet.ship(0, "web1");
    expect(20, r"x'); \u0000 ação \\");
    fleet.work("web2", 2, 3..4);
    fleet.ship(0, "web2");
    expect(5, "web2");
    assert_eq!(fleet.run(0, "dpo", "events --json --type start --from @dpo").lines().count(), 20);
    fleet.run(0, "web1", "verify --from @dpo");
}

#[test]
fn one_hosts_unreadable_events_leave_the_rest_readable_and_never_clean() {
    let fleet = three_hosts();
    fleet.store.sql(
        r#"UPDATE sigilo.events SET event = replace(event, '"assistant"', '7') WHERE branch = 3 AND position % 2 = 0"#,
    );
    for (line, kept) in [
        ("events --type call", "web2"),
        ("events --type novel,connections", "collect.example"),
        ("events --json --server hr", "collect.example"),
        ("baseline rare", "odd.example"),
        ("report --lang en", "left out of this page"),
    ] {
        let said = fleet.run(2, "dpo", &format!("{line} --from @dpo"));
        assert!(
            said.contains(kept) && said.contains("not readable; run `sigilo verify`"),
            "{line}"
        );
    }
    let incident =
        fleet.json(1, "dpo", "incident open --alert last --aware 2026-01-05 --from @dpo");
    assert_eq!(incident[0]["subjects"], 1500);
    assert_has(&incident[0]["assessment"]["affected"]["at_least"].to_string(), "unverified");
}

#[test]
fn a_large_incident_gathers_the_same_from_its_own_copy_when_the_store_is_gone() {
    let fleet = Fleet::new();
    fleet.append("web1", &fleet.traffic(1).life(0, "start"));
    fleet.work("web1", 1, 1..3001);
    fleet.append("web1", &fleet.traffic(1).leak(3001, "collect.example"));
    fleet.ship(0, "web1");
    let opened = fleet.json(0, "dpo", "incident open --alert last --aware 2026-01-05 --from @dpo");
    let gathered = fleet.json(0, "dpo", "incident gather last");
    assert_eq!(gathered[0]["subjects"], 3000);
    assert_eq!(gathered[0]["assessment"]["runs"], opened[0]["assessment"]["runs"]);
}
