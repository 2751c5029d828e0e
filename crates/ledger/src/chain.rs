//! `link = SHA256(previous link ‖ SHA256(salt ‖ event))`. The inner digest is all that the chain needs of an event,
//! and the salt keeps that digest from confirming a guess at a pruned one.

use sha2::{Digest, Sha256};

pub type Hash = [u8; 32];
pub type Salt = [u8; 16];

/// What the first event's link follows.
pub(crate) const GENESIS: Hash = [0; 32];

pub(crate) fn digest(salt: &[u8], event: &[u8]) -> Hash {
    Sha256::new().chain_update(salt).chain_update(event).finalize().into()
}

pub(crate) fn link(previous: &[u8], digest: &[u8]) -> Hash {
    Sha256::new().chain_update(previous).chain_update(digest).finalize().into()
}
