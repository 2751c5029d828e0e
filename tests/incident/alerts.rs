//! Opening an incident from the alerts that name no single destination.

use jiff::Timestamp;
use serde_json::{Value, json};
use sigilo_egress::synthetic::Traffic;

use crate::common::Scratch;
use crate::site::{BOTH, HOST, Site, at, with};

#[test]
fn a_drift_alert_takes_its_server_from_then_on() {
    let site = Site(Scratch::new());
    site.life("hr", "r1");
    let change = json!({"item": "tool", "name": "lookup", "before": "h1", "after": "h2"});
    let form = |hash, json| with(change.clone(), json!({"hash": hash, "json": json}));
    site.add(
        "guard",
        [(1, "definition", form("h1", "old")), (10, "definition", form("h2", "new"))],
    );
    site.add("guard", [(10, "drift", change.clone())]);
    site.life("crm", "r2");
    site.pass(5, "observed", 0..10, json!({}));
    site.pass(15, "observed", 10..13, json!({}));
    site.pass(45, "observed", 13..17, json!({}));
    site.pass(15, "observed", 20..60, json!({"server": "crm", "run": "r2"}));

    let listed = site.sigilo("events --from guard --type drift", 0).0;
    let id = listed.split_whitespace().last().unwrap();
    let incident = site.incident(&format!("open --alert {id} --from guard --aware 2026-06-02"), 0);
    let found = &incident["assessment"];
    assert_eq!(json!([incident["subjects"], found["servers"]]), json!([7, ["hr"]]));
    let change = &found["definitions"][0];
    assert_eq!(json!([change["before"]["json"], change["after"]["json"]]), json!(["old", "new"]));

    // Once the run reaches a new host, what it held from before the change may have left too.
    site.connect(json!({}), HOST, 20..30);
    let incident = site.incident(&format!("gather last {BOTH}"), 0);
    let host = &incident["assessment"]["destinations"][0]["host"];
    assert_eq!(json!([incident["subjects"], host]), json!([17, HOST]));
}

#[test]
fn a_flood_alert_takes_every_endpoint_that_it_stands_for() {
    let (site, mut traffic) = (Site(Scratch::new()), Traffic::default());
    let hosts: Vec<_> = (0..70).map(|number| format!("drop{number}.example")).collect();
    hosts.iter().zip(1..).for_each(|(host, at)| traffic.visit(host, &format!("203.0.113.{at}")));
    site.0.write("flood.pcap", traffic.to_pcap());
    site.0.write("none.txt", "");
    site.sigilo("watch --read flood.pcap --baseline none.txt --agent bot", 1);
    let alerts = site.sigilo("events --type novel --json", 0).0;
    let alerts = alerts.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let (place, flood) = alerts.enumerate().find(|(_, alert)| alert["count"] == 40).unwrap();
    let began = flood["time"].as_str().unwrap().parse::<Timestamp>().unwrap();
    let second = began.duration_since(at(0)).as_secs();
    site.pass(second - 60, "observed", 0..10, json!({}));
    site.pass(second + 3600, "observed", 10..15, json!({}));

    let listed = site.sigilo("events --type novel", 0).0;
    let id = listed.lines().nth(place + 1).unwrap().split_whitespace().last().unwrap();
    let incident = site.incident(&format!("open --alert {id} --from guard --aware 2026-06-02"), 0);
    let reached = incident["assessment"]["destinations"].as_array().unwrap().iter();
    let reached = reached.filter(|to| to["port"] == 443).map(|to| to["host"].as_str().unwrap());
    assert_eq!(reached.collect::<Vec<_>>(), hosts[30..]);
    assert_eq!(incident["subjects"], 10);

    let shown = site.sigilo("incident show last", 0).0;
    assert_eq!(shown.matches("drop31.example").count(), 1, "{shown}");
}
