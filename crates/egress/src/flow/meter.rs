//! Counts what a flow's client sends, each byte once, in the interval in which it was first sent.

use crate::Transport;
use crate::agents::Sends;
use crate::packet::Packet;
use crate::usage::{Amount, Route, SMALLEST_UPLOAD, Sums};

/// A sequence number further off than this is damage or a forgery, and not data that went unseen.
const LONGEST_LEAP: u32 = 64 << 20;
/// A flow is named within a few intervals, unless the capture's clock jumps about.
const MOST_WAITING: usize = 4;
/// What a TLS or QUIC client may send to begin with, beside any request.
const HANDSHAKE: i64 = 6 << 10;
const TLS_HANDSHAKE: &[u8] = &[0x16, 3];

#[derive(Default)]
pub(super) struct Meter {
    /// The sequence number after the furthest byte so far.
    next_byte: Option<u32>,
    /// `None` until the flow is reported, and for one that is not egress.
    route: Option<Box<Route>>,
    /// What is not in the sums yet, oldest first.
    waiting: Vec<Amount>,
    /// What the client had received when it began its present turn, and how much it has sent since.
    turn: Option<(u32, i64)>,
    /// The packet that is counted next belongs to a request with a body.
    pub has_body: bool,
}

impl Meter {
    pub fn starting_at(first_byte: Option<u32>) -> Self {
        Self { next_byte: first_byte, ..Self::default() }
    }

    pub fn count(&mut self, packet: &Packet<'_>, sends: Sends, sums: &mut Sums) {
        let bytes = self.new_bytes(packet);
        if bytes == 0 {
            return;
        }
        let mut amount = Amount::bytes(packet.time, bytes.into());
        let is_upload = self.add_to_turn(packet, bytes) | std::mem::take(&mut self.has_body);
        amount.is_upload = is_upload && sends != Sends::Requests;
        let is_full = self.waiting.len() == MOST_WAITING;
        match self.waiting.last_mut() {
            Some(last) if is_full || last.interval() == amount.interval() => last.add(amount),
            _ => {
                self.hand_in(sums);
                self.waiting.reserve_exact(1);
                self.waiting.push(amount);
            }
        }
    }

    /// What was sent under an earlier name stays with that name.
    pub fn set_route(&mut self, route: Option<Route>, sums: &mut Sums) {
        self.hand_in(sums);
        self.route = route.map(Box::new);
    }

    pub fn hand_in(&mut self, sums: &mut Sums) {
        if let Some(route) = &self.route {
            std::mem::take(&mut self.waiting).into_iter().for_each(|sent| sums.add(route, sent));
        }
    }

    /// Returns whether the client has sent more than a request takes, with no answer in between. A download's many
    /// requests each wait for one. UDP shows no answers, so it is all one turn, and each ping is its own.
    fn add_to_turn(&mut self, packet: &Packet<'_>, bytes: u32) -> bool {
        let is_handshake =
            packet.transport == Transport::Udp || packet.payload.starts_with(TLS_HANDSHAKE);
        let same = self.turn.filter(|(received, _)| {
            *received == packet.tcp.acknowledged && packet.transport != Transport::Icmp
        });
        let sent =
            same.map_or(-HANDSHAKE * i64::from(is_handshake), |(_, sent)| sent) + i64::from(bytes);
        self.turn = Some((packet.tcp.acknowledged, sent));
        sent >= SMALLEST_UPLOAD.into()
    }

    /// Going by sequence numbers leaves out retransmissions and takes in what the capture missed.
    fn new_bytes(&mut self, packet: &Packet<'_>) -> u32 {
        if packet.transport != Transport::Tcp || packet.length == 0 {
            return packet.length;
        }
        let end = packet.tcp.sequence.wrapping_add(packet.length);
        let next = self.next_byte.unwrap_or(packet.tcp.sequence);
        if next.wrapping_sub(end) <= LONGEST_LEAP {
            return 0;
        }
        self.next_byte = Some(end);
        Some(end.wrapping_sub(next)).filter(|leap| *leap <= LONGEST_LEAP).unwrap_or(packet.length)
    }
}
