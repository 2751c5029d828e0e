//! Decodes a frame as far as its TCP, UDP or ping payload.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use etherparse::{IpNumber, Ipv6ExtensionSlice, LaxIpSlice, TcpSlice, UdpHeaderSlice};

use crate::Transport;
use crate::capture::Frame;
use crate::fragments::Fragment;
use crate::link::{Carried, Link};
use crate::tunnel;

pub(crate) const DEEPEST_NESTING: u8 = 4;
const ICMP_HEADER: usize = 8;
const ECHO_REQUEST: u8 = 8;
const ECHO_REQUEST_V6: u8 = 128;

#[derive(Debug)]
pub(crate) struct Packet<'a> {
    pub time: Duration,
    pub source: SocketAddr,
    pub destination: SocketAddr,
    pub transport: Transport,
    /// All zero for any other transport.
    pub tcp: Tcp,
    /// The IP header and the transport header.
    pub headers: [&'a [u8]; 2],
    pub payload: &'a [u8],
    /// Of the payload as it was sent, which a snap length or fragmentation may have cut.
    pub length: u32,
    /// The payload was longer on the wire.
    pub clipped: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tcp {
    /// The sequence number of the payload's first byte, which follows a SYN.
    pub sequence: u32,
    pub acknowledged: u32,
    pub syn: bool,
    pub ack: bool,
    pub fin: bool,
    pub rst: bool,
}

/// An IP packet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Carrier<'a> {
    pub time: Duration,
    pub source: IpAddr,
    pub destination: IpAddr,
    pub protocol: IpNumber,
    pub header: &'a [u8],
    pub payload: &'a [u8],
    /// How many bytes the snap length took from the payload.
    pub cut: u32,
    /// Some of its fragments never came.
    pub is_partial: bool,
}

/// Why a frame says nothing about a flow, or not yet.
#[derive(Debug)]
pub(crate) enum Skipped<'a> {
    UnsupportedLink(u16),
    Other,
    Malformed,
    Clipped,
    Fragment(Box<Fragment<'a>>),
}

impl Skipped<'_> {
    fn unreadable(cut: u32) -> Self {
        if cut > 0 { Self::Clipped } else { Self::Malformed }
    }
}

impl<'a> Packet<'a> {
    pub fn decode(frame: &Frame<'a>) -> Result<Self, Skipped<'a>> {
        let link = Link::from_number(frame.link).ok_or(Skipped::UnsupportedLink(frame.link))?;
        let cut = frame.wire_length.saturating_sub(frame.data.len() as u32);
        let carried = link.unwrap(frame.data).ok_or(Skipped::unreadable(cut))?;
        let carrier = Carrier::read(carried, frame.time, cut)?;
        if matches!(carrier.protocol, IpNumber::UDP | IpNumber::ICMP)
            && link.is_broadcast(frame.data)
        {
            return Err(Skipped::Other);
        }
        carrier.open(0)
    }

    /// The packet inside a tunnel over UDP. The tunnel itself remains a flow, since anyone can
    /// dress a datagram up as one.
    pub fn tunnelled(&self) -> Option<Result<Self, Skipped<'a>>> {
        if self.transport != Transport::Udp {
            return None;
        }
        let carried = tunnel::in_udp(self.destination.port(), self.payload)?;
        let cut = if self.clipped { self.length - self.payload.len() as u32 } else { 0 };
        Some(Carrier::read(carried, self.time, cut).and_then(|inner| inner.open(1)))
    }

    pub fn has_data(&self) -> bool {
        !self.payload.is_empty() || self.clipped
    }
}

