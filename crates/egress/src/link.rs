//! Finds the IP packet in a link-layer frame.

/// The framings that can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    Ethernet,
    Sll,
    Sll2,
    Raw,
    Loopback,
    Ppp,
    Pppoe,
    CiscoHdlc,
    Nflog,
    Pflog,
    Pktap,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Carried<'a> {
    Ip(&'a [u8]),
    Other,
}

const SLL_BROADCAST: u8 = 1;

impl Link {
    /// From a `LINKTYPE_` number in a file, or the `DLT_` number of a live interface.
    pub fn from_number(number: u16) -> Option<Self> {
        Some(match number {
            0 | 108 => Self::Loopback,
            1 => Self::Ethernet,
            9 | 50 => Self::Ppp,
            12 | 14 | 101 | 228 | 229 => Self::Raw,
            51 => Self::Pppoe,
            104 => Self::CiscoHdlc,
            113 => Self::Sll,
            117 => Self::Pflog,
            239 => Self::Nflog,
            149 | 258 => Self::Pktap,
            276 => Self::Sll2,
            _ => return None,
        })
    }

    /// `None` if the frame ends inside its headers.
    pub fn unwrap(self, frame: &[u8]) -> Option<Carried<'_>> {
        match self {
            Self::Ethernet => by_ether_type(word(frame, 12)?, frame.get(14..)?),
            Self::Sll => by_ether_type(word(frame, 14)?, frame.get(16..)?),
            Self::Sll2 => by_ether_type(word(frame, 0)?, frame.get(20..)?),
            Self::CiscoHdlc => by_ether_type(word(frame, 2)?, frame.get(4..)?),
            Self::Raw => Some(Carried::Ip(frame)),
            // The family's number and byte order depend on the system; the IP version does not.
            Self::Loopback => by_version(frame.get(4..)?),
            Self::Ppp if matches!(frame.first()?, 0x0f | 0x8f) => Self::CiscoHdlc.unwrap(frame),
            Self::Ppp => ppp(frame.strip_prefix(&[0xff, 0x03]).unwrap_or(frame)),
            Self::Pppoe => ppp(frame.get(6..)?),
            Self::Nflog => nflog(frame.get(4..)?),
            Self::Pflog => {
                by_version(frame.get(usize::from(*frame.first()?).next_multiple_of(4)..)?)
            }
            Self::Pktap => {
                let field = |at| Some(u32::from_le_bytes(*frame.get(at..)?.first_chunk()?));
                let inner = Self::from_number(field(8)? as u16).filter(|inner| *inner != self)?;
                inner.unwrap(frame.get(field(0)? as usize..)?)
            }
        }
    }

    /// A subnet's broadcast address looks like any other; only the link tells them apart.
    pub fn is_broadcast(self, frame: &[u8]) -> bool {
        match self {
            Self::Ethernet => frame.starts_with(&[0xff; 6]),
            Self::Sll => frame.get(1) == Some(&SLL_BROADCAST),
            Self::Sll2 => frame.get(10) == Some(&SLL_BROADCAST),
            _ => false,
        }
    }
}

pub(crate) fn by_ether_type(mut ether_type: u16, mut rest: &[u8]) -> Option<Carried<'_>> {
    loop {
        // Each of these ends in another type: VLAN tags, VN-Tag, MAC-in-MAC and 802.2 SNAP.
        let tag = match ether_type {
            0x8100 | 0x88a8 | 0x9100 | 0x9200 => 2,
            0x8926 => 4,
            0x88e7 => 16,
            ..=1500 if word(rest, 0)? == 0xaaaa => 6,
            _ => break,
        };
        (ether_type, rest) = (word(rest, tag)?, rest.get(tag + 2..)?);
    }
    match ether_type {
        0x0800 | 0x86dd => Some(Carried::Ip(rest)),
        0x8864 => Link::Pppoe.unwrap(rest),
        0x8847 | 0x8848 => {
            let last_mpls_label = rest.chunks_exact(4).position(|label| label[2] & 1 == 1)?;
            by_version(&rest[4 * (last_mpls_label + 1)..])
        }
        _ => Some(Carried::Other),
    }
}

pub(crate) fn by_version(packet: &[u8]) -> Option<Carried<'_>> {
    Some(if matches!(packet.first()? >> 4, 4 | 6) { Carried::Ip(packet) } else { Carried::Other })
}

/// Attributes follow each other, in the byte order of the machine that logged them.
fn nflog(mut attributes: &[u8]) -> Option<Carried<'_>> {
    const PAYLOAD: u16 = 9;
    loop {
        let (length, kind) = (word(attributes, 0)?, word(attributes, 2)?);
        let (length, kind) =
            if kind > 0xff { (length.swap_bytes(), kind.swap_bytes()) } else { (length, kind) };
        if kind == PAYLOAD {
            return by_version(&attributes[4..]);
        }
        attributes = attributes.get(usize::from(length.max(4)).next_multiple_of(4)..)?;
    }
}

fn ppp(frame: &[u8]) -> Option<Carried<'_>> {
    match frame {
        // The protocol field may be compressed to its low byte.
        [0, 0x21 | 0x57, packet @ ..] | [0x21 | 0x57, packet @ ..] => Some(Carried::Ip(packet)),
        [_, _, ..] => Some(Carried::Other),
        _ => None,
    }
}

pub(crate) fn word(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_packet_under_every_framing() {
        let ethernet = |rest: &[u8]| [&[2; 12], rest].concat();
        let framings = [
            (1, ethernet(&[8, 0])),
            (1, ethernet(&[0x88, 0xa8, 0, 5, 0x81, 0, 0, 7, 8, 0])),
            (1, ethernet(&[0x88, 0x64, 0x11, 0, 0, 1, 0, 4, 0, 0x21])),
            (1, ethernet(&[0x88, 0x47, 0, 1, 0, 64, 0, 2, 1, 64])),
            (113, [&[0; 14][..], &[0x86, 0xdd]].concat()),
            (276, [&[8, 0][..], &[0; 18]].concat()),
            (1, ethernet(&[0, 50, 0xaa, 0xaa, 3, 0, 0, 0, 8, 0])),
            (1, ethernet(&[0x89, 0x26, 0, 0, 0, 0, 0x81, 0, 0, 7, 8, 0])),
            (1, ethernet(&[&[0x88, 0xe7, 0, 0, 0, 1][..], &ethernet(&[8, 0])].concat())),
            (239, vec![2, 0, 0, 0, 5, 0, 10, 0, 0, 0, 0, 0, 7, 0, 9, 0]),
            (117, [&[61][..], &[0; 63]].concat()),
            (258, vec![12, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0]),
            (101, vec![]),
            (0, vec![30, 0, 0, 0]),
            (108, vec![0, 0, 0, 2]),
            (9, vec![0xff, 3, 0, 0x21]),
            (9, vec![0x57]),
            (50, vec![0x0f, 0, 8, 0]),
        ];
        for (number, header) in framings {
            let link = Link::from_number(number).unwrap();
            let frame = [&header[..], b"Eip"].concat();
            assert_eq!(link.unwrap(&frame), Some(Carried::Ip(b"Eip")), "{header:x?}");
            for cut in 0..header.len() {
                assert_eq!(link.unwrap(&frame[..cut]), None, "{header:x?} cut at {cut}");
            }
        }
        assert_eq!(Link::Ethernet.unwrap(&ethernet(&[8, 6, 0])), Some(Carried::Other));
    }
}
