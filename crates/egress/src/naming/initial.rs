//! QUIC Initial packets, whose keys anyone can derive (RFC 9001 section 5, RFC 9369).

use ring::aead::quic::{AES_128, HeaderProtectionKey};
use ring::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use ring::hmac;

const SALT_DRAFT_21: &[u8] =
    b"\x7f\xbc\xdb\x0e\x7c\x66\xbb\xe9\x19\x3a\x96\xcd\x21\x51\x9e\xbd\x7a\x02\x64\x4a";
const SALT_DRAFT_23: &[u8] =
    b"\xc3\xee\xf7\x12\xc7\x2e\xbb\x5a\x11\xa7\xd2\x43\x2b\xb4\x63\x65\xbe\xf9\xf5\x02";
const SALT_DRAFT_29: &[u8] =
    b"\xaf\xbf\xec\x28\x99\x93\xd2\x4c\x9e\x97\x86\xf1\x9c\x61\x11\xe0\x43\x90\xa8\x99";
const SALT_V1: &[u8] =
    b"\x38\x76\x2c\xf7\xf5\x59\x34\xb3\x4d\x17\x9a\xe6\xa4\xc8\x0c\xad\xcc\xbb\x7f\x0a";
const SALT_V2_DRAFT: &[u8] =
    b"\xa7\x07\xc2\x03\xa5\x9b\x47\x18\x4a\x1d\x62\xca\x57\x04\x06\xea\x7a\xe3\xe5\xd3";
const SALT_V2: &[u8] =
    b"\x0d\xed\xe3\xde\xf7\x00\xa6\xdb\x81\x93\x81\xbe\x6e\x26\x9d\xcb\xf9\xbd\x2e\xd9";

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Version {
    salt: &'static [u8],
    is_second: bool,
}

impl Version {
    pub fn of(number: u32) -> Option<Self> {
        // 0xfaceb0xx are mvfst's numbers for drafts.
        let (salt, is_second) = match number {
            1 | 0xff00_0021..=0xff00_0022 => (SALT_V1, false),
            0x6b33_43cf => (SALT_V2, true),
            0x709a_50c4 => (SALT_V2_DRAFT, true),
            0xff00_001d..=0xff00_0020 => (SALT_DRAFT_29, false),
            0xff00_0017..=0xff00_001c | 0xface_b002 | 0xface_b00e => (SALT_DRAFT_23, false),
            0xff00_0016 | 0xface_b001 => (SALT_DRAFT_21, false),
            _ => return None,
        };
        Some(Self { salt, is_second })
    }

    /// The type bits of an Initial. Those of 0-RTT, Handshake and Retry follow, modulo four.
    pub fn initial_type(self) -> u8 {
        self.is_second.into()
    }
}

/// What protects the Initial packets of a client.
pub(crate) struct Keys {
    pub payload: LessSafeKey,
    pub header: HeaderProtectionKey,
    iv: [u8; 12],
}

impl Keys {
    pub fn new(version: Version, first_id: &[u8]) -> Option<Self> {
        let key = |secret: &[u8]| hmac::Key::new(hmac::HMAC_SHA256, secret);
        let initial = key(hmac::sign(&key(version.salt), first_id).as_ref());
        let client = key(&expand::<32>(&initial, "client", " in"));
        let family = if version.is_second { "quicv2" } else { "quic" };
        let payload = UnboundKey::new(&AES_128_GCM, &expand::<16>(&client, family, " key")).ok()?;
        let header = HeaderProtectionKey::new(&AES_128, &expand::<16>(&client, family, " hp"));
        let iv = expand(&client, family, " iv");
        Some(Self { payload: LessSafeKey::new(payload), header: header.ok()?, iv })
    }

    pub fn nonce(&self, packet_number: &[u8]) -> Nonce {
        let mut nonce = self.iv;
        nonce.iter_mut().rev().zip(packet_number.iter().rev()).for_each(|(iv, byte)| *iv ^= byte);
        Nonce::assume_unique_for_key(nonce)
    }
}

