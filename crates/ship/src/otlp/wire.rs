//! The part of OTLP's protobuf messages that logs need. The tests read them with the official types.

use prost::Message;
use sigilo_core::Severity;

use crate::ocsf::{self, Record};

#[derive(Message)]
struct Request {
    #[prost(message, repeated, tag = "1")]
    resource_logs: Vec<ResourceLogs>,
}

#[derive(Message)]
struct ResourceLogs {
    #[prost(message, required, tag = "1")]
    resource: Resource,
    #[prost(message, required, tag = "2")]
    scope_logs: ScopeLogs,
}

#[derive(Message)]
struct Resource {
    #[prost(message, repeated, tag = "1")]
    attributes: Vec<KeyValue>,
}

#[derive(Message)]
struct ScopeLogs {
    #[prost(message, required, tag = "1")]
    scope: Scope,
    #[prost(message, repeated, tag = "2")]
    log_records: Vec<LogRecord>,
}

#[derive(Message)]
struct Scope {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    version: String,
}

#[derive(Message)]
struct LogRecord {
    #[prost(fixed64, tag = "1")]
    time_unix_nano: u64,
    #[prost(int32, tag = "2")]
    severity_number: i32,
    #[prost(string, tag = "3")]
    severity_text: String,
    #[prost(message, required, tag = "5")]
    body: AnyValue,
    #[prost(message, repeated, tag = "6")]
    attributes: Vec<KeyValue>,
    #[prost(fixed64, tag = "11")]
    observed_time_unix_nano: u64,
    #[prost(string, tag = "12")]
    event_name: String,
}

#[derive(Message)]
struct KeyValue {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(message, required, tag = "2")]
    value: AnyValue,
}

#[derive(Message)]
struct AnyValue {
    /// Optional, so that an empty string is still written as one.
    #[prost(string, optional, tag = "1")]
    string_value: Option<String>,
}

#[derive(Message)]
pub(super) struct Response {
    #[prost(message, required, tag = "1")]
    pub partial_success: PartialSuccess,
}

#[derive(Message)]
pub(super) struct PartialSuccess {
    #[prost(uint64, tag = "1")]
    pub rejected_log_records: u64,
    #[prost(string, tag = "2")]
    pub error_message: String,
}

/// `google.rpc.Status`, the body of a failure.
#[derive(Message)]
pub(super) struct Status {
    #[prost(string, tag = "2")]
    pub message: String,
}

/// Each run of one machine's records is a resource, to which `extra` attributes are added.
pub(super) fn request(records: &[Record], extra: &[(String, String)]) -> Vec<u8> {
    let now = nanoseconds(jiff::Timestamp::now());
    let resource_logs = records.chunk_by(|a, b| a.machine == b.machine).map(|records| {
        let own = [
            ("service.name", "sigilo"),
            ("service.version", env!("CARGO_PKG_VERSION")),
            ("host.name", &records[0].machine),
        ];
        let own = own.into_iter().filter(|(key, _)| extra.iter().all(|(given, _)| given != key));
        let attributes =
            own.chain(extra.iter().map(|(key, value)| (&**key, &**value))).map(attribute).collect();
        let scope = Scope { name: "sigilo.ocsf".into(), version: ocsf::VERSION.into() };
        let log_records = records.iter().map(|record| log_record(record, now)).collect();
        ResourceLogs {
            resource: Resource { attributes },
            scope_logs: ScopeLogs { scope, log_records },
        }
    });
    Request { resource_logs: resource_logs.collect() }.encode_to_vec()
}

fn log_record(record: &Record, now: u64) -> LogRecord {
    let (severity_number, severity_text) = match record.severity {
        None => (9, "INFO"),
        Some(Severity::Low) => (10, "INFO2"),
        Some(Severity::Medium) => (13, "WARN"),
        Some(Severity::High) => (17, "ERROR"),
    };
    LogRecord {
        time_unix_nano: nanoseconds(record.time),
        severity_number,
        severity_text: severity_text.into(),
        body: AnyValue { string_value: Some(record.json.clone()) },
        attributes: vec![attribute(("log.record.uid", &record.uid))],
        observed_time_unix_nano: now,
        event_name: format!("sigilo.{}", record.kind),
    }
}

fn attribute((key, value): (&str, &str)) -> KeyValue {
    KeyValue { key: key.into(), value: AnyValue { string_value: Some(value.into()) } }
}

/// Zero stands for an unknown time.
fn nanoseconds(time: jiff::Timestamp) -> u64 {
    time.as_nanosecond().try_into().unwrap_or(0)
}
