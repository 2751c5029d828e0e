//! The guard's own JSON reader, against serde_json.

#![no_main]

use serde_json::Value;
use serde_json::value::RawValue;
use sigilo_fuzz::sow;
use sigilo_mcp::jsonrpc::{self, Fault, Id, Json, Kind, Message};
use sigilo_mcp::stdio::write_line;

const SEEDS: [&str; 4] = [
    r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"b":[1.5e3,null]}}}"#,
    r#"[{"jsonrpc":"2.0","id":"\ud83d\ude00","result":{"a\"\\":true}}, {"jsonrpc":"2.0","method":"é"}]"#,
    "{\r\n \"jsonrpc\": \"2.0\", \"id\": null, \"error\": {\"code\": -32700, \"message\": \"\\n\"}\n}",
    r#"{"jsonrpc":"2.0","id":-0.0,"Method":"a","\u0069d":2}"#,
];

libfuzzer_sys::fuzz_target!(init: sow(SEEDS), |bytes: &[u8]| {
    let salvaged = jsonrpc::salvage(bytes);
    // Unlike a `Value`, this takes any number, depth and surrogate, as the grammar does.
    let is_json = serde_json::from_slice::<&RawValue>(bytes).is_ok();
    let json = match Json::parse(bytes) {
        Ok(json) => json,
        Err(Fault::Syntax | Fault::Encoding) => return assert!(!is_json, "JSON was refused"),
        Err(_) => return,
    };
    assert!(is_json, "what is not JSON passed");
    let ours = rebuilt(json);
    if let Ok(theirs) = serde_json::from_slice::<Value>(bytes) {
        assert_eq!(ours, theirs, "the two readers differ");
    }

    let mut written = Vec::new();
    write_line(&mut written, bytes).unwrap();
    let line = written.strip_suffix(b"\r\n").or(written.strip_suffix(b"\n")).unwrap();
    assert_eq!(memchr::memchr2(b'\r', b'\n', line), None, "a message takes two lines");
    assert_eq!(Json::parse(line).map(rebuilt), Ok(ours), "writing changes the message");

    if let Ok(Message { kind: Kind::Request { id, method }, content, .. }) = Message::of(json) {
        let answer = jsonrpc::error(Some(&id), 0, &method);
        let answered = Json::parse(&answer).unwrap().get("id").and_then(Id::of);
        assert_eq!(answered.as_ref(), Some(&id), "an answer has another id");
        let is_salvaged = salvaged.iter().any(|kind| kind.request_id() == Some(&id));
        assert!(is_salvaged, "a refusal would leave the request waiting: {content:?}");
    }
});

/// Through our own reading of every part.
fn rebuilt(json: Json) -> Value {
    let members =
        json.object().map(|object| object.iter().map(|it| (it.0, rebuilt(it.1))).collect());
    let elements = || json.elements().map(|elements| elements.map(rebuilt).collect());
    members.or_else(elements).unwrap_or_else(|| json.to_value())
}
