//! Finds the packet inside an unencrypted tunnel, as overlay networks and traffic mirrors use.

use etherparse::IpNumber;

use crate::link::{Carried, Link, by_ether_type, by_version, word};

pub(crate) fn in_ip(protocol: IpNumber, payload: &[u8]) -> Option<Carried<'_>> {
    match protocol {
        IpNumber::IPV4 | IpNumber::IPV6 => by_version(payload),
        IpNumber::GRE => gre(payload),
        _ => None,
    }
}

pub(crate) fn in_udp(port: u16, payload: &[u8]) -> Option<Carried<'_>> {
    const VXLAN: u16 = 4789;
    const LINUX_VXLAN: u16 = 8472;
    const GENEVE: u16 = 6081;
    match (port, *payload.first()?) {
        (VXLAN | LINUX_VXLAN, flags) if flags & 0x08 != 0 => {
            Link::Ethernet.unwrap(payload.get(8..)?)
        }
        (GENEVE, options @ ..0x40) => {
            by_protocol(word(payload, 2)?, payload.get(8 + 4 * usize::from(options)..)?)
        }
        _ => None,
    }
}

fn gre(packet: &[u8]) -> Option<Carried<'_>> {
    const SEQUENCED: u16 = 0x1000;
    /// A checksum, a key, a sequence number and an acknowledgment take four bytes each.
    const OPTIONAL_FIELDS: u16 = 0x8000 | 0x2000 | SEQUENCED | 0x0080;
    let flags = word(packet, 0)?;
    let rest = packet.get(4 + 4 * (flags & OPTIONAL_FIELDS).count_ones() as usize..)?;
    let erspan_header = match word(packet, 2)? {
        0x88be if flags & SEQUENCED == 0 => 0,
        0x88be => 8,
        0x22eb => 12 + 8 * usize::from(rest.get(11)? & 1),
        protocol => return by_protocol(protocol, rest),
    };
    Link::Ethernet.unwrap(rest.get(erspan_header..)?)
}

fn by_protocol(ether_type: u16, rest: &[u8]) -> Option<Carried<'_>> {
    match ether_type {
        0x6558 => Link::Ethernet.unwrap(rest),
        0x880b => Link::Ppp.unwrap(rest),
        _ => by_ether_type(ether_type, rest),
    }
}
