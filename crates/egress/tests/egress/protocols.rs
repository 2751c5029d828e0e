//! QUIC, proxies, kept-alive connections, fragments and tunnels.

use sigilo_egress::synthetic::Side::{Client, Server};
use sigilo_egress::synthetic::{ACK, QuicClient, Traffic, client_hello, dns_query};

use crate::{alerts, connections, watch};

const ADDRESS: &str = "192.0.2.1";
const V2: u32 = 0x6b33_43cf;

fn over_udp(port: u16, datagrams: &[Vec<u8>]) -> Traffic {
    let mut traffic = Traffic::default();
    let [client, server] = traffic.session(ADDRESS, port).ends;
    datagrams.iter().for_each(|datagram| traffic.datagram(client, server, datagram));
    traffic
}

/// What the client sends gives the same connections wherever it is cut into segments.
#[track_caller]
fn names_however_cut(messages: &[&[u8]], expected: &[&str]) {
    let mut random = fastrand::Rng::with_seed(11);
    let sent = messages.concat();
    for longest in [usize::MAX, 1].into_iter().chain(2..150) {
        let mut traffic = Traffic::default();
        let mut session = traffic.connect(ADDRESS, 8124);
        let mut rest = &sent[..];
        while !rest.is_empty() {
            let part = rest.split_off(..random.usize(1..=longest).min(rest.len())).unwrap();
            traffic.segment(&mut session, Client, ACK, part);
        }
        assert_eq!(connections(&traffic), expected, "in segments of up to {longest}");
    }
}

#[test]
fn a_quic_hello_is_named_from_shuffled_overlapping_and_coalesced_frames() {
    let mut random = fastrand::Rng::with_seed(12);
    let hello = client_hello("a.example").split_off(5);
    for version in [1, V2, 0xff00_001d, 0xff00_001b].repeat(25) {
        let step = random.usize(20..400);
        let frame = |at: usize| {
            let part = &hello[at..hello.len().min(at + step + 9)];
            [QuicClient::crypto_frame(at, part), vec![1, 0, 0]].concat()
        };
        let mut frames: Vec<_> = (0..hello.len()).step_by(step).map(frame).collect();
        random.shuffle(&mut frames);
        let mut client = QuicClient::new(version, &random.u64(..).to_be_bytes());
        let packets: Vec<_> = frames.chunks(3).map(|some| client.initial(&some.concat())).collect();
        let datagrams: Vec<_> = packets.chunks(random.usize(1..3)).map(<[_]>::concat).collect();
        let traffic = over_udp(4433, &[datagrams.clone(), datagrams].concat());
        assert_eq!(connections(&traffic), ["a.example:4433/udp sni"]);
    }
}

#[test]
fn a_quic_hello_survives_a_new_id_a_retry_and_a_version_negotiation() {
    let record = client_hello("a.example");
    let (start, end) = record[5..].split_at(1000);
    let mut client = QuicClient::new(1, b"first id");
    let first = client.initial(&QuicClient::crypto_frame(0, start));
    client.id = b"the server's".into();
    let acknowledgment = [3, 5, 0, 1, 0, 1, 1, 0, 0, 0];
    let second =
        client.initial(&[&acknowledgment, &QuicClient::crypto_frame(1000, end)[..]].concat());

    let mut retried = QuicClient::new(1, b"from the retry");
    retried.token = vec![7; 90];
    let mut unknown_version = first.clone();
    unknown_version[1..5].fill(0x1a);
    for datagrams in [
        vec![first.clone(), second],
        [vec![first], retried.hello(&record)].concat(),
        [vec![unknown_version], QuicClient::new(V2, b"again").hello(&record)].concat(),
    ] {
        assert_eq!(connections(&over_udp(443, &datagrams)), ["a.example:443/udp sni"]);
    }
}

#[test]
fn one_socket_may_open_quic_connections_to_two_names() {
    let [a, b] = ["a.example", "b.example"]
        .map(|name| QuicClient::new(1, name.as_bytes()).hello(&client_hello(name)));
    let traffic = over_udp(443, &[&a[0], &b[0], &a[1], &b[1]].map(Clone::clone));
    assert_eq!(connections(&traffic), ["a.example:443/udp sni", "b.example:443/udp sni"]);
}

#[test]
fn a_damaged_initial_never_gives_a_wrong_name_or_hides_the_flow() {
    let mut random = fastrand::Rng::with_seed(13);
    let mut client = QuicClient::new(1, b"first id");
    let sound = client.hello(&client_hello("a.example"));
    for _ in 0..500 {
        let mut datagrams = sound.clone();
        let (datagram, at) = (&mut datagrams[random.usize(..2)], random.usize(..40));
        match random.u8(..3) {
            0 => datagram.truncate(at),
            1 => datagram[at] ^= random.u8(1..),
            _ => {
                let noise: Vec<_> = (0..at).map(|_| random.u8(..8)).collect();
                *datagram = client.clone().initial(&noise);
            }
        }
        assert_eq!(connections(&over_udp(443, &datagrams)), ["192.0.2.1:443/udp -"]);
    }
}

