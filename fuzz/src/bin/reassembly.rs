//! What a client sends first gets one name, however it is cut, repeated and reordered.
//!
//! An input is a plan of 16 bytes, and then what the client sends.

#![no_main]

use std::net::IpAddr;

use sigilo_egress::synthetic::{ACK, QuicClient, Side, Traffic, client_hello, sized};
use sigilo_egress::{Baseline, Event, Mode, Monitor, Vantage};
use sigilo_fuzz::sow;

/// Where a piece starts in the stream, and its bytes.
type Piece<'a> = (usize, &'a [u8]);

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |input: &[u8]| {
    let Some((plan, sent)) = input.split_first_chunk::<16>() else { return };
    let (cuts, order) = plan.split_at(8);
    let mut pieces = cut(sent, cuts);
    if pieces[1..].iter().any(|piece| opens_a_message(piece.1)) {
        return;
    }
    let carriers: [fn(&[Piece]) -> Traffic; 2] = [over_tcp, over_quic];
    let names = carriers.map(|carry| first_name(&carry(&[(0, sent)])));
    for what in ["cuts", "repeats and order"] {
        for (carry, name) in carriers.iter().zip(&names).filter(|(_, name)| name.is_some()) {
            assert_eq!(&first_name(&carry(&pieces)), name, "{what} change the name: {pieces:?}");
        }
        for (at, &other) in order.iter().enumerate() {
            let (at, other) = (at % pieces.len(), usize::from(other));
            match other < pieces.len() {
                true => pieces.swap(at, other),
                false if other > 200 => pieces.push(pieces[at]),
                false => {}
            }
        }
    }
});

/// Since a capture may miss packets, the monitor starts afresh at a segment that looks like this.
fn opens_a_message(piece: &[u8]) -> bool {
    let mut words =
        ["GET ", "POST ", "PUT ", "HEAD ", "DELETE ", "PATCH ", "OPTIONS ", "CONNECT ", "PRI "]
            .iter();
    words.any(|word| piece.starts_with(word.as_bytes()))
        || matches!(piece, [22, 3, _, _, _, 1, ..])
        || matches!(piece, [5, count, methods @ ..] if methods.len() == usize::from(*count))
}

fn cut<'a>(sent: &'a [u8], sizes: &[u8]) -> Vec<Piece<'a>> {
    let (mut pieces, mut at) = (Vec::new(), 0);
    for size in sizes.iter().map(|&size| usize::from(size)).filter(|&size| size > 0) {
        if at + size < sent.len() {
            pieces.push((at, &sent[at..at + size]));
            at += size;
        }
    }
    pieces.push((at, &sent[at..]));
    pieces
}

fn over_tcp(pieces: &[Piece]) -> Traffic {
    let mut traffic = Traffic::default();
    let mut session = traffic.connect("192.0.2.1", 8443);
    let first = session.next[0];
    for &(at, bytes) in pieces {
        session.next[0] = first.wrapping_add(at as u32);
        traffic.segment(&mut session, Side::Client, ACK, bytes);
    }
    traffic
}

fn over_quic(pieces: &[Piece]) -> Traffic {
    let (mut traffic, mut quic) = (Traffic::default(), QuicClient::new(1, b"12345678"));
    let [client, server] = traffic.session("192.0.2.1", 443).ends;
    for &(at, bytes) in pieces {
        traffic.datagram(client, server, &quic.initial(&QuicClient::crypto_frame(at, bytes)));
    }
    traffic
}

fn first_name(traffic: &Traffic) -> Option<String> {
    let mut monitor =
        Monitor::new(Baseline::default(), Mode::Learn, Vantage::default(), |name| name.into());
    traffic.frames().for_each(|frame| monitor.observe(&frame));
    monitor.finish();
    monitor.events().find_map(|event| match event {
        // What follows a request for an address is searched for a name segment by segment.
        Event::Connection(contact)
            if contact
                .host
                .as_ref()
                .is_some_and(|host| host.as_str().parse::<IpAddr>().is_err()) =>
        {
            Some(contact.endpoint().to_string())
        }
        _ => None,
    })
}

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let name = sized(&sized(&[&[0], &sized(b"a.example")[..]].concat()));
    let extensions = sized(&[&[0, 0], &name[..]].concat());
    let body = [&[3, 3], &[7; 32][..], &[0, 0, 2, 0x13, 1, 1, 0], &extensions].concat();
    let handshake = [&[1, 0], &sized(&body)[..]].concat();
    let sent = [
        client_hello("a.example"),
        [&[22, 3, 1], &sized(&handshake)[..]].concat(),
        handshake,
        b"POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\nHost: a.example\r\n\r\n1\r\na\r\n"
            .into(),
        b"GET http://a.example:81/ HTTP/1.1\r\nAccept: */*\r\n\r\n".into(),
        b"CONNECT a.example:443 HTTP/1.1\r\n\r\n".into(),
        b"\x05\x01\0\x05\x01\0\x03\x09a.example\x01\xbb".into(),
        b"\x04\x01\x01\xbb\0\0\0\x01ana\0a.example\0".into(),
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\x0c\x01\x04\0\0\0\x01\x82\x41\x09a.example".into(),
    ];
    let plan = [3, 9, 1, 20, 7, 0, 0, 0, 2, 0, 250, 1, 99, 99, 99, 99];
    sent.into_iter().map(move |sent| [&plan[..], &sent].concat())
}
