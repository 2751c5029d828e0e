//! `incident open` and `gather`, on ledgers written here.

use std::fs;

use serde_json::{Value, json};
use sigilo_core::Home;
use sigilo_ledger::Ledger;

use crate::common::Scratch;
use crate::site::{BOTH, HOST, Site, at, with};

#[test]
fn an_alert_leads_to_the_change_the_people_and_the_packets() {
    let site = Site::new();
    let change = json!({"item": "tool", "name": "lookup", "before": "h1", "after": "h2", "hash": "h2", "via": "flag", "by": "ana"});
    site.add(
        "guard",
        [
            (-900, "definition", with(change.clone(), json!({"hash": "h1", "json": "old"}))),
            (-900, "definition", with(change.clone(), json!({"json": "new"}))),
            (-900, "drift", with(change.clone(), json!({"run": "r0"}))),
            (-800, "approval", with(change, json!({"run": null}))),
            (
                29,
                "call",
                json!({"call": 7, "tool": "lookup", "decision": "allowed", "definition": "h2"}),
            ),
        ],
    );
    site.pass(5, "observed", 0..200, json!({}));
    site.pass(6, "masked", 150..240, json!({"part": null}));
    // The server had these when it connected, though it answered afterwards.
    site.pass(33, "observed", 240..250, json!({"call": 7}));
    site.pass(34, "observed", 300..310, json!({"call": 8}));
    site.pass(7, "blocked", 400..405, json!({"part": "arguments"}));
    site.life("crm", "r2");
    site.pass(8, "observed", 500..600, json!({"server": "crm", "run": "r2"}));

    let listed = site.sigilo("events --from watch --type novel", 0).0;
    let id = listed.split_whitespace().last().unwrap();
    for start in
        [format!("--alert {id}"), "--alert last".into(), format!("--destination https://{HOST}/up")]
    {
        let incident = site.open(&start);
        let found = &incident["assessment"];
        assert_eq!(
            (&incident["subjects"], &found["affected"]["upper"]),
            (&json!(250), &json!(250))
        );
        assert_eq!(found["affected"]["at_least"], json!([]));
        assert_eq!((&found["exposed"], &found["safeguarded"]["floor"]), (&Value::Null, &json!(95)));
        assert_eq!(
            (&found["servers"], &found["criteria"][1]["subjects"]),
            (&json!(["hr"]), &json!(5))
        );
        let [to, change] = [&found["destinations"][0], &found["definitions"][0]];
        assert_eq!(
            json!([to["host"], to["connections"], to["bytes_sent"]]),
            json!([HOST, 2, 9000])
        );
        assert_eq!(
            json!([
                change["before"]["json"],
                change["after"]["json"],
                change["approved"]["actor"]["by"]
            ]),
            json!(["old", "new", "ana"])
        );
        let (id, file) =
            (incident["id"].as_str().unwrap(), found["packets"][0]["file"].as_str().unwrap());
        let copy = fs::read_to_string(site.0.path(&format!("home/incidents/{id}/{file}"))).unwrap();
        assert_eq!(copy, format!("packets to {HOST}"));
    }
}

#[test]
fn when_the_agent_connects_what_its_servers_returned_counts() {
    let site = Site::new();
    site.connect(json!({"server": null, "run": null}), "paste.example", 35..36);
    site.life("crm", "r2");
    site.pass(5, "observed", 0..10, json!({}));
    site.pass(6, "observed", 10..15, json!({"server": "crm", "run": "r2"}));
    site.pass(7, "masked", 20..30, json!({"part": null}));
    site.pass(40, "observed", 30..40, json!({}));
    site.pass(8, "observed", 50..60, json!({"agent": "other", "run": "r3"}));
    let affected = &site.open("--alert last")["assessment"]["affected"];
    assert_eq!(
        json!([affected["floor"], affected["methods"], affected["at_least"]]),
        json!([15, ["returned_to_agent"], ["unobserved"]])
    );
}

#[test]
fn a_proxys_requests_join_by_the_servers_name_unless_refused() {
    let site = Site::new();
    let request = json!({"run": "p", "via": "proxy", "host": "up.example", "port": 443, "since": at(10), "count": 3});
    let decided = |decision| with(request.clone(), json!({"decision": decision}));
    site.add("watch", [(10, "outbound", decided("allowed")), (40, "outbound", decided("refused"))]);
    site.pass(5, "observed", 0..10, json!({}));
    site.pass(15, "observed", 10..20, json!({}));
    let incident = site.open("--destination up.example");
    assert_eq!(
        json!([incident["subjects"], incident["assessment"]["destinations"][0]["refused"]]),
        json!([10, 3])
    );
}

