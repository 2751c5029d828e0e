//! Decodes a frame as far as its TCP or UDP payload.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use etherparse::{IpNumber, Ipv6ExtensionSlice, LaxIpSlice, TcpSlice, UdpHeaderSlice};

use crate::Transport;
use crate::capture::Frame;
use crate::link::{Carried, Link};

#[derive(Debug)]
pub(crate) struct Packet<'a> {
    pub time: Duration,
    pub source: SocketAddr,
    pub destination: SocketAddr,
    pub transport: Transport,
    /// All zero for UDP.
    pub tcp: Tcp,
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

/// Why a frame says nothing about a flow.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Skipped {
    UnsupportedLink,
    Other,
    Malformed,
    Clipped,
}

impl<'a> Packet<'a> {
    pub fn decode(frame: &Frame<'a>) -> Result<Self, Skipped> {
        let link = Link::from_number(frame.link).ok_or(Skipped::UnsupportedLink)?;
        let clipped = frame.data.len() < frame.wire_length as usize;
        let unreadable = || if clipped { Skipped::Clipped } else { Skipped::Malformed };
        let Carried::Ip(bytes) = link.unwrap(frame.data).ok_or_else(unreadable)? else {
            return Err(Skipped::Other);
        };
        let (ip, _) = LaxIpSlice::from_slice(bytes).map_err(|_| unreadable())?;
        let (inner, destination) = (ip.payload(), ip.destination_addr());
        if is_group(destination) || (inner.fragmented && !is_first_fragment(&ip)) {
            return Err(Skipped::Other);
        }
        let mut declared_length = 0;
        let (transport, ports, tcp, payload) = match inner.ip_number {
            IpNumber::TCP => {
                let tcp = TcpSlice::from_slice(inner.payload).map_err(|_| unreadable())?;
                let ports = (tcp.source_port(), tcp.destination_port());
                (Transport::Tcp, ports, Tcp::from(&tcp), tcp.payload())
            }
            IpNumber::UDP if !link.is_broadcast(frame.data) => {
                let udp = UdpHeaderSlice::from_slice(inner.payload).map_err(|_| unreadable())?;
                let ports = (udp.source_port(), udp.destination_port());
                if inner.fragmented {
                    declared_length =
                        u32::from(udp.length()).saturating_sub(udp.slice().len() as u32);
                }
                (Transport::Udp, ports, Tcp::default(), &inner.payload[udp.slice().len()..])
            }
            _ => return Err(Skipped::Other),
        };
        let clipped = clipped && inner.incomplete;
        let cut = if clipped { frame.wire_length - frame.data.len() as u32 } else { 0 };
        Ok(Self {
            time: frame.time,
            source: SocketAddr::new(ip.source_addr(), ports.0),
            destination: SocketAddr::new(destination, ports.1),
            transport,
            tcp,
            payload,
            length: declared_length.max(payload.len() as u32 + cut),
            clipped,
        })
    }

    pub fn has_data(&self) -> bool {
        !self.payload.is_empty() || self.clipped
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

/// Only the first fragment has ports, and it is where a name would be.
fn is_first_fragment(ip: &LaxIpSlice<'_>) -> bool {
    match ip {
        LaxIpSlice::Ipv4(ip) => ip.header().fragments_offset().value() == 0,
        LaxIpSlice::Ipv6(ip) => ip.extensions().clone().into_iter().all(|header| match header {
            Ipv6ExtensionSlice::Fragment(fragment) => fragment.fragment_offset().value() == 0,
            _ => true,
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::synthetic::Traffic;

    fn payload(data: &[u8]) -> Result<&[u8], Skipped> {
        let frame = Frame { time: Duration::ZERO, link: 1, data, wire_length: data.len() as u32 };
        Packet::decode(&frame).map(|packet| packet.payload)
    }

    fn datagram(from: &str, to: &str) -> Vec<u8> {
        let mut traffic = Traffic::default();
        traffic.datagram(from.parse().unwrap(), to.parse().unwrap(), b"data");
        traffic.packets.remove(0).1
    }

    #[test]
    fn only_the_first_fragment_is_read() {
        for (offset, expected) in [(0, Ok(&b"data"[..])), (8, Err(Skipped::Other))] {
            let mut v4 = datagram("10.0.0.5:1", "192.0.2.1:2");
            v4[20..22].copy_from_slice(&[0x20, offset]);
            assert_eq!(payload(&v4), expected);

            let mut v6 = datagram("[2001:db8::5]:1", "[2001:db8::1]:2");
            (v6[19], v6[20]) = (v6[19] + 8, IpNumber::IPV6_FRAGMENTATION_HEADER.0);
            v6.splice(54..54, [IpNumber::UDP.0, 0, 0, offset | 1, 0, 0, 0, 9]);
            assert_eq!(payload(&v6), expected);
        }
    }

    #[test]
    fn padding_is_not_payload_and_a_subnet_broadcast_is_no_flow() {
        let mut frame = datagram("10.0.0.5:137", "10.0.0.255:137");
        frame.resize(60, 0);
        assert_eq!(payload(&frame), Ok(&b"data"[..]));
        frame[..6].fill(0xff);
        assert_eq!(payload(&frame), Err(Skipped::Other));
    }
}
