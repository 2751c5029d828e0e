//! One flow, from its first packet until it is forgotten.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use super::Reporter;
use super::claims::Tunnel;
use super::meter::Meter;
use crate::agents::{Sender, Sends};
use crate::evidence::Trail;
use crate::link::word;
use crate::naming::dns::{self, Message};
use crate::naming::{Handshakes, Opening, Stream};
use crate::packet::Packet;
use crate::{Host, NamedBy, Transport};

/// Long enough to outlast TCP's keep-alive probes, so that a pooled connection keeps its name.
const IDLE_TCP: Duration = Duration::from_secs(3 * 3600);
/// Also how long a closed flow lingers, so that its stragglers do not look like a new one.
const IDLE_OTHERWISE: Duration = Duration::from_secs(180);
/// A flow that is still in use this long after it began is more than one exchange.
const LASTING: Duration = Duration::from_secs(1);

pub(super) struct Flow {
    /// Its place among those that the table has taken.
    pub(super) serial: u64,
    pub(super) client: SocketAddr,
    pub(super) server: SocketAddr,
    /// Whose it is, where processes are known.
    pub(super) sender: Option<Arc<Sender>>,
    transport: Transport,
    pub(super) started: Duration,
    last_seen: Duration,
    /// The sequence number of the client's first byte, if the handshake was seen.
    pub(super) first_byte: Option<u32>,
    /// What was last reported. Before that, what DNS said when the flow began: a later answer
    /// may give the same address to a neighbour.
    pub(super) name: Option<(Host, NamedBy)>,
    pub(super) target_port: Option<u16>,
    /// The address that the name was sent to, if no lookup gave it.
    pub(super) unconfirmed: Option<IpAddr>,
    pub(super) tunnel: Tunnel,
    pub(super) reader: Reader,
    pub(super) meter: Meter,
    /// The packets up to the report.
    pub(super) trail: Trail,
    /// Whether the client and the server have finished sending.
    finished: [bool; 2],
    has_data: bool,
    pub(super) has_claimed: bool,
    pub(super) is_midstream: bool,
    pub(super) is_clipped: bool,
    pub(super) is_reported: bool,
}

pub(super) enum Reader {
    Quic(Handshakes),
    Opening(Box<Opening>),
    /// What the client and the server send.
    Dns(Box<[Stream; 2]>),
    Done,
}

impl Flow {
    /// `None` for a stray acknowledgment or reset, which shows no one sending anything.
    pub fn open(packet: &Packet<'_>, reporter: &mut Reporter) -> Option<Self> {
        let (from, to, tcp) = (packet.source, packet.destination, packet.tcp);
        let is_tcp = packet.transport == Transport::Tcp;
        let resolutions = &reporter.resolutions;
        let (is_reply, first_byte) = match (tcp.syn, tcp.ack) {
            (true, false) => (false, Some(tcp.sequence)),
            (true, true) => (true, Some(tcp.acknowledged)),
            _ if is_tcp && (tcp.rst || !packet.has_data()) => return None,
            _ if packet.transport == Transport::Icmp || reporter.is_known_client(from) => {
                (false, None)
            }
            _ if resolutions.has_resolved(from.ip(), to.ip()) => (false, None),
            _ if resolutions.has_resolved(to.ip(), from.ip()) => (true, None),
            _ => (reporter.vantage.is_reply(from, to, packet.transport), None),
        };
        let (client, server) = if is_reply { (to, from) } else { (from, to) };
        let reader = match packet.transport {
            Transport::Icmp => Reader::Done,
            Transport::Udp => Reader::Quic(Handshakes::default()),
            Transport::Tcp if server.port() == dns::PORT => Reader::Dns(Box::default()),
            Transport::Tcp => {
                Reader::Opening(first_byte.map(Opening::at).unwrap_or_default().into())
            }
        };
        Some(Self {
            serial: 0,
            client,
            server,
            sender: reporter.sender.clone(),
            transport: packet.transport,
            started: packet.time,
            last_seen: packet.time,
            first_byte,
            name: reporter.resolutions.name(client.ip(), server.ip(), packet.time),
            target_port: None,
            unconfirmed: None,
            tunnel: Tunnel::None,
            reader,
            trail: Trail::default(),
            meter: Meter::starting_at(first_byte),
            finished: [false; 2],
            has_data: false,
            has_claimed: false,
            is_midstream: first_byte.is_none() && (is_tcp || is_reply),
            is_clipped: false,
            is_reported: false,
        })
    }

    /// Whether the packet starts another connection between the same ports.
    pub fn is_replaced_by(&self, packet: &Packet<'_>) -> bool {
        if !packet.tcp.syn || packet.tcp.ack {
            return false;
        }
        // With no handshake on record, a SYN just after the first data was only overtaken.
        let is_other = self.first_byte.map_or_else(
            || self.age(packet.time) > Duration::from_secs(1),
            |first_byte| first_byte != packet.tcp.sequence,
        );
        is_other || (self.is_closed() && self.has_data)
    }

    pub fn observe(&mut self, packet: &Packet<'_>, reporter: &mut Reporter) {
        let side = usize::from(packet.source != self.client);
        self.last_seen = packet.time;
        self.has_data |= packet.has_data();
        self.finished[side] |= packet.tcp.fin;
        if !self.is_reported {
            self.trail.add(packet);
        }
        if packet.tcp.rst {
            self.finished = [true; 2];
            return;
        }
        match self.reader {
            Reader::Opening(_) if packet.has_data() => self.read_opening(packet, reporter),
            Reader::Dns(_) => self.read_dns(packet, side, reporter),
            Reader::Quic(_) => self.read_datagram(packet, reporter),
            Reader::Done => self.settle(reporter),
            Reader::Opening(_) if self.is_closed() && self.tunnel != Tunnel::None => {
                self.settle(reporter)
            }
            Reader::Opening(_) => {}
        }
        // After reading, so that a request counts for the host that it names.
        if packet.source == self.client {
            let sends = self.sender.as_ref().map_or(Sends::Unknown, |sender| sender.process.sends);
            self.meter.count(packet, sends, &mut reporter.sums);
        }
    }