#[test]
fn a_socks_target_is_the_endpoint() {
    let hello = client_hello("inner.example");
    let by_name = b"\x05\x01\x00\x03\x09a.example\x01\xbb";
    let named = ["a.example:443/tcp proxy"];
    names_however_cut(&[b"\x05\x01\x00", by_name, &hello], &named);
    names_however_cut(&[b"\x05\x02\x00\x02", b"\x01\x03ana\x05senha", by_name], &named);
    names_however_cut(&[b"\x04\x01\x01\xbb\0\0\0\x01ana\0a.example\0", &hello], &named);
    let by_v6 = [&b"\x05\x01\x00\x05\x01\x00\x04\x20\x01\x0d\xb8"[..], &[0; 11], b"\x09\0\x16"];
    names_however_cut(&by_v6, &["[2001:db8::9]:22/tcp proxy"]);
    names_however_cut(&[b"\x05\x00\x0b\x03\x10\0\0\0"], &["192.0.2.1:8124/tcp -"]);
}

#[test]
fn a_target_that_is_an_address_is_named_by_what_goes_inside() {
    let (hello, get) = (client_hello("a.example"), b"GET / HTTP/1.1\r\nHost: a.example\r\n\r\n");
    for request in [
        &b"\x04\x01\x01\xbb\xcb\0\x71\x09\0"[..],
        b"\x05\x01\x00\x05\x01\x00\x01\xcb\0\x71\x09\x01\xbb",
        b"CONNECT 203.0.113.9:443 HTTP/1.1\r\n\r\n",
    ] {
        names_however_cut(&[request, &hello], &["a.example:443/tcp sni"]);
        names_however_cut(&[request, get], &["a.example:443/tcp http"]);
        names_however_cut(&[request, b"SSH-2.0-x\r\n"], &["203.0.113.9:443/tcp proxy"]);
    }
    let metadata = b"CONNECT 169.254.169.254:80 HTTP/1.1\r\n\r\n";
    names_however_cut(&[metadata, get], &["169.254.169.254:80/tcp proxy"]);
}

#[test]
fn a_refused_connect_may_be_repeated_or_go_elsewhere() {
    let connect =
        |name| format!("CONNECT {name}:443 HTTP/1.1\r\nHost: {name}\r\n\r\n").into_bytes();
    let [a, b] = ["a.example", "b.example"].map(connect);
    let expected = ["a.example:443/tcp proxy", "b.example:443/tcp proxy"];
    names_however_cut(&[&a, &a, &b, &client_hello("c.example")], &expected);
}

#[test]
fn pipelined_requests_are_told_from_the_bodies_between_them() {
    let quoted = "GET / HTTP/1.1\r\nHost: quoted.example\r\n\r\n";
    let length = quoted.len();
    let sized =
        format!("PUT / HTTP/1.1\r\nHost: a.example\r\nContent-Length: {length}\r\n\r\n{quoted}");
    let chunked = format!(
        "POST http://b.example/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n\
         {length:x}\r\n{quoted}\r\n0\r\n\r\n"
    );
    names_however_cut(
        &[sized.as_bytes(), chunked.as_bytes(), b"PROPFIND / HTTP/1.1\r\nHost: c.example\r\n\r\n"],
        &["a.example:8124/tcp http", "b.example:80/tcp proxy", "c.example:8124/tcp http"],
    );
}

#[test]
fn a_request_is_read_after_one_that_was_lost_or_overtaken() {
    let mut traffic = Traffic::default();
    let mut session = traffic.connect(ADDRESS, 80);
    for name in ["a", "b", "c"] {
        traffic.send(
            &mut session,
            Client,
            format!("GET / HTTP/1.1\r\nHost: {name}\r\n\r\n").as_bytes(),
        );
    }
    traffic.packets.swap(4, 5);
    assert_eq!(connections(&traffic), ["a:80/tcp http", "c:80/tcp http", "b:80/tcp http"]);
    traffic.packets.truncate(5);
    traffic.packets.remove(3);
    assert_eq!(connections(&traffic), ["c:80/tcp http"]);
}

#[test]
fn cleartext_http2_is_named_by_each_authority() {
    let frame = |kind: u8, flags: u8, payload: &[u8]| {
        [&[0, 0, payload.len() as u8, kind, flags, 0, 0, 0, 1], payload].concat()
    };
    // `www.example.com`, in the Huffman code of RFC 7541's example C.4.1.
    let first = b"\x82\x86\x84\x41\x8c\xf1\xe3\xc2\xe5\xf2\x3a\x6b\xa0\xab\x90\xf4\xff";
    let frames = [
        frame(4, 0, &[]),
        frame(1, 0, &first[..7]),
        frame(9, 4, &first[7..]),
        frame(0, 0, b"body"),
        frame(1, 0x0c, b"\x02\x01\x09b.example\0\0"),
        frame(1, 4, b"\xbe"),
    ];
    let (first, second) = ("www.example.com:8124/tcp http", "b.example:8124/tcp http");
    let preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    names_however_cut(&[preface, &frames.concat()], &[first, second, first]);

    let mut random = fastrand::Rng::with_seed(14);
    for _ in 0..2000 {
        let noise: Vec<_> = (0..random.usize(..30)).map(|_| random.u8(..)).collect();
        let mut traffic = Traffic::default();
        let sent = [&preface[..], &frames[..3].concat(), &frame(1, 4 | random.u8(..), &noise)];
        traffic.exchange(ADDRESS, 8124, &sent.concat());
        assert_eq!(connections(&traffic)[0], first);
    }
}

