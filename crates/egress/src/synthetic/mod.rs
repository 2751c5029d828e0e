//! Invents traffic for samples, tests and benchmarks. It is written to memory and never sent.
//!
//! Addresses are given as text, and one that does not parse is a panic.

mod messages;
mod quic;

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use etherparse::{PacketBuilder, PacketBuilderStep, TcpHeader};
pub use messages::{client_hello, dns_query, dns_response, sized};
pub use quic::QuicClient;

use crate::capture::Frame;

pub const FIN: u8 = 0x01;
pub const SYN: u8 = 0x02;
pub const RST: u8 = 0x04;
pub const ACK: u8 = 0x10;

const LARGEST_SEGMENT: usize = 1400;

/// Ethernet frames, a millisecond apart.
#[derive(Clone, Debug)]
pub struct Traffic {
    pub client: IpAddr,
    pub resolver: IpAddr,
    pub now: Duration,
    pub packets: Vec<(Duration, Vec<u8>)>,
    sockets: u32,
}

/// The two ends of a TCP connection, the client first, and what each will send next.
#[derive(Clone, Copy, Debug)]
pub struct Session {
    pub ends: [SocketAddr; 2],
    pub next: [u32; 2],
}

#[derive(Clone, Copy, Debug)]
pub enum Side {
    Client,
    Server,
}

impl Default for Traffic {
    fn default() -> Self {
        Self {
            client: [10, 0, 0, 5].into(),
            resolver: [10, 0, 0, 53].into(),
            now: Duration::from_secs(1_767_607_200),
            packets: Vec::new(),
            sockets: 0,
        }
    }
}

impl Traffic {
    /// Looks the name up and has a short TLS exchange with it on port 443.
    pub fn visit(&mut self, name: &str, address: &str) {
        self.look_up(name, &[(name, address)]);
        self.exchange(address, 443, &client_hello(name));
    }

    pub fn look_up(&mut self, name: &str, records: &[(&str, &str)]) {
        let (client, resolver) = (self.socket(), SocketAddr::new(self.resolver, 53));
        self.datagram(client, resolver, &dns_query(client.port(), name));
        self.datagram(resolver, client, &dns_response(client.port(), name, records));
    }

    /// A whole connection: the handshake, the request, a reply and the close.
    pub fn exchange(&mut self, address: &str, port: u16, request: &[u8]) {
        let mut session = self.connect(address, port);
        self.send(&mut session, Side::Client, request);
        self.send(&mut session, Side::Server, &[0x17; 48]);
        self.close(&mut session);
    }

    /// A connection of which nothing has been captured yet.
    pub fn session(&mut self, address: &str, port: u16) -> Session {
        let server = SocketAddr::new(address.parse().expect("an IP address"), port);
        Session { ends: [self.socket(), server], next: [self.sockets.wrapping_mul(0x9e37_79b9), 1] }
    }

    pub fn connect(&mut self, address: &str, port: u16) -> Session {
        let mut session = self.session(address, port);
        self.segment(&mut session, Side::Client, SYN, &[]);
        self.segment(&mut session, Side::Server, SYN | ACK, &[]);
        self.segment(&mut session, Side::Client, ACK, &[]);
        session
    }

    pub fn send(&mut self, session: &mut Session, from: Side, bytes: &[u8]) {
        bytes.chunks(LARGEST_SEGMENT).for_each(|part| self.segment(session, from, ACK, part));
    }

    pub fn close(&mut self, session: &mut Session) {
        self.segment(session, Side::Client, FIN | ACK, &[]);
        self.segment(session, Side::Server, FIN | ACK, &[]);
        self.segment(session, Side::Client, ACK, &[]);
    }

    pub fn segment(&mut self, session: &mut Session, from: Side, flags: u8, payload: &[u8]) {
        let (us, them) = (from as usize, 1 - from as usize);
        let (source, destination) = (session.ends[us], session.ends[them]);
        let mut tcp = TcpHeader::new(source.port(), destination.port(), session.next[us], u16::MAX);
        [tcp.fin, tcp.syn, tcp.rst, tcp.ack] = [FIN, SYN, RST, ACK].map(|flag| flags & flag != 0);
        tcp.acknowledgment_number = if tcp.ack { session.next[them] } else { 0 };
        let advance = payload.len() as u32 + u32::from(tcp.syn || tcp.fin);
        session.next[us] = session.next[us].wrapping_add(advance);
        let mut frame = Vec::new();
        let written = over_ip(source, destination).tcp_header(tcp).write(&mut frame, payload);
        written.expect("a payload that fits a packet");
        self.push(frame);
    }

    pub fn datagram(&mut self, from: SocketAddr, to: SocketAddr, payload: &[u8]) {
        let mut frame = Vec::new();
        let written = over_ip(from, to).udp(from.port(), to.port()).write(&mut frame, payload);
        written.expect("a payload that fits a packet");
        self.push(frame);
    }

    pub fn ping(&mut self, from: IpAddr, to: IpAddr, payload: &[u8]) {
        let ip = over_ip((from, 0).into(), (to, 0).into());
        let mut frame = Vec::new();
        let written = match from {
            IpAddr::V4(_) => ip.icmpv4_echo_request(7, 1).write(&mut frame, payload),
            IpAddr::V6(_) => ip.icmpv6_echo_request(7, 1).write(&mut frame, payload),
        };
        written.expect("a payload that fits a packet");
        self.push(frame);
    }

    /// The client's next ephemeral port.
    pub fn socket(&mut self) -> SocketAddr {
        self.sockets += 1;
        SocketAddr::new(self.client, 33_000 + (self.sockets % 32_000) as u16)
    }

    pub fn frames(&self) -> impl Iterator<Item = Frame<'_>> {
        self.packets.iter().map(|(time, data)| Frame {
            time: *time,
            link: 1,
            data,
            wire_length: data.len() as u32,
        })
    }

    pub fn to_pcap(&self) -> Vec<u8> {
        self.to_clipped_pcap(65_535)
    }

    pub fn to_clipped_pcap(&self, snap_length: u32) -> Vec<u8> {
        let header = [0xa1b2_c3d4, 0x0004_0002, 0, 0, snap_length, 1];
        let mut file = header.map(u32::to_le_bytes).concat();
        for Frame { time, data, wire_length, .. } in self.frames() {
            let kept = wire_length.min(snap_length);
            let record = [time.as_secs() as u32, time.subsec_micros(), kept, wire_length];
            file.extend_from_slice(record.map(u32::to_le_bytes).as_flattened());
            file.extend_from_slice(&data[..kept as usize]);
        }
        file
    }

    fn push(&mut self, frame: Vec<u8>) {
        self.packets.push((self.now, frame));
        self.now += Duration::from_millis(1);
    }
}

fn over_ip(from: SocketAddr, to: SocketAddr) -> PacketBuilderStep<etherparse::IpHeaders> {
    let link = PacketBuilder::ethernet2([2, 0, 0, 0, 0, 1], [2, 0, 0, 0, 0, 2]);
    match (from.ip(), to.ip()) {
        (IpAddr::V4(from), IpAddr::V4(to)) => link.ipv4(from.octets(), to.octets(), 64),
        (IpAddr::V6(from), IpAddr::V6(to)) => link.ipv6(from.octets(), to.octets(), 64),
        _ => panic!("{from} and {to} are of different families"),
    }
}
