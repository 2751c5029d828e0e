//! An audit is process-wide, so each test runs in a child process and reads what that spooled.

mod common;

use std::{fmt, fs, io, panic};

use common::child::{Child, with};
use common::{CPF, Output, assert_has, assert_no_cpf, formatter};
use sigilo_core::event::{Body, Data, Event};
use sigilo_core::{Home, spool_files};
use sigilo_tracing::prelude::*;
use sigilo_tracing::{Format, audit, body, builder, finish_audit, init_with, observe};
use tracing::field::Empty;
use tracing::{debug_span, info, info_span, warn};
use tracing_subscriber::filter::{LevelFilter, dynamic_filter_fn};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{fmt::layer, registry};

const SSN: &str = "536-90-4399";

struct Run {
    stderr: String,
    events: Vec<Event>,
}

impl Run {
    fn of(child: Child<'_>, scenario: impl FnOnce()) -> Self {
        let (stderr, home) = child.run(scenario);
        let files = spool_files(&Home::at(home.path())).unwrap();
        let spool: String = files.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
        assert_no_cpf(&spool);
        let events = spool.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        Self { stderr, events }
    }

    fn data(&self) -> impl Iterator<Item = &Data> {
        self.events.iter().filter_map(|event| event.body.data())
    }

    fn cpfs(&self) -> u64 {
        let findings = self.data().flat_map(|data| &data.findings);
        findings.filter(|found| found.rule == "cpf").map(|found| found.count).sum()
    }

    fn tools(&self) -> Vec<&str> {
        let mut tools: Vec<_> =
            self.data().map(|data| data.tool.as_deref().unwrap_or("(none)")).collect();
        tools.sort_unstable();
        tools.dedup();
        tools
    }

    /// How many identifiers the fullest subject has.
    fn most_identifiers(&self) -> usize {
        let subjects = self.data().flat_map(|data| &data.subjects);
        subjects.map(|subject| subject.pseudonyms().count()).max().unwrap()
    }
}

fn run(scenario: impl FnOnce()) -> Run {
    Run::of(Child::default(), scenario)
}

fn audited(scenario: impl FnOnce()) -> Run {
    run(|| {
        builder().audit("hr").init();
        scenario();
    })
}

/// Seven CPFs, all under the tool `enrol`.
fn log_in_every_way() {
    let span = info_span!("call", tool = "enrol", cpf = CPF, later = Empty).entered();
    span.record("later", CPF);
    (0..3).for_each(|_| warn!(cpf = CPF));
    warn!(body = %body(CPF));
    warn!(bytes = ?CPF.as_bytes());
}

#[test]
fn exiting_leaves_the_last_counts_and_a_stop_event() {
    let run = audited(log_in_every_way);
    assert_eq!((run.cpfs(), run.tools()), (7, vec!["enrol"]));
    assert!(matches!(run.events[0].body, Body::Start { .. }));
    assert!(matches!(run.events.last().unwrap().body, Body::Stop { .. }));
    assert!(run.events.iter().all(|event| event.origin.server.as_deref() == Some("hr")));
}

#[test]
fn finishing_early_stops_once_and_records_nothing_later() {
    let run = audited(|| {
        info!(cpf = CPF);
        finish_audit();
        info!(cpf = CPF);
    });
    assert_eq!((run.cpfs(), run.events.len()), (1, 3));
}

#[test]
fn without_an_audit_nothing_is_made() {
    // `stderr` checks that the home stays empty.
    let stderr = Child::default().stderr(|| {
        sigilo_tracing::init();
        observe(CPF);
        finish_audit();
    });
    assert_eq!(stderr, "");
}

#[test]
fn several_layers_count_once() {
    let run = run(|| {
        registry()
            .with(layer().with_writer(io::sink))
            .with(
                layer().with_writer(io::sink).redacted().audit("hr").with_filter(LevelFilter::WARN),
            )
            .with(layer().json().with_writer(io::sink).redacted().audit("hr"))
            .with(formatter(Format::Text, &Output::default()).layer().unwrap())
            .init();
        log_in_every_way();
    });
    assert_eq!((run.cpfs(), run.tools()), (7, vec!["enrol"]));
}

#[test]
fn layers_that_take_turns_count_every_event() {
    let run = run(|| {
        let within = |name: &'static str| {
            dynamic_filter_fn(move |metadata, context| {
                metadata.is_span() || context.current_span().metadata().unwrap().name() == name
            })
        };
        let first = layer().with_writer(io::sink).redacted().audit("hr").with_filter(within("a"));
        let second = layer().with_writer(io::sink).redacted().with_filter(within("b"));
        registry().with(first.and_then(second)).init();
        for span in [info_span!("a"), info_span!("b"), info_span!("a"), info_span!("b")] {
            span.in_scope(|| info!(cpf = CPF));
        }
    });
    assert_eq!(run.cpfs(), 4);
}

#[test]
fn a_wrapped_subscriber_counts_once_even_around_wrapped_layers() {
    let run = run(|| {
        init_with(registry().with(layer().with_writer(io::sink).redacted()));
        audit("hr");
        log_in_every_way();
    });
    assert_eq!((run.cpfs(), run.tools()), (7, vec!["enrol"]));
}

#[test]
fn an_event_logged_while_another_is_formatted_is_a_record_of_its_own() {
    let run = audited(|| {
        let chatty = fmt::from_fn(|f| {
            info!(ssn = SSN);
            f.write_str("done")
        });
        info!(cpf = CPF, %chatty, again = CPF);
    });
    assert_eq!((run.cpfs(), run.most_identifiers()), (2, 1));
}

