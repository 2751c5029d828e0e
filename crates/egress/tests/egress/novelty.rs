use std::time::Duration;

use sigilo_egress::synthetic::Side::{Client, Server};
use sigilo_egress::synthetic::{ACK, SYN, Traffic, client_hello, dns_query};
use sigilo_egress::{Event, Mode, Vantage};

use crate::{alerts, feed, learn, monitor, run, watch};

const KNOWN: &str = "10.0.0.5 - api.acme.example 443 tcp";
const NONE: [&str; 0] = [];

#[test]
fn a_known_name_is_quiet_at_any_address_and_a_new_one_is_reported_once() {
    let mut traffic = Traffic::default();
    for address in ["192.0.2.1", "192.0.2.2", "192.0.2.3"] {
        traffic.visit("api.acme.example", address);
        traffic.visit("new.example", address);
    }
    assert_eq!(alerts(&watch(KNOWN, &traffic)), ["new.example:443/tcp high"]);
}

#[test]
fn each_agent_has_its_own_baseline() {
    let mut traffic = Traffic::default();
    traffic.client = [10, 0, 0, 6].into();
    traffic.visit("api.acme.example", "192.0.2.1");
    assert_eq!(alerts(&watch(KNOWN, &traffic)), ["api.acme.example:443/tcp high"]);
    let named = Vantage { agent: "10.0.0.5".parse().ok(), ..Vantage::default() };
    assert_eq!(alerts(&run(monitor(KNOWN, Mode::Watch, named), &traffic)), NONE);
}

#[test]
fn grades_by_how_far_the_endpoint_is_from_the_baseline() {
    for (name, address, port, expected) in [
        ("eu.acme.example", "192.0.2.1", 443, "eu.acme.example:443/tcp low"),
        ("eu.acme.example", "192.0.2.1", 8443, "eu.acme.example:8443/tcp medium"),
        ("api.acme.example", "192.0.2.1", 8443, "api.acme.example:8443/tcp medium"),
        (
            "api.acme.example.evil.example",
            "192.0.2.1",
            443,
            "api.acme.example.evil.example:443/tcp high",
        ),
        ("52998224725.acme.example", "192.0.2.1", 443, "[CPF].acme.example:443/tcp high"),
        ("api.acme.example", "169.254.169.254", 443, "169.254.169.254:443/tcp high"),
        ("", "192.0.2.1", 443, "192.0.2.1:443/tcp high"),
    ] {
        let mut traffic = Traffic::default();
        traffic.exchange(address, port, &client_hello(name));
        assert_eq!(alerts(&watch(KNOWN, &traffic)), [expected]);
    }
}

#[test]
fn a_metadata_address_is_neither_learned_nor_covered_by_a_wildcard() {
    let mut traffic = Traffic::default();
    traffic.exchange("169.254.169.254", 80, b"GET / HTTP/1.0\r\n\r\n");
    let learning = run(monitor("", Mode::Learn, Vantage::default()), &traffic);
    assert_eq!(alerts(&learning), ["169.254.169.254:80/tcp high"]);
    assert!(!learn(&traffic).contains("169.254"));
    assert_eq!(alerts(&watch("* * * * *", &traffic)).len(), 1);
    assert_eq!(alerts(&watch("* * 169.254.169.254 80 tcp", &traffic)), NONE);
}

#[test]
fn a_lookup_alone_is_an_endpoint_and_allows_no_connection() {
    let mut traffic = Traffic::default();
    for name in ["api.acme.example", "data.example", "data.example", "1.2.0.192.in-addr.arpa"] {
        traffic.look_up(name, &[]);
    }
    assert_eq!(alerts(&watch(KNOWN, &traffic)), ["data.example/dns high"]);
    let learned = learn(&traffic);
    assert_eq!(alerts(&watch(&learned, &traffic)), NONE);
    traffic.visit("data.example", "192.0.2.1");
    assert_eq!(alerts(&watch(&learned, &traffic)), ["data.example:443/tcp medium"]);
}

#[test]
fn a_resolvers_own_queries_are_not_an_agents() {
    let mut traffic = Traffic::default();
    traffic.visit("api.acme.example", "192.0.2.1");
    (traffic.client, traffic.resolver) = (traffic.resolver, [198, 51, 100, 53].into());
    traffic.look_up("api.acme.example", &[]);
    let (resolver, mut iterative) = (traffic.socket(), dns_query(9, "ns1.registry.example"));
    iterative[2] = 0;
    traffic.datagram(resolver, "198.51.100.1:53".parse().unwrap(), &iterative);
    assert_eq!(alerts(&watch(KNOWN, &traffic)), NONE);
}

#[test]
fn looking_up_from_one_address_and_connecting_from_another_is_one_alert() {
    let mut traffic = Traffic::default();
    traffic.look_up("new.example", &[("new.example", "2001:db8:1::1")]);
    traffic.client = "2001:db8::5".parse().unwrap();
    traffic.exchange("2001:db8:1::1", 443, &client_hello("new.example"));
    assert_eq!(alerts(&watch("", &traffic)), ["new.example:443/tcp high"]);
}

