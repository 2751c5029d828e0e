//! Whether a value holds something that the engine would mask, in the clear or encoded.

use std::borrow::Cow;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::{Value, json};
use sigilo_redact::Redactor;

/// How many encodings, one inside another, are undone.
const MAX_LAYERS: usize = 3;
/// Random bytes often hold shorter stretches of text.
const MIN_TEXT_BYTES: usize = 9;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub fn carries_data(redactor: &Redactor, name: &str, value: &Value) -> bool {
    // As JSON, so that the engine reads each value with its key.
    let record = json!({name: value});
    is_masked(redactor, &record.to_string())
        || any_text(&record, &|text| hides_data(redactor, text, MAX_LAYERS))
}

fn any_text(value: &Value, test: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => test(text),
        Value::Array(items) => items.iter().any(|item| any_text(item, test)),
        Value::Object(members) => {
            members.iter().any(|(key, value)| test(key) || any_text(value, test))
        }
        _ => false,
    }
}

fn is_masked(redactor: &Redactor, text: &str) -> bool {
    redactor.redact(text) != text
}

fn hides_data(redactor: &Redactor, text: &str, layers: usize) -> bool {
    if text.len() < MIN_TEXT_BYTES || layers == 0 {
        return false;
    }
    let reveals = |mut bytes: Vec<u8>| {
        // UTF-16 has a zero beside each Latin letter.
        bytes.retain(|&byte| byte != 0);
        let is_binary = |letter: char| letter.is_control() && !letter.is_ascii_whitespace();
        let texts = bytes.utf8_chunks().flat_map(|chunk| chunk.valid().split(is_binary));
        let mut texts = texts.filter(|text| text.len() >= MIN_TEXT_BYTES);
        texts.any(|text| is_masked(redactor, text) || hides_data(redactor, text, layers - 1))
    };
    if let Cow::Owned(bytes) = percent_encoding::percent_decode_str(text).into()
        && reveals(bytes)
    {
        return true;
    }
    let base64 = text.replace(['\r', '\n'], "").replace('-', "+").replace('_', "/");
    let hex = text.replace("\\x", "").replace([' ', ':', '\r', '\n'], "");
    let is_base64 = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '+' | '/');
    let from_base64 =
        |run: &str| BASE64.decode(&run[..run.len() - usize::from(run.len() % 4 == 1)]).ok();
    let from_hex = |run: &str| hex::decode(&run[..run.len() & !1]).ok();
    runs(&base64, is_base64, 4).filter_map(from_base64).any(reveals)
        || runs(&hex, |letter| letter.is_ascii_hexdigit(), 2).filter_map(from_hex).any(reveals)
}

/// Each long run of an ASCII alphabet, from each place in a `group`, since a prefix may be glued to it.
fn runs(text: &str, is_member: fn(char) -> bool, group: usize) -> impl Iterator<Item = &str> {
    let runs = text.split(move |letter| !is_member(letter)).filter(|run| run.len() >= 12);
    runs.flat_map(move |run| (0..group).map(move |skipped| &run[skipped..]))
}
