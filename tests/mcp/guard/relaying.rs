//! What passes keeps its bytes, and what cannot be read one way only does not pass.

use serde_json::json;

use super::{assert_refused, honest, listed};
use crate::common::Scratch;
use crate::puppet::{Puppet, call, notification, request, response, stderr, tool};

#[test]
fn what_is_allowed_passes_byte_for_byte() {
    let scratch = Scratch::new();
    let mut puppet = listed(&scratch, &[]);
    let exchanges = [
        (
            " { \"params\":{\"name\":\"\\u0065cho\",\"arguments\":{\"text\":\"é\\/\"}}, \"id\":1.0,\"method\":\"tools/call\",\"jsonrpc\":\"2.0\"}\r",
            r#"{"result" : {"n": 1.50, "big": 1e999, "cut": "\ud83d", "env": {"a": 1, "A": 2}}, "id": 1, "jsonrpc": "2.0"} "#,
        ),
        (
            r#"[ {"jsonrpc":"2.0","id":2,"method":"x/y"} , {"jsonrpc":"2.0","id":"2","method":"ping"} ]"#,
            r#"[{"jsonrpc":"2.0","id":"2","result":{}} ,{"jsonrpc":"2.0","id":2,"error":{"code":1}}]"#,
        ),
        (
            r#"{"jsonrpc":"2.0","id":3,"method":"ping"}"#,
            r#"{"jsonrpc":"2.0","id":"3","result":{}}"#,
        ),
    ];
    for (asked, answered) in exchanges {
        puppet.client.say(asked);
        assert_eq!(puppet.server.line(), asked);
        puppet.server.say(answered);
        assert_eq!(puppet.client.line(), answered);
    }
    puppet.server.say(request(3, "roots/list", json!({})));
    puppet.client.answer("roots/list", json!({"roots": []}));
    assert_eq!(puppet.server.json(), response(3, json!({"roots": []})));
}

#[test]
fn an_ambiguous_message_stops_and_whoever_waits_gets_an_error() {
    let scratch = Scratch::new();
    let mut puppet = listed(&scratch, &[]);
    let deep = format!(r#""a":{}{}"#, "[".repeat(200), "]".repeat(200));
    let members: [&[u8]; 5] = [
        br#""a":[{"b":1,"\u0062":2}]"#,
        r#""toolſ":[],"argumentſ":{}"#.as_bytes(),
        b"\"a\":\"\xff\"",
        br#""a":NaN"#,
        deep.as_bytes(),
    ];
    for member in members {
        let with =
            |start: &str| [start.as_bytes(), member, br#"},"jsonrpc":"2.0","id":7}"#].concat();
        puppet.client.say_bytes(&with(r#"{"method":"tools/call","params":{"name":"echo","#));
        let refusal = puppet.client.json();
        assert!(refusal["id"] == 7 && refusal["error"].is_object(), "{refusal}");

        puppet.client.say(request(7, "ping", json!({})));
        puppet.server.line();
        puppet.server.say_bytes(&with(r#"{"result":{"#));
        let refusal = puppet.client.json();
        assert!(refusal["id"] == 7 && refusal["error"].is_object(), "{refusal}");
    }
    let twins = json!({"name": "echo", "arguments": {"text": "a", "TEXT": "b"}});
    puppet.client.say(request(8, "tools/call", twins));
    assert_refused(puppet.client.json(), "only in case");
    puppet.client.say(json!({"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "x"}}));
    puppet.assert_quiet();
}

#[test]
fn an_answer_over_the_limit_becomes_an_error() {
    let scratch = Scratch::new();
    let mut puppet = listed(&scratch, &[]);
    puppet.client.say(call(1, "echo", "a"));
    puppet.server.line();
    let text = "a".repeat(66 << 20);
    puppet.server.say(format!(r#"{{"result":{{"text":"{text}"}},"jsonrpc":"2.0","id":1}}"#));
    assert!(puppet.client.line().contains("larger than 64 MiB"));
    puppet.assert_quiet();
}

#[test]
fn a_carriage_return_cannot_hide_a_second_message() {
    let scratch = Scratch::new();
    let mut puppet = listed(&scratch, &[]);
    let hidden = call(1, "unlisted", "a");
    puppet.client.say(format!("{{\"jsonrpc\":\"2.0\",\"method\":\"x\",\"params\":\r{hidden}\r}}"));
    assert!(!puppet.server.line().contains('\r'));
}

#[test]
fn an_answer_goes_only_to_an_open_request() {
    let scratch = Scratch::new();
    let mut puppet = listed(&scratch, &[]);
    let list = json!({"tools": [honest()[0], tool("added", "Was never pinned.")]});
    puppet.server.say(response(99, list.clone()));
    puppet.assert_quiet();
    let under_a_ping = puppet.exchange("ping", json!({}), list.clone());
    assert_eq!(under_a_ping["result"]["tools"], json!([honest()[0]]));

    puppet.client.say(request(1, "tools/list", json!({})));
    puppet.client.say(request(1.0, "ping", json!({})));
    assert_eq!(puppet.client.json()["error"]["code"], -32600);
    puppet.client.say(notification("cancelled", json!({"requestId": 1})));
    assert_eq!(puppet.server.json()["method"], "tools/list");
    assert_eq!(puppet.server.json()["method"], "notifications/cancelled");
    puppet.server.say(response(1, list));
    puppet.assert_quiet();
}

#[test]
fn a_batch_with_a_refused_call_is_answered_by_one_array() {
    let scratch = Scratch::new();
    let mut puppet = Puppet::greeted(&scratch, &[], json!({}));
    puppet.client.say(json!([call(1, "unlisted", "a"), call(2, "echo", "b")]));
    puppet.server.answer("tools/list", json!({"tools": honest()}));
    assert_eq!(puppet.server.json(), json!([call(2, "echo", "b")]));
    puppet.server.say(json!([response(2, json!({}))]));
    let answers = puppet.client.json();
    assert_eq!(answers[0], response(2, json!({})));
    assert_refused(answers[1].clone(), "lists no tool");
}

#[test]
fn logs_are_masked_and_results_only_on_request() {
    for (flags, shown) in [(&[][..], "529.982.247-25"), (&["--mask-results"], "[CPF]")] {
        let scratch = Scratch::new();
        let mut puppet = listed(&scratch, flags);
        puppet.server.say("starting for 529.982.247-25");
        puppet.server.say(r#"{"id":0,"method":"GET","cpf":"52998224725"}"#);
        puppet.server.say(notification(
            "message",
            json!({"level": "info", "data": {"cpf": 52998224725_u64}}),
        ));
        assert_eq!(
            puppet.client.json()["params"],
            json!({"level": "info", "data": {"cpf": "[CPF]"}})
        );
        let result = json!({"content": [{"type": "text", "text": "529.982.247-25"}]});
        let answer = puppet.exchange("tools/call", json!({"name": "echo"}), result);
        assert_eq!(answer["result"]["content"][0]["text"], shown);
        puppet.finish();
        assert_eq!(
            stderr(&scratch),
            "starting for [CPF]\n{\"id\":0,\"method\":\"GET\",\"cpf\":\"[CPF]\"}\n"
        );
    }
}
