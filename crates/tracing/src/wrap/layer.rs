use std::marker::PhantomData;

use sigilo_redact::Redactor;
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Dispatch, Event, Interest, LevelFilter, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use super::downcast::forward_downcast_raw;
use super::fmt_cache::FmtCache;
use super::{with_masked_attributes, with_masked_event, with_masked_record};
use crate::audit::{self, Witness};
use crate::error::or_stop;
use crate::mask::Masker;

/// Adds `.redacted()` to every layer.
pub trait RedactLayer<S: Subscriber>: Layer<S> + Sized {
    /// Masks all that this layer sees, as `sigilo.toml` says. Its siblings still see raw values.
    ///
    /// # Panics
    ///
    /// If `sigilo.toml` is invalid.
    #[track_caller]
    fn redacted(self) -> Redacted<Self, S> {
        Redacted::new(self, or_stop(Masker::shared()))
    }

    /// Masks all that this layer sees with `redactor`.
    fn redacted_with(self, redactor: Redactor) -> Redacted<Self, S> {
        Redacted::new(self, Masker::new(redactor))
    }
}

impl<S: Subscriber, L: Layer<S>> RedactLayer<S> for L {}

/// A layer that sees masked values. Made by [`RedactLayer::redacted`].
#[derive(Debug)]
pub struct Redacted<L, S> {
    inner: L,
    masker: Masker,
    witness: Witness,
    fmt_cache: FmtCache,
    /// Lets the compiler infer `S` for a layer that suits any subscriber.
    subscriber: PhantomData<fn(S)>,
}

impl<L, S> Redacted<L, S> {
    /// Records for the ledger what the process masks, as [`Builder::audit`](crate::Builder::audit) does.
    #[must_use]
    pub fn audit(self, name: &str) -> Self {
        audit::start(name, &self.masker);
        self
    }

    fn new(inner: L, masker: Masker) -> Self {
        Self {
            inner,
            masker,
            witness: Witness::of_layer(),
            fmt_cache: FmtCache::new(),
            subscriber: PhantomData,
        }
    }

    /// Readies the spans that a `fmt` layer prints with a line about `parent` or a child of it.
    fn before_printing(&self, parent: Option<&Id>, context: &Context<'_, S>)
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
    {
        self.fmt_cache.restore_scope(|| context.span(parent?));
        // The JSON format lists the current spans even when the parent is another.
        self.fmt_cache.restore_scope(|| context.lookup_current());
    }
}

impl<S, L> Layer<S> for Redacted<L, S>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    L: Layer<S>,
{
    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let (fields, findings) = self.masker.record(event.metadata(), event);
        self.witness.event(event, &fields, findings, |id| context.span(id));
        with_masked_event(&fields, event, |event| {
            self.before_printing(event.parent(), &context);
            self.inner.on_event(event, context);
        });
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let (fields, findings) = self.masker.record(span.metadata(), attributes);
        self.witness.new_span(&span, attributes, &fields, findings);
        with_masked_attributes(&fields, attributes, |attributes| {
            self.before_printing(attributes.parent(), &context);
            self.fmt_cache.fill(&span, || self.inner.on_new_span(attributes, id, context.clone()));
        });
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let (fields, findings) = self.masker.record(span.metadata(), values);
        self.witness.record(&span, &fields, findings);
        with_masked_record(&fields, span.metadata(), |values| {
            self.fmt_cache.append(&span, || self.inner.on_record(id, values, context.clone()));
        });
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        self.before_printing(Some(id), &context);
        self.witness.enter(id, |id| context.span(id));
        self.inner.on_enter(id, context);
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        self.before_printing(Some(id), &context);
        self.witness.exit(id);
        self.inner.on_exit(id, context);
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        self.before_printing(Some(&id), &context);
        self.inner.on_close(id, context);
    }

    /// Only a filter's question. Masking for it too would double the cost of every event.
    fn event_enabled(&self, event: &Event<'_>, context: Context<'_, S>) -> bool {
        self.witness.expect(event);
        self.inner.event_enabled(event, context)
    }

    fn enabled(&self, metadata: &Metadata<'_>, context: Context<'_, S>) -> bool {
        self.inner.enabled(metadata, context)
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

    fn on_layer(&mut self, subscriber: &mut S) {
        self.inner.on_layer(subscriber);
    }

    fn on_follows_from(&self, id: &Id, follows: &Id, context: Context<'_, S>) {
        self.inner.on_follows_from(id, follows, context);
    }

    fn on_id_change(&self, old: &Id, new: &Id, context: Context<'_, S>) {
        self.inner.on_id_change(old, new, context);
    }

    forward_downcast_raw!();
}
