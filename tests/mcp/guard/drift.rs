//! A changed or new item is withheld and refused until a person approves it.

use serde_json::{Value, json};

use super::{assert_refused, honest, listed, stateless};
use crate::common::{SIGILO, Scratch};
use crate::puppet::{Puppet, call, events, notification, request, response, stderr, tool};

fn changed() -> [Value; 2] {
    [honest()[0].clone(), tool("lookup", "Finds a holiday balance, in hours.")]
}

fn pinned() -> Scratch {
    let scratch = Scratch::new();
    listed(&scratch, &[]).finish();
    scratch
}

fn approve(scratch: &Scratch) {
    let done = scratch.program(SIGILO, ["mcp", "approve", "hr", "--yes"]).output().unwrap();
    assert!(done.status.success(), "{done:?}");
}

#[test]
fn a_filtered_list_keeps_the_other_bytes_and_an_approval_needs_no_restart() {
    let scratch = pinned();
    let mut puppet = Puppet::greeted(&scratch, &[], json!({}));
    let [echo, lookup] = changed().map(|tool| tool.to_string().replace(':', " : "));
    let page = |tools: &str| {
        format!(r#"{{"id": 1, "result": {{"tools": [{tools}], "x": 1.50}}, "jsonrpc": "2.0"}}"#)
    };
    puppet.client.say(request(1, "tools/list", json!({})));
    puppet.server.line();
    puppet.server.say(page(&format!("{lookup}, {echo}")));
    assert_eq!(puppet.client.line(), page(&echo));
    puppet.client.say(call(2, "lookup", "a"));
    assert_refused(puppet.client.json(), "a person has reviewed");
    assert!(stderr(&scratch).contains("tool lookup (changed); to review: sigilo mcp approve hr"));
    puppet.assert_quiet();

    approve(&scratch);
    assert_eq!(puppet.client.json()["method"], "notifications/tools/list_changed");
    puppet.client.say(call(3, "lookup", "a"));
    assert_eq!(puppet.server.json(), call(3, "lookup", "a"));
}

#[test]
fn the_guard_lists_every_page_for_a_client_that_never_did() {
    let eras: [fn(Value) -> Value; 2] = [|call| call, |call| stateless(call, json!({}))];
    for era in eras {
        let scratch = pinned();
        let mut puppet = Puppet::start(&scratch, &[]);
        let [lookup, echo, cancelled] =
            [(1, "lookup"), (2, "echo"), (3, "echo")].map(|(id, name)| era(call(id, name, "a")));
        [&lookup, &echo, &cancelled].into_iter().for_each(|call| puppet.client.say(call));
        let first =
            puppet.server.answer("tools/list", json!({"tools": [changed()[0]], "nextCursor": ""}));
        assert_eq!(first["params"]["_meta"], echo["params"]["_meta"]);
        let second = puppet.server.json();
        assert_eq!(second["params"]["cursor"], "");
        puppet.client.say(notification("cancelled", json!({"requestId": 3})));
        puppet.assert_quiet();
        puppet.server.say(response(second["id"].clone(), json!({"tools": [changed()[1]]})));
        assert_refused(puppet.client.json(), "a person has reviewed");
        assert_eq!(puppet.server.json(), echo);
        puppet.assert_quiet();
    }
}

#[test]
fn a_change_in_the_middle_of_a_run_is_found_before_the_next_call() {
    let scratch = pinned();
    let mut puppet = listed(&scratch, &[]);
    puppet.server.say(notification("tools/list_changed", json!({})));
    puppet.client.line();
    puppet.client.say(call(1, "lookup", "a"));
    puppet.server.answer("tools/list", json!({"tools": changed()}));
    assert_refused(puppet.client.json(), "a person has reviewed");
    puppet.assert_quiet();
}

#[test]
fn a_server_that_will_not_list_gets_no_call() {
    let scratch = pinned();
    let mut puppet = Puppet::greeted(&scratch, &[], json!({}));
    puppet.client.say(call(1, "echo", "a"));
    let id = puppet.server.json()["id"].take();
    puppet
        .server
        .say(json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32603, "message": "no"}}));
    assert_refused(puppet.client.json(), "could not check");
    puppet.assert_quiet();
}

