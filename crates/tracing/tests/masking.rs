//! Each case runs through every way of masking: the formatter, a wrapped layer and a wrapped stack.

mod common;

use std::error::Error;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, panic, thread};

use common::{CPF, CPF_NUMBER, Output, assert_has, assert_no_cpf, failure, formatter, redactor};
use serde_json::{Value, json};
use sigilo_tracing::Format;
use sigilo_tracing::prelude::*;
use tracing::dispatcher::with_default;
use tracing::field::Empty;
use tracing::{Dispatch, info, info_span};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Registry, registry};

fn outputs(format: Format, color: bool, log: impl Fn()) -> [String; 3] {
    let stock = |output: &Output| {
        let layer = tracing_subscriber::fmt::layer::<Registry>().with_writer(output.clone());
        if format == Format::Json { layer.json().boxed() } else { layer.with_ansi(color).boxed() }
    };
    let outputs: [Output; 3] = Default::default();
    let dispatches: [Dispatch; 3] = [
        registry().with(formatter(format, &outputs[0]).color(color).layer().unwrap()).into(),
        registry().with(stock(&outputs[1]).redacted_with(redactor())).into(),
        registry().with(stock(&outputs[2])).redacted_with(redactor()).into(),
    ];
    dispatches.iter().for_each(|dispatch| with_default(dispatch, &log));
    outputs.map(|output| output.text())
}

/// Checks that the text holds `text`, and that the last JSON line has `json` at `pointer`.
#[track_caller]
fn check(log: impl Fn(), text: &str, pointer: &str, json: Value) {
    for output in outputs(Format::Text, false, &log) {
        assert_no_cpf(&output);
        assert_has(&output, text);
    }
    for output in outputs(Format::Json, false, &log) {
        assert_no_cpf(&output);
        let line: Value = serde_json::from_str(output.lines().last().unwrap()).unwrap();
        assert_eq!(line.pointer(pointer), Some(&json), "{line}");
    }
}

