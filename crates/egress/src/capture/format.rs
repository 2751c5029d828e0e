//! The records of pcap and pcapng files.

use std::time::Duration;

use pcap_parser::traits::PcapNGPacketBlock;
use pcap_parser::{self as parser, Block, InterfaceDescriptionBlock, PcapHeader, nom};

use super::Frame;

const PCAPNG_MAGIC: &[u8] = b"\n\r\r\n";
const NEEDED_BLOCKS: [u32; 4] =
    [parser::SHB_MAGIC, parser::IDB_MAGIC, parser::EPB_MAGIC, parser::SPB_MAGIC];
const OLD_PACKET_BLOCK: u32 = 2;
/// Sixteen times libpcap's largest snap length. A longer record is a damaged length field.
const LONGEST_FRAME: usize = 4 << 20;

#[derive(Debug, Default)]
pub(super) enum Format {
    #[default]
    Unknown,
    Pcap(PcapHeader),
    Pcapng(Section),
}

#[derive(Debug, Default)]
pub(super) struct Section {
    big_endian: bool,
    interfaces: Vec<Interface>,
    /// Simple packet blocks have no time of their own.
    last_time: Duration,
}

#[derive(Debug)]
struct Interface {
    link: u16,
    ticks_per_second: u64,
    offset_seconds: i64,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Unreadable {
    Incomplete,
    Invalid,
}

/// The bytes after a record, and the frame in it if it holds one.
type Record<'a> = Result<(&'a [u8], Option<Frame<'a>>), Unreadable>;

impl Format {
    pub fn next<'a>(&mut self, bytes: &'a [u8]) -> Record<'a> {
        match self {
            Self::Pcap(header) => next_in_pcap(header, bytes),
            Self::Pcapng(section) => section.next(bytes),
            Self::Unknown if bytes.starts_with(PCAPNG_MAGIC) => {
                *self = Self::Pcapng(Section::default());
                Ok((bytes, None))
            }
            Self::Unknown => {
                let (rest, header) = parser::parse_pcap_header(bytes)?;
                *self = Self::Pcap(header);
                Ok((rest, None))
            }
        }
    }
}

fn next_in_pcap<'a>(header: &PcapHeader, bytes: &'a [u8]) -> Record<'a> {
    let (rest, record) = match (header.is_modified_format(), header.is_bigendian()) {
        (true, _) => parser::parse_pcap_frame_modified(bytes)?,
        (_, true) => parser::parse_pcap_frame_be(bytes)?,
        _ => parser::parse_pcap_frame(bytes)?,
    };
    let nanos_per_tick = if header.is_nanosecond_precision() { 1 } else { 1000 };
    let time = Duration::new(record.ts_sec.into(), record.ts_usec.saturating_mul(nanos_per_tick));
    // The upper half of the field describes the frame check sequence.
    let link = header.network.0 as u16;
    Ok((rest, Some(Frame { time, link, data: record.data, wire_length: record.origlen })))
}

impl Section {
    fn next<'a>(&mut self, bytes: &'a [u8]) -> Record<'a> {
        let kind = *bytes.first_chunk().ok_or(Unreadable::Incomplete)?;
        let kind =
            if self.big_endian { u32::from_be_bytes(kind) } else { u32::from_le_bytes(kind) };
        // Other blocks are stepped over unparsed, so that a quirk in one cannot end the capture.
        let (rest, block) = match (NEEDED_BLOCKS.contains(&kind), self.big_endian) {
            (true, true) => parser::parse_block_be(bytes)?,
            (true, false) => parser::parse_block_le(bytes)?,
            (false, true) => parser::parse_unknownblock_be(bytes).map(unparsed)?,
            (false, false) => parser::parse_unknownblock_le(bytes).map(unparsed)?,
        };
        let (interface, ticks, data, wire_length) = match &block {
            Block::EnhancedPacket(packet) => {
                let ticks = u64::from(packet.ts_high) << 32 | u64::from(packet.ts_low);
                let data = &packet.data[..packet.packet_data().len()];
                (packet.if_id, Some(ticks), data, packet.origlen)
            }
            Block::SimplePacket(packet) => {
                (0, None, &packet.data[..packet.packet_data().len()], packet.origlen)
            }
            Block::Unknown(block) if kind == OLD_PACKET_BLOCK => {
                self.old_packet(block.data).ok_or(Unreadable::Invalid)?
            }
            Block::SectionHeader(header) => {
                self.big_endian = header.big_endian();
                self.interfaces.clear();
                return Ok((rest, None));
            }
            Block::InterfaceDescription(description) => {
                self.interfaces.push(Interface::new(description, self.big_endian)?);
                return Ok((rest, None));
            }
            _ => return Ok((rest, None)),
        };
        let interface = self.interfaces.get(interface as usize).ok_or(Unreadable::Invalid)?;
        self.last_time = ticks.map_or(self.last_time, |ticks| interface.time(ticks));
        Ok((rest, Some(Frame { time: self.last_time, link: interface.link, data, wire_length })))
    }

    /// The interface, time, bytes and length of a packet as early versions of pcapng stored it.
    fn old_packet<'a>(&self, body: &'a [u8]) -> Option<(u32, Option<u64>, &'a [u8], u32)> {
        let (fields, data) = body.split_first_chunk::<20>()?;
        let read = if self.big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let [source, high, low, kept, length] =
            std::array::from_fn(|at| read(fields.as_chunks().0[at]));
        let interface = if self.big_endian { source >> 16 } else { source & 0xffff };
        let ticks = u64::from(high) << 32 | u64::from(low);
        Some((interface, Some(ticks), data.get(..kept as usize)?, length))
    }
}

fn unparsed<'a>((rest, block): (&'a [u8], parser::UnknownBlock<'a>)) -> (&'a [u8], Block<'a>) {
    (rest, Block::Unknown(block))
}

impl Interface {
    /// The library's own conversions refuse binary resolutions, and read every offset as
    /// little-endian.
    fn new(block: &InterfaceDescriptionBlock<'_>, big_endian: bool) -> Result<Self, Unreadable> {
        let base: u64 = if block.if_tsresol & 0x80 == 0 { 10 } else { 2 };
        let ticks_per_second = base.checked_pow((block.if_tsresol & 0x7f).into());
        let offset = block.if_tsoffset;
        Ok(Self {
            link: block.linktype.0 as u16,
            ticks_per_second: ticks_per_second.ok_or(Unreadable::Invalid)?,
            offset_seconds: if big_endian { offset.swap_bytes() } else { offset },
        })
    }

    fn time(&self, ticks: u64) -> Duration {
        let seconds = (ticks / self.ticks_per_second).saturating_add_signed(self.offset_seconds);
        let fraction = u128::from(ticks % self.ticks_per_second);
        Duration::new(
            seconds,
            (fraction * 1_000_000_000 / u128::from(self.ticks_per_second)) as u32,
        )
    }
}

impl<E> From<nom::Err<E>> for Unreadable {
    fn from(error: nom::Err<E>) -> Self {
        match error {
            nom::Err::Incomplete(nom::Needed::Size(more)) if more.get() > LONGEST_FRAME => {
                Self::Invalid
            }
            nom::Err::Incomplete(_) => Self::Incomplete,
            _ => Self::Invalid,
        }
    }
}
