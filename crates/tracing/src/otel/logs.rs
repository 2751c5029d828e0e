use std::time::Duration;

use opentelemetry::Key;
use opentelemetry::logs::{AnyValue, LogRecord, Logger, LoggerProvider, Severity};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::logs::{LogBatch, LogExporter, SdkLogRecord, SdkLoggerProvider};
use sigilo_redact::Field;

use super::RedactedExporter;
use super::attributes::{masked_key, masked_resource, masked_scope};
use crate::audit::{Findings, is_tool_field};
use crate::mask::{Masker, changed};

impl<E: LogExporter> LogExporter for RedactedExporter<E> {
    async fn export(&self, batch: LogBatch<'_>) -> OTelSdkResult {
        let masked: Vec<_> = batch
            .iter()
            .map(|(record, scope)| (self.audited_record(record), masked_scope(&self.masker, scope)))
            .collect();
        let borrowed: Vec<_> = masked.iter().map(|(record, scope)| (record, scope)).collect();
        self.inner.export(LogBatch::new(&borrowed)).await
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.inner.set_resource(&masked_resource(&self.masker, resource));
    }

    fn event_enabled(&self, level: Severity, target: &str, name: Option<&str>) -> bool {
        self.inner.event_enabled(level, target, name)
    }

    fn shutdown(&self) -> OTelSdkResult {
        self.inner.shutdown()
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.inner.shutdown_with_timeout(timeout)
    }
}

impl<E> RedactedExporter<E> {
    fn audited_record(&self, record: &SdkLogRecord) -> SdkLogRecord {
        let (masked, findings) = Findings::of(|| self.masked_record(record));
        findings.send_exported(|| {
            masked.attributes_iter().find_map(|(key, value)| match value {
                AnyValue::String(name) if is_tool_field(key.as_str()) => Some(name.as_str().into()),
                _ => None,
            })
        });
        masked
    }

    /// A record's attributes can be added to but not changed, so it is copied part by part.
    fn masked_record(&self, record: &SdkLogRecord) -> SdkLogRecord {
        let mut masked = self.blank_record.clone();
        if let Some(name) = record.event_name() {
            masked.set_event_name(name);
        }
        if let Some(target) = record.target() {
            masked.set_target(self.masker.plain_text(target).into_owned());
        }
        if let Some(time) = record.timestamp() {
            masked.set_timestamp(time);
        }
        if let Some(time) = record.observed_timestamp() {
            masked.set_observed_timestamp(time);
        }
        if let Some(trace) = record.trace_context() {
            masked.set_trace_context(trace.trace_id, trace.span_id, trace.trace_flags);
        }
        if let Some(text) = record.severity_text() {
            masked.set_severity_text(text);
        }
        if let Some(number) = record.severity_number() {
            masked.set_severity_number(number);
        }
        let root = Place { masker: &self.masker, key: "", hints: Vec::new() };
        if let Some(body) = record.body() {
            masked.set_body(root.masked(body));
        }
        let attributes = record.attributes_iter().map(|(key, value)| (key, value));
        masked.add_attributes(root.masked_entries(attributes.collect()));
        masked
    }
}

/// Only a logger can make a record.
pub(super) fn blank_record() -> SdkLogRecord {
    let provider = SdkLoggerProvider::builder().with_resource(Resource::builder_empty().build());
    provider.build().logger(env!("CARGO_PKG_NAME")).create_log_record()
}

/// Where in a record's nested maps a value sits.
struct Place<'a> {
    masker: &'a Masker,
    key: &'a str,
    /// What the keys that lead here say, outermost first.
    hints: Vec<Field>,
}

impl Place<'_> {
    fn masked(&self, value: &AnyValue) -> AnyValue {
        let masker = self.masker;
        let masked = match value {
            AnyValue::Boolean(flag) => self.first(|hint| masker.number(hint, flag, 0.0)),
            AnyValue::Int(number) => self.first(|hint| masker.number(hint, number, *number as f64)),
            AnyValue::Double(number) => self.first(|hint| masker.number(hint, number, *number)),
            AnyValue::String(text) => self.masked_text(text.as_str()),
            AnyValue::Bytes(bytes) => {
                let masked = self.hints().fold(bytes.to_vec(), |bytes, hint| {
                    changed(masker.bytes(hint, &bytes)).unwrap_or(bytes)
                });
                Some(AnyValue::Bytes(Box::new(masked)))
            }
            AnyValue::ListAny(items) => Some(items.iter().map(|item| self.masked(item)).collect()),
            AnyValue::Map(map) => Some(self.masked_entries(map.iter().collect()).collect()),
            newer_kind => self.masked_text(&format!("{newer_kind:?}")),
        };
        masked.unwrap_or_else(|| value.clone())
    }

    fn masked_entries(
        &self,
        entries: Vec<(&Key, &AnyValue)>,
    ) -> impl Iterator<Item = (Key, AnyValue)> {
        // A key such as `name` is personal under `customer`, and not under `tool`.
        let path = |key: &Key| match self.key {
            "" => key.to_string(),
            parent => format!("{parent}.{key}"),
        };
        let paths: Vec<_> = entries.iter().map(|(key, _)| path(key)).collect();
        let hints = self.masker.hints(paths.iter().map(String::as_str));
        entries.into_iter().zip(hints).map(|((key, value), hint)| {
            let mut hints = self.hints.clone();
            hints.extend((!hint.is_plain()).then_some(hint));
            let place = Place { masker: self.masker, key: key.as_str(), hints };
            (masked_key(self.masker, key), place.masked(value))
        })
    }

    /// Innermost first, since the nearest key gives the most exact label.
    fn hints(&self) -> impl Iterator<Item = Field> {
        self.hints.iter().rev().copied().chain(self.hints.is_empty().then_some(Field::PLAIN))
    }

    fn first(&self, mask: impl Fn(Field) -> Option<String>) -> Option<AnyValue> {
        self.hints().find_map(mask).map(AnyValue::from)
    }

    /// Every key has its say: one may mask a part of the text, and an outer one all of it.
    fn masked_text(&self, text: &str) -> Option<AnyValue> {
        let masked = self.hints().fold(None, |masked: Option<String>, hint| {
            changed(self.masker.text(hint, masked.as_deref().unwrap_or(text))).or(masked)
        });
        masked.map(AnyValue::from)
    }
}
