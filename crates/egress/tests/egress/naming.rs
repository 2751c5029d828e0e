use std::time::Duration;

use sigilo_egress::synthetic::Side::{Client, Server};
use sigilo_egress::synthetic::{
    ACK, RST, SYN, Traffic, client_hello, dns_query, dns_response, sized,
};

use crate::{alerts, connections, watch};

const ADDRESS: &str = "192.0.2.1";

fn get(host: &str) -> Vec<u8> {
    format!("GET / HTTP/1.1\r\nHost: {host}\r\n\r\n").into()
}

#[test]
fn an_opening_is_named_however_it_is_cut_repeated_and_reordered() {
    let mut random = fastrand::Rng::with_seed(3);
    for (opening, expected) in [(client_hello("A.example"), "sni"), (get("A.example.:443"), "http")]
    {
        for _ in 0..300 {
            let mut traffic = Traffic::default();
            let mut session = traffic.connect(ADDRESS, 443);
            let mut rest = &opening[..];
            while !rest.is_empty() {
                let (part, after) = rest.split_at(random.usize(1..=rest.len()));
                traffic.segment(&mut session, Client, ACK, part);
                rest = after;
            }
            traffic.close(&mut session);
            traffic.packets.extend_from_within(3..);
            random.shuffle(&mut traffic.packets[3..]);
            assert_eq!(connections(&traffic), [format!("a.example:443/tcp {expected}")]);
        }
    }
}

#[test]
fn a_hello_is_named_without_its_handshake_even_backwards() {
    let mut traffic = Traffic::default();
    let mut session = traffic.session(ADDRESS, 50_000);
    traffic.send(&mut session, Client, &client_hello("a.example"));
    assert_eq!(connections(&traffic), ["a.example:50000/tcp sni"]);
    traffic.packets.reverse();
    assert_eq!(connections(&traffic), ["a.example:50000/tcp sni"]);
}

#[test]
fn a_shared_address_does_not_lend_its_neighbours_name() {
    let mut traffic = Traffic::default();
    traffic.look_up("a.example", &[("a.example", ADDRESS)]);
    traffic.exchange(ADDRESS, 443, &client_hello("b.example"));
    traffic.exchange(ADDRESS, 22, b"SSH-2.0-client\r\n");
    traffic.look_up("c.example", &[("c.example", ADDRESS)]);
    assert_eq!(connections(&traffic), ["b.example:443/tcp sni", "a.example:22/tcp dns"]);
}

#[test]
fn an_answer_names_the_question_and_not_its_alias_until_it_is_stale() {
    let mut traffic = Traffic::default();
    traffic.look_up("DB.example", &[("db.example", "e7.cdn.example"), ("e7.cdn.example", ADDRESS)]);
    traffic.look_up("e7.cdn.example", &[("e7.cdn.example", "192.0.2.2")]);
    traffic.exchange("192.0.2.2", 5432, b"\0");
    traffic.client = [10, 0, 0, 6].into();
    traffic.exchange(ADDRESS, 5432, b"\0");
    traffic.now += Duration::from_secs(2 * 3600);
    traffic.exchange(ADDRESS, 5432, b"\0");
    let expected =
        ["db.example:5432/tcp dns", "db.example:5432/tcp dns_guess", "192.0.2.1:5432/tcp -"];
    assert_eq!(connections(&traffic), expected);
    assert_eq!(alerts(&watch("* - db.example 5432 tcp", &traffic)), ["192.0.2.1:5432/tcp high"]);
}

#[test]
fn dns_over_tcp_is_read_across_segments() {
    let mut traffic = Traffic::default();
    let mut session = traffic.connect("10.0.0.53", 53);
    let queries = [sized(&dns_query(1, "a.example")), sized(&dns_query(2, "b.example"))].concat();
    queries.chunks(7).for_each(|part| traffic.send(&mut session, Client, part));
    let response = sized(&dns_response(1, "a.example", &[("a.example", ADDRESS)]));
    response.chunks(1).for_each(|part| traffic.send(&mut session, Server, part));
    let client = traffic.socket();
    traffic.datagram(client, "192.0.2.1:123".parse().unwrap(), b"time?");
    assert_eq!(alerts(&watch("", &traffic)), ["a.example:123/udp high", "b.example/dns high"]);
}

