//! Masking what was masked.

#![no_main]

use std::sync::LazyLock;

use serde_json::json;
use sigilo_fuzz::{assert_same, log_lines, sow};
use sigilo_redact::Redactor;

static REDACTOR: LazyLock<Redactor> = LazyLock::new(Redactor::default);
static LINES: LazyLock<Vec<String>> = LazyLock::new(log_lines);

libfuzzer_sys::fuzz_target!(init: sow(log_lines()), |input: &[u8]| {
    let log = log_chosen_by(input);
    let once = REDACTOR.redact_bytes(log.as_bytes());
    assert_same(&once, &REDACTOR.redact_bytes(&once), &format!("masking twice changes {log:?}"));
    comes_to_rest(input);
});

/// Up to six whole lines, each plain or inside JSON.
fn log_chosen_by(input: &[u8]) -> String {
    let lines = input.as_chunks().0.iter().take(6).map(|&[low, high, form]| {
        let line = LINES[usize::from(u16::from_le_bytes([low, high])) % LINES.len()].clone();
        let line = (0..form % 3).fold(line, |inner, _| json!({"message": inner}).to_string());
        line + ["\n", "\r\n"][usize::from(form >> 7)]
    });
    lines.collect()
}

/// Where values run together or quotes do not pair, a mask can lay its neighbour bare for the next pass. But no pass
/// may feed on a mask.
fn comes_to_rest(text: &[u8]) {
    let mut masked = text.to_vec();
    for _ in 0..text.len() + 2 {
        let again = REDACTOR.redact_bytes(&masked).into_owned();
        if again == masked {
            return;
        }
        masked = again;
    }
    panic!("masking never ends: {}", masked.escape_ascii());
}
