//! What reading a capture leaves in the ledger.

use std::time::Duration;

use serde_json::{Value, json};
use sigilo_egress::synthetic::Side::{Client, Server};
use sigilo_egress::synthetic::{ACK, SYN, Traffic, client_hello};

use crate::{Scratch, columns, samples};

const MINUTE: Duration = Duration::from_secs(60);

/// The sums of a capture in which something is novel.
fn sums(capture: Vec<u8>, fields: &str) -> Value {
    let scratch = Scratch::with_samples();
    scratch.write("traffic.pcap", capture);
    scratch.expect(1, "watch --read traffic.pcap");
    columns(&scratch.events("connections"), fields)
}

#[test]
fn a_novel_endpoint_has_its_packets_time_and_does_not_pass_for_live() {
    let scratch = Scratch::trained();
    scratch.expect(1, "watch --read novel.pcap --source 10.0.0.0/24");
    let novel = scratch.events("novel");
    assert_eq!(
        columns(&novel, "time agent host port transport ip named_by severity reason run"),
        json!([[
            "2026-01-06T10:00:30.044Z",
            "10.0.0.5",
            "collect.unknown-party.example",
            443,
            "tcp",
            "203.0.113.66",
            "sni",
            "high",
            "new_domain",
            null
        ]])
    );
    assert!(novel[0]["capture"].as_str().unwrap().ends_with("/novel.pcap"));
    assert!(scratch.events("connections").iter().all(|sum| sum["capture"].is_string()));
    let watching = &scratch.events("watching")[1..];
    assert_eq!(
        columns(watching, "run capture interface sources learning"),
        json!([[novel[0]["watch"], novel[0]["capture"], null, ["10.0.0.0/24"], false]])
    );
    assert_eq!(columns(&scratch.events("start,stop"), "what"), json!(vec![["capture"]; 4]));
    let table = scratch.expect(0, "events --type novel").stdout;
    assert!(table.contains("example:443/tcp (high); from capture "), "{table}");
}

#[test]
fn a_long_connections_bytes_count_once_and_in_the_minute_they_were_sent() {
    let (mut traffic, hello) = (Traffic::default(), client_hello("a.example"));
    let mut session = traffic.session("192.0.2.1", 443);
    // The sequence numbers wrap on the way.
    session.next[0] = u32::MAX - hello.len() as u32 - 2000;
    traffic.segment(&mut session, Client, SYN, &[]);
    traffic.send(&mut session, Client, &hello);
    traffic.now += 2 * MINUTE;
    let mut resent = session;
    traffic.send(&mut session, Client, &[0x17; 5000]);
    let last = traffic.packets.len() - 1;
    traffic.packets.swap(last - 1, last);
    traffic.send(&mut session, Server, &[0x17; 9000]);
    traffic.now += MINUTE;
    traffic.send(&mut resent, Client, &[0x17; 5000]);
    traffic.now += MINUTE;
    traffic.send(&mut session, Client, &[0x17; 7]);
    assert_eq!(
        sums(traffic.to_pcap(), "since time count bytes_sent"),
        json!([
            ["2026-01-05T10:00:00Z", "2026-01-05T10:00:00.002Z", 1, hello.len()],
            ["2026-01-05T10:02:00.003Z", "2026-01-05T10:02:00.006Z", 0, 5000],
            ["2026-01-05T10:04:00.018Z", "2026-01-05T10:04:00.018Z", 0, 7],
        ])
    );
}

#[test]
fn an_endpoints_connections_are_one_sum_whatever_their_addresses_and_snap_length() {
    let (mut traffic, hello) = (Traffic::default(), client_hello("a.example"));
    for address in ["192.0.2.1", "192.0.2.2"] {
        traffic.look_up("a.example", &[("a.example", address)]);
        let mut session = traffic.connect(address, 443);
        traffic.send(&mut session, Client, &hello);
        traffic.segment(&mut session, Client, ACK, &[0x17; 30_000]);
    }
    let socket = traffic.socket();
    (0..3).for_each(|_| traffic.datagram(socket, "192.0.2.2:123".parse().unwrap(), &[1; 48]));
    traffic.client = "198.51.100.1".parse().unwrap();
    traffic.exchange("10.0.0.5", 22, b"inbound");
    assert_eq!(
        sums(traffic.to_clipped_pcap(2000), "endpoint count bytes_sent"),
        json!([
            ["a.example/dns", 2, null],
            ["a.example:443/tcp", 2, 2 * (hello.len() + 30_000)],
            ["a.example:123/udp", 1, 144],
        ])
    );
}