#[test]
fn messages_and_fields() {
    check(
        || info!(text = CPF, shown = %CPF, debugged = ?[CPF], status = 422, "no match for {CPF}"),
        r#"no match for [CPF] text="[CPF]" shown=[CPF] debugged=["[CPF]"] status=422"#,
        "/fields",
        json!({"message": "no match for [CPF]", "text": "[CPF]", "shown": "[CPF]",
               "debugged": r#"["[CPF]"]"#, "status": 422}),
    );
}

#[test]
fn a_clean_value_does_not_vouch_for_the_next_one() {
    let log = || {
        for (detail, senha) in [("529", ""), ("529", ""), (CPF, "529"), (CPF, "529")] {
            info!(detail, senha, "{detail}");
        }
    };
    let fields = json!({"message": "[CPF]", "detail": "[CPF]", "senha": "[SECRET]"});
    check(log, r#"529 detail="529" senha="""#, "/fields", fields);
}

#[test]
fn span_fields_and_later_records() {
    let log = || {
        let span = info_span!("call", first = CPF, senha = Empty, id = Empty);
        span.record("senha", "tulip meadow").record("id", CPF_NUMBER).in_scope(|| info!("done"));
    };
    let span = json!({"first": "[CPF]", "senha": "[SECRET]", "id": "[CPF]", "name": "call"});
    check(log, r#"call{first="[CPF]" senha="[SECRET]" id="[CPF]"}"#, "/span", span);
}

#[test]
fn an_escape_does_not_hide_a_value() {
    let log = || info!(detail = ?format!("rejected:\n{CPF_NUMBER}"));
    check(log, r#"detail="rejected:\n[CPF]""#, "/fields/detail", json!(r#""rejected:\n[CPF]""#));
}

#[test]
fn colour_codes_do_not_hide_a_value() {
    let log =
        || info!(senha = %"tulip", id = CPF_NUMBER, painted = %format!("\x1b[1m{CPF_NUMBER}"));
    for output in outputs(Format::Text, true, log) {
        assert_no_cpf(&output);
        assert_has(&output, "\x1b[3msenha\x1b[0m\x1b[2m=\x1b[0m[SECRET]");
    }
}

#[test]
fn a_masked_number_becomes_a_string() {
    let n = CPF_NUMBER;
    check(
        || info!(a = n, b = n as i64, c = n as u128, d = n as i128, e = n as f64, count = 512),
        r#"a="[CPF]" b="[CPF]" c="[CPF]" d="[CPF]" e="[CPF]" count=512"#,
        "/fields",
        json!({"a": "[CPF]", "b": "[CPF]", "c": "[CPF]", "d": "[CPF]", "e": "[CPF]", "count": 512}),
    );
}

#[test]
fn a_flag_is_masked_only_where_it_is_the_sensitive_fact() {
    check(
        || info!(def_fisica = true, senha = false, retry = true),
        r#"def_fisica="[HEALTH]" senha=false retry=true"#,
        "/fields/def_fisica",
        json!("[HEALTH]"),
    );
}

#[test]
fn a_field_name_is_a_key() {
    check(
        || info!(senha = "tulip meadow", user.cpf = 191, r#password = %"x1", token_count = 512),
        r#"senha="[SECRET]" user.cpf="[CPF]" password=[SECRET] token_count=512"#,
        "/fields/user.cpf",
        json!("[CPF]"),
    );
}

#[test]
fn a_name_is_personal_only_beside_personal_fields() {
    check(
        || info!(name = "get_weather"),
        r#"name="get_weather""#,
        "/fields/name",
        json!("get_weather"),
    );
    let log = || info!(name = "Xayane Quorvath", cpf = CPF);
    check(log, r#"name="[NAME]""#, "/fields/name", json!("[NAME]"));
}

#[test]
fn bytes_are_scanned_before_they_become_hex() {
    let log = || info!(raw = &[b"\xff ", CPF.as_bytes()].concat()[..], senha = &b"tulip"[..]);
    let (cpf, secret) = ("[ff 20 5b 43 50 46 5d]", "[5b 53 45 43 52 45 54 5d]");
    check(
        log,
        &format!("raw={cpf} senha={secret}"),
        "/fields",
        json!({"raw": cpf, "senha": secret}),
    );
}

#[test]
fn every_link_of_an_error_chain() {
    check(
        || info!(error = failure(&[&format!("lookup of {CPF}"), "refused", CPF])),
        "error=lookup of [CPF] error.sources=[refused, [CPF]]",
        "/fields",
        json!({"error": "lookup of [CPF]", "error.sources": ["refused", "[CPF]"]}),
    );
}

#[test]
fn an_error_that_is_its_own_source_ends() {
    #[derive(Debug)]
    struct Loop;
    impl fmt::Display for Loop {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(CPF)
        }
    }
    impl Error for Loop {
        fn source(&self) -> Option<&(dyn Error + 'static)> {
            Some(self)
        }
    }
    check(|| info!(error = &Loop as &dyn Error), "[CPF]]", "/fields/error", json!("[CPF]"));
}

#[test]
fn a_value_that_panics_writes_nothing_and_spoils_nothing() {
    let panics = fmt::from_fn(|f| {
        f.write_str(CPF)?;
        panic!("half-way")
    });
    let log = || {
        let span = info_span!("call", later = Empty).entered();
        let record = || _ = span.record("later", tracing::field::debug(&panics));
        assert!(panic::catch_unwind(panic::AssertUnwindSafe(record)).is_err());
        assert!(panic::catch_unwind(|| info!(before = CPF, value = ?panics)).is_err());
        info!("still logging");
    };
    check(log, " call: masking: still logging\n", "/fields", json!({"message": "still logging"}));
}

#[test]
fn a_value_that_fails_half_way_is_masked() {
    let fails = fmt::from_fn(|f| f.write_str(CPF).and(Err(fmt::Error)));
    check(
        || info!(value = ?fails, next = 1),
        "value=[CPF] next=1",
        "/fields/value",
        json!("[CPF]"),
    );
}

#[test]
fn a_value_is_formatted_once() {
    let log = || {
        let calls = AtomicUsize::new(0);
        let changes = fmt::from_fn(|f| {
            f.write_str(if calls.fetch_add(1, Ordering::Relaxed) == 0 { "clean" } else { CPF })
        });
        info!(value = ?changes);
    };
    check(log, "value=clean", "/fields/value", json!("clean"));
}

#[test]
fn threads_share_a_span_without_losing_a_record() {
    let log = || {
        let (dispatch, span) = (Dispatch::default(), info_span!("call", step = Empty, id = CPF));
        thread::scope(|scope| {
            scope.spawn(|| (0..200).for_each(|step| _ = span.record("step", step)));
            scope.spawn(|| {
                with_default(&dispatch, || (0..200).for_each(|_| info!(parent: &span, id = CPF)))
            });
        });
        info!(parent: &span, "last");
    };
    for output in outputs(Format::Text, false, log) {
        assert_no_cpf(&output);
        assert_eq!(output.lines().count(), 201);
        assert_eq!(output.lines().last().unwrap().matches("step=").count(), 200);
    }
}

#[test]
fn a_user_rule_reaches_small_numbers() {
    let rules = r#"
        [[rule]]
        id = "badge"
        label = "BADGE"
        category = "identification"
        pattern = '\b770\d{4}\b'
    "#;
    let redactor = sigilo_tracing::Redactor::builder().rules_toml(rules).build().unwrap();
    let output = Output::default();
    let layer = formatter(Format::Text, &output).redactor(redactor).layer().unwrap();
    with_default(&registry().with(layer).into(), || info!(id = 7_704_211, status = 200));
    assert_has(&output.text(), r#"id="[BADGE]" status=200"#);
}
