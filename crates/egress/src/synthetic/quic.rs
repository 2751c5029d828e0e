//! A QUIC client's Initial packets.

use ring::aead::Aad;

use crate::naming::initial::{Keys, Version};

/// Protects packets with the keys of its first connection id.
#[derive(Clone, Debug)]
pub struct QuicClient {
    pub version: u32,
    pub first_id: Vec<u8>,
    /// The id in the next packet's header.
    pub id: Vec<u8>,
    pub token: Vec<u8>,
    sent: u8,
}

impl QuicClient {
    pub fn new(version: u32, id: &[u8]) -> Self {
        Self { version, first_id: id.into(), id: id.into(), token: Vec::new(), sent: 0 }
    }

    /// The part of a hello that starts at `offset`.
    pub fn crypto_frame(offset: usize, part: &[u8]) -> Vec<u8> {
        [&[6], &varint(offset)[..], &varint(part.len()), part].concat()
    }

    /// A TLS hello record's contents, in as many Initials as they need.
    pub fn hello(&mut self, record: &[u8]) -> Vec<Vec<u8>> {
        let parts = record[5..].chunks(1100).enumerate();
        parts.map(|(index, part)| self.initial(&Self::crypto_frame(index * 1100, part))).collect()
    }

    pub fn initial(&mut self, frames: &[u8]) -> Vec<u8> {
        let version = Version::of(self.version).expect("a known version");
        let keys = Keys::new(version, &self.first_id).expect("keys of the right length");
        let mut payload = frames.to_vec();
        payload.resize(payload.len().max(1170), 0);
        let number = [self.sent];
        self.sent += 1;
        let mut header = [
            &[0xc0 | version.initial_type() << 4][..],
            &self.version.to_be_bytes(),
            &[self.id.len() as u8],
            &self.id,
            &[0],
            &varint(self.token.len()),
            &self.token,
            &varint(number.len() + payload.len() + 16),
            &number,
        ]
        .concat();
        let (nonce, aad) = (keys.nonce(&number), Aad::from(&header));
        keys.payload.seal_in_place_append_tag(nonce, aad, &mut payload).expect("a short payload");
        let mask = keys.header.new_mask(&payload[3..19]).expect("a whole sample");
        let number_at = header.len() - 1;
        header[0] ^= mask[0] & 0x0f;
        header[number_at] ^= mask[1];
        [header, payload].concat()
    }
}

fn varint(value: usize) -> [u8; 2] {
    (0x4000 | value as u16).to_be_bytes()
}
