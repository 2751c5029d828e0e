use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use sigilo_core::event::EventType;

use crate::common::Scratch;
use crate::{TOKEN, eventually, finish, json_lines, positions, samples, signs_of_life};

fn read(scratch: &Scratch, name: &str) -> String {
    String::from_utf8_lossy(&fs::read(scratch.path(name)).unwrap_or_default()).into()
}

fn shipped(scratch: &Scratch) -> Vec<Value> {
    json_lines(&finish(0, &mut scratch.ship("--once --ocsf -")).0)
}

#[test]
fn every_type_is_valid_ocsf_of_a_fitting_class() {
    let scratch = Scratch::new();
    let ledger = scratch.store(samples());
    let events = shipped(&scratch);
    scratch.validate(&events);
    let kind = |event: &Value| event["metadata"]["event_code"].as_str().unwrap().to_owned();
    assert_eq!(
        BTreeSet::from_iter(events.iter().map(kind)),
        EventType::ALL.map(|kind| kind.to_string()).into()
    );
    for (event, position) in events.iter().zip(1..) {
        assert_eq!(event["metadata"]["uid"], format!("{ledger}:{position}"));
        assert_ne!(event["class_uid"], 0, "{event}");
    }
    let expected = [
        (1, "/device/container/uid", json!("0f0f0f0f0f0f")),
        (4, "/unmapped/lost", json!(12)),
        (5, "/data_security/discovery_details", json!([{"type": "cpf", "count": 2}])),
        (5, "/unmapped/subjects", json!(1)),
        (10, "/disposition", json!("Blocked")),
        (12, "/actor/user/name", json!("operator")),
        (14, "/type_uid", json!(400_200)),
        (15, "/http_request/http_method", json!("CONNECT")),
        (15, "/dst_endpoint", json!({"ip": "10.0.0.9", "port": 8443})),
        (16, "/type_uid", json!(400_105)),
        (20, "/evidences/0/dst_endpoint/hostname", json!("collect.unknown-party.example")),
        (20, "/actor", json!({"app_name": "cursor", "process": {"pid": 4242, "name": "node"}})),
        (20, "/severity", json!("High")),
        (22, "/is_alert", json!(false)),
        (22, "/evidences/0/dst_endpoint/proxy_endpoint/ip", json!("10.0.0.3")),
        (23, "/traffic/bytes_out", json!(900)),
        (24, "/query/hostname", json!("api.example")),
        (24, "/src_endpoint", json!({"ip": "10.0.0.5"})),
        (33, "/finding_info/title", json!("Changed definition")),
        (36, "/unmapped/subjects", json!(140)),
    ];
    for (position, path, value) in expected {
        assert_eq!(events[position - 1].pointer(path), Some(&value), "{}", events[position - 1]);
    }
    assert!(!json!(events).to_string().contains("for the regulator only"));
}

