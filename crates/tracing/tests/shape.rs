//! With nothing to mask, the output is the stock layer's, byte for byte.

mod common;

use common::{Output, assert_has, failure, formatter, redactor};
use sigilo_tracing::Format;
use sigilo_tracing::prelude::*;
use tracing::field::Empty;
use tracing::subscriber::with_default;
use tracing::{Subscriber, debug, error, info, info_span, trace, warn};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{fmt, registry};

fn log_every_kind_of_value() {
    trace!("plain");
    debug!(target: "other::place", "formatted {} {:?}", 1, "two");
    info!(yes = true, small = -3, large = 9_999_999_999_u64, wide = -7_i128, wider = 8_u128);
    info!(whole = 2.0, part = 0.25, tiny = 1e-9, odd = f64::NAN, "floats");
    warn!(
        text = "a \"quoted\" ação\\\n\t\x1b'語 that is longer than a block",
        empty = "",
        "strings"
    );
    warn!(message = "a message given as a string", r#type = ?Some(1), dotted.key = %"a \"b\"");
    warn!(raw = &b"\x00\xffok"[..], none = &b""[..], absent = None::<u8>, "bytes");
    error!(error = failure(&["outer", "middle", "root"]), lone = failure(&["alone"]), "errors");
    info!(a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9, j = "ten", "many");
    let record = format_args!("from the log crate");
    tracing_log::format_trace(
        &log::Record::builder().args(record).target("legacy").line(Some(7)).build(),
    )
    .unwrap();

    let outer = info_span!("outer", zone = "b", attempt = 1, later = Empty, raw = &b"ok"[..]);
    let _outer = outer.enter();
    info!("in one span");
    outer.record("later", "now").record("attempt", 2);
    let _bare = info_span!("bare").entered();
    let inner = info_span!("inner", r#type = ?(), error = failure(&["top", "cause"]), only = Empty);
    inner.in_scope(|| info!(status = 200, "in three spans"));
    let empty = info_span!(parent: None, "detached", only = Empty);
    empty.record("only", 1.5).in_scope(|| info!("in a root span"));
    info_span!(parent: &outer, "adopted").in_scope(|| info!("under an explicit parent"));
}

/// What `subscriber` writes, with each timestamp's digits zeroed.
fn output_of<S: Subscriber + Send + Sync>(subscriber: impl FnOnce(Output) -> S) -> Vec<String> {
    let output = Output::default();
    with_default(subscriber(output.clone()), log_every_kind_of_value);
    let zeroed = |line: &str| {
        let (head, tail) = line.split_at(line.find('Z').unwrap());
        let (start, stamp) = head.split_at(head.len() - 26);
        [start, &stamp.replace(char::is_numeric, "0"), tail].concat()
    };
    let lines: Vec<_> = output.text().lines().map(zeroed).collect();
    assert_eq!(lines.len(), 14);
    lines
}

#[track_caller]
fn assert_same(actual: &[String], stock: &[String]) {
    actual.iter().zip(stock).for_each(|(actual, stock)| assert_eq!(actual, stock));
}

#[test]
fn text_with_and_without_colour() {
    for color in [false, true] {
        let layer = |out| fmt::layer().with_ansi(color).with_writer(out);
        let stock = output_of(|out| registry().with(layer(out)));
        let ours = |out| formatter(Format::Text, &out).color(color).layer().unwrap();
        assert_same(&output_of(|out| registry().with(ours(out))), &stock);
        assert_same(
            &output_of(|out| registry().with(layer(out).redacted_with(redactor()))),
            &stock,
        );
        assert_same(
            &output_of(|out| registry().with(layer(out)).redacted_with(redactor())),
            &stock,
        );
    }
}

#[test]
fn json() {
    let layer = |out| fmt::layer().json().with_writer(out);
    let stock = output_of(|out| registry().with(layer(out)));
    let ours = |out| formatter(Format::Json, &out).layer().unwrap();
    assert_same(&output_of(|out| registry().with(ours(out))), &stock);
    assert_same(&output_of(|out| registry().with(layer(out).redacted_with(redactor()))), &stock);
    assert_same(&output_of(|out| registry().with(layer(out)).redacted_with(redactor())), &stock);
}

#[test]
fn no_value_drives_the_terminal_or_forges_a_line() {
    let hostile = "a\x1b[2J\x07\u{9b}\u{202e}\x7f\r\n INFO forged";
    for format in [Format::Text, Format::Json] {
        let output = Output::default();
        with_default(registry().with(formatter(format, &output).layer().unwrap()), || {
            let _span = info_span!("call", shown = %hostile).entered();
            info!(text = hostile, shown = %hostile, error = failure(&[hostile; 2]), "{hostile}");
        });
        let text = output.text();
        assert_has(&text, r"\r\n INFO forged");
        assert!(text.trim_end().bytes().all(|byte| matches!(byte, b' '..=b'~')), "{text:?}");
    }
}

#[test]
fn two_formatters_keep_their_spans_apart() {
    let (text, json) = (Output::default(), Output::default());
    let subscriber = registry()
        .with(formatter(Format::Text, &text).layer().unwrap())
        .with(formatter(Format::Json, &json).layer().unwrap());
    with_default(subscriber, || {
        let span = info_span!("call", attempt = Empty);
        info!(parent: span.record("attempt", 2), "retrying");
    });
    assert_has(&text.text(), " call{attempt=2}: ");
    assert_has(&json.text(), r#""spans":[{"attempt":2,"name":"call"}]"#);
}
