//! Which events may come in from the spool or a log, where nothing has signed them, and in what form.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use sigilo_core::event::{self, Body, Event, GapCause};
use sigilo_redact::Redactor;

use crate::Error;

/// Members that are no free text, and a definition's, whose hash covers it.
const UNMASKED: [&str; 7] = ["id", "ip", "json", "key_id", "since", "time", "type"];

#[derive(Deserialize)]
struct Version {
    sigilo: u32,
}

/// `None` unless the line is an event that a program may have had to leave outside the ledger.
pub(crate) fn parse(line: &[u8]) -> Result<Option<Event>, Error> {
    let event = serde_json::from_slice::<Event>(line).ok();
    let version = event
        .as_ref()
        .map(|event| event.version)
        .or_else(|| Some(serde_json::from_slice::<Version>(line).ok()?.sigilo));
    if let Some(version) = version.filter(|&version| version > event::VERSION) {
        return Err(Error::NewerEvent(version));
    }
    Ok(event.filter(is_admitted))
}

/// The event with each of its texts masked. `None` if it is then no event.
pub(crate) fn masked(mut event: Event, redactor: &Redactor) -> Option<Event> {
    // Subjects are typed, and may be thousands.
    let subjects = event.body.data_mut().map(|data| std::mem::take(&mut data.subjects));
    let mut members = serde_json::to_value(&event).ok()?;
    if mask_texts(&mut members, redactor) {
        event = serde_json::from_value(members).ok()?;
    }
    if let Some((data, subjects)) = event.body.data_mut().zip(subjects) {
        data.subjects = subjects;
    }
    Some(event)
}

/// What the ledger says of itself is refused, since a `prune` from outside would cover for a deletion. So is whatever
/// would hold other events back from pruning for good.
fn is_admitted(event: &Event) -> bool {
    let holds_back =
        event.keep_until.is_some() || event.refers_to.iter().any(|name| name.starts_with('#'));
    let is_key_id = |id: &str| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    !holds_back
        && match &event.body {
            Body::Prune { .. }
            | Body::Unsigned { .. }
            | Body::ClockJump { .. }
            | Body::Fork { .. }
            | Body::Rotation(_)
            | Body::Incident(_) => false,
            Body::Gap(gap) => gap.cause != GapCause::LedgerLost,
            body => body.data().is_none_or(|data| is_key_id(&data.key_id)),
        }
}

/// Returns whether anything changed.
fn mask_texts(value: &mut Value, redactor: &Redactor) -> bool {
    let mut has_changed = false;
    match value {
        Value::String(text) => {
            if let Cow::Owned(masked) = redactor.redact(text) {
                *text = masked;
                has_changed = true;
            }
        }
        Value::Array(items) => {
            for item in items {
                has_changed |= mask_texts(item, redactor);
            }
        }
        Value::Object(members) => {
            for (name, member) in members {
                has_changed |= !UNMASKED.contains(&name.as_str()) && mask_texts(member, redactor);
            }
        }
        _ => {}
    }
    has_changed
}
