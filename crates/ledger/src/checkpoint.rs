//! A signed statement that a ledger had so many events and such a head at some time.

use std::fs;

use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sigilo_core::{Home, IoError};

use crate::chain::Hash;
use crate::{Error, Ledger};

/// The name of the key that signs a home's ledger.
pub const SECRET_FILE: &str = "ledger.key";
const PUBLIC_FILE: &str = "ledger.pub";

/// An Ed25519 public key.
pub type PublicKey = [u8; 32];

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Checkpoint {
    pub ledger: String,
    pub count: u64,
    /// The link of the last event.
    #[serde(with = "hex")]
    pub head: Hash,
    pub time: Timestamp,
    #[serde(with = "hex")]
    pub public_key: PublicKey,
    #[serde(with = "hex")]
    pub signature: [u8; 64],
}

#[derive(Debug)]
pub(crate) struct Signer(SigningKey);

impl Checkpoint {
    /// Whether `key` made the signature.
    pub fn is_signed_by(&self, key: &PublicKey) -> bool {
        self.public_key == *key && verifies(key, self.statement().as_bytes(), &self.signature)
    }

    /// The text that is signed.
    pub fn statement(&self) -> String {
        format!(
            "sigilo checkpoint 1\n{}\n{}\n{}\n{}\n",
            self.ledger,
            self.count,
            hex::encode(self.head),
            self.time
        )
    }
}

impl Ledger {
    /// The newest checkpoint. A copy kept elsewhere shows any later rewriting of the events up to it.
    pub fn checkpoint(&self) -> Result<Option<Checkpoint>, Error> {
        Ok(newest(&self.connection, 0)?.and_then(|(_, checkpoint)| checkpoint))
    }
}

pub(crate) fn verifies(key: &PublicKey, text: &[u8], signature: &[u8; 64]) -> bool {
    VerifyingKey::from_bytes(key)
        .is_ok_and(|key| key.verify_strict(text, &Signature::from_bytes(signature)).is_ok())
}

/// The checkpoint `skipped` places from the newest, with its row's number. The inner `None` is one that is garbled.
pub(crate) fn newest(
    connection: &Connection,
    skipped: u32,
) -> Result<Option<(i64, Option<Checkpoint>)>, Error> {
    let mut query = connection.prepare_cached(
        "SELECT number, checkpoint FROM checkpoints ORDER BY number DESC LIMIT 1 OFFSET ?",
    )?;
    Ok(query.query_row([skipped], |row| Ok((row.get(0)?, parse(row)))).optional()?)
}

/// All of them, oldest first.
pub(crate) fn all(connection: &Connection) -> Result<Vec<Option<Checkpoint>>, Error> {
    let mut query =
        connection.prepare("SELECT number, checkpoint FROM checkpoints ORDER BY number")?;
    Ok(query.query_map([], |row| Ok(parse(row)))?.collect::<Result<_, _>>()?)
}

fn parse(row: &rusqlite::Row<'_>) -> Option<Checkpoint> {
    serde_json::from_slice(row.get_ref(1).ok()?.as_bytes().ok()?).ok()
}

impl Signer {
    /// Also leaves the public key beside the secret one, for readers who may not see that.
    pub fn of(home: &Home) -> Result<Self, Error> {
        let signer =
            Self::from_secret(&sigilo_core::secret_or_new(&home.path().join(SECRET_FILE))?);
        if published_key(home) != Some(signer.public_key()) {
            let path = home.path().join(PUBLIC_FILE);
            fs::write(&path, hex::encode(signer.public_key()) + "\n")
                .map_err(IoError::on("write", path))?;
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

/// The key that the home's checkpoints should bear: that of its secret if this user may read it, else the published one.
pub fn home_key(home: &Home) -> Option<PublicKey> {
    let secret = sigilo_core::secret(&home.path().join(SECRET_FILE)).ok();
    secret.map(|secret| Signer::from_secret(&secret).public_key()).or_else(|| published_key(home))
}

fn published_key(home: &Home) -> Option<PublicKey> {
    hex::FromHex::from_hex(fs::read(home.path().join(PUBLIC_FILE)).ok()?.trim_ascii()).ok()
}
