//! Texts that fuzzing came up with.

use serde_json::{Value, json};
use sigilo_redact::Redactor;

#[test]
fn no_mask_splits_an_escape() {
    let long = |count| format!("nm:\"Xu Azul {}cpf\":0", "\0".repeat(count));
    let short =
        ["\x0cana@example.com", "\0@example.com", "cpf=(\x08", "endereco:{\x01", "endereco\":\\"];
    for text in short.map(String::from).into_iter().chain((30..50).map(long)) {
        let inner = json!({"message": text, "tags": ["a"]}).to_string();
        let outer = json!({"log": inner}).to_string();
        let read = |json: &str| serde_json::from_str::<Value>(json).expect(json);
        read(&Redactor::default().redact(&inner));
        read(read(&Redactor::default().redact(&outer))["log"].as_str().unwrap());
    }
}

#[test]
fn a_long_name_keeps_its_closing_quote() {
    for length in 230..260 {
        let record = format!(r#"{{"nome":"Céu{} Paz","cpf":"1"}}"#, "u".repeat(length));
        let nested = (0..2).fold(record, |inner, _| json!({"log": inner}).to_string());
        let masked = Redactor::default().redact(&nested);
        assert!(masked.contains(r#"\\\",\\\"cpf"#), "{masked}");
    }
}

#[test]
fn a_backslash_outside_a_string_is_no_escape() {
    assert_eq!(Redactor::default().redact(r"CORP\fabio@example.com"), r"CORP\[EMAIL]");
}

#[test]
fn a_mask_is_read_as_the_word_that_it_replaced() {
    for text in [r#"endereco":{4","s"#, r#"cpf":[2"]"2"#, "sobrenome=[\x1b\u{e9}x]"] {
        let once = Redactor::default().redact(text).into_owned();
        assert_ne!(once, text);
        assert_eq!(Redactor::default().redact(&once), once);
    }
}