/// HKDF-Expand-Label, for an output no longer than one hash.
fn expand<const N: usize>(secret: &hmac::Key, family: &str, label: &str) -> [u8; N] {
    let lengths = [0, N as u8, ("tls13 ".len() + family.len() + label.len()) as u8];
    let mut context = hmac::Context::with_key(secret);
    for part in [&lengths[..], b"tls13 ", family.as_bytes(), label.as_bytes(), &[0, 1]] {
        context.update(part);
    }
    let block = context.sign();
    std::array::from_fn(|index| block.as_ref()[index])
}

pub(super) struct Initial<'a> {
    pub destination_id: &'a [u8],
    pub version: Version,
    packet: &'a [u8],
    number_at: usize,
}

impl<'a> Initial<'a> {
    /// A datagram may hold several packets, and under segmentation offload several datagrams.
    pub fn all_in(mut datagram: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || Self::next(&mut datagram))
    }

    /// The frames, if a client protected them with these keys.
    pub fn open(&self, keys: &Keys) -> Option<Vec<u8>> {
        let sample = self.packet.get(self.number_at + 4..self.number_at + 20)?;
        let [flags_mask, number_mask @ ..] = keys.header.new_mask(sample).ok()?;
        let flags = self.packet[0] ^ (flags_mask & 0x0f);
        let (header, sealed) = self.packet.split_at(self.number_at + 1 + usize::from(flags & 3));
        let (mut header, mut frames) = (header.to_vec(), sealed.to_vec());
        header[0] = flags;
        header[self.number_at..].iter_mut().zip(number_mask).for_each(|(byte, mask)| *byte ^= mask);
        let nonce = keys.nonce(&header[self.number_at..]);
        let length = keys.payload.open_in_place(nonce, Aad::from(header), &mut frames).ok()?.len();
        frames.truncate(length);
        Some(frames)
    }

    fn next(rest: &mut &'a [u8]) -> Option<Self> {
        const RETRY: u8 = 3;
        loop {
            let start = &rest[rest.iter().position(|&padding| padding != 0)?..];
            let (&[flags @ 0x80..=0xff, a, b, c, d], after) = start.split_first_chunk()? else {
                return None;
            };
            *rest = after;
            let version = Version::of(u32::from_be_bytes([a, b, c, d]))?;
            let kind = ((flags >> 4) - version.initial_type()) & 3;
            let (destination_id, _source_id) = (super::prefixed(rest)?, super::prefixed(rest)?);
            match kind {
                0 => _ = sized(rest)?,
                RETRY => return None,
                _ => {}
            }
            let protected = sized(rest)?;
            if kind == 0 {
                let packet = &start[..start.len() - rest.len()];
                let number_at = packet.len() - protected.len();
                return Some(Self { destination_id, version, packet, number_at });
            }
        }
    }
}

pub(super) fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let first = *bytes.split_off_first()?;
    let rest = bytes.split_off(..(1 << (first >> 6)) - 1)?;
    Some(rest.iter().fold(u64::from(first & 0x3f), |value, &byte| value << 8 | u64::from(byte)))
}

fn sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::try_from(varint(bytes)?).ok()?;
    bytes.split_off(..length)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The worked examples in appendix A of RFC 9001 and of RFC 9369.
    #[test]
    fn derives_the_published_keys() {
        let id = 0x8394_c8f0_3e51_5708_u64.to_be_bytes();
        for (number, iv) in [
            (1, 0xfa04_4b2f_42a3_fd3b_46fb_255c_u128),
            (0x6b33_43cf, 0x91f7_3e23_51d8_fa91_660e_909f),
        ] {
            let keys = Keys::new(Version::of(number).unwrap(), &id).unwrap();
            assert_eq!(keys.iv, iv.to_be_bytes()[4..]);
        }
    }
}
