//! The ledger's events in the Open Cybersecurity Schema Framework, version 1.8.

mod class;
mod file;
mod findings;
mod json;
mod network;
mod operations;

use std::sync::Arc;

pub use file::OcsfFile;
use jiff::Timestamp;
use json::{Object, Term};
use serde_json::Value;
use sigilo_core::event::{Actor, Body, Event, EventType, Process, describe};
use sigilo_core::text::shortened;
use sigilo_core::text::without_tokens;
use sigilo_core::{Origin, Severity};
use sigilo_ledger::Stored;

use crate::alert::Alert;

pub(crate) const VERSION: &str = "1.8.0";
const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// What the brief form keeps of a string, in characters, and of a list.
const BRIEF_TEXT: usize = 256;
const BRIEF_LIST: usize = 16;

/// One OCSF event, with what its carrier needs to know of it. It depends on nothing but the stored event.
pub(crate) struct Record {
    pub json: String,
    pub uid: String,
    pub kind: String,
    pub time: Timestamp,
    pub machine: Arc<str>,
    pub severity: Option<Severity>,
}

/// What the mapping of each class works from.
struct Source<'a> {
    record: &'a Record,
    event: &'a Event,
    alert: Option<Alert>,
}

impl Record {
    pub fn of(ledger: &str, stored: &Stored, keeps_tokens: bool) -> Self {
        let event = stored.event().ok();
        let origin = event.as_ref().map_or_else(
            || serde_json::from_str(&stored.json).unwrap_or_default(),
            |event| event.origin.clone(),
        );
        let body = event.as_ref().map(|event| &event.body);
        let alert = body.and_then(Alert::of);
        let is_digest = matches!(body, Some(Body::Novel(novel)) if novel.digest);
        let mut record = Self {
            json: String::new(),
            uid: format!("{ledger}:{}", stored.position),
            kind: without_tokens(stored.kind()).into(),
            time: stored.time,
            machine: without_tokens(&origin.machine).into(),
            severity: alert.map(|alert| alert.severity).or(is_digest.then_some(Severity::Low)),
        };
        record.json = written(stored.json.len(), |out| {
            record.write_start(out, Some(stored.position), &origin);
            out.put("is_alert", alert.is_some());
            match &event {
                Some(event) => Source { record: &record, event, alert }.write(out),
                None => {
                    out.classify(class::BASE_EVENT, Term(99, "Other"));
                    out.put(
                        "message",
                        format_args!(
                            "{}: an event that Sigilo {RELEASE} does not know",
                            record.kind
                        ),
                    );
                }
            }
            out.object("unmapped", |out| write_own_fields(out, &origin, body, keeps_tokens));
            // An incident holds the controller's answers to the regulator, and a definition is kept unmasked.
            out.put(
                "raw_data",
                (!matches!(stored.event_type(), Some(EventType::Incident | EventType::Definition)))
                    .then_some(&stored.json),
            );
        });
        if !keeps_tokens {
            record.json = without_tokens(&record.json).into_owned();
        }
        record
    }

    /// Says that something did not reach a SIEM. It holds no outside text but the name of this machine.
    pub fn notice(uid: String, message: &str) -> Self {
        let origin = Origin::here();
        let (time, machine) = (Timestamp::now(), origin.machine.clone());
        let severity = Some(Severity::Medium);
        let mut record =
            Self { json: String::new(), uid, kind: "refused".into(), time, machine, severity };
        record.json = written(0, |out| {
            record.write_start(out, None, &origin);
            out.classify(class::APPLICATION_ERROR, class::GENERAL_ERROR)
                .term("status", class::FAILURE);
            out.put("is_alert", true).put("message", message);
        });
        record
    }

    /// Without the stored event, and with long strings and lists cut.
    pub fn brief(&self) -> Self {
        let mut event: Value = serde_json::from_str(&self.json).expect("a record is JSON");
        event.as_object_mut().map(|members| members.remove("raw_data"));
        cut(&mut event);
        event["metadata"]["is_truncated"] = true.into();
        let (uid, kind, machine) = (self.uid.clone(), self.kind.clone(), self.machine.clone());
        Self { json: event.to_string(), uid, kind, machine, ..*self }
    }

    /// The uid comes first, so that no two lines start alike.
    fn write_start(&self, out: &mut Object<'_>, position: Option<u64>, origin: &Origin) {
        let extra = match EventType::named(&self.kind) {
            Some(EventType::Incident) => Some("incident"),
            Some(EventType::Call | EventType::Listed) => Some("ai_operation"),
            _ => None,
        };
        let profiles: Vec<_> =
            ["host", "container", "security_control"].into_iter().chain(extra).collect();
        out.object("metadata", |out| {
            out.put("uid", &self.uid).put("sequence", position).put("event_code", &self.kind);
            out.put("correlation_uid", origin.run.as_deref());
            out.put("version", VERSION).put("profiles", profiles).object("product", |out| {
                out.put("name", "Sigilo").put("vendor_name", "Sigilo").put("version", RELEASE);
            });
        });
        out.put("time", self.time.as_millisecond()).severity(self.severity).object(
            "device",
            |out| {
                out.put("hostname", &*origin.machine).put("type_id", 0);
                out.object("container", |out| _ = out.put("uid", origin.container.as_deref()));
            },
        );
    }
}

