//! A known name, sent to an address that DNS did not give for it.

use std::time::Duration;

use sigilo_egress::synthetic::Side::Client;
use sigilo_egress::synthetic::{QuicClient, Traffic, client_hello, dns_query, sized};

use crate::{alerts, learn, watch};

const NAME: &str = "api.known.example";
const BASELINE: &str = "* - *.known.example * *\n* - other.example * *\n";
const GIVEN: &str = "192.0.2.1";
const ELSEWHERE: &str = "203.0.113.66";

fn after_lookup(then: impl FnOnce(&mut Traffic)) -> Traffic {
    let mut traffic = Traffic::default();
    traffic.visit(NAME, GIVEN);
    then(&mut traffic);
    traffic
}

fn greet(traffic: &mut Traffic, address: &str) {
    traffic.exchange(address, 443, &client_hello(NAME));
}

#[track_caller]
fn is_quiet(traffic: Traffic) {
    assert_eq!(alerts(&watch(BASELINE, &traffic)), [""; 0]);
}

#[test]
fn it_is_reported_once_and_can_be_accepted_by_its_address() {
    let traffic = after_lookup(|traffic| (0..3).for_each(|_| greet(traffic, ELSEWHERE)));
    assert_eq!(alerts(&watch(BASELINE, &traffic)), ["203.0.113.66:443/tcp high"]);
    assert!(alerts(&watch(&format!("{BASELINE}* - {ELSEWHERE} 443 tcp"), &traffic)).is_empty());
    assert_eq!(alerts(&watch(&learn(&traffic), &traffic)), ["203.0.113.66:443/tcp high"]);
}

#[test]
fn each_name_is_reported_and_an_accepted_address_hides_no_lookup() {
    let traffic = after_lookup(|traffic| {
        greet(traffic, ELSEWHERE);
        traffic.look_up("new.example", &[("new.example", GIVEN)]);
        traffic.exchange(ELSEWHERE, 443, &client_hello("new.example"));
    });
    let (address, lookup) = ("203.0.113.66:443/tcp high", "new.example/dns high");
    assert_eq!(alerts(&watch(BASELINE, &traffic)), [address, address, lookup]);
    assert_eq!(alerts(&watch(&format!("{BASELINE}* - {ELSEWHERE} 443 tcp"), &traffic)), [lookup]);
}

#[test]
fn it_is_reported_however_the_name_is_sent() {
    let traffic = after_lookup(|traffic| {
        traffic.exchange(
            "192.0.2.66",
            80,
            format!("GET / HTTP/1.1\r\nHost: {NAME}\r\n\r\n").as_bytes(),
        );
        let [client, server] = traffic.session(ELSEWHERE, 443).ends;
        for initial in QuicClient::new(1, b"first id").hello(&client_hello(NAME)) {
            traffic.datagram(client, server, &initial);
        }
        let connect = b"CONNECT 198.51.100.7:443 HTTP/1.1\r\n\r\n";
        traffic.exchange("10.0.0.9", 3128, &[&connect[..], &client_hello(NAME)].concat());
        traffic.look_up("other.example", &[("other.example", "198.51.100.8")]);
        greet(traffic, "198.51.100.8");
    });
    let expected = [
        "192.0.2.66:80/tcp",
        "203.0.113.66:443/udp",
        "198.51.100.7:443/tcp",
        "198.51.100.8:443/tcp",
    ];
    assert_eq!(alerts(&watch(BASELINE, &traffic)), expected.map(|it| format!("{it} high")));
}

#[test]
fn rotating_and_cached_addresses_are_quiet() {
    is_quiet(after_lookup(|traffic| {
        traffic.visit(NAME, ELSEWHERE);
        greet(traffic, GIVEN);
        greet(traffic, "192.0.2.77");
    }));
    is_quiet(after_lookup(|traffic| {
        traffic.now += Duration::from_secs(600);
        greet(traffic, ELSEWHERE);
    }));
    let mut cached = Traffic::default();
    greet(&mut cached, ELSEWHERE);
    cached.visit(NAME, GIVEN);
    greet(&mut cached, ELSEWHERE);
    is_quiet(cached);
}

#[test]
fn an_answer_says_nothing_about_another_family_or_client() {
    let mut traffic = Traffic::default();
    traffic.look_up(NAME, &[(NAME, "2001:db8::1")]);
    greet(&mut traffic, ELSEWHERE);
    is_quiet(traffic);
    is_quiet(after_lookup(|traffic| {
        traffic.client = [10, 0, 0, 6].into();
        greet(traffic, ELSEWHERE);
    }));
}

#[test]
fn hints_allow_an_address_and_rule_out_none() {
    let hint = |traffic: &mut Traffic| {
        let mut response = dns_query(1, NAME);
        (response[2], response[7]) = (0x81, 1);
        response.extend([0xc0, 12, 0, 65, 0, 1, 0, 0, 0, 60]);
        response.extend(sized(&[0, 1, 0, 0, 4, 0, 4, 203, 0, 113, 66]));
        let [client, resolver] = traffic.session("10.0.0.53", 53).ends;
        traffic.datagram(resolver, client, &response);
    };
    is_quiet(after_lookup(|traffic| {
        hint(traffic);
        greet(traffic, ELSEWHERE);
    }));
    let mut hints_alone = Traffic::default();
    hint(&mut hints_alone);
    greet(&mut hints_alone, GIVEN);
    is_quiet(hints_alone);
}

#[test]
fn proxies_outer_names_and_shared_connections_are_quiet() {
    is_quiet(after_lookup(|traffic| {
        let connect = format!("CONNECT {NAME}:443 HTTP/1.1\r\n\r\n").into_bytes();
        traffic.exchange(ELSEWHERE, 3128, &[connect, client_hello(NAME)].concat());
        let mut joined_midway = traffic.session(ELSEWHERE, 3128);
        traffic.send(&mut joined_midway, Client, &client_hello(NAME));
    }));
    is_quiet(after_lookup(|traffic| {
        traffic.look_up("other.example", &[("other.example", ELSEWHERE)]);
        let mut outer = client_hello(NAME);
        let last_extension = outer.len() - 7;
        outer[last_extension..][..2].copy_from_slice(&[0xfe, 0x0d]);
        traffic.exchange(ELSEWHERE, 443, &outer);
        let get = |name| format!("GET / HTTP/1.1\r\nHost: {name}\r\n\r\n");
        traffic.exchange(ELSEWHERE, 80, (get("other.example") + &get(NAME)).as_bytes());
    }));
    is_quiet(after_lookup(|traffic| {
        traffic.visit("www.known.example", ELSEWHERE);
        greet(traffic, ELSEWHERE);
    }));
}
