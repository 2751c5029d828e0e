//! A wrapped layer among siblings, filters and the rest of tracing-subscriber.

mod common;

use std::io::Write;

use common::{CPF, Output, assert_has, assert_no_cpf, redactor};
use sigilo_tracing::prelude::*;
use tracing::field::Empty;
use tracing::span::{Attributes, Id};
use tracing::subscriber::with_default;
use tracing::{Dispatch, Event, Subscriber, debug, info, info_span, warn};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::fmt::format::{FmtSpan, PrettyFields};
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, Layer, Registry, fmt, registry};

type Boxed = Box<dyn Layer<Registry> + Send + Sync>;

/// The stock layer in each of its styles, also logging each span's comings and goings.
fn styles(output: &Output) -> [Boxed; 5] {
    let layer = || plain(output).with_span_events(FmtSpan::FULL);
    [
        layer().boxed(),
        layer().compact().boxed(),
        layer().pretty().boxed(),
        layer().fmt_fields(PrettyFields::new()).boxed(),
        layer().json().boxed(),
    ]
}

fn plain<S>(
    output: &Output,
) -> fmt::Layer<S, fmt::format::DefaultFields, fmt::format::Format, Output> {
    fmt::layer().with_ansi(false).with_writer(output.clone())
}

fn log_in_spans() {
    let outer = info_span!("outer", first = CPF, later = Empty).entered();
    let inner = info_span!("inner", later = Empty);
    outer.record("later", CPF);
    inner.record("later", CPF);
    inner.in_scope(|| info!(id = CPF, "inside"));
    outer.record("later", CPF);
    info!(parent: &inner, "under a parent");
    let detached = info_span!(parent: None, "detached", first = CPF);
    outer.record("later", CPF);
    info!(parent: &detached, "beside the current span");
    outer.record("later", CPF);
}

#[test]
fn a_sibling_sees_raw_events_but_cannot_pass_on_its_span_fields() {
    for style in 0..5 {
        for wrapped_first in [true, false] {
            let (masked, raw) = (Output::default(), Output::default());
            let pick = |output| styles(output).into_iter().nth(style).unwrap();
            let mut layers = vec![pick(&raw), pick(&masked).redacted_with(redactor()).boxed()];
            if wrapped_first {
                layers.reverse();
            }
            with_default(registry().with(layers), log_in_spans);
            assert_no_cpf(&masked.text());
            assert_has(&masked.text(), "later");
            assert_has(&raw.text(), CPF);
        }
    }
}

#[test]
fn a_sibling_of_another_style_keeps_its_span_fields() {
    let (masked, raw) = (Output::default(), Output::default());
    let subscriber =
        registry().with(plain(&raw).json()).with(plain(&masked).redacted_with(redactor()));
    with_default(subscriber, log_in_spans);
    assert_no_cpf(&masked.text());
    assert_has(&raw.text(), &format!(r#""first":"{CPF}""#));
}

#[test]
fn wrapped_siblings_each_follow_their_own_rules() {
    let (lax, strict) = (Output::default(), Output::default());
    let allows = sigilo_tracing::Redactor::builder().allow(CPF).build().unwrap();
    let subscriber = registry()
        .with(plain(&lax).redacted_with(allows))
        .with(plain(&strict).redacted_with(redactor()));
    with_default(subscriber, log_in_spans);
    assert_has(&lax.text(), &format!(r#"outer{{first="{CPF}" later="{CPF}"}}"#));
    assert_no_cpf(&strict.text());
}

#[test]
fn a_wrapped_stack_masks_every_layer() {
    let output = Output::default();
    with_default(
        registry().with(Vec::from(styles(&output))).redacted_with(redactor()),
        log_in_spans,
    );
    assert_no_cpf(&output.text());
    assert_eq!(output.text().matches("inside").count(), 5);
}

#[test]
fn per_layer_filters_work_inside_and_outside_the_wrapper() {
    let (inside, outside, verbose) = (Output::default(), Output::default(), Output::default());
    let subscriber = registry()
        .with(plain(&inside).with_filter(LevelFilter::WARN).redacted_with(redactor()))
        .with(plain(&outside).redacted_with(redactor()).with_filter(LevelFilter::INFO))
        .with(plain(&verbose).with_filter(LevelFilter::DEBUG).redacted_with(redactor()));
    assert_eq!(subscriber.max_level_hint(), Some(LevelFilter::DEBUG));
    with_default(subscriber, || {
        let _span = info_span!("call", id = CPF).entered();
        debug!(CPF);
        info!(CPF);
        warn!(CPF);
    });
    for (output, lines, spans) in [(inside, 1, 0), (outside, 2, 2), (verbose, 3, 3)] {
        assert_no_cpf(&output.text());
        assert_eq!(output.text().lines().count(), lines);
        assert_eq!(output.text().matches("call{").count(), spans);
    }
}

#[test]
fn a_filter_on_span_fields_works_in_a_wrapped_stack() {
    let output = Output::default();
    let filter = EnvFilter::new("warn,[call{attempt=2}]=debug");
    with_default(registry().with(plain(&output)).with(filter).redacted_with(redactor()), || {
        (1..=3).for_each(|attempt| info_span!("call", attempt).in_scope(|| debug!("detail")));
    });
    assert_eq!(output.text().lines().count(), 1);
    assert_has(&output.text(), "call{attempt=2}");
}

/// Notes each call that it gets, and turns down events that have a `veto` field.
struct Witness(Output);

impl Witness {
    fn note(&self, call: &str) {
        write!(self.0.clone(), "{call} ").unwrap();
    }
}

impl<S: Subscriber> Layer<S> for Witness {
    fn on_layer(&mut self, _: &mut S) {
        self.note("layer");
    }

    fn on_register_dispatch(&self, _: &Dispatch) {
        self.note("dispatch");
    }

    fn on_new_span(&self, span: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        self.note(if span.is_root() { "root" } else { "span" });
    }

    fn on_follows_from(&self, _: &Id, _: &Id, _: Context<'_, S>) {
        self.note("follows");
    }

    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        event.fields().all(|field| field.name() != "veto")
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        self.note(if event.is_root() { "orphan" } else { "event" });
    }

    fn on_enter(&self, _: &Id, _: Context<'_, S>) {
        self.note("enter");
    }

    fn on_exit(&self, _: &Id, _: Context<'_, S>) {
        self.note("exit");
    }

    fn on_close(&self, _: Id, _: Context<'_, S>) {
        self.note("close");
    }
}

#[test]
fn every_call_and_downcast_is_passed_on() {
    let wrappers: [fn(Witness) -> Dispatch; 2] = [
        |witness| registry().with(witness.redacted_with(redactor())).into(),
        |witness| registry().with(witness).redacted_with(redactor()).into(),
    ];
    for wrap in wrappers {
        let calls = Output::default();
        let dispatch = wrap(Witness(calls.clone()));
        tracing::dispatcher::with_default(&dispatch, || {
            let (cause, effect) = (info_span!(parent: None, "cause"), info_span!("effect"));
            effect.follows_from(&cause).clone().in_scope(|| {
                assert_eq!(tracing::Span::current(), effect);
                info!(veto = true);
                info!("kept");
                info!(parent: None, "kept");
            });
        });
        dispatch.downcast_ref::<Witness>().unwrap().note("found");
        let expected =
            "layer dispatch root span follows enter event orphan exit close close found ";
        assert_eq!(calls.text(), expected);
    }
}