#[test]
fn the_tool_is_the_nearest_that_is_named_and_is_masked() {
    let run = audited(|| {
        let outer = info_span!("call", gen_ai.tool.name = "outer");
        info!(parent: &outer, cpf = CPF);
        let _outer = info_span!("call", mcp.tool.name = ?"quoted").entered();
        let late = info_span!("call", tool = Empty).entered();
        let _inner = info_span!("query").entered();
        info!(cpf = CPF);
        late.record("tool", format!("find {CPF}"));
        info!(cpf = CPF);
        info!(tool = "own", cpf = CPF);
    });
    assert_eq!(run.tools(), ["find [CPF]", "outer", "own", "quoted"]);
}

#[test]
fn a_span_that_was_left_names_no_tool() {
    let run = audited(|| {
        info_span!("call", tool = "enrol").in_scope(|| info!("clean"));
        info!(cpf = CPF);
    });
    assert_eq!(run.tools(), ["(none)"]);
}

#[test]
fn a_span_below_the_log_level_names_its_tool_and_stays_out_of_the_log() {
    let run = audited(|| {
        let _request = info_span!("request").entered();
        debug_span!("call", tool = "enrol").in_scope(|| warn!(cpf = CPF));
    });
    assert_eq!(run.tools(), ["enrol"]);
    assert_has(&run.stderr, " WARN request: audit: cpf=\"[CPF]\"\n");
}

#[test]
fn an_events_fields_and_its_body_are_one_record() {
    assert_eq!(audited(|| info!(ssn = SSN, body = %body(CPF))).most_identifiers(), 2);
}

#[test]
fn a_spans_first_and_later_fields_are_one_record() {
    let run = audited(|| _ = info_span!("call", cpf = CPF, ssn = Empty).record("ssn", SSN));
    assert_eq!((run.cpfs(), run.most_identifiers()), (1, 2));
}

#[test]
fn a_panic_message_is_counted_under_its_tool() {
    let run = audited(|| {
        let _call = info_span!("call", tool = "enrol").entered();
        panic::catch_unwind(|| panic!("no such person: {CPF}")).unwrap_err();
    });
    assert_eq!((run.cpfs(), run.tools()), (1, vec!["enrol"]));
}

#[test]
fn observing_takes_text_or_any_bytes_with_logging_off() {
    let run = Run::of(with(&[("RUST_LOG", "off")]), || {
        builder().audit("hr").init();
        let _call = info_span!("call", tool = "list").entered();
        observe(CPF);
        observe(b"Jo\xe3o, 111.444.777-35");
    });
    assert_eq!((run.cpfs(), run.tools(), &*run.stderr), (2, vec!["list"], ""));
    assert!(run.events.iter().all(|event| !matches!(event.body, Body::Masked(_))));
}

#[test]
fn with_no_home_and_no_key_events_go_to_stderr_under_a_passing_key() {
    let file = std::env::current_exe().unwrap().join("home");
    let stderr = with(&[("SIGILO_HOME", file.to_str().unwrap())]).stderr(|| {
        builder().audit("hr").init();
        observe(CPF);
    });
    let [key, home, start, observed, stop] = stderr.lines().collect::<Vec<_>>()[..] else {
        panic!("{stderr}")
    };
    assert_has(home, "sigilo ingest");
    assert_has(key, "SIGILO_KEY_FILE");
    for (line, part) in [(start, "\"start\""), (observed, "[CPF:"), (stop, "\"stop\"")] {
        assert_has(line, part);
    }
}

#[cfg(feature = "opentelemetry")]
mod exporter {
    use opentelemetry::trace::TracerProvider;
    use opentelemetry_sdk::error::OTelSdkResult;
    use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider, SpanData, SpanExporter};
    use sigilo_tracing::RedactedExporter;
    use tracing_opentelemetry::OpenTelemetrySpanExt;

    use super::*;

    #[derive(Debug)]
    struct Discard;

    impl SpanExporter for Discard {
        async fn export(&self, _: Vec<SpanData>) -> OTelSdkResult {
            Ok(())
        }
    }

    fn tracer() -> SdkTracer {
        let exporter = RedactedExporter::new(Discard);
        SdkTracerProvider::builder().with_simple_exporter(exporter).build().tracer("test")
    }

    fn log_and_set_an_attribute() {
        let span = info_span!("call", tool = "enrol").entered();
        info!(cpf = CPF);
        span.set_attribute("cpf", "111.444.777-35");
    }

    #[test]
    fn counts_what_bypassed_a_wrapped_subscriber() {
        let run = run(|| {
            let exported = tracing_opentelemetry::layer().with_tracer(tracer());
            registry().with(exported).redacted().audit("hr").init();
            log_and_set_an_attribute();
        });
        assert_eq!((run.cpfs(), run.tools()), (2, vec!["enrol"]));
    }

    #[test]
    fn adds_only_subjects_beside_a_layer_that_counted_the_same_values() {
        let run = run(|| {
            let exported = tracing_opentelemetry::layer().with_tracer(tracer());
            let logged = layer().with_writer(io::sink).redacted().audit("hr");
            registry().with(exported).with(logged).init();
            log_and_set_an_attribute();
        });
        let people: std::collections::HashSet<_> =
            run.data().flat_map(|data| &data.subjects).collect();
        assert_eq!((run.cpfs(), people.len()), (1, 2));
    }
}
