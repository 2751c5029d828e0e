//! Capture files, from their bytes to the monitor's events.

#![no_main]

use std::io::Cursor;

use sigilo_egress::capture::{Progress, Recording, Source};
use sigilo_egress::synthetic::{QuicClient, Traffic, client_hello, dns_query, sized};
use sigilo_egress::{Baseline, Event, Host, Mode, Monitor, Vantage};
use sigilo_fuzz::{sow, trickle};

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |file: &[u8]| {
    let mut events = Vec::new();
    let memory = allocation_counter::measure(|| events = watch(Recording::new(Cursor::new(file.to_vec()))));
    assert!(memory.bytes_max < 48 << 20, "a small file takes {} bytes", memory.bytes_max);
    // Where gzip meets damage depends on how much it has read.
    if !file.starts_with(&[0x1f, 0x8b]) {
        assert_eq!(events, watch(Recording::new(trickle(file))), "the size of reads matters");
    }
    let mut learned = Baseline::default();
    for event in events {
        match event {
            Event::Connection(contact) | Event::Lookup(contact) => {
                let Some(host) = contact.host else { continue };
                let is_printable = host.as_str().bytes().all(|byte| byte.is_ascii_graphic());
                assert!(is_printable && host.as_str().len() <= 3 * 253, "ill-formed: {host:?}");
                assert_eq!(Host::new(host.as_str()), Some(host), "a name has two spellings");
            }
            Event::Learned(entry, _) => _ = learned.insert(entry),
            _ => {}
        }
    }
    let stored: Baseline = learned.to_string().parse().expect("what was learned cannot be read");
    assert!(learned.entries().all(|entry| stored.covers(entry)), "lost in storing:\n{learned}");
});

fn watch(mut recording: Recording) -> Vec<Event> {
    let mut monitor =
        Monitor::new(Baseline::default(), Mode::Learn, Vantage::default(), |name| name.into());
    let mut frames = 0;
    while let Ok(Progress::Recorded) = recording.read(&mut |frame| {
        frames += 1;
        monitor.observe(frame);
    }) {}
    monitor.finish();
    // Sums come in no set order.
    let events: Vec<_> =
        monitor.events().filter(|event| !matches!(event, Event::Usage(_))).collect();
    let connections = events.iter().filter(|event| matches!(event, Event::Connection(_))).count();
    let summary = monitor.summary();
    assert_eq!((summary.packets, summary.connections), (frames, connections as u64), "miscounted");
    events
}

fn seeds() -> Vec<Vec<u8>> {
    let scenes: [fn(&mut Traffic, &str); 7] = [
        |traffic, peer| traffic.look_up("a.example", &[("a.example", "b.test"), ("b.test", peer)]),
        |traffic, peer| traffic.visit("a.example", peer),
        |traffic, peer| traffic.exchange(peer, 80, b"GET / HTTP/1.1\r\nHost: a.example\r\n\r\n"),
        |traffic, peer| traffic.exchange(peer, 3128, b"CONNECT a.example:443 HTTP/1.1\r\n\r\n"),
        |traffic, peer| traffic.exchange(peer, 1080, b"\x05\x01\0\x05\x01\0\x03\x06a.test\x01\xbb"),
        |traffic, peer| traffic.exchange(peer, 53, &sized(&dns_query(1, "a.example"))),
        |traffic, peer| {
            let [client, server] = traffic.session(peer, 443).ends;
            for initial in QuicClient::new(1, b"12345678").hello(&client_hello("a.example")) {
                traffic.datagram(client, server, &initial);
            }
        },
    ];
    let mut files = Vec::new();
    for scene in scenes {
        for (client, peer) in [("10.0.0.5", "192.0.2.1"), ("fd00::5", "2001:db8::1")] {
            let mut traffic = Traffic::default();
            (traffic.client, traffic.resolver) = (client.parse().unwrap(), peer.parse().unwrap());
            scene(&mut traffic, peer);
            files.extend([traffic.to_pcap(), pcapng(&traffic)]);
        }
    }
    files
}

fn pcapng(traffic: &Traffic) -> Vec<u8> {
    let block = |kind: u32, words: &[u32], data: &[u8]| {
        let mut body: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        body.extend(data);
        body.resize(body.len().next_multiple_of(4), 0);
        let length = (body.len() as u32 + 12).to_le_bytes();
        [&kind.to_le_bytes()[..], &length, &body, &length].concat()
    };
    let section = block(0x0a0d_0d0a, &[0x1a2b_3c4d, 1, u32::MAX, u32::MAX], &[]);
    let packets = traffic.frames().flat_map(|frame| {
        let (time, length) = (frame.time.as_micros(), frame.wire_length);
        block(6, &[0, (time >> 32) as u32, time as u32, length, length], frame.data)
    });
    section.into_iter().chain(block(1, &[1, 65_535], &[])).chain(packets).collect()
}
