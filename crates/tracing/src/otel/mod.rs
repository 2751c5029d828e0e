//! Masking at the exporter, for what reaches OpenTelemetry without passing through a layer.

mod attributes;
mod logs;
mod spans;

use opentelemetry_sdk::logs::SdkLogRecord;
use sigilo_redact::Redactor;

use crate::error::or_stop;
use crate::mask::Masker;

/// Wraps a span exporter or a log exporter, and masks all that it is given.
///
/// `set_attribute`, `add_event` and OpenTelemetry's own API bypass every layer, but not this.
///
/// ```
/// # use opentelemetry_sdk::trace::{SdkTracerProvider, SpanExporter};
/// # fn provider(exporter: impl SpanExporter + 'static) -> SdkTracerProvider {
/// use sigilo_tracing::RedactedExporter;
///
/// SdkTracerProvider::builder().with_batch_exporter(RedactedExporter::new(exporter)).build()
/// # }
/// ```
#[derive(Debug)]
pub struct RedactedExporter<E> {
    inner: E,
    masker: Masker,
    blank_record: SdkLogRecord,
}

impl<E> RedactedExporter<E> {
    /// Masks as `sigilo.toml` says.
    ///
    /// # Panics
    ///
    /// If `sigilo.toml` is invalid.
    #[track_caller]
    pub fn new(exporter: E) -> Self {
        Self::with_masker(exporter, or_stop(Masker::shared()))
    }

    /// Masks with `redactor`.
    pub fn with_redactor(exporter: E, redactor: Redactor) -> Self {
        Self::with_masker(exporter, Masker::new(redactor))
    }

    fn with_masker(inner: E, masker: Masker) -> Self {
        Self { inner, masker, blank_record: logs::blank_record() }
    }
}
