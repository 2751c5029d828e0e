#![cfg(feature = "opentelemetry")]

mod common;

use std::io::Write;
use std::time::SystemTime;

use common::{CPF, CPF_NUMBER, Output, assert_has, assert_no_cpf, failure, redactor};
use opentelemetry::logs::{AnyValue, LogRecord, Logger, LoggerProvider, Severity};
use opentelemetry::trace::{
    Span, SpanContext, Status, TraceContextExt, TraceFlags, Tracer, TracerProvider,
};
use opentelemetry::{Array, InstrumentationScope, KeyValue, SpanId, TraceId, Value};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::logs::{LogBatch, LogExporter, SdkLoggerProvider};
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use sigilo_tracing::RedactedExporter;
use sigilo_tracing::prelude::*;
use tracing::{Dispatch, error, info_span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry;

/// Writes down everything that it is given, so that no part of it goes unchecked.
#[derive(Clone, Debug, Default)]
struct Dump(Output);

impl Dump {
    fn note(&self, what: &dyn std::fmt::Debug) -> OTelSdkResult {
        writeln!(self.0.clone(), "{what:?}").unwrap();
        Ok(())
    }

    fn masked(&self) -> RedactedExporter<Self> {
        RedactedExporter::with_redactor(self.clone(), redactor())
    }
}

impl SpanExporter for Dump {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.note(&batch)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.note(resource).unwrap();
    }
}

impl LogExporter for Dump {
    async fn export(&self, batch: LogBatch<'_>) -> OTelSdkResult {
        self.note(&batch)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.note(resource).unwrap();
    }
}

fn attribute() -> KeyValue {
    KeyValue::new("detail", CPF)
}

fn resource() -> Resource {
    Resource::builder_empty().with_service_name("hr-server").with_attribute(attribute()).build()
}

fn scope() -> InstrumentationScope {
    InstrumentationScope::builder("test").with_version("1.2").with_attributes([attribute()]).build()
}

#[test]
fn the_layer_is_masked_and_still_found_by_downcast() {
    let wrappers: [fn(_) -> Dispatch; 2] = [
        |tracer| {
            let layer = tracing_opentelemetry::layer().with_tracer(tracer);
            registry().with(layer.redacted_with(redactor())).into()
        },
        |tracer| {
            let layer = tracing_opentelemetry::layer().with_tracer(tracer);
            registry().with(layer).redacted_with(redactor()).into()
        },
    ];
    for wrap in wrappers {
        let dump = Dump::default();
        let provider = SdkTracerProvider::builder().with_simple_exporter(dump.clone()).build();
        tracing::dispatcher::with_default(&wrap(provider.tracer("test")), || {
            let span = info_span!("call", otel.name = format!("GET {CPF}"), id = CPF_NUMBER);
            assert!(span.context().span().span_context().is_valid());
            span.in_scope(|| error!(error = failure(&["refused", CPF]), "no match for {CPF}"));
        });
        assert_no_cpf(&dump.0.text());
        assert_has(&dump.0.text(), r#"name: "GET [CPF]""#);
        assert_has(&dump.0.text(), "no match for [CPF]");
    }
}

#[test]
fn every_part_of_a_span_is_masked() {
    let dump = Dump::default();
    let provider = SdkTracerProvider::builder().with_resource(resource());
    let provider = provider.with_simple_exporter(dump.masked()).build();
    let mut span = provider.tracer_with_scope(scope()).start(format!("GET /people/{CPF}"));
    span.set_attributes([
        attribute(),
        KeyValue::new(format!("seen.{CPF_NUMBER}"), true),
        KeyValue::new("integer", CPF_NUMBER as i64),
        KeyValue::new("float", CPF_NUMBER as f64),
        KeyValue::new("integers", Value::Array(Array::I64(vec![7, CPF_NUMBER as i64]))),
        KeyValue::new("floats", Value::Array(Array::F64(vec![CPF_NUMBER as f64]))),
        KeyValue::new("texts", Value::Array(Array::String(vec![CPF.into()]))),
        KeyValue::new("db.password", "tulip"),
        KeyValue::new("http.response.status_code", 422),
    ]);
    span.add_event(format!("looked up {CPF}"), vec![attribute()]);
    let state = format!("vendor={CPF}").parse().unwrap();
    let other =
        SpanContext::new(TraceId::from(1), SpanId::from(2), TraceFlags::SAMPLED, true, state);
    span.add_link(other, vec![attribute()]);
    span.set_status(Status::error(format!("refused {CPF}")));
    span.end();

    let text = dump.0.text();
    assert_no_cpf(&text);
    assert!(!text.contains("tulip"), "{text}");
    for kept in ["GET /people/[CPF]", "looked up [CPF]", "refused [CPF]", "I64(422)", "hr-server"] {
        assert_has(&text, kept);
    }
    assert_has(&text, r#"String([Owned("7"), Owned("[CPF]")])"#);
}

/// Exports a record that has all its parts, with `value` in each place that can hold one.
fn exported_log(exporter: impl LogExporter + 'static, value: &'static str, number: i64) {
    let provider = SdkLoggerProvider::builder().with_resource(Resource::builder_empty().build());
    let logger = provider.with_simple_exporter(exporter).build().logger("test");
    let mut record = logger.create_log_record();
    record.set_event_name("lookup");
    record.set_target(value);
    record.set_timestamp(SystemTime::UNIX_EPOCH);
    record.set_observed_timestamp(SystemTime::UNIX_EPOCH);
    record.set_trace_context(TraceId::from(1), SpanId::from(2), Some(TraceFlags::SAMPLED));
    record.set_severity_text("WARN");
    record.set_severity_number(Severity::Warn);
    record.set_body(AnyValue::from_iter([("items", AnyValue::from_iter([value]))]));
    record.add_attribute(value, true);
    record.add_attribute("integer", number);
    record.add_attribute("float", number as f64);
    record.add_attribute("raw", value.as_bytes());
    logger.emit(record);
}

#[test]
fn a_clean_log_record_is_unchanged() {
    let (masked, raw) = (Dump::default(), Dump::default());
    exported_log(masked.masked(), "clean", 7);
    exported_log(raw.clone(), "clean", 7);
    assert_has(&raw.0.text(), "clean");
    assert_eq!(masked.0.text(), raw.0.text());
}

#[test]
fn every_part_of_a_log_record_is_masked() {
    let dump = Dump::default();
    exported_log(dump.masked(), CPF, CPF_NUMBER as i64);
    assert_no_cpf(&dump.0.text());
    assert_has(&dump.0.text(), &format!("Bytes({:?})", b"[CPF]"));
}

#[test]
fn a_key_covers_all_that_is_nested_under_it() {
    let dump = Dump::default();
    let provider = SdkLoggerProvider::builder().with_resource(resource());
    let logger = provider.with_simple_exporter(dump.masked()).build().logger_with_scope(scope());
    let mut record = logger.create_log_record();
    record
        .add_attribute("password", AnyValue::from_iter([("old", AnyValue::from_iter(["tulip"]))]));
    record.add_attribute("tool", AnyValue::from_iter([("name", "get_weather")]));
    logger.emit(record);

    let text = dump.0.text();
    assert_no_cpf(&text);
    assert!(!text.contains("tulip"), "{text}");
    assert_has(&text, "get_weather");
}