impl<'a> Carrier<'a> {
    #[inline]
    fn read(carried: Carried<'a>, time: Duration, cut: u32) -> Result<Self, Skipped<'a>> {
        let Carried::Ip(bytes) = carried else { return Err(Skipped::Other) };
        let (ip, _) = LaxIpSlice::from_slice(bytes).map_err(|_| Skipped::unreadable(cut))?;
        let (inner, source, destination) = (ip.payload(), ip.source_addr(), ip.destination_addr());
        if is_group(destination) {
            return Err(Skipped::Other);
        }
        let header = &bytes[..inner.payload.as_ptr().addr() - bytes.as_ptr().addr()];
        let (protocol, payload) = (inner.ip_number, inner.payload);
        let cut = if inner.incomplete { cut } else { 0 };
        let carrier =
            Self { time, source, destination, protocol, header, payload, cut, is_partial: false };
        match inner.fragmented.then(|| place_of(&ip)).flatten() {
            Some((id, offset, is_last)) => {
                Err(Skipped::Fragment(Box::new(Fragment { carrier, id, offset, is_last })))
            }
            None => Ok(carrier),
        }
    }

    #[inline]
    pub fn open(&self, depth: u8) -> Result<Packet<'a>, Skipped<'a>> {
        let unreadable = |_| Skipped::unreadable(self.cut);
        let mut declared_length = 0;
        let (transport, ports, tcp, header_length) = match self.protocol {
            IpNumber::TCP => {
                let tcp = TcpSlice::from_slice(self.payload).map_err(drop).map_err(unreadable)?;
                let ports = (tcp.source_port(), tcp.destination_port());
                (Transport::Tcp, ports, Tcp::from(&tcp), tcp.header_len())
            }
            IpNumber::UDP => {
                let udp = UdpHeaderSlice::from_slice(self.payload);
                let udp = udp.map_err(drop).map_err(unreadable)?;
                let ports = (udp.source_port(), udp.destination_port());
                if self.is_partial {
                    declared_length =
                        u32::from(udp.length()).saturating_sub(udp.slice().len() as u32);
                }
                (Transport::Udp, ports, Tcp::default(), udp.slice().len())
            }
            // Any program may send an echo request, with what it likes inside. The rest of ICMP is the kernel's.
            IpNumber::ICMP | IpNumber::IPV6_ICMP => {
                let echo =
                    if self.protocol == IpNumber::ICMP { ECHO_REQUEST } else { ECHO_REQUEST_V6 };
                match self.payload.get(..ICMP_HEADER) {
                    Some(header) if header[0] == echo => {
                        (Transport::Icmp, (0, 0), Tcp::default(), ICMP_HEADER)
                    }
                    _ => return Err(Skipped::Other),
                }
            }
            _ => return self.open_tunnel(depth),
        };
        let (header, payload) = self.payload.split_at(header_length);
        Ok(Packet {
            time: self.time,
            source: SocketAddr::new(self.source, ports.0),
            destination: SocketAddr::new(self.destination, ports.1),
            transport,
            tcp,
            headers: [self.header, header],
            payload,
            length: declared_length.max(self.cut.saturating_add(payload.len() as u32)),
            clipped: self.cut > 0,
        })
    }

    #[cold]
    fn open_tunnel(&self, depth: u8) -> Result<Packet<'a>, Skipped<'a>> {
        let inner = tunnel::in_ip(self.protocol, self.payload).filter(|_| depth < DEEPEST_NESTING);
        Self::read(inner.ok_or(Skipped::Other)?, self.time, self.cut)?.open(depth + 1)
    }
}

impl From<&TcpSlice<'_>> for Tcp {
    fn from(tcp: &TcpSlice<'_>) -> Self {
        Self {
            sequence: tcp.sequence_number().wrapping_add(tcp.syn().into()),
            acknowledged: tcp.acknowledgment_number(),
            syn: tcp.syn(),
            ack: tcp.ack(),
            fin: tcp.fin(),
            rst: tcp.rst(),
        }
    }
}

fn is_group(address: IpAddr) -> bool {
    address.is_multicast() || address == Ipv4Addr::BROADCAST
}

/// A fragment's identifier and offset, and whether it is the last.
fn place_of(ip: &LaxIpSlice<'_>) -> Option<(u32, u16, bool)> {
    match ip {
        LaxIpSlice::Ipv4(ip) => {
            let ip = ip.header();
            let offset = ip.fragments_offset().byte_offset();
            Some((ip.identification().into(), offset, !ip.more_fragments()))
        }
        LaxIpSlice::Ipv6(ip) => ip.extensions().clone().into_iter().find_map(|header| {
            let Ipv6ExtensionSlice::Fragment(it) = header else { return None };
            Some((it.identification(), it.fragment_offset().byte_offset(), !it.more_fragments()))
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::synthetic::Traffic;

    fn payload(data: &[u8]) -> Option<&[u8]> {
        let frame = Frame { time: Duration::ZERO, link: 1, data, wire_length: data.len() as u32 };
        Packet::decode(&frame).ok().map(|packet| packet.payload)
    }

    fn datagram(from: &str, to: &str) -> Vec<u8> {
        let mut traffic = Traffic::default();
        traffic.datagram(from.parse().unwrap(), to.parse().unwrap(), b"data");
        traffic.packets.remove(0).1
    }

    #[test]
    fn padding_is_not_payload_and_a_subnet_broadcast_is_no_flow() {
        let mut frame = datagram("10.0.0.5:137", "10.0.0.255:137");
        frame.resize(60, 0);
        assert_eq!(payload(&frame), Some(&b"data"[..]));
        frame[..6].fill(0xff);
        assert_eq!(payload(&frame), None);
    }
}