    /// Adds the bytes sent so far to the sums, if the flow has been reported.
    pub fn hand_in(&mut self, reporter: &mut Reporter) {
        self.meter.hand_in(&mut reporter.sums);
    }

    /// Reports the flow with what is known, unless that has been done. A name that the client
    /// gives later is still read, and reported if it differs.
    pub fn settle(&mut self, reporter: &mut Reporter) {
        if self.is_reported || (matches!(self.reader, Reader::Dns(_)) && !self.has_data) {
            return;
        }
        if self.name.is_none() && self.is_midstream {
            self.name = reporter.resolutions.name(self.client.ip(), self.server.ip(), self.started);
        }
        if self.first_byte.is_none()
            && self.name.as_ref().is_none_or(|(_, by)| *by == NamedBy::DnsGuess)
        {
            match reporter.earlier_name((self.client, self.server)) {
                // Its name was false.
                Some(host) if host.address().is_some() => self.name = None,
                Some(host) => self.name = Some((host.clone(), NamedBy::EarlierWatch)),
                None => {}
            }
        }
        self.report(self.started, None, reporter);
    }

    pub fn stop_reading(&mut self, reporter: &mut Reporter) {
        self.reader = Reader::Done;
        self.settle(reporter);
    }

    pub fn held(&self) -> usize {
        match &self.reader {
            Reader::Opening(opening) => opening.held(),
            Reader::Dns(streams) => streams.iter().map(Stream::held).sum(),
            Reader::Quic(handshakes) => handshakes.held(),
            Reader::Done => 0,
        }
    }

    pub fn has_ends_of(&self, packet: &Packet<'_>) -> bool {
        let ends = [self.client, self.server];
        ends.contains(&packet.source) && ends.contains(&packet.destination)
    }

    pub fn age(&self, now: Duration) -> Duration {
        now.saturating_sub(self.started)
    }

    pub fn may_send(&self) -> bool {
        !self.finished[0]
    }

    fn is_closed(&self) -> bool {
        self.finished == [true; 2]
    }

    pub fn is_expired(&self, now: Duration) -> bool {
        let limit = if self.is_established() { IDLE_TCP } else { IDLE_OTHERWISE };
        now.saturating_sub(self.last_seen) > limit
    }

    /// The least goes first when the table is full, so that a flood cannot push out real sessions.
    pub fn worth(&self) -> (u8, bool, Duration) {
        let is_lasting = self.has_data && self.age(self.last_seen) >= LASTING;
        let rank = match () {
            _ if self.is_closed() => 0,
            // The hooks miss the server's FIN once the client has let go of its socket.
            _ if !self.may_send() => 1,
            _ if self.is_established() => 3,
            _ if is_lasting || self.has_claimed || !self.is_reported => 2,
            _ => 1,
        };
        (rank, is_lasting && rank > 1, self.last_seen)
    }

    pub fn is_established(&self) -> bool {
        self.transport == Transport::Tcp && self.has_data && !self.is_closed()
    }

    fn read_dns(&mut self, packet: &Packet<'_>, side: usize, reporter: &mut Reporter) {
        let Reader::Dns(streams) = &mut self.reader else { return };
        let stream = &mut streams[side];
        if !stream.is_started() && (packet.tcp.syn || packet.has_data()) {
            stream.start_at(packet.tcp.sequence);
        }
        if !packet.has_data() {
            return;
        }
        stream.push(packet.tcp.sequence, packet.payload);
        let mut rest = stream.ready();
        while let Some((bytes, after)) = split_message(rest) {
            match Message::parse(bytes) {
                Some(message) if message.is_response == (side == 1) => {
                    reporter.lookup(&message, (self.client, self.server), packet);
                    // The lookups stand for the connection: a resolver is not an endpoint.
                    let ends = (self.client.ip(), self.server.ip());
                    self.is_reported =
                        !reporter.resolutions.carries_data(&message, ends, bytes.len());
                    if !self.is_reported {
                        return self.stop_reading(reporter);
                    }
                }
                _ if side == 0 => {
                    self.is_reported = false;
                    return self.stop_reading(reporter);
                }
                _ => {}
            }
            rest = after;
        }
        self.is_clipped |= packet.clipped;
        stream.consume(stream.ready().len() - rest.len());
    }

    pub(super) fn report(
        &mut self,
        time: Duration,
        contradicted: Option<IpAddr>,
        reporter: &mut Reporter,
    ) {
        self.is_reported = true;
        let ends = (self.client, self.server);
        let mut contact = reporter.contact(ends, self.transport, time, self.name.clone());
        contact.port = self.target_port.unwrap_or(contact.port);
        (contact.contradicted, contact.unconfirmed) = (contradicted, self.unconfirmed);
        if let Some(name) = &self.name {
            contact.other_hosts =
                reporter.resolutions.others(name, (self.client.ip(), self.server.ip()), time);
        }
        contact.evidence = self.trail.take();
        contact.midstream = self.is_midstream;
        contact.clipped = self.is_clipped && self.name.is_none();
        let route = reporter.connection(contact, time);
        self.meter.set_route(route, &mut reporter.sums);
    }
}

/// Over TCP, each DNS message follows its length.
fn split_message(stream: &[u8]) -> Option<(&[u8], &[u8])> {
    stream.get(2..)?.split_at_checked(word(stream, 0)?.into())
}
