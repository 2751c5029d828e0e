//! What users stored with a release opens whole in every later one. The files of a released format are never changed.

use std::fs;

use sigilo_core::event::Event;

use crate::{Scratch, alive, finish};

#[test]
fn format_1_opens_whole_and_takes_more() {
    let scratch = Scratch::new();
    scratch.write("home/ledger.db", include_bytes!("format-1/ledger.db"));
    scratch.write("home/baseline.txt", include_bytes!("format-1/baseline.txt"));
    scratch.write("home/ledger.key", "ledger ".repeat(6));
    scratch.write("home/token.key", "tokens ".repeat(6));
    let stored = include_str!("format-1/events.jsonl");

    assert!(scratch.expect(0, "verify").0.contains("1 pruned"));
    assert_eq!(scratch.expect(0, "events --json").0, stored);
    for line in stored.lines() {
        assert_eq!(
            serde_json::to_string(&serde_json::from_str::<Event>(line).unwrap()).unwrap(),
            line
        );
    }
    let (found, _) = finish(0, scratch.command("events --json --subject -"), "529.982.247-25");
    assert!(
        found.contains(r#""type":"exposed""#) && found.contains(r#""type":"masked""#),
        "{found}"
    );
    fs::copy(
        concat!(env!("CARGO_MANIFEST_DIR"), "/examples/captures/usual.pcap"),
        scratch.path("usual.pcap"),
    )
    .unwrap();
    scratch.expect(0, "watch --read usual.pcap");

    scratch.store("home", &[alive("later", "now")]);
    scratch.expect(0, "verify");
}
