//! Data that leaves beside the usual connections is noticed, and a resolver's own habits are not.

use sigilo_egress::Event;
use sigilo_egress::synthetic::{Side, Traffic, dns_query};

use crate::{alerts, learn, watch};

const KNOWN: &str = "sigilo-baseline 1\n* * api.example 443 tcp\n";
const CLUSTER: [&str; 4] =
    ["ci.svc.cluster.local", "svc.cluster.local", "cluster.local", "ec2.internal"];

fn bytes_sent(events: &[Event]) -> Vec<Option<u64>> {
    let sent =
        |event: &Event| if let Event::Novel(novel) = event { Some(novel.bytes_sent) } else { None };
    events.iter().filter_map(sent).collect()
}

/// A record of options: each a code and its bytes.
fn options(options: &[(u16, &[u8])]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (code, value) in options {
        bytes.extend([&code.to_be_bytes(), &(value.len() as u16).to_be_bytes(), *value].concat());
    }
    [&[0, 0, 41, 4, 208, 0, 0, 0, 0][..], &(bytes.len() as u16).to_be_bytes(), &bytes].concat()
}

#[test]
fn pings_to_a_new_host_are_one_alert_with_their_bytes_and_can_be_learned() {
    for (client, peer, endpoint) in [
        ("10.0.0.5", "203.0.113.66", "203.0.113.66:0/icmp"),
        ("fd00::5", "2001:db8::66", "[2001:db8::66]:0/icmp"),
    ] {
        let (client, peer) = (client.parse().unwrap(), peer.parse().unwrap());
        let mut traffic = Traffic::default();
        traffic.ping(peer, client, b"from outside");
        assert_eq!(alerts(&watch(KNOWN, &traffic)), [""; 0]);
        for _ in 0..200 {
            traffic.ping(client, peer, &[7; 1000]);
        }
        let events = watch(KNOWN, &traffic);
        assert_eq!(alerts(&events), [format!("{endpoint} high")]);
        assert_eq!(bytes_sent(&events), [Some(200_000)]);
        assert_eq!(alerts(&watch(&learn(&traffic), &traffic)), [""; 0]);
    }
}

#[test]
fn a_question_with_more_behind_it_is_a_connection_to_its_resolver() {
    let data = [7; 300];
    for (extra, is_usual) in [
        (Vec::new(), true),
        (options(&[]), true),
        (options(&[(10, &data[..40]), (8, &data[..20]), (12, &[0; 300])]), true),
        (data.to_vec(), false),
        (data[..1].to_vec(), false),
        (options(&[(12, &data)]), false),
        (options(&[(10, &data[..40]), (10, &data[..40])]), false),
        ([options(&[]), data.to_vec()].concat(), false),
    ] {
        let query = [dns_query(1, "api.example"), extra].concat();
        let mut traffic = Traffic::default();
        let client = traffic.socket();
        traffic.datagram(client, "203.0.113.66:53".parse().unwrap(), &query);
        let mut session = traffic.connect("203.0.113.66", 53);
        for message in [&dns_query(2, "api.example"), &query] {
            let length = (message.len() as u16).to_be_bytes();
            traffic.send(&mut session, Side::Client, &[&length[..], message].concat());
        }
        let expected = ["203.0.113.66:53/udp high", "203.0.113.66:53/tcp high"];
        let expected = if is_usual { &[][..] } else { &expected };
        assert_eq!(alerts(&watch(KNOWN, &traffic)), expected, "{query:?}");
    }
}

#[test]
fn search_domains_add_no_alert_and_no_entry_to_a_names_own() {
    let mut traffic = Traffic::default();
    for name in ["api.example", "reached.test", "absent.invalid"] {
        for domain in CLUSTER {
            traffic.look_up(&format!("{name}.{domain}"), &[]);
        }
        match name {
            "absent.invalid" => traffic.look_up(name, &[]),
            _ => traffic.visit(name, "192.0.2.1"),
        }
    }
    let events = watch(KNOWN, &traffic);
    assert_eq!(alerts(&events), ["reached.test:443/tcp high", "absent.invalid/dns high"]);
    let learned = learn(&traffic);
    assert!(!learned.contains("cluster") && learned.contains("absent.invalid"), "{learned}");
}

#[test]
fn a_known_name_excuses_no_public_domain_no_connection_and_no_endless_suffixes() {
    let mut traffic = Traffic::default();
    traffic.look_up("api.example.thief.test", &[]);
    traffic.visit("api.example.svc.cluster.local", "10.96.0.9");
    assert_eq!(alerts(&watch(KNOWN, &traffic)).len(), 2);

    let mut traffic = Traffic::default();
    for number in 0..34 {
        traffic.look_up(&format!("api.example.data{number}.local"), &[]);
    }
    assert_eq!(alerts(&watch(KNOWN, &traffic)).len(), 2);
}

#[test]
fn a_public_search_domain_counts_if_the_machine_has_it() {
    let mut traffic = Traffic::default();
    for name in ["api.example.corp.test", "api.example.thief.test"] {
        traffic.look_up(name, &[]);
    }
    let mut monitor = crate::monitor(KNOWN, sigilo_egress::Mode::Watch, Default::default());
    monitor.read_resolver_files(
        "",
        "nameserver 10.0.0.53\n# search thief.test\nsearch svc.local Corp.Test.\n",
    );
    assert_eq!(alerts(&crate::run(monitor, &traffic)), ["api.example.thief.test/dns high"]);
}

#[test]
fn options_that_keep_changing_add_up_to_a_connection_unless_the_resolver_is_the_machines() {
    for (step, resolv_conf, is_alert) in
        [(1, "", true), (0, "", false), (1, "nameserver 203.0.113.66", false)]
    {
        let mut traffic = Traffic::default();
        for number in 0..1_000_u64 {
            let cookie = options(&[(10, &(number * step).to_be_bytes())]);
            let socket = traffic.socket();
            traffic.datagram(
                socket,
                ([203, 0, 113, 66], 53).into(),
                &[dns_query(1, "api.example"), cookie].concat(),
            );
        }
        let mut monitor = crate::monitor(KNOWN, sigilo_egress::Mode::Watch, Default::default());
        monitor.read_resolver_files("", resolv_conf);
        assert_eq!(
            alerts(&crate::run(monitor, &traffic)),
            Vec::from_iter(is_alert.then_some("203.0.113.66:53/udp high"))
        );
    }
}
