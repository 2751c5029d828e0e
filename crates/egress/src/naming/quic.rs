//! The server name in a QUIC client's Initial packets.

use super::initial::{Initial, Keys, Version, varint};
use super::{Claim, Reading, Stream, tls};

/// One socket may open several connections at once, and a Retry starts a hello afresh.
const MOST_ATTEMPTS: usize = 4;
/// A client pads its first datagram to this length, whatever the version.
const SHORTEST_FIRST_DATAGRAM: usize = 1200;

/// The unfinished hellos between two UDP ports.
#[derive(Default)]
pub(crate) struct Handshakes {
    attempts: Vec<Attempt>,
}

struct Attempt {
    /// The keys come from the first connection id, also after the server has chosen another.
    first_id: Vec<u8>,
    keys: (Version, Keys),
    crypto: Stream,
}

impl Attempt {
    fn open(&self, initial: &Initial<'_>) -> Option<Vec<u8>> {
        match &self.keys {
            (version, keys) if *version == initial.version => initial.open(keys),
            _ => initial.open(&Keys::new(initial.version, &self.first_id)?),
        }
    }
}

impl Handshakes {
    /// Whether a hello may be in this datagram, or follow it after a version negotiation.
    pub fn may_begin(datagram: &[u8]) -> bool {
        let has_long_header = datagram.first().is_some_and(|flags| flags & 0x80 != 0);
        has_long_header
            && (datagram.len() >= SHORTEST_FIRST_DATAGRAM || Self::has_known_version(datagram))
    }

    pub fn has_known_version(datagram: &[u8]) -> bool {
        matches!(datagram, &[_, a, b, c, d, ..] if Version::of(u32::from_be_bytes([a, b, c, d])).is_some())
    }

    /// Only a client's packets can be opened, so a claim also shows which side is the client.
    pub fn read(&mut self, datagram: &[u8]) -> Vec<Claim> {
        Initial::all_in(datagram).filter_map(|initial| self.read_packet(&initial)).collect()
    }

    pub fn held(&self) -> usize {
        self.attempts.iter().map(|attempt| size_of::<Attempt>() + attempt.crypto.held()).sum()
    }

    fn read_packet(&mut self, initial: &Initial<'_>) -> Option<Claim> {
        let (index, frames) = self.open(initial)?;
        let crypto = &mut self.attempts[index].crypto;
        collect_crypto(&frames, crypto);
        let claim = match tls::read_handshake(crypto.ready()) {
            Reading::NeedsMore if !crypto.is_full() => return None,
            Reading::Named(claim) => Some(claim),
            _ => None,
        };
        self.attempts.remove(index);
        self.attempts.shrink_to_fit();
        claim
    }

    /// The attempt that the packet belongs to, and its frames.
    fn open(&mut self, initial: &Initial<'_>) -> Option<(usize, Vec<u8>)> {
        let mut known = self.attempts.iter().enumerate().rev();
        known.find_map(|(index, known)| Some((index, known.open(initial)?))).or_else(|| {
            let keys = (initial.version, Keys::new(initial.version, initial.destination_id)?);
            let frames = initial.open(&keys.1)?;
            if self.attempts.len() == MOST_ATTEMPTS {
                self.attempts.remove(0);
            }
            let mut crypto = Stream::default();
            crypto.start_at(0);
            self.attempts.reserve_exact(1);
            self.attempts.push(Attempt { first_id: initial.destination_id.into(), keys, crypto });
            Some((self.attempts.len() - 1, frames))
        })
    }
}

/// Stops at the end, or at a frame after which no hello can follow.
fn collect_crypto(mut frames: &[u8], crypto: &mut Stream) -> Option<()> {
    const PING: u64 = 1;
    const ACK: u64 = 2;
    const ACK_WITH_ECN: u64 = 3;
    const CRYPTO: u64 = 6;
    loop {
        frames = &frames[frames.iter().position(|&padding| padding != 0)?..];
        match varint(&mut frames)? {
            PING => {}
            kind @ (ACK | ACK_WITH_ECN) => {
                let (_largest, _delay) = (varint(&mut frames)?, varint(&mut frames)?);
                let ranges = varint(&mut frames)?;
                for _ in 0..1 + 2 * ranges + 3 * (kind - ACK) {
                    varint(&mut frames)?;
                }
            }
            CRYPTO => {
                let offset = u16::try_from(varint(&mut frames)?).ok()?;
                let length = usize::try_from(varint(&mut frames)?).ok()?;
                crypto.push(offset.into(), frames.split_off(..length)?);
            }
            _ => return None,
        }
    }
}
