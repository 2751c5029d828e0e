//! Any bytes through the scanner.

#![no_main]

use std::sync::LazyLock;

use sigilo_fuzz::{Pieces, assert_same, log_lines, sow};
use sigilo_redact::{Finding, Redactor};

static REDACTOR: LazyLock<Redactor> = LazyLock::new(Redactor::default);

libfuzzer_sys::fuzz_target!(init: sow(log_lines()), |text: &[u8]| {
    let masked = REDACTOR.redact_bytes(text);
    let (streamed, masks) = in_pieces(text);
    assert_same(&masked, &streamed, "pieces change the result");
    only_masks_differ(text, &masked, &masks);
    assert!(str::from_utf8(text).is_err() || str::from_utf8(&masked).is_ok(), "UTF-8 is broken");
    a_planted_cpf_goes(text);
});

/// The masked text, and where each mask starts in it.
fn in_pieces(text: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let (mut stream, mut out, mut masks) = (REDACTOR.stream(), Vec::new(), Vec::new());
    let mut observer = |finding: &Finding<'_>| masks.push(finding.output_offset);
    Pieces(text).for_each(|piece| stream.push(piece, &mut out, &mut observer));
    stream.finish(&mut out, &mut observer);
    (out, masks)
}

fn only_masks_differ(text: &[u8], masked: &[u8], masks: &[usize]) {
    let line_ends = |text: &[u8]| -> Vec<u8> {
        text.iter().copied().filter(|byte| matches!(byte, b'\r' | b'\n')).collect()
    };
    assert_same(&line_ends(text), &line_ends(masked), "line ends changed");
    assert!(text == masked || !masks.is_empty(), "a mask was not reported");

    let (mut unread, mut at) = (text, 0);
    for &start in masks.iter().chain([&masked.len()]) {
        let Some(kept) = masked.get(at..start) else { continue };
        let found = memchr::memmem::find(unread, kept).filter(|&found| at > 0 || found == 0);
        unread = &unread[found.expect("bytes between masks changed") + kept.len()..];
        // A masked number has the same quotes after it as before it.
        let until = |end: u8| memchr::memchr(end, &masked[start..]).unwrap_or(0);
        at = start + until(b']') + 1 + until(b'[');
    }
}

fn a_planted_cpf_goes(text: &[u8]) {
    // Bytes around the space must not make the number a part of a longer one.
    const PLANTED: &[u8] = b" ; 390.533.447-05 ; ";
    let holds = |text: &[u8]| memchr::memmem::find(text, b"390.533.447").is_some();
    for (before, after) in [text.split_at(text.len() / 2), (text, &[])] {
        let planted = [before, PLANTED, after].concat();
        let masked = REDACTOR.redact_bytes(&planted);
        assert!(holds(text) || !holds(&masked), "the CPF survived:\n{}", masked.escape_ascii());
    }
}