#[test]
fn each_request_on_a_shared_connection_counts_for_its_own_host() {
    let mut traffic = Traffic::default();
    let mut session = traffic.connect("192.0.2.1", 80);
    for host in ["a.example", "longer.example"] {
        let request = format!("GET / HTTP/1.1\r\nHost: {host}\r\n\r\n");
        traffic.send(&mut session, Client, request.as_bytes());
    }
    assert_eq!(
        sums(traffic.to_pcap(), "host bytes_sent"),
        json!([["a.example", 35], ["longer.example", 40]])
    );
}

#[test]
fn a_flood_of_endpoints_still_adds_up() {
    let mut traffic = Traffic::default();
    for port in (1024..9024).chain(1024..9024) {
        let socket = traffic.socket();
        traffic.datagram(socket, ([203, 0, 113, 1], port).into(), b"probe");
    }
    let sums = sums(traffic.to_pcap(), "count bytes_sent");
    assert!(sums.as_array().unwrap().len() < 1100);
    let total = |column| sums.as_array().unwrap().iter().map(move |row| row[column].as_u64());
    assert_eq!(
        [0, 1].map(|column| total(column).sum::<Option<u64>>()),
        [Some(16_000), Some(80_000)]
    );
}

#[test]
fn a_capture_that_was_not_read_whole_has_no_stop() {
    let (scratch, [(_, whole), _]) = (Scratch::with_samples(), samples::samples());
    scratch.write("cut.pcap", &whole[..whole.len() - 20]);
    scratch.expect(2, "watch --read cut.pcap");
    assert_eq!(columns(&scratch.events("start,stop"), "type"), json!([["start"]]));
    assert_eq!(scratch.events("novel").len(), 4);
}

#[test]
fn no_event_holds_a_value_that_the_engine_masks() {
    let (scratch, mut traffic) = (Scratch::with_samples(), Traffic::default());
    traffic.visit("529.982.247-25.a.example", "192.0.2.1");
    scratch.write("529.982.247-25.pcap", traffic.to_pcap());
    let shared = "--baseline 529.982.247-25.txt --agent ana@example.com";
    scratch.expect(
        0,
        &format!("baseline accept 529.982.247-25.b.example 52998224725.c.example {shared}"),
    );
    scratch.expect(1, &format!("watch --read 529.982.247-25.pcap {shared}"));
    scratch.expect(0, &format!("watch --learn --read 529.982.247-25.pcap {shared}"));
    let stored = scratch.expect(0, "events --json").stdout;
    for value in ["982.247", "52998224725", "ana@"] {
        assert!(!stored.contains(value), "{value} is in {stored}");
    }
    assert_eq!(
        columns(&scratch.events("novel"), "agent host"),
        json!([["[EMAIL]", "[CPF].a.example"]])
    );
}

#[test]
fn the_doubt_about_a_shared_address_is_printed_and_recorded() {
    let mut traffic = Traffic::default();
    for host in ["a.example", "b.example"] {
        traffic.look_up(host, &[(host, "192.0.2.1")]);
    }
    traffic.exchange("192.0.2.1", 5432, &[0; 9]);
    let scratch = Scratch::with_samples();
    scratch.write("traffic.pcap", traffic.to_pcap());
    let printed = scratch.expect(1, "watch --read traffic.pcap").stdout;
    assert!(
        printed.contains("b.example:5432/tcp (at 192.0.2.1, named by dns, or a.example)"),
        "{printed}"
    );
    let mut events = scratch.events("novel,connections");
    events.retain(|event| event["port"] == 5432);
    assert_eq!(columns(&events, "other_hosts"), json!([[["a.example"]], [["a.example"]]]));
}