#[test]
fn a_type_from_the_future_still_ships() {
    let scratch = Scratch::new();
    scratch.store(signs_of_life(2));
    let edit = format!(
        "UPDATE events SET type = 'teleport', event = replace(replace(event, 'alive', 'teleport'), 'watch', '[CPF:{TOKEN}]') WHERE position = 1"
    );
    scratch.edit_ledger(&edit);
    let events = shipped(&scratch);
    scratch.validate(&events);
    assert_eq!([&events[0]["class_uid"], &events[1]["class_uid"]], [0, 6002]);
    assert_eq!(events[0]["device"]["hostname"], "web1");
    assert!(
        events[0]["raw_data"].as_str().unwrap().contains(r#""type":"teleport","what":"[CPF]""#)
    );
}

#[test]
fn tokens_go_only_on_request() {
    let scratch = Scratch::new();
    scratch.store(samples());
    scratch.ship_once(0, "--ocsf bare.jsonl");
    let bare = read(&scratch, "bare.jsonl");
    assert!(!bare.contains(&TOKEN[..8]) && bare.contains("it names [CPF]"));

    let file = scratch.path("full.jsonl");
    scratch.write("home/sigilo.toml", format!("[ship.ocsf]\nfile = {file:?}\ntokens = true\n"));
    scratch.ship_once(0, "");
    let events = json_lines(&read(&scratch, "full.jsonl"));
    scratch.validate(&events);
    assert_eq!(
        events[4]["unmapped"]["tokens"],
        json!([format!("[CPF:{TOKEN}]"), format!("[EMAIL:{TOKEN}]")])
    );
}

#[test]
fn a_torn_last_line_is_finished_and_nothing_repeats() {
    let scratch = Scratch::new();
    scratch.store(samples());
    scratch.ship_once(0, "--ocsf out.jsonl");
    let whole = read(&scratch, "out.jsonl");
    // As a kill in the middle of the write leaves it: the cursor has not moved.
    fs::remove_dir_all(scratch.path("home/shipped")).unwrap();
    scratch.write("out.jsonl", &whole.as_bytes()[..whole.len() / 2]);
    scratch.ship_once(0, "--ocsf out.jsonl");
    assert_eq!(read(&scratch, "out.jsonl"), whole);
}

#[test]
fn kills_lose_nothing() {
    const EVENTS: u64 = 13_000;
    let scratch = Scratch::new();
    scratch.store(signs_of_life(EVENTS as usize));
    let length = || fs::metadata(scratch.path("out.jsonl")).map_or(0, |file| file.len());
    for _ in 0..2 {
        let (before, _shipper) = (length(), scratch.follow("--ocsf out.jsonl"));
        eventually(|| {
            length() > before || read(&scratch, "out.jsonl").lines().count() as u64 == EVENTS
        });
    }
    scratch.ship_once(0, "--ocsf out.jsonl");
    assert_eq!(positions(&json_lines(&read(&scratch, "out.jsonl"))), Vec::from_iter(1..=EVENTS));
}

#[test]
fn it_follows_a_rotation_and_waits_for_a_missing_folder() {
    let scratch = Scratch::new();
    scratch.store(signs_of_life(1));
    assert!(scratch.ship_once(2, "--ocsf logs/out").contains("cannot write to"));
    let _shipper = scratch.follow("--ocsf logs/out");
    fs::create_dir(scratch.path("logs")).unwrap();
    eventually(|| read(&scratch, "logs/out").ends_with('\n'));
    fs::rename(scratch.path("logs/out"), scratch.path("logs/out.1")).unwrap();
    scratch.store(signs_of_life(2));
    eventually(|| read(&scratch, "logs/out").ends_with('\n'));
    let found =
        ["logs/out.1", "logs/out"].map(|name| positions(&json_lines(&read(&scratch, name))));
    assert_eq!(found, [vec![1], vec![2, 3]]);
}

#[test]
fn a_closed_pipe_ends_it_quietly_and_its_events_come_again() {
    let scratch = Scratch::new();
    scratch.store(signs_of_life(500));
    let mut shipper = scratch.follow("--ocsf -");
    drop(shipper.0.stdout.take());
    eventually(|| shipper.0.try_wait().unwrap().is_some());
    assert!(shipper.0.wait().unwrap().success());
    assert_eq!(shipped(&scratch).len(), 500);
}

#[test]
fn a_definitions_text_stays_at_home_and_a_damaged_event_holds_nothing_up() {
    let scratch = Scratch::new();
    let definition = json!({"type": "definition", "item": "tool", "name": "add", "hash": "sha256:bb22", "json": "529.982.247-25"});
    scratch.store([definition].into_iter().chain(signs_of_life(4)));
    scratch.edit_ledger(
        "UPDATE events SET event = CAST(x'7bff7d' AS TEXT) WHERE position = 2;
         UPDATE events SET time = 9000000000000000000 WHERE position = 3;
         UPDATE events SET time = 0.5 WHERE position = 4",
    );
    let (shipped, _) = finish(0, &mut scratch.ship("--once --ocsf -"));
    let events = json_lines(&shipped);
    scratch.validate(&events);
    assert!(positions(&events) == [1, 2, 3, 4, 5] && !shipped.contains("529.982"), "{shipped}");
}