#[test]
fn what_is_not_dns_on_the_dns_port_is_a_connection() {
    let mut traffic = Traffic::default();
    let client = traffic.socket();
    traffic.datagram(client, "192.0.2.1:53".parse().unwrap(), b"a tunnel, not a lookup");
    traffic.exchange(ADDRESS, 53, b"SSH-2.0-client\r\n");
    assert_eq!(connections(&traffic), ["192.0.2.1:53/udp -", "192.0.2.1:53/tcp -"]);
}

#[test]
fn each_host_on_a_kept_alive_connection_is_seen() {
    let mut traffic = Traffic::default();
    let mut session = traffic.connect(ADDRESS, 80);
    for host in ["a.example", "a.example", "b.example"] {
        traffic.send(&mut session, Client, &get(host));
        traffic.send(&mut session, Server, &get("quoted.example"));
    }
    assert_eq!(connections(&traffic), ["a.example:80/tcp http", "b.example:80/tcp http"]);
}

#[test]
fn a_proxys_target_is_the_endpoint_but_an_address_is_no_name() {
    let mut traffic = Traffic::default();
    traffic.exchange(ADDRESS, 3128, b"CONNECT a.example:443 HTTP/1.1\r\n\r\n");
    traffic.exchange(ADDRESS, 3128, b"CONNECT 203.0.113.9:22 HTTP/1.1\r\n\r\n");
    traffic.exchange(ADDRESS, 80, &get("203.0.113.9"));
    let expected = ["a.example:443/tcp proxy", "203.0.113.9:22/tcp proxy", "192.0.2.1:80/tcp -"];
    assert_eq!(connections(&traffic), expected);
}

#[test]
fn tls_after_a_plain_preamble_is_named() {
    for preamble in [&b"\0\0\0\x08\x04\xd2\x16\x2f"[..], b"STARTTLS\r\n", b"UPGRADE"] {
        let mut traffic = Traffic::default();
        let mut session = traffic.connect(ADDRESS, 5432);
        traffic.send(&mut session, Client, preamble);
        traffic.send(&mut session, Client, &client_hello("db.example"));
        assert_eq!(connections(&traffic), ["db.example:5432/tcp sni"]);
    }
}

#[test]
fn ipv6_is_named_alike() {
    let (client, resolver) = ("2001:db8::5".parse().unwrap(), "2001:db8::53".parse().unwrap());
    let mut traffic = Traffic::default();
    (traffic.client, traffic.resolver) = (client, resolver);
    traffic.visit("a.example", "2001:db8:1::1");
    traffic.exchange("2001:db8:1::1", 22, b"\0");
    traffic.exchange("2001:db8:1::2", 22, b"\0");
    let expected = ["a.example:443/tcp sni", "a.example:22/tcp dns", "[2001:db8:1::2]:22/tcp -"];
    assert_eq!(connections(&traffic), expected);
}

#[test]
fn retries_and_stragglers_are_one_connection_and_a_reused_port_is_two() {
    let mut traffic = Traffic::default();
    let mut session = traffic.session(ADDRESS, 443);
    traffic.segment(&mut session.clone(), Client, SYN, &[]);
    traffic.segment(&mut session, Client, SYN, &client_hello("a.example"));
    traffic.segment(&mut session, Client, RST, &[]);
    traffic.send(&mut session, Server, b"late");
    traffic.segment(&mut session, Client, SYN, &[]);
    traffic.send(&mut session, Client, &client_hello("b.example"));
    assert_eq!(connections(&traffic), ["a.example:443/tcp sni", "b.example:443/tcp sni"]);
}
