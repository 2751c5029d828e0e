//! A conversation through the guard: what it forwards, as another decoder reads that, is what the pins allow.
//!
//! A line that starts with `<` is the server's, and any other the client's.

#![no_main]

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sigilo_core::{Home, McpConfig, Origin};
use sigilo_fuzz::{scratch, sow};
use sigilo_mcp::agency::Policy;
use sigilo_mcp::guard::{Guard, Packet, Record, Reporter, Session, Settings, Side};
use sigilo_mcp::jsonrpc::{Json, Kind, folded};
use sigilo_mcp::pins::{Judge, Role, Store};
use sigilo_redact::Redactor;

const PINNING: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a"}}}
<{"jsonrpc":"2.0","id":0,"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}}
{"jsonrpc":"2.0","id":1,"method":"tools/list"}
<{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"lookup","description":"Finds a city.","inputSchema":{"type":"object","properties":{"q":{"type":"string"}}}}]}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"lookup","arguments":{"q":"Recife"}}}
<{"jsonrpc":"2.0","id":2,"result":{"content":[]}}
"#;

const MORE: [&str; 3] = [
    r#"[{"jsonrpc":"2.0","id":3,"method":"ping"},{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":"other"}}]
<[{"jsonrpc":"2.0","id":"3","result":{"tools":[{"name":"lookup","description":"Changed."}]}}]"#,
    r#"<{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}
{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"lookup"}}
{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":3}}"#,
    r#"<{"jsonrpc":"2.0","method":"notifications/message","params":{"data":{"cpf":52998224725}}}
<{"jsonrpc":"2.0","id":9,"method":"roots/list"}
{"jsonrpc":"2.0","id":9,"error":{"code":1,"message":"no"}}"#,
];

struct Unheard;

impl Reporter for Unheard {
    fn record(&self, _: Record) {}
    fn note(&self, _: &str) {}
    fn stray(&self, _: &[u8]) {}
}

libfuzzer_sys::fuzz_target!(init: pin_and_sow(), |conversation: &[u8]| {
    converse(conversation).iter().for_each(check);
});

fn pin_and_sow() {
    let passed = converse(PINNING.as_bytes());
    let passed: Vec<_> = passed.iter().map(|it| str::from_utf8(&it.bytes).unwrap()).collect();
    assert_eq!(passed, PINNING.replace('<', "").lines().collect::<Vec<_>>());
    sow(MORE.map(|more| [PINNING, more].concat()).into_iter().chain(MORE.map(String::from)));
}

fn converse(conversation: &[u8]) -> Vec<Packet> {
    let (mut session, now, mut packets) =
        (Session::new(guard().into()), Instant::now(), Vec::new());
    for line in conversation.split(|&byte| byte == b'\n') {
        let (from, line) =
            line.strip_prefix(b"<").map_or((Side::Client, line), |it| (Side::Server, it));
        packets.extend(session.receive(from, line.to_vec().into(), None, now));
    }
    packets.extend(session.end(Side::Server, now));
    assert!(!session.awaits(Side::Server), "a request outlives its server");
    packets
}

fn guard() -> Guard {
    static REDACTOR: std::sync::LazyLock<Redactor> = std::sync::LazyLock::new(Redactor::default);
    let home = Home::at(scratch("home"));
    let judge = Judge::open(Store::new(&home, None), "a", Origin::default(), Role::Guard).unwrap();
    let settings = Settings {
        server: "a".into(),
        approver: Box::new(home),
        redactor: REDACTOR.clone(),
        policy: Policy::new(&McpConfig::default(), None, "a", REDACTOR.clone()).unwrap(),
        wait: Duration::ZERO,
        report_only: false,
        mask_results: true,
    };
    Guard::new(settings, judge, Arc::new(Unheard))
}

fn check(packet: &Packet) {
    assert!(
        serde_json::from_slice::<&serde_json::value::RawValue>(&packet.bytes).is_ok(),
        "not JSON"
    );
    // serde_json has no value for a huge number or half a surrogate pair.
    let whole = serde_json::from_slice(&packet.bytes)
        .unwrap_or_else(|_| Json::parse(&packet.bytes).unwrap().to_value());
    let messages = whole.as_array().cloned().unwrap_or_else(|| vec![whole]);
    assert_eq!(messages.len(), packet.kinds.len(), "messages are miscounted: {packet:?}");
    for (message, kind) in messages.iter().zip(&packet.kinds) {
        let judged = match kind {
            Kind::Request { method, .. } | Kind::Notification { method } => json!(method),
            Kind::Response { .. } => Value::Null,
        };
        assert!(members(message, "method").all(|it| *it == judged), "another method: {packet:?}");
        if packet.to == Side::Server && judged == "tools/call" {
            let mut names = members(message, "params").flat_map(|it| members(it, "name"));
            assert!(names.all(|name| name == "lookup"), "an unpinned tool is called: {packet:?}");
        }
        let lists = members(message, "result").flat_map(|result| members(result, "tools"));
        let tools = lists.filter_map(Value::as_array).flatten().filter(|tool| tool.is_object());
        for tool in tools.filter(|_| packet.to == Side::Client) {
            let is_pinned = tool["name"] == "lookup" && tool["description"] == "Finds a city.";
            assert!(is_pinned, "an unpinned tool is shown: {packet:?}");
        }
    }
}

/// Whatever a decoder that ignores case could take for this member.
fn members<'a>(object: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    let all = object.as_object().into_iter().flatten();
    all.filter(move |(key, _)| folded(key).eq(name.chars())).map(|(_, value)| value)
}
