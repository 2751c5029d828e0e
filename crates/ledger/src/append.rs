//! Adding events. Every commit ends with a signed checkpoint, so an honest ledger never has an unsigned tail.

use std::io;

use jiff::SignedDuration;
use rusqlite::{OptionalExtension, Transaction, TransactionBehavior, params};
use sigilo_core::event::{Body, Event};
use sigilo_core::{IoError, Origin};

use crate::chain::{self, GENESIS, Hash, Salt};
use crate::checkpoint::{self, Checkpoint, Signer};
use crate::header::Header;
use crate::{Error, Ledger};

/// A checkpoint replaces the one before, but one is kept this often, to narrow down where a rewrite began.
const KEPT_CHECKPOINTS: SignedDuration = SignedDuration::from_hours(1);

/// Holds the ledger's write lock. Nothing counts until [`finish`](Self::finish).
pub(crate) struct Commit<'a> {
    pub transaction: Transaction<'a>,
    pub origin: &'a Origin,
    ledger: &'a str,
    signer: &'a Signer,
    count: u64,
    head: Hash,
    /// The row of a checkpoint that the new one makes redundant.
    superseded: Option<i64>,
    salts: Vec<Salt>,
    json: Vec<u8>,
}

impl Ledger {
    /// Returns once the events are durable. A server should use [`start_writer`](crate::start_writer) instead.
    pub fn append(&mut self, events: &[Event]) -> Result<(), Error> {
        let mut commit = self.begin()?;
        events.iter().try_for_each(|event| commit.add(event))?;
        commit.finish()
    }

    pub(crate) fn begin(&mut self) -> Result<Commit<'_>, Error> {
        let read_only =
            || IoError::on("write to", self.home.path())(io::ErrorKind::ReadOnlyFilesystem.into());
        let writing = self.writing.as_ref().ok_or_else(read_only)?;
        let transaction =
            self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let last = transaction
            .prepare_cached("SELECT position, link FROM chain ORDER BY position DESC LIMIT 1")?
            .query_row([], |row| {
                let link = row.get_ref(1)?.as_bytes().ok().and_then(|link| link.try_into().ok());
                Ok((row.get::<_, i64>(0)?.max(0) as u64, link.unwrap_or(GENESIS)))
            });
        let (count, head) = last.optional()?.unwrap_or((0, GENESIS));
        let (signer, origin) = (&writing.signer, &writing.origin);
        let mut commit = Commit {
            transaction,
            origin,
            ledger: &self.id,
            signer,
            count,
            head,
            superseded: None,
            salts: Vec::new(),
            json: Vec::new(),
        };
        commit.take_over()?;
        Ok(commit)
    }
}

impl Commit<'_> {
    pub fn add(&mut self, event: &Event) -> Result<(), Error> {
        self.json.clear();
        event.write_json(&mut self.json);
        let salt = self.salt()?;
        let position = self.count + 1;
        let (time, kind) = Header::time_and_kind(&self.json).ok_or(Error::BadEvent { position })?;
        let digest = chain::digest(&salt, &self.json);
        (self.count, self.head) = (position, chain::link(&self.head, &digest));
        let text = |bytes| str::from_utf8(bytes).map_err(|_| Error::BadEvent { position });
        self.transaction.prepare_cached("INSERT INTO chain VALUES (?, ?, ?)")?.execute(params![
            position as i64,
            digest,
            self.head
        ])?;
        let values =
            params![position as i64, time.as_microsecond(), text(kind)?, salt, text(&self.json)?];
        self.transaction
            .prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?)")?
            .execute(values)?;
        Ok(())
    }

    /// The position of the last event.
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn finish(self) -> Result<(), Error> {
        let checkpoint =
            serde_json::to_string(&self.signer.sign(self.ledger, self.count, self.head))
                .expect("a checkpoint is plain data");
        self.transaction
            .prepare_cached("INSERT OR REPLACE INTO checkpoints VALUES (?, ?)")?
            .execute(params![self.superseded, checkpoint])?;
        Ok(self.transaction.commit()?)
    }

    /// Signing on top of events that somebody slipped in would vouch for them, so it is put on record that they
    /// came unsigned. A checkpoint that contradicts the chain is never replaced.
    fn take_over(&mut self) -> Result<(), Error> {
        let is_ours = |checkpoint: &Checkpoint| {
            checkpoint.ledger == self.ledger && checkpoint.is_signed_by(&self.signer.public_key())
        };
        if let Some((number, Some(last))) = checkpoint::newest(&self.transaction, 0)?
            && (last.count, last.head) == (self.count, self.head)
            && is_ours(&last)
        {
            let kept = checkpoint::newest(&self.transaction, 1)?.and_then(|(_, kept)| kept);
            let is_redundant = kept.is_some_and(|kept| {
                kept.count == last.count
                    || last.time.duration_since(kept.time).abs() < KEPT_CHECKPOINTS
            });
            self.superseded = Some(number).filter(|_| is_redundant);
            return Ok(());
        }
        let mut link_at = self
            .transaction
            .prepare("SELECT count(*) FROM chain WHERE position = ? AND link = ?")?;
        let mut holds = |checkpoint: &Checkpoint| {
            link_at
                .query_row(params![checkpoint.count as i64, checkpoint.head], |row| row.get(0))
                .unwrap_or(false)
        };
        let signed = checkpoint::all(&self.transaction)?
            .into_iter()
            .flatten()
            .rfind(|checkpoint| holds(checkpoint) && is_ours(checkpoint));
        drop(link_at);
        let first = signed.map_or(0, |checkpoint| checkpoint.count) + 1;
        if first > self.count {
            Ok(())
        } else {
            self.add(&Event::now(self.origin, Body::Unsigned { first, last: self.count }))
        }
    }

    fn salt(&mut self) -> Result<Salt, Error> {
        if self.salts.is_empty() {
            self.salts.resize(64, Salt::default());
            getrandom::fill(self.salts.as_flattened_mut()).map_err(|error| {
                IoError::on("draw a salt for", "the ledger")(io::Error::other(error.to_string()))
            })?;
        }
        Ok(self.salts.pop().unwrap_or_default())
    }
}
