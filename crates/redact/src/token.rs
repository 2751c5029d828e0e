//! Keyed pseudonyms. There are only 10^9 CPFs, so a hash without a secret key would be reversed in minutes.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::Error;

/// The secret under which tokens are made.
#[derive(Clone)]
pub struct TokenKey(Hmac<Sha256>);

/// The same for every spelling of one value under one key. It is a pseudonym, and still personal data.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Token(pub u64);

impl TokenKey {
    /// `secret` should hold 32 random bytes or more. With under 16 it could be guessed, and is refused.
    ///
    /// ```
    /// use sigilo_redact::TokenKey;
    ///
    /// assert!(TokenKey::new(b"").is_err());
    /// assert_eq!(TokenKey::new(&[7; 32]).unwrap().id(), TokenKey::from([7; 32]).id());
    /// ```
    pub fn new(secret: &[u8]) -> Result<Self, Error> {
        if secret.len() < 16 {
            return Err(Error::ShortKey);
        }
        Ok(Self(Hmac::new_from_slice(secret).expect("HMAC takes a key of any length")))
    }

    /// Names the key without revealing it.
    pub fn id(&self) -> Token {
        self.token("key id", b"")
    }

    /// The first 64 bits of HMAC-SHA256 over the label, a zero byte and the normalised value.
    pub fn token(&self, label: &str, normalised: &[u8]) -> Token {
        let digest = self
            .0
            .clone()
            .chain_update(label)
            .chain_update([0])
            .chain_update(normalised)
            .finalize()
            .into_bytes();
        Token(digest[..8].iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}

impl From<[u8; 32]> for TokenKey {
    fn from(secret: [u8; 32]) -> Self {
        Self::new(&secret).expect("it is long enough")
    }
}

impl fmt::Debug for TokenKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "TokenKey({})", self.id())
    }
}

impl fmt::Display for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}
