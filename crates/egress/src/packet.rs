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
        let (transport, ports, tcp, payload) = match inner.ip_number {
            IpNumber::TCP => {
                let tcp = TcpSlice::from_slice(inner.payload).map_err(|_| unreadable())?;
                let ports = (tcp.source_port(), tcp.destination_port());
                (Transport::Tcp, ports, Tcp::from(&tcp), tcp.payload())
            }
            IpNumber::UDP if !link.is_broadcast(frame.data) => {
                let udp = UdpHeaderSlice::from_slice(inner.payload).map_err(|_| unreadable())?;
                let ports = (udp.source_port(), udp.destination_port());
                (Transport::Udp, ports, Tcp::default(), &inner.payload[udp.slice().len()..])
            }
            _ => return Err(Skipped::Other),
        };
        Ok(Self {
            time: frame.time,
            source: SocketAddr::new(ip.source_addr(), ports.0),
            destination: SocketAddr::new(destination, ports.1),
            transport,
            tcp,
            payload,
            clipped: clipped && inner.incomplete,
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
