//! Lists of files and their digests, as BagIt and `sha256sum` both read them.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use hex::FromHex;
use sha2::{Digest, Sha256};
use sigilo_ledger::Hash;

use super::LONGEST_NAME;

pub(super) type Manifest = BTreeMap<String, Hash>;

/// Takes the digest and the length of what passes through.
pub(super) struct Measured<T> {
    pub inner: T,
    pub bytes: u64,
    hash: Sha256,
}

pub(super) fn text(manifest: &Manifest) -> String {
    manifest.iter().map(|(name, digest)| format!("{}  {name}\n", hex::encode(digest))).collect()
}

/// `None` unless it is as [`text`] writes it.
pub(super) fn parse(bytes: &[u8]) -> Option<Manifest> {
    let entry = |line: &str| {
        let (digest, name) = line.split_once("  ").filter(|(_, name)| is_plain(name))?;
        Some((name.to_owned(), Hash::from_hex(digest).ok()?))
    };
    let manifest = str::from_utf8(bytes).ok()?.lines().map(entry).collect::<Option<_>>()?;
    Some(manifest).filter(|manifest| text(manifest).as_bytes() == bytes)
}

/// Whether the path needs no escaping, and stays inside the bag on every system.
pub(super) fn is_plain(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let is_part =
        |part: &str| !part.is_empty() && !part.ends_with('.') && part.bytes().all(is_allowed);
    name.len() <= LONGEST_NAME && name.split('/').all(is_part)
}

impl<T> Measured<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, bytes: 0, hash: Sha256::new() }
    }

    pub fn digest(&self) -> Hash {
        self.hash.clone().finalize().into()
    }

    fn take_in(&mut self, bytes: &[u8]) -> usize {
        self.hash.update(bytes);
        self.bytes += bytes.len() as u64;
        bytes.len()
    }
}

impl<R: Read> Read for Measured<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).map(|length| self.take_in(&buffer[..length]))
    }
}

impl<W: Write> Write for Measured<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).map(|length| self.take_in(&bytes[..length]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
