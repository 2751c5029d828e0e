//! The headers of a flow's first packets, and their form as pcapng.

use std::sync::Arc;

use crate::packet::Packet;

/// Room for a handshake and a hello in several segments, over IPv6 with TCP options.
const MOST_BYTES: usize = 640;
/// Each record starts with its time, its length on the wire and the length kept.
const RECORD_HEAD: usize = 8 + 4 + 2;
const LINKTYPE_RAW: u32 = 101;

/// IP and transport headers. No payload is ever copied here.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Evidence(Option<Arc<[u8]>>);

/// Evidence in the making.
#[derive(Default)]
pub(crate) struct Trail(Vec<u8>);

impl Trail {
    pub fn add(&mut self, packet: &Packet<'_>) {
        let [ip, transport] = packet.headers;
        let kept = ip.len() + transport.len();
        if self.0.len() + RECORD_HEAD + kept > MOST_BYTES {
            return;
        }
        if self.0.is_empty() {
            self.0.reserve_exact(MOST_BYTES / 2);
        }
        let nanos = u64::try_from(packet.time.as_nanos()).unwrap_or(u64::MAX);
        self.0.extend(nanos.to_le_bytes());
        self.0.extend(packet.length.saturating_add(kept as u32).to_le_bytes());
        self.0.extend((kept as u16).to_le_bytes());
        self.0.extend_from_slice(ip);
        self.0.extend_from_slice(transport);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take(&mut self) -> Evidence {
        Evidence(Some(std::mem::take(&mut self.0).into()))
    }
}

impl Evidence {
    pub(crate) fn of(packet: &Packet<'_>) -> Self {
        let mut trail = Trail::default();
        trail.add(packet);
        trail.take()
    }

    /// A whole pcapng section, which is a capture by itself and also after others in one file.
    /// The comment goes on the first packet. `None` if no packet was kept.
    pub fn to_pcapng(&self, comment: &str) -> Option<Vec<u8>> {
        const SECTION: u32 = 0x0a0d_0d0a;
        const INTERFACE: u32 = 1;
        const PACKET: u32 = 6;
        const COMMENT: u16 = 1;
        const TIME_RESOLUTION: u16 = 9;
        self.records().next()?;
        let mut file = Vec::new();
        block(&mut file, SECTION, &[0x1a2b_3c4d, 1, u32::MAX, u32::MAX], &[], None);
        block(&mut file, INTERFACE, &[LINKTYPE_RAW, 0], &[], Some((TIME_RESOLUTION, &[9])));
        let comment = &comment[..comment.floor_char_boundary(4096)];
        let mut comment = Some((COMMENT, comment.as_bytes()));
        for (nanos, length, headers) in self.records() {
            let fields = [0, (nanos >> 32) as u32, nanos as u32, headers.len() as u32, length];
            block(&mut file, PACKET, &fields, headers, comment.take());
        }
        Some(file)
    }

    fn records(&self) -> impl Iterator<Item = (u64, u32, &[u8])> {
        let mut rest = self.0.as_deref().unwrap_or_default();
        std::iter::from_fn(move || {
            let (nanos, after) = rest.split_first_chunk()?;
            let (length, after) = after.split_first_chunk()?;
            let (kept, after) = after.split_first_chunk()?;
            let headers;
            (headers, rest) = after.split_at_checked(u16::from_le_bytes(*kept).into())?;
            Some((u64::from_le_bytes(*nanos), u32::from_le_bytes(*length), headers))
        })
    }
}

fn block(file: &mut Vec<u8>, kind: u32, fields: &[u32], data: &[u8], option: Option<(u16, &[u8])>) {
    let pad = |body: &mut Vec<u8>| body.resize(body.len().next_multiple_of(4), 0);
    let mut body: Vec<u8> = fields.iter().flat_map(|field| field.to_le_bytes()).collect();
    body.extend(data);
    pad(&mut body);
    if let Some((code, value)) = option {
        body.extend([code, value.len() as u16].map(u16::to_le_bytes).as_flattened());
        body.extend(value);
        pad(&mut body);
        body.extend([0; 4]);
    }
    let length = (12 + body.len() as u32).to_le_bytes();
    file.extend([&kind.to_le_bytes()[..], &length, &body, &length].concat());
}
