//! A signed statement that a ledger had so many events and such a head at some time.

use ed25519_dalek::{Signature, VerifyingKey};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use crate::chain::{self, GENESIS, Hash};
use crate::{ChainSource, Error, Ledger};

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

    /// Signs the chain at every `step` events from the position `after` on, short of `next`. There are none unless this
    /// process has the key, and the events lead to `next`, which that key signed. They are not stored.
    pub fn checkpoints_before(
        &self,
        next: &Checkpoint,
        mut after: u64,
        step: u64,
    ) -> Result<Vec<Checkpoint>, Error> {
        let signer = self.writing.as_ref().and_then(|writing| writing.signer.as_ref());
        let Some(signer) = signer.filter(|signer| next.is_signed_by(&signer.public_key())) else {
            return Ok(Vec::new());
        };
        let mut link = self.link(after)?.unwrap_or(GENESIS);
        let mut checkpoints = Vec::new();
        while after < next.count {
            let through = next.count.min(after + step);
            for digest in self.digests(after, through)? {
                link = chain::link(&link, &digest);
            }
            if through < next.count {
                checkpoints.push(signer.sign(&self.id, through, link));
            }
            after = through;
        }
        let holds = link == next.head && next.ledger == self.id;
        Ok(if holds { checkpoints } else { Vec::new() })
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

/// The key that the newest checkpoint claims to bear.
pub(crate) fn newest_key(connection: &Connection) -> Result<Option<PublicKey>, Error> {
    Ok(newest(connection, 0)?.and_then(|(_, checkpoint)| Some(checkpoint?.public_key)))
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
