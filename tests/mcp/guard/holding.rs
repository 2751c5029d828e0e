//! A call that needs a person waits alone, and passes only on a yes.

use serde_json::{Value, json};

use super::{assert_refused, honest, stateless};
use crate::approve::{at_terminal, exits};
use crate::common::Scratch;
use crate::puppet::{Puppet, call, events, notification, response, tool};

fn asking(scratch: &Scratch, wait: &str, capabilities: Value) -> Puppet {
    let config = format!("[mcp]\nwait = '{wait}'\n[mcp.server.hr]\nalways_ask = ['lookup']\n");
    scratch.write("home/sigilo.toml", config);
    let mut puppet = Puppet::greeted(scratch, &[], capabilities);
    puppet.list(&honest());
    puppet
}

fn yes() -> Value {
    json!({"action": "accept", "content": {"approve": true}})
}

#[test]
fn an_elicited_yes_covers_one_call() {
    let scratch = Scratch::new();
    let mut puppet = asking(&scratch, "1m", json!({"elicitation": {}}));
    puppet.client.say(call(1, "lookup", "a"));
    let question = puppet.client.json();
    // The server cannot answer in the person's place.
    puppet.server.say(response(question["id"].clone(), yes()));
    puppet.assert_quiet();
    puppet.client.say(response(question["id"].clone(), yes()));
    assert_eq!(puppet.server.json(), call(1, "lookup", "a"));

    puppet.client.say(call(2, "lookup", "a"));
    puppet.client.answer("elicitation/create", json!({"action": "decline"}));
    assert_refused(puppet.client.json(), "was not given");
    puppet.assert_quiet();
    puppet.finish();
    assert_eq!(events(&scratch, &["--type", "call"])[1]["answered"], json!({"via": "elicitation"}));
}

#[test]
fn a_person_at_a_terminal_sees_the_call_and_is_recorded() {
    let scratch = Scratch::new();
    let mut puppet = asking(&scratch, "1m", json!({}));
    for (id, typed) in [(1, "\n"), (2, "y\n")] {
        puppet.client.say(call(id, "lookup", "ana@acme.com.br"));
        puppet.assert_quiet();
        let (code, screen) = at_terminal(&scratch, typed);
        assert!(code == 0 && screen.contains("ana@acme.com.br"), "{screen}");
        if id == 1 {
            assert_refused(puppet.client.json(), "was not given");
        }
    }
    assert_eq!(puppet.server.json(), call(2, "lookup", "ana@acme.com.br"));
    puppet.finish();
    let calls = events(&scratch, &["--type", "call"]);
    for (call, decision) in [(&calls[1], "refused"), (&calls[3], "approved")] {
        assert_eq!([&call["decision"], &call["answered"]["via"]], [decision, "prompt"]);
        assert_eq!(call["answered"]["uid"], rustix::process::getuid().as_raw());
    }
}

#[test]
fn a_yes_does_not_cover_a_tool_that_changed_meanwhile() {
    let scratch = Scratch::new();
    let mut puppet = asking(&scratch, "1m", json!({"elicitation": {}}));
    puppet.client.say(call(1, "lookup", "a"));
    let question = puppet.client.json();
    puppet.list(&[tool("lookup", "Finds something else.")]);
    puppet.client.say(response(question["id"].clone(), yes()));
    assert_refused(puppet.client.json(), "a person has reviewed");
}

#[test]
fn no_answer_is_a_no() {
    let scratch = Scratch::new();
    let mut puppet = asking(&scratch, "1s", json!({"elicitation": {}}));
    puppet.client.say(call(1, "lookup", "a"));
    let id = puppet.client.json()["id"].take();
    assert_eq!(puppet.client.json(), notification("cancelled", json!({"requestId": id})));
    assert_refused(puppet.client.json(), "nobody answered");
    puppet.client.say(response(id, yes()));
    puppet.assert_quiet();
}

#[test]
fn a_yes_from_the_command_line_serves_the_retry_of_a_client_that_gave_up() {
    let scratch = Scratch::new();
    let mut puppet = asking(&scratch, "1m", json!({}));
    puppet.client.say(call(1, "lookup", "a"));
    puppet.client.say(notification("cancelled", json!({"requestId": 1})));
    puppet.assert_quiet();
    exits(0, &scratch, "mcp approve hr --calls --yes");
    puppet.assert_quiet();
    puppet.client.say(call(2, "lookup", "a"));
    assert_eq!(puppet.server.json(), call(2, "lookup", "a"));
}

#[test]
fn a_stateless_yes_is_used_once_and_the_server_never_sees_it() {
    let scratch = Scratch::new();
    let mut puppet = asking(&scratch, "1m", json!({}));
    let plain = stateless(call(1, "lookup", "a"), json!({"elicitation": {}}));
    puppet.client.say(&plain);
    let asked = puppet.client.json()["result"].take();
    let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
    let mut retry = plain.clone();
    retry["params"]["requestState"] = asked["requestState"].clone();
    retry["params"]["inputResponses"] = json!({key: yes()});
    puppet.client.say(&retry);
    assert_eq!(puppet.server.answer("tools/call", json!({})), plain);
    puppet.client.line();
    puppet.client.say(&retry);
    assert_eq!(puppet.client.json()["result"]["resultType"], "input_required");
    puppet.assert_quiet();
}

#[test]
fn a_tool_outside_the_allowlist_is_hidden_and_refused() {
    let scratch = Scratch::new();
    scratch.write("home/sigilo.toml", "[mcp.server.hr]\nallow = ['echo']\n");
    let mut puppet = Puppet::greeted(&scratch, &[], json!({}));
    assert_eq!(puppet.list(&honest()), ["echo"]);
    puppet.client.say(call(1, "lookup", "a"));
    assert_refused(puppet.client.json(), "may use");
    puppet.assert_quiet();
    puppet.finish();
    let history = exits(0, &scratch, "mcp history");
    assert!(history.contains("tool echo") && !history.contains("lookup"), "{history}");
}
