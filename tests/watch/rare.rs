use serde_json::json;
use sigilo_egress::synthetic::Traffic;

use crate::{Scratch, columns};

#[test]
fn lists_what_one_run_alone_reached_in_any_home_and_leaves_out_cloud_apis() {
    let scratch = Scratch::with_samples();
    for (home, agent, hosts) in [
        ("home", "a", "daily.example once.example once.example api.openai.com b.s3.amazonaws.com"),
        ("other", "a", "daily.example"),
        ("other", "b", "once.example"),
    ] {
        let mut traffic = Traffic::default();
        hosts.split(' ').for_each(|host| traffic.visit(host, "192.0.2.1"));
        scratch.write("run.pcap", traffic.to_pcap());
        let mut learn = scratch.command(&format!("watch --learn -r run.pcap --agent {agent}"));
        assert!(learn.env("SIGILO_HOME", scratch.path(home)).output().unwrap().status.success());
    }
    let rare = |more| scratch.expect(0, &format!("baseline rare --since 2026-01-01 {more}"));
    assert_eq!(
        columns(&rare("--json --from other").lines("rare"), "agent host connections"),
        json!([["b", "once.example", 1], ["a", "once.example", 2], ["a", "b.s3.amazonaws.com", 1]])
    );
    assert!(rare("--agent a").stdout.contains("daily.example"));
    scratch.expect(0, "baseline rare --since 1d").says("no rare destination");
}
