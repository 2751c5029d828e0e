use std::time::Duration;

use sigilo_egress::synthetic::Side::{Client, Server};
use sigilo_egress::synthetic::{ACK, FIN, QuicClient, SYN, Traffic, client_hello};
use sigilo_egress::{Event, Mode, Vantage};

use crate::{alerts, feed, monitor, watch};

#[test]
fn a_scan_is_evicted_counted_and_still_reported_and_spares_real_sessions() {
    let mut monitor = monitor("* - a.example 443 tcp", Mode::Watch, Vantage::default());
    let mut traffic = Traffic::default();
    let mut real = traffic.connect("192.0.2.1", 443);
    traffic.send(&mut real, Client, &client_hello("a.example"));
    for index in 0..60_000 {
        let mut probe = traffic.session("203.0.113.1", 1 + index / 30_000);
        traffic.segment(&mut probe, Client, SYN, &[]);
    }
    traffic.send(&mut real, Server, b"still here");
    let mut events = feed(&mut monitor, &mut traffic);
    monitor.finish();
    events.extend(monitor.events());
    assert!(monitor.summary().evicted >= 10_000);
    assert_eq!(monitor.summary().connections, 60_001);
    assert_eq!(alerts(&events), ["203.0.113.1:1/tcp high", "203.0.113.1:2/tcp high"]);
}

#[test]
fn idle_sessions_outlast_floods_of_half_closed_and_one_shot_flows() {
    let known = "* - a.example 443 *\n* - 203.0.113.1 9 *";
    let (mut traffic, hello) = (Traffic::default(), client_hello("a.example"));
    let mut stream = traffic.connect("192.0.2.1", 443);
    traffic.send(&mut stream, Client, &hello);
    let [client, server] = traffic.session("192.0.2.1", 443).ends;
    for initial in QuicClient::new(1, b"12345678").hello(&hello) {
        traffic.datagram(client, server, &initial);
    }
    for _ in 0..8_000 {
        let mut brief = traffic.session("203.0.113.1", 9);
        traffic.datagram(brief.ends[0], brief.ends[1], b"x");
        traffic.segment(&mut brief, Client, SYN, &[]);
        traffic.segment(&mut brief, Client, FIN | ACK, &[0; 9]);
    }
    traffic.send(&mut stream, Client, b"more");
    traffic.datagram(client, server, &[0x47; 32]);
    assert_eq!(alerts(&watch(known, &traffic)), [""; 0]);
}

#[test]
fn a_table_full_of_open_connections_leaves_new_ones_time_to_name_themselves() {
    let (mut traffic, hello) = (Traffic::default(), client_hello("a.example"));
    for _ in 0..90 {
        let sessions: Vec<_> = (0..100).map(|_| traffic.connect("192.0.2.1", 443)).collect();
        sessions.into_iter().for_each(|mut session| traffic.send(&mut session, Client, &hello));
    }
    assert_eq!(alerts(&watch("* - a.example 443 tcp", &traffic)), [""; 0]);
}

#[test]
fn an_answer_in_use_outlasts_other_answers() {
    let mut traffic = Traffic::default();
    traffic.look_up("db.example", &[("db.example", "192.0.2.1")]);
    for round in 0..80 {
        for index in 0..200 {
            traffic.look_up("a.example", &[("a.example", &format!("198.18.{round}.{index}"))]);
        }
        traffic.exchange("192.0.2.1", 5432, &[0; 9]);
    }
    let known = "* - db.example 5432 tcp\n* - a.example - dns";
    assert_eq!(alerts(&watch(known, &traffic)), [""; 0]);
}

#[test]
fn unfinished_openings_share_one_budget_which_expiry_gives_back() {
    let mut monitor = monitor("", Mode::Watch, Vantage::default());
    let mut traffic = Traffic::default();
    for _ in 0..400 {
        let mut session = traffic.connect("192.0.2.1", 443);
        session.next[0] = session.next[0].wrapping_add(1);
        traffic.segment(&mut session, Client, ACK, &[0; 60_000]);
        feed(&mut monitor, &mut traffic);
    }
    let evicted = monitor.summary().evicted;
    assert!((100..400).contains(&evicted), "{evicted}");

    traffic.now += Duration::from_secs(4 * 3600);
    monitor.tick(traffic.now);
    let mut session = traffic.connect("192.0.2.1", 443);
    session.next[0] = session.next[0].wrapping_add(1);
    traffic.segment(&mut session, Client, ACK, &[0; 60_000]);
    feed(&mut monitor, &mut traffic);
    assert_eq!(monitor.summary().evicted, evicted);
}

#[test]
fn an_idle_connection_keeps_its_name_for_hours() {
    let mut monitor = monitor("* - a.example 443 tcp", Mode::Watch, Vantage::default());
    let mut traffic = Traffic::default();
    let mut session = traffic.connect("192.0.2.1", 443);
    traffic.send(&mut session, Client, &client_hello("a.example"));
    feed(&mut monitor, &mut traffic);
    for (hours, connections) in [(2, 1), (4, 2)] {
        traffic.now += Duration::from_secs(hours * 3600);
        monitor.tick(traffic.now);
        traffic.send(&mut session, Client, b"again");
        feed(&mut monitor, &mut traffic);
        monitor.tick(traffic.now + Duration::from_secs(5));
        assert_eq!(monitor.summary().connections, connections);
    }
}

#[test]
fn damaged_packets_give_printable_names_and_spoil_nothing_after_them() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut sound = Traffic::default();
    sound.look_up("a.example", &[("a.example", "b.example"), ("b.example", "192.0.2.1")]);
    sound.exchange("192.0.2.1", 443, &client_hello("a.example"));
    sound.exchange("192.0.2.1", 80, b"GET http://a.example/ HTTP/1.1\r\nHost: a.example\r\n\r\n");
    for _ in 0..2000 {
        let mut traffic = sound.clone();
        for (time, frame) in &mut traffic.packets {
            let at = random.usize(..frame.len());
            match random.u8(..12) {
                0 => frame.truncate(at),
                1 => *time = Duration::from_secs(random.u64(..)),
                2..8 => frame[at] = random.u8(..),
                _ => {}
            }
        }
        traffic.visit("after.example", "198.51.100.7");
        let events = watch("", &traffic);
        assert!(alerts(&events).contains(&"after.example:443/tcp high".into()));
        for event in events {
            if let Event::Connection(contact) | Event::Lookup(contact) = event {
                assert!(contact.endpoint().to_string().bytes().all(|byte| byte.is_ascii_graphic()));
            }
        }
    }
}
