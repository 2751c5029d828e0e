//! A public key as text.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hex::FromHex;
use sigilo_ledger::PublicKey;

const BEGIN: &str = "-----BEGIN PUBLIC KEY-----";
const END: &str = "-----END PUBLIC KEY-----";
/// The DER that stands before every Ed25519 key (RFC 8410).
const PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

/// The form that `openssl` reads.
pub fn pem(key: &PublicKey) -> String {
    format!("{BEGIN}\n{}\n{END}\n", BASE64_STANDARD.encode([PREFIX, key].concat()))
}

/// One key, as PEM or as 64 hexadecimal digits.
pub fn parse_key(text: &str) -> Option<PublicKey> {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let Some((_, rest)) = text.split_once(BEGIN) else {
        return PublicKey::from_hex(squeezed(text)).ok();
    };
    let (body, _) = rest.split_once(END).filter(|_| !rest.contains(BEGIN))?;
    BASE64_STANDARD.decode(squeezed(body)).ok()?.strip_prefix(PREFIX)?.try_into().ok()
}
