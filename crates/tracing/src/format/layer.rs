use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Event, Metadata, Subscriber};
use tracing_log::NormalizeEvent;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::{LookupSpan, SpanRef};

use super::scalar::push_list;
use super::text::Text;
use super::{Format, Line, json};
use crate::audit::{Witness, is_logged};
use crate::error::warn;
use crate::mask::{Fields, Masker, Value};
use crate::pool::{Pooled, Slot};
use crate::span_store::SpanStore;

thread_local! {
    static LINE: Slot<Vec<u8>> = const { Slot::new(None) };
}

/// Masks events and writes them as text or JSON. Made by [`Builder::layer`](crate::Builder::layer).
#[derive(Debug)]
pub struct FormatLayer<W = fn() -> io::Stderr> {
    masker: Masker,
    witness: Witness,
    format: Format,
    text: Text,
    spans: SpanStore,
    writer: W,
    is_failing: AtomicBool,
}

/// A span is masked and rendered when it changes, not for each of its events.
#[derive(Default)]
struct RenderedSpan {
    whole: Vec<u8>,
    text_members: Vec<u8>,
    json_members: json::Members,
}

impl<W: for<'a> MakeWriter<'a>> FormatLayer<W> {
    pub(crate) fn new(masker: Masker, format: Format, color: bool, writer: W) -> Self {
        let (text, spans) = (Text { color }, SpanStore::new());
        let witness = Witness::of_layer();
        Self { masker, witness, format, text, spans, writer, is_failing: AtomicBool::new(false) }
    }

    pub(crate) fn masker(&self) -> &Masker {
        &self.masker
    }

    pub(crate) fn format(&self) -> Format {
        self.format
    }

    fn render_span(&self, span: &mut RenderedSpan, name: &str, fields: &Fields) {
        span.whole = match self.format {
            Format::Text => self.text.span(name, &mut span.text_members, fields),
            Format::Json => json::span(name, &mut span.json_members, fields),
        };
    }

    fn push_span<'a, S: LookupSpan<'a>>(&self, out: &mut Vec<u8>, span: &SpanRef<'a, S>) {
        match self.spans.get::<RenderedSpan>(&span.extensions()) {
            Some(rendered) => out.extend_from_slice(&rendered.whole),
            // The span is older than this layer, which was swapped in by a reload.
            None => {
                let mut bare = RenderedSpan::default();
                self.render_span(&mut bare, span.name(), &Fields::default());
                out.append(&mut bare.whole);
            }
        }
    }

    fn render<'a, S: LookupSpan<'a>>(
        &self,
        out: &mut Vec<u8>,
        line: &Line<'_>,
        span: Option<SpanRef<'a, S>>,
    ) {
        let span =
            span.and_then(
                |span| if is_logged(&span) { Some(span) } else { span.scope().find(is_logged) },
            );
        let from_root = |span: &SpanRef<'a, S>| span.scope().from_root().filter(is_logged);
        match self.format {
            Format::Text => {
                self.text.start(out, line);
                if let Some(span) = &span {
                    from_root(span).for_each(|span| self.push_span(out, &span));
                }
                self.text.finish(out, line, span.is_some());
            }
            Format::Json => {
                json::start(out, line);
                if let Some(span) = &span {
                    out.extend_from_slice(br#","span":"#);
                    self.push_span(out, span);
                    out.extend_from_slice(br#","spans":"#);
                    push_list(out, b",", from_root(span), |out, span| self.push_span(out, &span));
                }
                out.extend_from_slice(b"}\n");
            }
        }
    }

    /// A failing writer is reported once, and again only after it has recovered.
    fn write(&self, metadata: &Metadata<'_>, line: &[u8]) {
        let result = self.writer.make_writer_for(metadata).write_all(line);
        if result.is_err() == self.is_failing.load(Ordering::Relaxed) {
            return;
        }
        self.is_failing.store(result.is_err(), Ordering::Relaxed);
        if let Err(error) = result {
            warn(&self.masker, &format!("log lines are being lost: {error}"));
        }
    }
}

impl<S, W> Layer<S> for FormatLayer<W>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    W: for<'a> MakeWriter<'a> + 'static,
{
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let (fields, findings) = self.masker.record(span.metadata(), attributes);
        self.witness.new_span(&span, attributes, &fields, findings);
        let mut rendered = RenderedSpan::default();
        self.render_span(&mut rendered, span.name(), &fields);
        self.spans.set(&mut span.extensions_mut(), rendered);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let (fields, findings) = self.masker.record(span.metadata(), values);
        self.witness.record(&span, &fields, findings);
        if let Some(rendered) = self.spans.get_mut(&mut span.extensions_mut()) {
            self.render_span(rendered, span.name(), &fields);
        }
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        self.witness.enter(id, |id| context.span(id));
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        self.witness.exit(id);
    }

    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        self.witness.expect(event);
        true
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let metadata = event.metadata();
        let (fields, findings) = self.masker.record(metadata, event);
        self.witness.event(event, &fields, findings, |id| context.span(id));
        let line =
            Line { level: *metadata.level(), target: target(event, &fields), fields: &fields };
        let mut out = Pooled::take(&LINE);
        self.render(&mut out, &line, context.event_span(event));
        self.write(metadata, &out);
    }
}

/// Records from the `log` crate share five callsites, and carry their target as a field.
fn target<'a>(event: &Event<'_>, fields: &'a Fields) -> &'a str {
    if event.is_log()
        && let Some((_, Value::Str(extent))) = fields.iter().find(|(name, _)| *name == "log.target")
    {
        return fields.text(extent);
    }
    event.metadata().target()
}
