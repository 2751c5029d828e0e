use sigilo_redact::Redactor;
use tracing_core::span::{Attributes, Current, Id, Record};
use tracing_core::{Dispatch, Event, Interest, LevelFilter, Metadata, Subscriber};
use tracing_subscriber::registry::LookupSpan;

use super::downcast::forward_downcast_raw;
use super::{with_masked_attributes, with_masked_event, with_masked_record};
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
}

impl<S> RedactedSubscriber<S> {
    pub(crate) fn new(inner: S, masker: Masker) -> Self {
        Self { inner, masker }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Subscriber for RedactedSubscriber<S> {
    fn event(&self, event: &Event<'_>) {
        with_masked_event(&self.masker, event, |event| self.inner.event(event));
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        with_masked_attributes(&self.masker, attributes, |masked| self.inner.new_span(masked))
    }

    fn record(&self, id: &Id, values: &Record<'_>) {
        let Some(metadata) = self.inner.span(id).map(|span| span.metadata()) else { return };
        with_masked_record(&self.masker, metadata, values, |values| self.inner.record(id, values));
    }

    /// Only a filter's question. Masking for it too would double the cost of every event.
    fn event_enabled(&self, event: &Event<'_>) -> bool {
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
        self.inner.enter(id);
    }

    fn exit(&self, id: &Id) {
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
