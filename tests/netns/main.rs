//! Live capture between network namespaces that the tests make. They need root, iproute2, curl,
//! nftables, openssl, Node and Python.
#![cfg(target_os = "linux")]

mod agents;
mod command;
mod learning;
mod lineage;
mod networks;
mod owners;
mod privileges;
mod proxy;
mod real_agents;
mod recording;
mod service;
mod story;

use lab::{Lab, Watcher};
use rustix::process::Signal;
use serde_json::json;
use sigilo_egress::synthetic::dns_query;
use sigilo_testing::lab;
use sigilo_testing::stored;

#[test]
fn learns_live_and_then_flags_only_the_new_name() {
    let Some(lab) = Lab::new() else { return };
    let learner = lab.watch("--learn --interface wire");
    lab.curl("--resolve api.example:443:10.77.0.2 https://api.example/");
    let (code, summary, _) = learner.stop(Signal::INT);
    assert_eq!((code, &summary["learned"], &summary["dropped"]), (Some(0), &json!(1), &json!(0)));

    // The known name has moved to another address and family; the client's address moves with it.
    let mut watcher = lab.watch("");
    lab.curl("--resolve 'api.example:443:[fd77::2]' https://api.example/");
    for _ in 0..3 {
        lab.curl("--header 'Host: new.example' http://10.77.0.2:443/");
    }
    let novel = watcher.next("novel");
    let fields = ["agent", "host", "port", "ip", "named_by"].map(|field| &novel[field]);
    assert_eq!(json!(fields), json!(["local", "new.example", 443, "10.77.0.2", "http"]));
    let (code, summary, _) = watcher.stop(Signal::TERM);
    assert_eq!((code, &summary["novel"], &summary["connections"]), (Some(1), &json!(1), &json!(4)));
}

#[test]
fn an_unanswered_syn_and_a_lone_lookup_are_reported_with_no_further_traffic() {
    let Some(lab) = Lab::new() else { return };
    let mut watcher = lab.watch("--interface wire");
    let query = lab.scratch.path().join("query");
    std::fs::write(&query, dns_query(1, "data.example")).unwrap();
    lab.curl("--connect-timeout 0.5 http://192.0.2.9:4444/");
    lab.client.run(&format!("cat '{}' > /dev/udp/10.77.0.2/53", query.display()));
    assert_eq!(watcher.next("novel")["endpoint"], "192.0.2.9:4444/tcp");
    assert_eq!(watcher.next("novel")["endpoint"], "data.example/dns");
}

#[test]
fn a_connection_to_the_watched_machine_is_not_its_egress() {
    let Some(lab) = Lab::new() else { return };
    let watcher = lab.watch_addresses("");
    lab.server.run("! curl -q --silent http://10.77.0.1:8080/");
    let (code, summary, _) = watcher.stop(Signal::TERM);
    assert_eq!((code, &summary["inbound"]), (Some(0), &json!(1)));
}

#[test]
fn a_learner_that_is_killed_has_saved_what_it_learned() {
    let Some(lab) = Lab::new() else { return };
    let mut learner = lab.watch("--learn");
    lab.curl("--resolve api.example:443:10.77.0.2 https://api.example/");
    // A silent flow is learned by the clock, which also saves everything before it.
    lab.curl("--connect-timeout 0.5 http://192.0.2.9/");
    assert_eq!(learner.next("learned")["host"], "api.example");
    assert_eq!(learner.next("learned")["host"], "192.0.2.9");
    drop(learner);
    let baseline = std::fs::read_to_string(lab.scratch.path().join("baseline.txt")).unwrap();
    assert!(baseline.contains("local - api.example 443 tcp "), "{baseline}");
    assert_eq!(lab.events("baseline")[0]["endpoint"], "api.example:443/tcp");
}

#[test]
fn a_running_watcher_picks_up_an_accepted_endpoint() {
    let Some(lab) = Lab::new() else { return };
    let mut watcher = lab.watch("");
    assert!(lab.sigilo(&[], "baseline accept api.example:443").output().unwrap().status.success());
    // A silent flow is reported by the clock, which also looks at the baseline.
    lab.curl("--connect-timeout 0.5 http://192.0.2.9/");
    assert_eq!(watcher.next("novel")["ip"], "192.0.2.9");
    lab.curl("--resolve api.example:443:10.77.0.2 https://api.example/");
    let (_, summary, _) = watcher.stop(Signal::TERM);
    assert_eq!((&summary["connections"], &summary["novel"]), (&json!(2), &json!(1)));
}

#[test]
fn dropped_packets_are_counted_and_are_not_a_clean_result() {
    overflow(Lab::watch);
    overflow(Lab::watch_addresses);
}

fn overflow(watch: fn(&Lab, &str) -> Watcher) {
    let Some(lab) = Lab::new() else { return };
    assert!(lab.sigilo(&[], "baseline accept 192.0.2.9").output().unwrap().status.success());
    let watcher = watch(&lab, "--interface wire");
    watcher.signal(Signal::STOP);
    lab.client
        .run("for _ in {1..700}; do dd if=/dev/zero bs=60000 count=1 > /dev/udp/192.0.2.9/9; done");
    watcher.signal(Signal::CONT);
    let (code, summary, stderr) = watcher.stop(Signal::TERM);
    assert!(summary["dropped"].as_u64().unwrap() > 0 && stderr.contains("dropped"), "{summary}");
    assert_eq!(code, Some(2));
    let gaps = lab.events("gap");
    assert!(gaps.iter().all(|gap| gap["cause"] == "dropped_packets"));
    assert_eq!(summary["dropped"].as_u64(), gaps.iter().map(|gap| gap["lost"].as_u64()).sum());
}

#[test]
fn a_missing_capability_or_interface_comes_with_its_remedy() {
    let Some(lab) = Lab::new() else { return };
    let program = std::fs::canonicalize(env!("CARGO_BIN_EXE_sigilo")).unwrap();
    let unprivileged = ["setpriv", "--bounding-set=-net_raw", "--inh-caps=-net_raw"];
    for (launcher, arguments, remedies) in [
        (
            &unprivileged[..],
            "watch --source 10.77.0.1",
            ["sudo setcap cap_net_raw=ep ", program.to_str().unwrap()],
        ),
        (&[], "watch --interface typo -- true", ["no such interface", "wire"]),
        (&[], "watch --cgroup typo.service", ["no such cgroup", "/proc/PID/cgroup"]),
    ] {
        let output = lab.sigilo(launcher, arguments).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(remedies.iter().all(|remedy| stderr.contains(remedy)), "{stderr}");
        assert_eq!(output.status.code(), Some(2));
    }
}
