//! A web service that already has a subscriber: axum, tower-http's `TraceLayer` and OpenTelemetry.
//! One call masks all its layers, and a wrapped exporter masks what bypasses them.
//!
//! ```sh
//! cargo run -q --example web_api    # then open the URL that it logs, with a CPF at the end
//! ```

#[cfg(test)]
mod tests;

use std::io;
use std::net::Ipv4Addr;

use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use opentelemetry::KeyValue;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use sigilo_tracing::RedactedExporter;
use tokio::net::TcpListener;
use tower_http::trace::{DefaultMakeSpan, TraceLayer};
use tracing::{Level, Span, info, warn};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{fmt, registry};

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    set_up_telemetry(PrintSpans, io::stderr);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    info!("serving http://{}/people/{{cpf}}", listener.local_addr()?);
    axum::serve(listener, app()).await
}

fn set_up_telemetry(
    exporter: impl SpanExporter + 'static,
    log: impl for<'a> MakeWriter<'a> + Send + Sync + 'static,
) -> SdkTracerProvider {
    let exporter = RedactedExporter::new(exporter);
    let provider = SdkTracerProvider::builder().with_batch_exporter(exporter).build();
    sigilo_tracing::init_with(
        registry()
            .with(LevelFilter::INFO)
            .with(fmt::layer().with_writer(log))
            .with(tracing_opentelemetry::layer().with_tracer(provider.tracer("web_api"))),
    );
    provider
}

fn app() -> Router {
    let spans = DefaultMakeSpan::new().level(Level::INFO).include_headers(true);
    Router::new()
        .route("/people/{cpf}", get(find_person))
        .layer(TraceLayer::new_for_http().make_span_with(spans))
}

async fn find_person(Path(cpf): Path<String>) -> StatusCode {
    // These two go straight to OpenTelemetry: no layer sees them.
    Span::current().set_attribute("lookup.input", cpf.clone());
    Span::current().add_event("cache miss", vec![KeyValue::new("entry", cpf.clone())]);
    warn!(status = 404, "nobody matches {cpf}");
    StatusCode::NOT_FOUND
}

/// Takes the place of an OTLP exporter, so that the example needs no collector.
#[derive(Debug)]
struct PrintSpans;

impl SpanExporter for PrintSpans {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        for span in batch {
            println!("exported span {:?}", span.name);
            for KeyValue { key, value, .. } in span.attributes {
                println!("  {key} = {:?}", value.as_str());
            }
        }
        Ok(())
    }
}
