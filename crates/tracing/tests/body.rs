mod common;

use common::{CPF, Output, assert_has, formatter, redactor};
use sigilo_tracing::{Format, body};
use tracing_subscriber::prelude::*;

fn shown(bytes: impl AsRef<[u8]>, limit: usize) -> String {
    body(&bytes).redactor(redactor()).limit(limit).to_string()
}

#[test]
fn a_short_body_is_whole() {
    assert_eq!(shown(format!("no match for {CPF}"), 18), "no match for [CPF]");
    assert_eq!(shown("", 0), "");
    assert_eq!(shown(b"a\xffb", 10), "a\u{fffd}b");
}

#[test]
fn no_limit_shows_part_of_a_value_a_label_or_a_character() {
    let text = format!("ação {CPF} 🙂 não");
    let masked = "ação [CPF] 🙂 não";
    for limit in 0..masked.len() {
        let shown = shown(&text, limit);
        let head = shown.strip_prefix(&format!("(cut from {} bytes) ", text.len())).unwrap();
        assert!(masked.starts_with(head) && head.len() <= limit, "{shown}");
        assert!(head.len() + "[CPF]".len() > limit, "{shown}");
        assert_eq!(head.contains('['), head.contains(']'), "{shown}");
    }
}

#[test]
fn the_default_limit_is_two_kibibytes() {
    let shown = format!("{:?}", body(&"ok ".repeat(5000)).redactor(redactor()));
    assert_eq!(shown.strip_prefix("(cut from 15000 bytes) ").unwrap().len(), 2048);
}

#[test]
fn a_layer_keeps_the_note_of_a_cut_inside_a_masked_field() {
    let output = Output::default();
    let layer = formatter(Format::Text, &output).layer().unwrap();
    tracing::subscriber::with_default(tracing_subscriber::registry().with(layer), || {
        tracing::info!(body = %body(r#"{"senha":"tulip"}"#).redactor(redactor()).limit(12));
    });
    assert_has(&output.text(), "body=(cut from 17 bytes) {\"senha\":\"\n");
}

#[test]
fn bytes_printed_as_numbers_are_masked_and_other_numbers_are_not() {
    let output = Output::default();
    let log = |bytes: Vec<u8>| {
        let error = String::from_utf8([&bytes[..], b"\xff"].concat()).unwrap_err();
        let json = serde_json::json!(bytes).to_string();
        tracing::info!(?bytes, ?error, json, "{bytes:#?}");
    };
    tracing::subscriber::with_default(
        formatter(Format::Text, &output).subscriber().unwrap(),
        || {
            log(format!("doc {CPF}.").into());
            log(b"doc [CPF].".into());
        },
    );
    let text = output.text();
    let lines: Vec<_> = text.lines().map(|line| line.split_once("Z ").unwrap().1).collect();
    // The error also says where the invalid byte was.
    assert_eq!(lines[0].replace("up_to: 19", "up_to: 10"), lines[1]);
    assert_has(lines[1], &format!("bytes={:?}", b"doc [CPF]."));
}