#[test]
fn a_reordered_hello_is_named_after_starttls() {
    let mut traffic = Traffic::default();
    let mut session = traffic.connect(ADDRESS, 587);
    for line in ["EHLO laptop\r\n", "STARTTLS\r\n"] {
        traffic.send(&mut session, Server, b"220 go on\r\n");
        traffic.send(&mut session, Client, line.as_bytes());
    }
    traffic.send(&mut session, Client, &client_hello("mail.example"));
    traffic.packets.swap(7, 8);
    assert_eq!(connections(&traffic), ["mail.example:587/tcp sni"]);
}

/// Cuts an Ethernet frame's IP packet into fragments of `size` bytes.
fn fragments(frame: &[u8], id: u8, size: usize) -> Vec<Vec<u8>> {
    let is_v4 = frame[14] >> 4 == 4;
    let (headers, payload) = frame.split_at(if is_v4 { 34 } else { 54 });
    let fragment = |(index, part): (usize, &[u8])| {
        let (mut headers, offset) = (headers.to_vec(), (index * size) as u16);
        let more = u16::from(usize::from(offset) + size < payload.len());
        if is_v4 {
            let fields = [20 + part.len() as u16, id.into(), more << 13 | (offset / 8)];
            headers[16..22].copy_from_slice(fields.map(u16::to_be_bytes).as_flattened());
        } else {
            let ([high, low], protocol) = ((offset | more).to_be_bytes(), headers[20]);
            headers.extend([protocol, 0, high, low, 0, 0, 0, id]);
            headers[18..20].copy_from_slice(&(8 + part.len() as u16).to_be_bytes());
            headers[20] = 44;
        }
        [&headers, part].concat()
    };
    payload.chunks(size).enumerate().map(fragment).collect()
}

#[test]
fn fragments_are_joined_in_any_order() {
    let mut random = fastrand::Rng::with_seed(15);
    for (client, server) in [("10.0.0.5", ADDRESS), ("2001:db8::5", "2001:db8:1::1")].repeat(20) {
        let mut traffic = Traffic::default();
        traffic.client = client.parse().unwrap();
        let [client, resolver] = traffic.session(server, 53).ends;
        traffic.datagram(client, resolver, &dns_query(1, "asked.example"));
        let [client, server] = traffic.session(server, 443).ends;
        for initial in QuicClient::new(1, b"first id").hello(&client_hello("a.example")) {
            traffic.datagram(client, server, &initial);
        }
        let (size, whole) = (8 * random.usize(1..9), std::mem::take(&mut traffic.packets));
        for (id, (time, frame)) in (0..).zip(whole) {
            traffic.packets.extend(fragments(&frame, id, size).into_iter().map(|it| (time, it)));
        }
        random.shuffle(&mut traffic.packets);
        assert_eq!(
            alerts(&watch("", &traffic)),
            ["a.example:443/udp high", "asked.example/dns high"]
        );
    }
}

#[test]
fn a_first_fragment_is_reported_though_the_rest_never_comes() {
    let mut traffic = Traffic::default();
    for id in 0..200 {
        let [client, server] = traffic.session(ADDRESS, 9).ends;
        traffic.datagram(client, server, &[1; 100]);
        let (_, frame) = traffic.packets.last_mut().unwrap();
        *frame = fragments(frame, id, 16).remove(0);
    }
    assert_eq!(connections(&traffic), ["192.0.2.1:9/udp -"; 200]);
}

#[test]
fn a_plain_tunnel_is_looked_into_and_does_not_hide_its_own_end() {
    let mut inner = Traffic::default();
    inner.exchange("198.51.100.7", 443, &client_hello("a.example"));
    let wrapped = |port, header: &[u8], skipped: usize| {
        let wrap = |(_, frame): &(_, Vec<u8>)| [header, &frame[skipped..]].concat();
        over_udp(port, &inner.packets.iter().map(wrap).collect::<Vec<_>>())
    };
    for (port, header) in [(4789, [8, 0, 0, 0, 0, 0, 1, 0]), (6081, [0, 0, 0x65, 0x58, 0, 0, 1, 0])]
    {
        let expected = [&format!("192.0.2.1:{port}/udp -"), "a.example:443/tcp sni"];
        assert_eq!(connections(&wrapped(port, &header, 0)), expected);
    }
    // GRE with a key is as long as the UDP header that it replaces.
    let mut gre = wrapped(9, &[], 14);
    for (_, frame) in &mut gre.packets {
        frame[23] = 47;
        frame[34..38].copy_from_slice(&[0x20, 0, 8, 0]);
    }
    assert_eq!(connections(&gre), ["a.example:443/tcp sni"]);
}
