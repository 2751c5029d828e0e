use std::io::{Read, Write};
use std::net::TcpStream;

use sigilo_egress::synthetic::{ACK, Side, Traffic};

use crate::running::Running;
use crate::{Capped, LITTLE, MIB};

#[test]
fn a_capture_with_an_absurd_packet_is_refused() {
    let mut capture = Traffic::default().to_pcap();
    capture.extend([0, 0, u32::MAX >> 1, u32::MAX >> 1].map(u32::to_le_bytes).as_flattened());
    capture.resize(16 * MIB, 0);
    Capped::at(LITTLE).refuses("watch --read in", capture, "damaged after 0 whole packets");
}

#[test]
fn unfinished_hellos_larger_than_memory_are_given_up_and_counted() {
    let mut traffic = Traffic::default();
    for _ in 0..2400 {
        let mut session = traffic.connect("192.0.2.1", 443);
        session.next[0] = session.next[0].wrapping_add(1);
        traffic.segment(&mut session, Side::Client, ACK, &[0; 60_000]);
    }
    traffic.visit("after.example", "192.0.2.2");
    let said = Capped::at(LITTLE).run("watch --read in --json", traffic.to_pcap(), 1);
    assert!(said.contains("after.example") && !said.contains("\"evicted\":0"), "{said:.2000}");
}

#[test]
fn the_proxy_refuses_an_endless_head_and_goes_on() {
    let capped = Capped::at(LITTLE);
    let proxy = Running::announced(&mut capped.command("proxy --listen 0"));
    for header in ["b".repeat(70 << 10), "b\r\nA: ".repeat(200) + "\r\n\r\n"] {
        let (mut client, mut answer) = (TcpStream::connect(proxy.address).unwrap(), [0; 12]);
        let head = format!("GET http://{}/ HTTP/1.1\r\nA: {header}", proxy.address);
        client.write_all(head.as_bytes()).unwrap();
        client.read_exact(&mut answer).unwrap();
        assert_eq!(&answer, b"HTTP/1.1 431");
    }
    proxy.stop();
}

#[test]
fn a_url_past_a_limit_is_refused() {
    let (capped, check) = (Capped::at(LITTLE), "url check --offline --json");
    capped.refuses(&format!("{check} <huge"), "", "over 1 MiB");
    let url = format!("https://{}example/", "a.".repeat(400_000));
    capped.says(&format!("{check} <in"), url, 1, "\"allowed\":false");
}
