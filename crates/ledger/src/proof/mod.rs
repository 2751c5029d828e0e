//! Proofs that travel: an extract shows that some events stand in a signed ledger, without the ledger or its other
//! events. `docs/bundle.md` describes the format.

mod read;
mod seal;
mod write;

use rusqlite::OptionalExtension;

pub use read::{Extract, Proved};
pub use seal::{is_manifest_signed, sign_manifest};
pub use write::write_extract;

use crate::chain::{Hash, Salt};
use crate::checkpoint::{self, PublicKey};
use crate::{Checkpoint, Error, EventSource, Ledger};

const FORMAT: u32 = 1;
const HEADING: &str = "sigilo extract ";
const CHECKPOINT: &str = "checkpoint ";
const AFTER: &str = "after ";
const END: &str = "end";

/// What a store must give, besides its events, for them to be proved. Nothing that it returns is taken on trust.
pub trait ChainSource: EventSource {
    /// The ledger's id.
    fn ledger_id(&self) -> &str;

    /// The key that its checkpoints should bear.
    fn public_key(&self) -> Option<PublicKey>;

    fn checkpoints(&self) -> Result<Vec<Checkpoint>, Error>;

    fn link(&self, position: u64) -> Result<Option<Hash>, Error>;

    /// The digests of the events past the position `after` and up to `through`, in order.
    fn digests(&self, after: u64, through: u64) -> Result<Vec<Hash>, Error>;

    /// An event's salt and exact text. `None` if it was pruned.
    fn body(&self, position: u64) -> Result<Option<(Salt, String)>, Error>;
}

impl ChainSource for Ledger {
    fn ledger_id(&self) -> &str {
        &self.id
    }

    fn public_key(&self) -> Option<PublicKey> {
        checkpoint::home_key(&self.home)
    }

    fn checkpoints(&self) -> Result<Vec<Checkpoint>, Error> {
        Ok(checkpoint::all(&self.connection)?.into_iter().flatten().collect())
    }

    fn link(&self, position: u64) -> Result<Option<Hash>, Error> {
        let mut query =
            self.connection.prepare_cached("SELECT link FROM chain WHERE position = ?")?;
        Ok(query.query_row([position as i64], |row| row.get(0)).optional()?)
    }

    fn digests(&self, after: u64, through: u64) -> Result<Vec<Hash>, Error> {
        let mut query = self.connection.prepare_cached(
            "SELECT digest FROM chain WHERE position > ? AND position <= ? ORDER BY position",
        )?;
        let digests = query.query_map([after as i64, through as i64], |row| row.get(0))?;
        Ok(digests.collect::<Result<_, _>>()?)
    }

    fn body(&self, position: u64) -> Result<Option<(Salt, String)>, Error> {
        let mut query =
            self.connection.prepare_cached("SELECT salt, event FROM events WHERE position = ?")?;
        Ok(query.query_row([position as i64], |row| Ok((row.get(0)?, row.get(1)?))).optional()?)
    }
}
