//! Each call reaches the ledger with the people in it, and no value does.

use std::fs::File;

use serde_json::{Value, json};

use super::{honest, listed};
use crate::common::{SIGILO, Scratch};
use crate::puppet::{call, events, eventually, stderr};

#[test]
fn arguments_results_and_refused_data_are_recorded_apart() {
    let scratch = Scratch::new();
    let mut puppet = listed(&scratch, &["--agent", "desk"]);
    let rows: Vec<_> = (1..=250).map(|n| json!({"ssn": format!("123-45-{n:04}")})).collect();
    let result = json!({"content": [{"text": json!(rows).to_string()}], "structuredContent": {"rows": rows}});
    puppet.exchange("tools/call", call(0, "lookup", "529.982.247-25")["params"].take(), result);
    puppet.client.say(call(1, "for 111.444.777-35", "111.444.777-35"));
    puppet.server.answer("tools/list", json!({"tools": honest()}));
    puppet.client.line();
    puppet.finish();

    let all = events(&scratch, &[]);
    let calls = events(&scratch, &["--type", "call"]);
    let said = |call: &Value| json!([call["call"], call["tool"], call["decision"], call["reason"]]);
    assert_eq!(said(&calls[0]), json!([1, "lookup", "allowed", null]));
    assert_eq!(said(&calls[1]), json!([2, "for [CPF]", "refused", "unlisted"]));
    let subjects = |kind: &str, call: u32, part: &str| -> usize {
        let parts = all
            .iter()
            .filter(|one| one["type"] == kind && one["call"] == call && one["part"] == part);
        parts.map(|one| one["subjects"].as_array().unwrap().len()).sum()
    };
    assert_eq!(subjects("observed", 1, "arguments"), 1);
    assert_eq!(subjects("observed", 1, "result"), 250);
    assert_eq!((subjects("blocked", 2, "arguments"), subjects("observed", 2, "arguments")), (1, 0));
    scratch.write("subject", "529.982.247-25");
    let mut search = scratch.program(SIGILO, ["events", "--subject", "-"]);
    let found = search.stdin(File::open(scratch.path("subject")).unwrap()).output().unwrap().stdout;
    assert!(String::from_utf8(found).unwrap().contains("tool lookup; arguments of call 1"));
    assert_eq!([&all[0]["type"], &all.last().unwrap()["type"]], ["start", "stop"]);
    assert!(all.iter().all(|one| one["agent"] == "desk" && one["run"] == all[0]["run"]));
    let written = json!(all).to_string() + &stderr(&scratch);
    assert!(["529.982", "111.444", "123-45"].iter().all(|value| !written.contains(value)));
}

#[test]
fn a_call_is_stored_without_waiting_for_its_answer_or_the_end() {
    let scratch = Scratch::new();
    let mut puppets = [listed(&scratch, &[]), listed(&scratch, &[])];
    puppets.iter_mut().for_each(|puppet| puppet.client.say(call(1, "echo", "529.982.247-25")));
    eventually(|| events(&scratch, &["--type", "observed"]).len() == 2);
    drop(puppets);
    let calls = events(&scratch, &["--type", "call"]);
    assert_ne!(calls[0]["run"], calls[1]["run"]);
    assert!(events(&scratch, &["--type", "stop"]).is_empty());
}
