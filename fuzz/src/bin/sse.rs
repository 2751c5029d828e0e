//! Server-sent events, against a reader that has the whole stream at once.

#![no_main]

#[path = "../../../crates/mcp/src/http/sse.rs"]
mod sse;

use sigilo_fuzz::{Pieces, sow};
use sse::{Decoder, Event};

const SEEDS: [&str; 2] = [
    "\u{feff}event: message\r\nid: 7\r\ndata: {\"a\":\r\ndata:1}\r\n\r\n: alive\n\n",
    "retry: 250\rid\rdata\r\revent: endpoint\ndata: /a\n\n",
];

libfuzzer_sys::fuzz_target!(init: sow(SEEDS), |stream: &[u8]| {
    let events = decode(stream);
    let mut decoder = Decoder::new(usize::MAX);
    let in_pieces: Vec<_> = Pieces(stream).flat_map(|it| decoder.feed(it).unwrap()).collect();
    assert_eq!(events, in_pieces, "pieces change the events");

    if let Ok(text) = str::from_utf8(stream) {
        let data = events.iter().map(|event| str::from_utf8(&event.data).unwrap());
        assert_eq!(data.filter(|it| !it.is_empty()).collect::<Vec<_>>(), plain_reading(text));
    }
    for event in events.iter().filter(|event| event.is_message()) {
        let relayed = decode(&sse::encode(&event.data, &event.mark));
        let is_same = |it: &Event| it.data == event.data && it.mark == event.mark;
        assert!(matches!(&relayed[..], [one] if is_same(one)), "{event:?} became {relayed:?}");
    }
    let within = Decoder::new(24).feed(stream).unwrap_or_default();
    assert!(within.iter().all(|event| event.data.len() <= 24), "an event is over the limit");
});

fn decode(stream: &[u8]) -> Vec<Event> {
    Decoder::new(usize::MAX).feed(stream).unwrap()
}

/// The data of each event that has any.
fn plain_reading(text: &str) -> Vec<String> {
    let text =
        text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n").replace('\r', "\n");
    let (mut events, mut data) = (Vec::new(), Vec::new());
    for line in text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        match line.split_once(':').unwrap_or((line, "")) {
            _ if line.is_empty() => events.push(std::mem::take(&mut data).join("\n")),
            ("data", value) => data.push(value.strip_prefix(' ').unwrap_or(value)),
            _ => {}
        }
    }
    events.retain(|data| !data.is_empty());
    events
}
