//! `RUST_LOG=warn` would turn off the `info` span that names the tool, and the audit would lose it.

use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Interest, LevelFilter, Metadata, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::{LookupSpan, SpanRef};

use super::{is_on, tool};

/// During an audit, lets every span with a tool field through, without adding it to the log.
pub(crate) struct KeepToolSpans(pub(crate) EnvFilter);

/// Marks a span that the filter would have turned off.
struct Unlogged;

#[inline]
pub(crate) fn is_logged<'a, S: LookupSpan<'a>>(span: &SpanRef<'a, S>) -> bool {
    !is_kept(span.metadata()) || span.extensions().get::<Unlogged>().is_none()
}

#[inline]
fn is_kept(metadata: &Metadata<'_>) -> bool {
    is_on() && tool::is_declared_by(metadata)
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for KeepToolSpans {
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        let interest = Layer::<S>::register_callsite(&self.0, metadata);
        if is_kept(metadata) { Interest::always() } else { interest }
    }

    fn enabled(&self, metadata: &Metadata<'_>, context: Context<'_, S>) -> bool {
        self.0.enabled(metadata, context) || is_kept(metadata)
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        if is_on() { Some(LevelFilter::TRACE) } else { self.0.max_level_hint() }
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        if is_kept(attributes.metadata())
            && !self.0.enabled(attributes.metadata(), context.clone())
            && let Some(span) = context.span(id)
        {
            span.extensions_mut().insert(Unlogged);
        }
        self.0.on_new_span(attributes, id, context);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        self.0.on_record(id, values, context);
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        self.0.on_enter(id, context);
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        self.0.on_exit(id, context);
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        self.0.on_close(id, context);
    }
}