#[test]
fn inbound_connections_and_replies_to_them_are_not_judged() {
    let mut traffic = Traffic::default();
    traffic.client = [203, 0, 113, 9].into();
    traffic.exchange("10.0.0.5", 443, &client_hello("us.example"));
    let mut already_open = traffic.session("10.0.0.5", 22);
    traffic.send(&mut already_open, Server, b"reply");
    let outsider = traffic.socket();
    traffic.datagram("10.0.0.5:123".parse().unwrap(), outsider, b"reply");
    traffic.datagram("10.0.0.5:5353".parse().unwrap(), "224.0.0.251:5353".parse().unwrap(), b"hi");
    assert_eq!(alerts(&watch("", &traffic)), NONE);

    // Between two private addresses, only the operator or the machine knows which is ours.
    traffic.client = [10, 0, 0, 99].into();
    traffic.exchange("10.0.0.5", 8080, b"\0");
    assert_eq!(alerts(&watch("", &traffic)), ["10.0.0.5:8080/tcp high"]);
    let told = Vantage { sources: vec!["10.0.0.5/32".parse().unwrap()], ..Vantage::default() };
    let live = Vantage { own: vec![[10, 0, 0, 5].into()], ..Vantage::default() };
    for vantage in [told, live] {
        assert_eq!(alerts(&run(monitor("", Mode::Watch, vantage), &traffic)), NONE);
    }
}

#[test]
fn a_flow_joined_midway_points_the_right_way_and_a_stray_ack_is_nothing() {
    let mut traffic = Traffic::default();
    let (mut busy, mut idle) =
        (traffic.session("192.0.2.1", 443), traffic.session("192.0.2.2", 443));
    traffic.send(&mut busy, Server, &[0x17; 3000]);
    traffic.send(&mut busy, Client, &[0x17; 30]);
    traffic.segment(&mut idle, Server, ACK, &[]);
    assert_eq!(alerts(&watch(KNOWN, &traffic)), ["192.0.2.1:443/tcp low"]);
    traffic.look_up("api.acme.example", &[("api.acme.example", "192.0.2.1")]);
    assert_eq!(alerts(&watch(KNOWN, &traffic)), NONE);
}

#[test]
fn live_a_silent_flow_is_reported_by_the_clock_and_still_read() {
    let (mut monitor, mut traffic) =
        (monitor("", Mode::Watch, Vantage::default()), Traffic::default());
    let mut session = traffic.session("192.0.2.1", 443);
    traffic.segment(&mut session, Client, SYN, &[]);
    assert_eq!(alerts(&feed(&mut monitor, &mut traffic)), NONE);
    monitor.tick(traffic.now + Duration::from_secs(1));
    assert_eq!(monitor.events().count(), 0);
    monitor.tick(traffic.now + Duration::from_secs(2));
    assert_eq!(alerts(&feed(&mut monitor, &mut traffic)), ["192.0.2.1:443/tcp high"]);
    traffic.send(&mut session, Client, &client_hello("late.example"));
    feed(&mut monitor, &mut traffic);
    monitor.tick(traffic.now + Duration::from_secs(3));
    assert_eq!(alerts(&feed(&mut monitor, &mut traffic)), ["late.example:443/tcp high"]);
}

#[test]
fn live_a_connection_long_after_its_lookup_shares_its_alert() {
    let (mut monitor, mut traffic) =
        (monitor("", Mode::Watch, Vantage::default()), Traffic::default());
    traffic.look_up("new.example", &[("new.example", "192.0.2.1")]);
    assert_eq!(alerts(&feed(&mut monitor, &mut traffic)), NONE);
    traffic.now += Duration::from_secs(4);
    monitor.tick(traffic.now);
    assert_eq!(alerts(&feed(&mut monitor, &mut traffic)), ["new.example/dns high"]);
    traffic.visit("new.example", "192.0.2.1");
    traffic.exchange("192.0.2.1", 8443, &client_hello("new.example"));
    assert_eq!(alerts(&feed(&mut monitor, &mut traffic)), NONE);
    monitor.tick(traffic.now + Duration::from_secs(1));
    assert_eq!(alerts(&feed(&mut monitor, &mut traffic)), ["new.example:8443/tcp high"]);
}

#[test]
fn whatever_was_learned_is_quiet_afterwards() {
    let mut random = fastrand::Rng::with_seed(4);
    let names =
        ["a.example", "B.a.example", "c d.example", "*.example", "52998224725.example", "#"];
    for _ in 0..200 {
        let mut traffic = Traffic::default();
        for _ in 0..random.usize(1..12) {
            traffic.client = [10, 0, 0, random.u8(5..8)].into();
            let (name, address) =
                (random.choice(names).unwrap(), format!("192.0.2.{}", random.u8(..4)));
            match random.u8(..3) {
                0 => traffic.visit(name, &address),
                1 => traffic.look_up(name, &[(name, &address)]),
                _ => traffic.exchange(&address, random.u16(20..24), b"\0"),
            }
        }
        let learned = learn(&traffic);
        let events = watch(&learned, &traffic);
        assert!(!events.iter().any(|event| matches!(event, Event::Novel(_))), "{learned}");
        assert!(!alerts(&watch("", &traffic)).is_empty());
        assert!(!format!("{learned}{events:?}").contains("52998224725"));
    }
}

#[test]
fn a_lookups_low_alert_does_not_stand_for_a_graver_connection() {
    let (mut monitor, mut traffic) =
        (monitor(KNOWN, Mode::Watch, Vantage::default()), Traffic::default());
    traffic.look_up("eu.acme.example", &[("eu.acme.example", "192.0.2.1")]);
    feed(&mut monitor, &mut traffic);
    traffic.now += Duration::from_secs(4);
    monitor.tick(traffic.now);
    traffic.exchange("192.0.2.1", 22, b"\0");
    assert_eq!(
        alerts(&run(monitor, &traffic)),
        ["eu.acme.example/dns low", "eu.acme.example:22/tcp medium"]
    );
}
