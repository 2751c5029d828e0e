use sigilo_redact::Redactor;
use tracing_core::span::{Attributes, Current, Id, Record};
use tracing_core::{Dispatch, Event, Interest, LevelFilter, Metadata, Subscriber};
use tracing_subscriber::registry::LookupSpan;

use super::downcast::forward_downcast_raw;
use super::{with_masked_attributes, with_masked_event, with_masked_record};
use crate::audit::{self, Witness};
use crate::error::or_stop;
use crate::mask::Masker;

/// Adds `.redacted()` to a finished subscriber. [`init_with`](crate::init_with) also installs it.
pub trait RedactSubscriber: Subscriber + for<'a> LookupSpan<'a> + Sized {
    /// Masks each event once, for all of the subscriber's layers, as `sigilo.toml` says.
    ///
    /// # Panics
    ///
    /// If `sigilo.toml` is invalid.
    #[track_caller]
    fn redacted(self) -> RedactedSubscriber<Self> {
        RedactedSubscriber::new(self, or_stop(Masker::shared()))
    }

    /// Masks each event once, for all of the subscriber's layers, with `redactor`.
    fn redacted_with(self, redactor: Redactor) -> RedactedSubscriber<Self> {
        RedactedSubscriber::new(self, Masker::new(redactor))
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> RedactSubscriber for S {}

/// A subscriber whose layers all see masked values. Made by [`RedactSubscriber::redacted`].
///
/// A layer added on top would see raw values, so this is deliberately no `LookupSpan`, which
/// layers that write require:
///
/// ```compile_fail,E0277
/// use sigilo_tracing::prelude::*;
/// use tracing_subscriber::{fmt, prelude::*, registry};
///
/// registry().redacted().with(fmt::layer()).init();
/// ```
#[derive(Debug)]
pub struct RedactedSubscriber<S> {
    inner: S,
    masker: Masker,
    witness: Witness,
}

impl<S> RedactedSubscriber<S> {
    /// Records for the ledger what the process masks, as [`Builder::audit`](crate::Builder::audit) does.
    #[must_use]
    pub fn audit(self, name: &str) -> Self {
        audit::start(name, &self.masker);
        self
    }

    pub(crate) fn new(inner: S, masker: Masker) -> Self {
        Self { inner, masker, witness: Witness::of_subscriber() }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Subscriber for RedactedSubscriber<S> {
    fn event(&self, event: &Event<'_>) {
        let (fields, findings) = self.masker.record(event.metadata(), event);
        self.witness.event(event, &fields, findings, |id| self.inner.span(id));
        with_masked_event(&fields, event, |event| self.inner.event(event));
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let (fields, findings) = self.masker.record(attributes.metadata(), attributes);
        let id = with_masked_attributes(&fields, attributes, |masked| self.inner.new_span(masked));
        if let Some(span) = self.inner.span(&id) {
            self.witness.new_span(&span, attributes, &fields, findings);
        }
        id
    }

    fn record(&self, id: &Id, values: &Record<'_>) {
        let Some(span) = self.inner.span(id) else { return };
        let (fields, findings) = self.masker.record(span.metadata(), values);
        self.witness.record(&span, &fields, findings);
        with_masked_record(&fields, span.metadata(), |values| self.inner.record(id, values));
    }

    /// Only a filter's question. Masking for it too would double the cost of every event.
    fn event_enabled(&self, event: &Event<'_>) -> bool {
        self.witness.expect(event);
        self.inner.event_enabled(event)
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        self.inner.enabled(metadata)
    }

    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        self.inner.register_callsite(metadata)
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        self.inner.max_level_hint()
    }

    fn on_register_dispatch(&self, dispatch: &Dispatch) {
        self.inner.on_register_dispatch(dispatch);
    }

    fn record_follows_from(&self, id: &Id, follows: &Id) {
        self.inner.record_follows_from(id, follows);
    }

    fn enter(&self, id: &Id) {
        self.witness.enter(id, |id| self.inner.span(id));
        self.inner.enter(id);
    }

    fn exit(&self, id: &Id) {
        self.witness.exit(id);
        self.inner.exit(id);
    }

    fn clone_span(&self, id: &Id) -> Id {
        self.inner.clone_span(id)
    }

    fn try_close(&self, id: Id) -> bool {
        self.inner.try_close(id)
    }

    fn current_span(&self) -> Current {
        self.inner.current_span()
    }

    forward_downcast_raw!();
}