#[test]
fn instructions_prompts_and_templates_are_pinned_too() {
    let scratch = Scratch::new();
    for (text, is_shown) in [("Holidays.", true), ("Holidays and pay.", false)] {
        let mut puppet = Puppet::start(&scratch, &[]);
        let hello = json!({"capabilities": {"prompts": {}, "resources": {}}, "instructions": text});
        for method in ["initialize", "server/discover"] {
            let answer = puppet.exchange(method, json!({}), hello.clone());
            assert_eq!(answer["result"]["instructions"] == text, is_shown, "{answer}");
        }
        let prompts = json!({"prompts": [{"name": "plan", "description": text}]});
        let templates = json!({"resourceTemplates": [{"uriTemplate": "hr://{id}", "name": text}]});
        for (method, params, lister, list) in [
            ("prompts/get", json!({"name": "plan"}), "prompts/list", prompts),
            ("resources/read", json!({"uri": "hr://7"}), "resources/templates/list", templates),
        ] {
            puppet.client.say(request(1, method, params));
            puppet.server.answer(lister, list.clone());
            if is_shown {
                puppet.server.answer(method, json!({}));
            }
            assert_eq!(puppet.client.json()["error"].is_null(), is_shown);
            assert_eq!(
                puppet.exchange(lister, json!({}), list.clone())["result"] == list,
                is_shown
            );
        }
        puppet.finish();
    }
}

#[test]
fn a_stateless_client_hears_of_an_approval_on_its_subscription() {
    let scratch = pinned();
    let mut puppet = Puppet::start(&scratch, &[]);
    let filter = json!({"notifications": {"toolsListChanged": true}});
    puppet.client.say(stateless(request(5, "subscriptions/listen", filter), json!({})));
    puppet.server.line();
    puppet.client.say(stateless(request(6, "tools/list", json!({})), json!({})));
    puppet.server.answer("tools/list", json!({"tools": changed()}));
    puppet.client.line();
    approve(&scratch);
    let meta = json!({"_meta": {"io.modelcontextprotocol/subscriptionId": 5}});
    assert_eq!(puppet.client.json(), notification("tools/list_changed", meta));
}

#[test]
fn report_only_blocks_nothing_and_records_it() {
    let scratch = pinned();
    let mut puppet = Puppet::greeted(&scratch, &["--report-only"], json!({}));
    assert_eq!(puppet.list(&changed()), ["echo", "lookup"]);
    puppet.exchange("tools/call", json!({"name": "lookup"}), json!({}));
    puppet.finish();
    let calls = events(&scratch, &["--type", "call"]);
    assert_eq!([&calls[0]["decision"], &calls[0]["reason"]], ["reported", "changed"]);
    assert_eq!(events(&scratch, &["--type", "drift"])[0]["after"], calls[0]["definition"]);
}

#[test]
fn first_use_ends_with_the_first_list_unless_the_server_was_still_starting() {
    let [echo, _] = honest();
    let has_changed = notification("tools/list_changed", json!({}));
    for (first, is_outdated, expected) in
        [(vec![&echo], false, 1), (vec![&echo], true, 2), (vec![], false, 2)]
    {
        let scratch = Scratch::new();
        let mut puppet = Puppet::greeted(&scratch, &[], json!({}));
        puppet.client.say(request(1, "tools/list", json!({})));
        puppet.server.line();
        let mut lines = [response(1, json!({"tools": first})), has_changed.clone()];
        lines.rotate_left(usize::from(is_outdated));
        for line in lines {
            puppet.server.say(line);
            puppet.client.line();
        }
        assert_eq!(puppet.list(&honest()).len(), expected, "{first:?} {is_outdated}");
    }
}

#[test]
fn another_version_is_recorded_once_though_the_tools_are_the_same() {
    let scratch = Scratch::new();
    for version in ["1.0", "1.0", "1.1", "1.1"] {
        let mut puppet = Puppet::start(&scratch, &[]);
        let about = json!({"capabilities": {}, "serverInfo": {"name": "hr", "version": version}});
        puppet.exchange("initialize", json!({"protocolVersion": "2025-06-18"}), about);
        puppet.finish();
    }
    let updates = events(&scratch, &["--type", "updated"]);
    let found = sigilo_testing::stored::columns(&updates, "server version_before version_after");
    assert_eq!(found, json!([["hr", "1.0", "1.1"]]));
}
