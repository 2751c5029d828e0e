//! Adding events. Every commit ends with a signed checkpoint, so an honest ledger never has an unsigned tail.

use std::io;

use jiff::Timestamp;
use rusqlite::{Transaction, TransactionBehavior, params};
use sigilo_core::event::Event;
use sigilo_core::{Home, IoError, Origin};

use crate::anchor::Anchor;
use crate::chain::{self, GENESIS, Hash, Salt};
use crate::files::Files;
use crate::header::Header;
use crate::keys::{self, Signer};
use crate::store::Writing;
use crate::{ChainSource, Error, Ledger, PublicKey, checkpoint};

/// Holds the ledger's write lock. Nothing counts until [`finish`](Self::finish).
pub(crate) struct Commit<'a> {
    pub transaction: Transaction<'a>,
    pub origin: &'a Origin,
    pub ledger: &'a str,
    pub home: &'a Home,
    files: Files,
    pub anchor: &'a mut Option<Anchor>,
    signer: Signer,
    /// The key that earlier checkpoints should bear. It is the signer's, except in a rotation.
    pub trusted_key: PublicKey,
    /// The position and link of the last event.
    pub count: u64,
    pub head: Hash,
    /// The row of a checkpoint that the new one makes redundant.
    pub superseded: Option<i64>,
    pub has_noted_clock: bool,
    /// How many events the home has lost with its ledgers, and the time of the oldest.
    pub lost: Option<(u64, Timestamp)>,
    salts: Vec<Salt>,
    json: Vec<u8>,
}

impl Ledger {
    /// Returns once the events are durable. A server should use [`start_writer`](crate::start_writer) instead.
    pub fn append(&mut self, events: &[Event]) -> Result<(), Error> {
        let mut commit = self.begin()?;
        events.iter().try_for_each(|event| commit.add(event))?;
        let (count, head) = (commit.count, commit.head);
        match commit.finish() {
            // If only a side file went, the events are there, and the caller must not store them again.
            Err(Error::Replaced) => {
                self.reopen_if_replaced()?;
                (self.link(count)? == Some(head)).then_some(()).ok_or(Error::Replaced)
            }
            finished => finished,
        }
    }

    pub(crate) fn begin(&mut self) -> Result<Commit<'_>, Error> {
        self.begin_with(None)
    }

    /// A `successor` signs in the place of the home's key, which may then be missing.
    pub(crate) fn begin_with(&mut self, successor: Option<Signer>) -> Result<Commit<'_>, Error> {
        if self.writing.is_some() {
            self.reopen_if_replaced()?;
        }
        let home = &self.home;
        let read_only =
            || IoError::on("write to", home.path())(io::ErrorKind::ReadOnlyFilesystem.into());
        let Writing { signer, origin, anchor } = self.writing.as_mut().ok_or_else(read_only)?;
        let transaction =
            self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;

        // Another process may have rotated the key.
        let signed_by = checkpoint::newest_key(&transaction)?;
        let kept = signer.clone().filter(|it| signed_by.is_none_or(|key| key == it.public_key()));
        let current = kept.map_or_else(|| Signer::of(home, signed_by), Ok);
        *signer = current.as_ref().ok().cloned();
        let current_key = signer.as_ref().map(Signer::public_key);
        let signer = successor.map_or(current, Ok)?;
        let trusted_key = current_key.or_else(|| keys::published_key(home)).or(signed_by);

        let mut commit = Commit {
            transaction,
            origin,
            ledger: &self.id,
            home,
            files: self.files,
            anchor,
            trusted_key: trusted_key.unwrap_or_else(|| signer.public_key()),
            signer,
            count: 0,
            head: GENESIS,
            superseded: None,
            has_noted_clock: false,
            lost: None,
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

    /// Signs again, with this commit's key, each checkpoint that holds under the trusted one.
    pub fn countersign(&mut self) -> Result<(), Error> {
        self.superseded = None;
        for checkpoint in checkpoint::all(&self.transaction)?.into_iter().flatten() {
            if self.holds(&checkpoint)? {
                self.store_checkpoint(checkpoint.count, checkpoint.head)?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<(), Error> {
        self.store_checkpoint(self.count, self.head)?;
        let oldest: Option<i64> =
            (self.transaction.prepare_cached("SELECT min(time) FROM events")?)
                .query_row([], |row| Ok(row.get_ref(0)?.as_i64().ok()))?;
        self.transaction.commit()?;
        if !Files::in_home(self.home).are_those_of(&self.files) {
            return Err(Error::Replaced);
        }
        let since = oldest.and_then(|time| Timestamp::from_microsecond(time).ok());
        let (lost_before, lost_since) = self.lost.unwrap_or((0, Timestamp::MAX));
        let since = since.unwrap_or_else(Timestamp::now).min(lost_since);
        let anchor = Anchor { ledger: self.ledger.into(), count: self.count, lost_before, since };
        // The events are stored. An anchor that lags only counts a later loss short.
        let _ = self.anchor.insert(anchor).write(self.home);
        Ok(())
    }

    fn store_checkpoint(&self, count: u64, head: Hash) -> Result<(), Error> {
        let checkpoint = serde_json::to_string(&self.signer.sign(self.ledger, count, head))
            .expect("a checkpoint is plain data");
        self.transaction
            .prepare_cached("INSERT OR REPLACE INTO checkpoints VALUES (?, ?)")?
            .execute(params![self.superseded, checkpoint])?;
        Ok(())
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