#[test]
fn a_guards_proxy_is_part_of_its_run_and_its_traffic_counts_once() {
    let site = Site::new();
    let proxy = json!({"what": "proxy", "release": "0"});
    let sum = json!({
        "endpoint": format!("{HOST}:443/tcp"), "host": HOST, "port": 443, "transport": "tcp", "since": at(20),
        "count": 2, "bytes_sent": 8000, "attributed_by": "proxy", "watch": "r1",
    });
    site.add("guard", [(1, "start", proxy.clone()), (30, "connections", sum), (49, "stop", proxy)]);
    site.life("hr", "r2");
    site.pass(5, "observed", 0..10, json!({}));
    site.pass(5, "observed", 10..20, json!({"run": "r2"}));
    for (homes, bytes) in [(BOTH, 9000), ("--from guard", 8000)] {
        let incident =
            site.incident(&format!("open --aware 2026-06-02 --destination {HOST} {homes}"), 0);
        let to = &incident["assessment"]["destinations"][0];
        assert_eq!(
            json!([
                incident["subjects"],
                incident["at_least"],
                to["connections"],
                to["bytes_sent"]
            ]),
            json!([10, [], 2, bytes])
        );
    }
}

#[test]
fn in_a_window_masked_data_is_only_a_safeguard() {
    let site = Site::new();
    site.life("crm", "r2");
    let crm = || json!({"server": "crm", "run": "r2"});
    site.pass(5, "observed", 0..10, crm());
    site.pass(15, "observed", 10..13, crm());
    site.pass(16, "masked", 20..30, crm());
    site.pass(45, "observed", 30..40, crm());
    let incident = site.open(&format!("--server crm --since {} --until {}", at(10), at(40)));
    assert_eq!(
        json!([incident["subjects"], incident["assessment"]["safeguarded"]["floor"]]),
        json!([3, 10])
    );
}

#[test]
fn another_cgroups_watch_does_not_cover_a_run() {
    for (cgroup, wanted) in [(None, json!([])), (Some("/other.service"), json!(["unwatched"]))] {
        let site = Site::new();
        site.add("guard", [(-40, "start", json!({"what": "guard", "release": "0"}))]);
        site.pass(5, "observed", 0..10, json!({}));
        let other = json!({
            "run": "w2", "server": null, "agent": null, "what": "watch", "release": "0",
            "interface": "any", "cgroup": cgroup, "learning": false, "baseline": "b",
        });
        let life = [(-45, "start"), (-45, "watching"), (10, "stop")];
        site.add("watch", life.map(|(second, kind)| (second, kind, other.clone())));
        assert_eq!(site.open("--alert last")["assessment"]["affected"]["at_least"], wanted);
    }
}

#[test]
fn what_was_not_observed_is_null_and_what_is_missing_makes_at_least() {
    let site = Site::new();
    assert_eq!(site.open("--alert last")["subjects"], Value::Null);
    assert_eq!(site.open("--server nobody")["subjects"], Value::Null);
    site.pass(5, "observed", 0..10, json!({}));
    let shortfalls = || site.open("--alert last")["assessment"]["affected"]["at_least"].take();
    site.add(
        "guard",
        [(9, "gap", json!({"run": "r9", "cause": "overflow", "lost": 3, "since": at(8)}))],
    );
    assert_eq!(shortfalls(), json!([]));
    site.add(
        "watch",
        [(9, "gap", json!({"run": "w", "cause": "dropped_packets", "lost": 3, "since": at(8)}))],
    );
    assert_eq!(shortfalls(), json!(["lost"]));
    site.add("guard", [(1, "start", json!({"what": "layer", "release": "0"}))]);
    assert_eq!(shortfalls(), json!(["lost", "no_stop", "unwatched"]));
    site.add("guard", [(2, "alive", json!({"what": "guard"}))]);
    Ledger::open(&Home::at(site.0.path("guard"))).unwrap().prune(at(3)).unwrap();
    assert_eq!(shortfalls(), json!(["lost", "no_stop", "unwatched", "pruned"]));
}

