//! Signing a bundle's manifest with the key that signs checkpoints.
//!
//! The signature is over the file as it is, so that `openssl` can check it. A manifest begins with a digest and a
//! checkpoint with `sigilo`, and both functions insist on that, so neither can pass for the other.

use sigilo_core::Home;

use crate::Error;
use crate::checkpoint::{self, PublicKey};
use crate::keys::Signer;

/// The home's public key and its Ed25519 signature over `manifest`, which is in the form that `sha256sum` prints.
pub fn sign_manifest(home: &Home, manifest: &[u8]) -> Result<(PublicKey, [u8; 64]), Error> {
    if !is_manifest(manifest) {
        return Err(Error::NotAManifest);
    }
    let signer = Signer::of(home, None)?;
    Ok((signer.public_key(), signer.sign_bytes(manifest)))
}

pub fn is_manifest_signed(manifest: &[u8], key: &PublicKey, signature: &[u8; 64]) -> bool {
    is_manifest(manifest) && checkpoint::verifies(key, manifest, signature)
}

fn is_manifest(text: &[u8]) -> bool {
    matches!(text.split_at_checked(64), Some((digest, [b' ', ..])) if digest.iter().all(u8::is_ascii_hexdigit))
}
