//! Invented people, each with a valid CPF and SSN.

use serde_json::{Value, json};

pub fn person(number: u32) -> Value {
    json!({"cpf": cpf(410_000_000 + number * 7919), "ssn": format!("536-41-{}", 2000 + number)})
}

/// The one that starts with these nine digits.
pub fn cpf(base: u32) -> String {
    let mut cpf = format!("{base:09}");
    for _ in 0..2 {
        let digits = cpf.bytes().rev().map(|digit| u32::from(digit - b'0'));
        let sum: u32 = digits.zip(2..).map(|(digit, weight)| digit * weight).sum();
        cpf += &(sum * 10 % 11 % 10).to_string();
    }
    format!("{}.{}.{}-{}", &cpf[..3], &cpf[3..6], &cpf[6..9], &cpf[9..])
}

/// Fails if the text has an identifier of one of the first `count`, with or without its punctuation.
pub fn assert_absent(count: u32, name: &str, content: &[u8]) {
    let content = String::from_utf8_lossy(content);
    // Nine digits turn up by chance inside digests.
    let is_part = |letter: char| letter.is_ascii_alphanumeric();
    let words: std::collections::HashSet<_> = content.split(|letter| !is_part(letter)).collect();
    for person in (0..count).map(person) {
        for value in ["cpf", "ssn"].map(|key| person[key].as_str().unwrap()) {
            let bare = value.replace(['.', '-'], "");
            assert!(!content.contains(value) && !words.contains(&*bare), "{name} holds {value}");
        }
    }
}
