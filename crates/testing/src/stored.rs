//! Reads back what was stored.

use std::fs;
use std::path::Path;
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

/// Looks into the raw bytes of a file, or of all below a folder.
pub fn assert_holds_none(path: &Path, values: &[impl AsRef<str>]) {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries.for_each(|entry| assert_holds_none(&entry.unwrap().path(), values));
    }
    let bytes = fs::read(path).unwrap();
    let text = String::from_utf8_lossy(&bytes);
    for value in values.iter().map(AsRef::as_ref) {
        assert!(!text.contains(value), "{} holds {value}", path.display());
    }
}
