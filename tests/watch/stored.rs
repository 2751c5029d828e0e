//! Reads a ledger back through the binary.

use std::process::Command;

use serde_json::Value;

/// The events of these comma-separated types, from a ledger that verifies.
#[track_caller]
pub fn events(sigilo: impl Fn(&str) -> Command, types: &str) -> Vec<Value> {
    let outputs = ["verify", &format!("events --json --type {types}")].map(|arguments| {
        let output = sigilo(arguments).output().unwrap();
        assert!(output.status.success(), "sigilo {arguments}: {output:?}");
        output.stdout
    });
    serde_json::Deserializer::from_slice(&outputs[1]).into_iter().map(Result::unwrap).collect()
}

/// A row for each event, of these space-separated fields.
pub fn columns(events: &[Value], fields: &str) -> Value {
    let row =
        |event: &Value| fields.split(' ').map(|field| event[field].clone()).collect::<Value>();
    events.iter().map(row).collect()
}