impl Source<'_> {
    fn write(&self, out: &mut Object<'_>) {
        let body = &self.event.body;
        out.put("message", format_args!("{}: {}", self.record.kind, describe(body)));
        match body {
            Body::Start { what, release } => {
                self.lifecycle(out, Term(3, "Start"), what, Some(release))
            }
            Body::Stop { what } => self.lifecycle(out, Term(4, "Stop"), what, None),
            Body::Alive { what } => self.lifecycle(out, Term(99, "Alive"), what, None),
            Body::Watching(watching) => self.watching(out, watching),
            Body::Gap(gap) => self.gap(out, gap),
            Body::Masked(data) => self.data(out, data, "Personal data masked", class::CORRECTED),
            Body::Observed(data) => self.data(out, data, "Personal data passed", class::LOGGED),
            Body::Exposed(data) => {
                self.data(out, data, "Personal data in the clear", class::DETECTED)
            }
            Body::Blocked(data) => {
                self.data(out, data, "Personal data in a refused call", class::BLOCKED)
            }
            Body::Call(call) => self.call(out, call),
            Body::Outbound(sum) => self.outbound(out, sum),
            Body::Scan(file) => self.scan(out, file),
            Body::Novel(novel) => self.novel(out, novel),
            Body::Connections(sum) => self.connections(out, sum),
            Body::Baseline(change) => self.baseline(out, change),
            Body::Learning(learning) => self.learning(out, learning),
            Body::Drift(drift) => self.drift(out, drift),
            Body::Updated(updated) => self.updated(out, updated),
            Body::Definition(form) => self.definition(out, form),
            Body::Listed(listed) => self.listed(out, listed),
            Body::Approval(approval) => self.approval(out, approval),
            Body::Incident(change) => self.incident(out, change),
            Body::Prune { .. } => self.prune(out),
            Body::Unsigned { .. }
            | Body::ClockJump { .. }
            | Body::Fork { .. }
            | Body::Rotation(_) => self.integrity(out),
        }
    }

    /// Who acted: the agent or else its server, and where known the account and the process.
    fn actor(&self, out: &mut Object<'_>, person: Option<&Actor>, process: Option<&Process>) {
        let Origin { agent, server, .. } = &self.event.origin;
        let person = person.filter(|person| person.by.is_some() || person.uid.is_some());
        out.object("actor", |out| {
            // Some classes require an actor.
            let name = agent.as_deref().or(server.as_deref());
            out.put("app_name", name.or(person.is_none().then_some("unknown")));
            if let Some(person) = person {
                out.object("user", |out| write_user(out, person));
            }
            if let Some(Process { pid: Some(pid), name, .. }) = process {
                out.object("process", |out| _ = out.put("pid", pid).put("name", name));
            }
        });
    }

    /// For an event that sums up what happened from `since` on.
    fn period(&self, out: &mut Object<'_>, since: Timestamp) {
        out.put("start_time", since.as_millisecond())
            .put("end_time", self.event.time.as_millisecond());
    }
}

/// Under sudo the name and the number are of different accounts, so only one is given.
fn write_user(out: &mut Object<'_>, person: &Actor) {
    out.put("name", &person.by)
        .put("uid", person.uid.filter(|_| person.by.is_none()).map(|uid| uid.to_string()));
}

/// What OCSF has no place for. Each name always holds one type of value, as indexes need.
fn write_own_fields(
    out: &mut Object<'_>,
    origin: &Origin,
    body: Option<&Body>,
    keeps_tokens: bool,
) {
    out.put("agent", origin.agent.as_deref()).put("server", origin.server.as_deref());
    if let Some(data) = body.and_then(Body::data) {
        out.put("tool", &data.tool).put("subjects", data.subjects.len());
        if keeps_tokens {
            let tokens: Vec<_> =
                data.subjects.iter().flat_map(|subject| subject.pseudonyms()).collect();
            out.put("tokens", tokens).put("key_id", &data.key_id);
        }
    }
    match body {
        Some(Body::Outbound(sum)) => _ = out.put("tool", &sum.tool),
        Some(Body::Gap(gap)) => _ = out.put("lost", gap.lost),
        Some(Body::Incident(change)) => {
            let affected = &change.detail["assessment"]["affected"];
            out.put("subjects", affected["floor"].as_u64());
        }
        _ => {}
    }
}

fn written(stored_length: usize, fill: impl FnOnce(&mut Object<'_>)) -> String {
    let mut json = Vec::with_capacity(1536 + stored_length * 3 / 2);
    Object::write(&mut json, fill);
    String::from_utf8(json).expect("JSON is UTF-8")
}

fn cut(value: &mut Value) {
    match value {
        Value::String(text) => *text = shortened(text, BRIEF_TEXT),
        Value::Array(items) => {
            items.truncate(BRIEF_LIST);
            items.iter_mut().for_each(cut);
        }
        Value::Object(members) => members.values_mut().for_each(cut),
        _ => {}
    }
}
