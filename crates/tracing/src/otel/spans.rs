use std::time::Duration;

use opentelemetry::trace::{SpanContext, Status, TraceState};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SpanData, SpanExporter};

use super::RedactedExporter;
use super::attributes::{mask_attributes, mask_text, masked_resource, masked_scope};
use crate::audit::{Findings, is_tool_field};
use crate::mask::{Masker, changed};

impl<E: SpanExporter> SpanExporter for RedactedExporter<E> {
    fn export(&self, mut batch: Vec<SpanData>) -> impl Future<Output = OTelSdkResult> + Send {
        batch.iter_mut().for_each(|span| mask_span(&self.masker, span));
        self.inner.export(batch)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.inner.set_resource(&masked_resource(&self.masker, resource));
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.inner.force_flush()
    }

    fn shutdown(&self) -> OTelSdkResult {
        self.inner.shutdown()
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.inner.shutdown_with_timeout(timeout)
    }
}

/// To the audit, the span is one record and each of its events another.
fn mask_span(masker: &Masker, span: &mut SpanData) {
    let ((), findings) = Findings::of(|| {
        mask_text(masker, &mut span.name);
        mask_attributes(masker, &mut span.attributes);
        mask_trace_state(masker, &mut span.span_context);
        for link in &mut span.links.links {
            mask_attributes(masker, &mut link.attributes);
            mask_trace_state(masker, &mut link.span_context);
        }
        if let Status::Error { description } = &mut span.status {
            mask_text(masker, description);
        }
    });
    let tool = || {
        let named = span.attributes.iter().find(|attribute| is_tool_field(attribute.key.as_str()));
        Some(named?.value.as_str().into())
    };
    findings.send_exported(tool);
    for event in &mut span.events.events {
        let ((), findings) = Findings::of(|| {
            mask_text(masker, &mut event.name);
            mask_attributes(masker, &mut event.attributes);
        });
        findings.send_exported(tool);
    }
    span.instrumentation_scope = masked_scope(masker, &span.instrumentation_scope);
}

/// The trace state is copied from the caller's header. If its mask does not parse, it is dropped.
fn mask_trace_state(masker: &Masker, context: &mut SpanContext) {
    if let Some(masked) = changed(masker.plain_text(&context.trace_state().header())) {
        *context = SpanContext::new(
            context.trace_id(),
            context.span_id(),
            context.trace_flags(),
            context.is_remote(),
            masked.parse().unwrap_or(TraceState::NONE),
        );
    }
}