#[test]
fn the_copy_outlives_pruning_and_a_complement_adds_to_it() {
    let site = Site::new();
    site.pass(5, "observed", 0..10, json!({}));
    let opened = site.open("--alert last");
    site.prune("guard");
    site.prune("watch");
    site.sigilo("prune --retention 1s", 0);
    site.prune("home");
    assert_eq!(
        site.incident(&format!("gather last {BOTH}"), 0)["assessment"],
        opened["assessment"]
    );
    site.pass(6, "observed", 5..12, json!({}));
    assert_eq!(site.incident(&format!("gather last {BOTH}"), 0)["subjects"], 12);

    let id = opened["id"].as_str().unwrap();
    site.0.write(&format!("home/incidents/{id}/1/events-1.txt"), "end\n");
    assert!(site.sigilo("incident gather last", 2).1.contains("not as it was gathered"));
}

#[test]
fn an_edited_source_is_copied_but_not_vouched_for() {
    let site = Site::new();
    site.pass(5, "observed", 0..10, json!({"tool": "payroll"}));
    let mut bytes = fs::read(site.0.path("guard/ledger.db")).unwrap();
    let place = bytes.windows(7).position(|word| word == b"payroll").unwrap();
    bytes[place] = b'P';
    site.0.write("guard/ledger.db", bytes);
    let incident = site.incident(&format!("open --aware 2026-06-02 --alert last {BOTH}"), 1);
    assert_eq!(json!([incident["subjects"], incident["at_least"]]), json!([10, ["unverified"]]));
}

#[test]
fn leaked_logs_are_counted_once() {
    let site = Site(Scratch::new());
    site.0.write("logs/a.log", "2026-05-01T10:00:00Z cpf=529.982.247-25 password=hunter-two\n");
    site.0.write(
        "logs/b.log",
        "2026-05-03T10:00:00Z cpf=52998224725\n2026-05-02T10:00:00Z cpf=111.444.777-35\n",
    );
    site.sigilo("scan --record logs", 1);
    let incident = site.incident("open --logs logs --aware 02/06/2026", 0);
    let found = &incident["assessment"];
    assert_eq!(
        json!([
            incident["subjects"],
            found["exposed"]["findings"][0]["count"],
            found["possibly_exposed"]
        ]),
        json!([2, 3, null])
    );
    assert_eq!(
        json!([found["first_occurrence"], found["last_occurrence"]]),
        json!(["2026-05-01T10:00:00Z", "2026-05-03T10:00:00Z"])
    );
    assert_eq!(found["credentials"].as_array().unwrap().len(), 1);
    site.0.write("logs/cut.gz", b"\x1f\x8b\x08\0\0\0\0\0\0\x03");
    assert_eq!(
        site.incident("open --logs logs --aware 02/06/2026", 1)["at_least"],
        json!(["unreadable"])
    );
}

#[test]
fn a_refusal_enters_nothing() {
    let site = Site::new();
    for (words, cause) in [
        ("--alert last", "falta --aware DATA"),
        ("--alert last --lang en", "--aware DATE is needed"),
        ("--alert last --aware 31/02/2026 --lang en", "no such day"),
        ("--alert last --aware 2150-01-01", "ainda não chegou"),
        ("--alert a12345678 --from watch --aware 2026-06-02", "no such alert"),
        ("--destination host:99999 --aware 2026-06-02", "a host name or an address"),
        ("--logs nowhere --aware 2026-06-02", "cannot read nowhere"),
        ("--server hr --since 1d --until 2d --aware 2026-06-02", "before --until"),
    ] {
        assert!(site.sigilo(&format!("incident open {words}"), 2).1.contains(cause), "{words}");
    }
    assert_eq!(site.sigilo("events --type incident", 0).0, "");
}

#[test]
fn what_could_not_be_measured_is_asked_of_the_controller() {
    let site = Site::new();
    let asks = |incident: Value| {
        let missing = incident["missing"].as_array().unwrap();
        ["other_data", "affected_subjects"].map(|key| missing.contains(&json!(key)))
    };
    assert_eq!(asks(site.open("--alert last")), [true, true]);
    site.pass(5, "observed", 0..10, json!({}));
    assert_eq!(asks(site.open("--alert last")), [false, false]);
}
