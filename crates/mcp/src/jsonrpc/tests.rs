use fastrand::Rng;
use serde_json::{Value, json};

use super::*;

fn value(rng: &mut Rng, depth: u32) -> Value {
    let text = |rng: &mut Rng| -> String {
        let letters = ['a', '"', '\\', '\n', '\u{1}', 'é', '😀', '}', ',', ' '];
        (0..rng.usize(..6)).map(|_| letters[rng.usize(..letters.len())]).collect()
    };
    match rng.u8(..if depth == 0 { 4 } else { 6 }) {
        0 => json!([null, true, false, 0, -0.5])[rng.usize(..5)].clone(),
        1 => rng.i16(..).into(),
        2 | 3 => text(rng).into(),
        4 => (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..4)).map(|_| (text(rng), value(rng, depth - 1))).collect(),
    }
}

/// Through our own reading of every part.
fn rebuilt(json: Json) -> Value {
    match (json.object(), json.elements()) {
        (Some(object), _) => object.iter().map(|(key, value)| (key, rebuilt(value))).collect(),
        (_, Some(elements)) => elements.map(rebuilt).collect(),
        _ => json.to_value(),
    }
}

#[test]
fn it_agrees_with_serde_on_sound_and_damaged_texts() {
    let (rng, mut accepted) = (&mut Rng::with_seed(6), 0);
    for round in 0..20_000 {
        let value = value(rng, 3);
        let mut text =
            if rng.bool() { format!("{value}") } else { format!("{value:#}") }.into_bytes();
        for _ in 0..round % 3 {
            let at = rng.usize(..text.len());
            text[at] = rng.choice(*b"\"\\{}[],:0-.u \n\xff").unwrap();
        }
        match (Json::parse(&text), serde_json::from_slice::<Value>(&text)) {
            (Ok(ours), Ok(theirs)) => {
                assert_eq!(rebuilt(ours), theirs);
                accepted += 1;
            }
            (Err(_), Err(_)) => assert!(salvage(&text).is_empty()),
            (Err(Fault::DuplicateKey), Ok(_)) if round % 3 > 0 => {}
            differing => panic!("{}: {differing:?}", String::from_utf8_lossy(&text)),
        }
    }
    assert!((7_000..15_000).contains(&accepted), "{accepted}");
}

#[test]
fn keys_are_compared_as_decoders_read_them() {
    for (a, b) in [("a", r"\u0061"), ("/", r"\/"), ("😀", r"\ud83d\ude00"), (r"\ud800", r"\udc00")]
    {
        let text = format!(r#"[{{"x":{{"{a}":1,"y":{{}},"{b}":2}}}}]"#);
        assert_eq!(Json::parse(text.as_bytes()), Err(Fault::DuplicateKey), "{text}");
    }
    let mimic = Json::parse(br#"{"jsonrpc":"2.0","method":"ping","METHOD":"tools/call"}"#).unwrap();
    assert_eq!(Message::of(mimic).unwrap_err(), Fault::LookalikeKey);
}

#[test]
fn ids_are_equal_by_value_and_type() {
    let id = |text: &str| Id::of(Json::parse(text.as_bytes()).unwrap());
    assert!(["10", "10.0", "1e1", "100E-1"].iter().all(|text| id(text) == id("10")));
    assert_ne!(id("10"), id(r#""10""#));
    assert_eq!(id("10").unwrap().twin(), id(r#""10""#));
    assert_ne!(id("9007199254740993"), id("9007199254740992"));
    assert_eq!([id("true"), id("[1]"), id("1e999")], [None, None, None]);
}
