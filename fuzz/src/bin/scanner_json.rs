//! JSON stays JSON of the same shape, whatever its strings hold and however often it is escaped.

#![no_main]

use std::sync::LazyLock;

use serde_json::{Value, json};
use sigilo_fuzz::{log_lines, sow};
use sigilo_redact::Redactor;

static REDACTOR: LazyLock<Redactor> = LazyLock::new(Redactor::default);

libfuzzer_sys::fuzz_target!(init: sow(log_lines()), |bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let as_message = json!({"level": 3, "message": text, "tags": [text, 1]});
    stays_json(&as_message.to_string(), 0);
    stays_json(&format!("{as_message:#}"), 0);
    if serde_json::from_str::<Value>(&text).is_ok_and(|it| it.is_object() || it.is_array()) {
        (0..3).for_each(|depth| stays_json(&text, depth));
    }
});

/// Masks the document as a string inside `depth` others.
fn stays_json(document: &str, depth: usize) {
    let text = (0..depth).fold(document.to_owned(), |inner, _| json!({"log": inner}).to_string());
    let masked = REDACTOR.redact(&text);
    let unwrap = |outer: String, _| {
        Some(serde_json::from_str::<Value>(&outer).ok()?["log"].as_str()?.to_owned())
    };
    let after = (0..depth).try_fold(masked.to_string(), unwrap);
    let after = after.and_then(|after| serde_json::from_str(&after).ok());
    let before = serde_json::from_str(document).unwrap();
    assert!(after.is_some_and(|after| has_shape(&before, &after)), "JSON broke:\n{text}\n{masked}");
}

fn has_shape(before: &Value, after: &Value) -> bool {
    match (before, after) {
        // A key may be personal too, and two such keys may get one mask.
        (Value::Object(before), Value::Object(after)) if !before.keys().eq(after.keys()) => {
            after.keys().all(|key| before.contains_key(key) || key.contains('['))
        }
        (Value::Object(before), Value::Object(after)) => {
            before.values().zip(after.values()).all(|(before, after)| has_shape(before, after))
        }
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            before.iter().zip(after).all(|(before, after)| has_shape(before, after))
        }
        (Value::Object(_) | Value::Array(_) | Value::Null, _) => before == after,
        _ => before == after || after.is_string(),
    }
}
