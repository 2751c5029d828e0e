//! `{"timestamp":"…","level":"WARN","fields":{…},"target":"…","span":{…},"spans":[{…}]}`

use std::collections::BTreeMap;

use tracing_core::Level;

use super::escape::Escape;
use super::scalar::{push_bool, push_hex, push_integer, push_list};
use super::{Line, Panic, clock};
use crate::mask::{Fields, Value, without_raw_prefix};

/// A span's rendered members by field name, so that a later value replaces an earlier one.
pub(super) type Members = BTreeMap<&'static str, Vec<u8>>;

/// Everything before the spans.
pub(super) fn start(out: &mut Vec<u8>, line: &Line<'_>) {
    open(out, line.level);
    for (index, (name, value)) in line.fields.iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        push_member(out, name, value, line.fields);
    }
    close_fields(out, line.target);
}

/// Adds `fields` to a span's earlier ones in `members`, and renders the span.
pub(super) fn span(name: &str, members: &mut Members, fields: &Fields) -> Vec<u8> {
    for (name, value) in fields.iter() {
        let name = without_raw_prefix(name);
        let mut member = Vec::with_capacity(64);
        if let Value::Bytes(index) = value {
            // The stock formatter has numbers for a span's bytes, and hex for an event's.
            push_key(&mut member, name);
            push_list(&mut member, b",", fields.bytes(*index).iter().copied(), push_integer);
        } else {
            push_member(&mut member, name, value, fields);
        }
        member.push(b',');
        members.insert(name, member);
    }
    let mut out = Vec::with_capacity(128);
    out.push(b'{');
    members.values().for_each(|member| out.extend_from_slice(member));
    push_key(&mut out, "name");
    push_string(&mut out, name);
    out.push(b'}');
    out
}

/// An `ERROR` line like any other, so that a collector of JSON can read it.
pub(crate) fn panic(out: &mut Vec<u8>, panic: &Panic<'_>) {
    open(out, Level::ERROR);
    push_key(out, "message");
    push_string(out, &panic.message);
    let details = [("thread", &*panic.thread), ("location", &panic.location)];
    let backtrace = panic.backtrace.as_deref().map(|backtrace| ("backtrace", backtrace));
    for (name, text) in details.into_iter().chain(backtrace) {
        out.push(b',');
        push_key(out, name);
        push_string(out, text);
    }
    close_fields(out, "panic");
    out.extend_from_slice(b"}\n");
}

fn open(out: &mut Vec<u8>, level: Level) {
    out.extend_from_slice(br#"{"timestamp":""#);
    clock::push_now(out);
    out.extend_from_slice(br#"","level":""#);
    out.extend_from_slice(level.as_str().as_bytes());
    out.extend_from_slice(br#"","fields":{"#);
}

fn close_fields(out: &mut Vec<u8>, target: &str) {
    out.extend_from_slice(br#"},"target":"#);
    push_string(out, target);
}

fn push_member(out: &mut Vec<u8>, name: &str, value: &Value, fields: &Fields) {
    push_key(out, name);
    match value {
        Value::Bool(value) => push_bool(out, *value),
        Value::I64(value) => push_integer(out, *value),
        Value::U64(value) => push_integer(out, *value),
        Value::I128(value) => push_string(out, itoa::Buffer::new().format(*value)),
        Value::U128(value) => push_string(out, itoa::Buffer::new().format(*value)),
        // Writing to a vector cannot fail, and NaN is written as null.
        Value::F64(value) => _ = serde_json::to_writer(out, value),
        Value::Str(extent) | Value::Formatted(extent) => push_string(out, fields.text(extent)),
        Value::Bytes(index) => {
            out.push(b'"');
            push_hex(out, fields.bytes(*index));
            out.push(b'"');
        }
        Value::Error(index) => {
            let error = fields.error(*index);
            push_string(out, &error.message);
            if let Some(sources) = error.sources() {
                out.push(b',');
                push_key(out, &format!("{name}.sources"));
                push_list(out, b",", sources, push_string);
            }
        }
    }
}

fn push_key(out: &mut Vec<u8>, name: &str) {
    push_string(out, name);
    out.push(b':');
}

fn push_string(out: &mut Vec<u8>, text: &str) {
    Escape::Json.push_quoted(out, text);
}
