//! Logs have no limit of size, so these are larger than the cap and must still be read to their end.

use std::io::Write;

use crate::{Capped, LITTLE, MIB};

const LAST: &str = " cpf 529.982.247-25\n";

fn zstd(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(bytes.as_ref(), 1).unwrap()
}

/// Frames in a row unpack as one text.
fn packed(start: &str, filling: &str, mebibytes: usize, end: &str) -> Vec<u8> {
    [zstd(start), zstd(filling.repeat(MIB / filling.len())).repeat(mebibytes), zstd(end)].concat()
}

#[test]
fn a_line_larger_than_memory_is_masked_to_its_end() {
    let capped = Capped::at(64 * MIB);
    // The second looks like a record of Docker's that never closes.
    for start in ["", "{\"log\":\"a\\n\",\"stream\":\"stdout\"}\n{\"log\":\""] {
        let masked = capped.run("redact in", packed(start, " ", 64, LAST), 0);
        assert!(masked.len() > 64 * MIB && masked.ends_with(" cpf [CPF]\n"));
    }
}

#[test]
fn any_depth_is_scanned() {
    for opening in ["[", "{\"a\":", "<a>", "\\", "%25"] {
        let log = opening.repeat(200_000) + LAST;
        Capped::at(LITTLE).says("scan in --json", log, 1, "\"findings\":1");
    }
}

#[test]
fn an_archive_may_be_packed_five_times_and_no_more() {
    let capped = Capped::at(LITTLE);
    let packed = |times| (0..times).fold(LAST.into(), |inner: Vec<u8>, _| zstd(inner));
    capped.says("redact in", packed(5), 0, "[CPF]");
    capped.refuses("redact in", packed(6), "compressed too many times");
}

#[test]
fn an_archive_that_asks_for_a_huge_window_is_refused() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.write_all(LAST.as_bytes()).unwrap();
    let mut frame = encoder.finish().unwrap();
    // The window's descriptor, for 2 GiB.
    frame[5] = 21 << 3;
    Capped::at(LITTLE).refuses("scan in", frame, "too much memory");
}

#[test]
fn ingest_steps_over_a_long_line_and_counts_a_long_event_as_unreadable() {
    let event = r#"{"sigilo":1,"time":"2027-01-02T10:00:00Z","type":"alive","what":"a","machine":"b","id":"s7n1"}"#;
    let log = packed("{\"sigilo\":1,\"a\":\"", "a", 160, &format!("\"}}\n{event}\n"));
    let said = Capped::at(LITTLE).run("ingest in --json", log, 2);
    // The gap, and the event.
    assert!(said.contains("\"unreadable\":1") && said.contains("\"added\":2"), "{said}");
}
