//! The key that signs a home's ledger. It is made once, and only [`Ledger::rotate_signing_key`] replaces it.

use std::fs;
use std::io::{self, Write};

use ed25519_dalek::{Signer as _, SigningKey};
use jiff::Timestamp;
use sha2::{Digest, Sha256};
use sigilo_core::disk::{self, Draft};
use sigilo_core::event::{Actor, Body, Event, EventType, KeyKind, Rotation};
use sigilo_core::{Home, IoError, Origin};

use crate::anchor::Anchor;
use crate::chain::Hash;
use crate::{Checkpoint, Error, EventSource, Filter, Ledger, PublicKey};

/// The name of the key that signs a home's ledger.
pub const SECRET_FILE: &str = "ledger.key";
const PUBLIC_FILE: &str = "ledger.pub";
/// The public keys that were replaced, one to a line.
const RETIRED_FILE: &str = "ledger.retired";

#[derive(Clone, Debug)]
pub(crate) struct Signer(SigningKey);

impl Signer {
    /// `signed_by` is the key of the ledger's newest checkpoint. The public key is left beside the secret one, for
    /// readers who may not see that.
    pub fn of(home: &Home, signed_by: Option<PublicKey>) -> Result<Self, Error> {
        let path = home.path().join(SECRET_FILE);
        let published = published_key(home);
        let is_known = published.is_some() || signed_by.is_some();
        let is_used = is_known || Anchor::read(home).is_some();
        if is_used && matches!(path.try_exists(), Ok(false)) {
            return Err(sigilo_core::Error::MissingKey { path, remedy: "sigilo key rotate" }.into());
        }
        let signer = Self::from_secret(&sigilo_core::secret_or_new(&path)?);
        let key = Some(signer.public_key());
        if published != key {
            if is_known && signed_by != key {
                return Err(Error::OtherKey { path });
            }
            write_keys(home, PUBLIC_FILE, &[signer.public_key()])?;
        }
        Ok(signer)
    }

    pub fn public_key(&self) -> PublicKey {
        self.0.verifying_key().to_bytes()
    }

    pub fn sign(&self, ledger: &str, count: u64, head: Hash) -> Checkpoint {
        let mut checkpoint = Checkpoint {
            ledger: ledger.into(),
            count,
            head,
            time: Timestamp::now(),
            public_key: self.public_key(),
            signature: [0; 64],
        };
        checkpoint.signature = self.sign_bytes(checkpoint.statement().as_bytes());
        checkpoint
    }

    pub fn sign_bytes(&self, text: &[u8]) -> [u8; 64] {
        self.0.sign(text).to_bytes()
    }

    fn from_secret(secret: &[u8]) -> Self {
        Self(SigningKey::from_bytes(&Sha256::digest(secret).into()))
    }
}

impl Ledger {
    /// Replaces the signing key, be it lost or not. The new one signs again what the old one rightly signed.
    pub fn rotate_signing_key(&mut self, actor: Actor) -> Result<Rotation, Error> {
        let home = self.home.clone();
        let path = home.path().join(SECRET_FILE);
        let secret = sigilo_core::new_secret().map_err(IoError::on("make", &path))?;
        let signer = Signer::from_secret(secret.as_bytes());
        let new = signer.public_key();

        let mut commit = self.begin_with(Some(signer))?;
        let old = Some(commit.trusted_key).filter(|old| *old != new);
        commit.countersign()?;
        let rotation = Rotation {
            key: KeyKind::Signing.into(),
            old: old.map(hex::encode),
            new: hex::encode(new),
            actor,
        };
        commit.add(&Event::now(commit.origin, Body::Rotation(rotation.clone())))?;
        // In this order, a crash leaves the old key, the new one, or a mismatch that rotating again mends.
        write_keys(&home, RETIRED_FILE, &[retired_keys(&home), Vec::from_iter(old)].concat())?;
        disk::replace_like(&path, (secret + "\n").as_bytes())
            .map_err(IoError::on("write", &path))?;
        commit.finish()?;
        write_keys(&home, PUBLIC_FILE, &[new])?;
        Ok(rotation)
    }

    /// Replaces the key for tokens, be it lost or not.
    pub fn rotate_token_key(&mut self, actor: Actor) -> Result<Rotation, Error> {
        let home = self.home.clone();
        let mut commit = self.begin()?;
        let (old, new) = sigilo_core::rotate_token_key(&home)?;
        let rotation = Rotation { key: KeyKind::Tokens.into(), old, new, actor };
        commit.add(&Event::now(commit.origin, Body::Rotation(rotation.clone())))?;
        commit.finish()?;
        Ok(rotation)
    }
}

/// The key that the home's checkpoints should bear: that of its secret if this user may read it, else the published one.
pub fn home_key(home: &Home) -> Option<PublicKey> {
    let secret = sigilo_core::secret(&home.path().join(SECRET_FILE)).ok();
    secret.map(|secret| Signer::from_secret(&secret).public_key()).or_else(|| published_key(home))
}

/// Every key that one of the home's bundles may bear.
pub fn home_keys(home: &Home) -> Vec<PublicKey> {
    home_key(home).into_iter().chain(published_key(home)).chain(retired_keys(home)).collect()
}

/// Fails if the home's secret is neither the published key nor the one that signed its ledger.
pub fn check_signing_key(home: &Home) -> Result<(), Error> {
    let signed_by = || Some(Ledger::read(home).ok()??.checkpoint().ok()??.public_key);
    let key = home_key(home);
    match published_key(home).is_none_or(|published| key == Some(published)) || key == signed_by() {
        true => Ok(()),
        false => Err(Error::OtherKey { path: home.path().join(SECRET_FILE) }),
    }
}

/// The id of a key under which this machine has made tokens, going by a sample. Ingested ones need no key here.
pub fn used_token_key(home: &Home) -> Option<String> {
    let ledger = Ledger::read(home).ok()??;
    let filter = Filter::of(&[
        EventType::Masked,
        EventType::Observed,
        EventType::Exposed,
        EventType::Blocked,
    ]);
    let machine = Origin::here().machine;
    let events = ledger.select(&filter, u64::MAX).take(1000).flat_map(|stored| stored?.event());
    events.filter(|event| event.origin.machine == machine).find_map(|event| {
        event.body.data().filter(|data| !data.subjects.is_empty()).map(|data| data.key_id.clone())
    })
}

pub(crate) fn retired_keys(home: &Home) -> Vec<PublicKey> {
    read_keys(home, RETIRED_FILE)
}

pub(crate) fn published_key(home: &Home) -> Option<PublicKey> {
    read_keys(home, PUBLIC_FILE).pop()
}

/// When the public key was written, which is soon after the first ledger was made.
pub(crate) fn published_at(home: &Home) -> Option<Timestamp> {
    fs::metadata(home.path().join(PUBLIC_FILE)).ok()?.modified().ok()?.try_into().ok()
}

fn read_keys(home: &Home, name: &str) -> Vec<PublicKey> {
    let text = fs::read_to_string(home.path().join(name)).unwrap_or_default();
    text.split_whitespace().filter_map(|key| hex::FromHex::from_hex(key).ok()).collect()
}

fn write_keys(home: &Home, name: &str, keys: &[PublicKey]) -> Result<(), IoError> {
    let path = home.path().join(name);
    let write = || -> io::Result<()> {
        let mut draft = Draft::with_mode(home.path(), 0o644)?;
        disk::give_to_owner_of(home.path(), draft.file());
        for key in keys {
            writeln!(draft, "{}", hex::encode(key))?;
        }
        draft.finish()?.replace(&path).map(drop)
    };
    write().map_err(IoError::on("write", &path))
}
