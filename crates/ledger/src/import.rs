//! Takes in the events that were written to the spool or to a log, each once however often it is seen.

use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::Path;

use jiff::Timestamp;
use rusqlite::params;
use sha2::{Digest, Sha256};
use sigilo_core::event::{Body, Event, EventId, Gap, GapCause};
use sigilo_core::{Home, IoError, Origin};
use sigilo_redact::Redactor;

use crate::outside::{masked, parse};
use crate::store::BRIEF;
use crate::{Error, Ledger};

/// A commit holds at most this much, so that other writers get their turn.
const BATCH_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Imported {
    pub added: u64,
    /// Events that the ledger had already.
    pub known: u64,
    /// Lines that start like an event and are none. Each is in the ledger as a gap.
    pub unreadable: u64,
}

/// Call [`finish`](Self::finish), or the last lines are not stored.
#[derive(Debug)]
pub struct Importer<'a> {
    ledger: &'a mut Ledger,
    batch: Vec<(EventId, Event)>,
    bytes: usize,
    counts: Imported,
}

/// Chains the home's spool into its ledger. A home with nothing spooled is not touched.
pub fn chain_spool(home: &Home) -> Result<Imported, Error> {
    let files =
        sigilo_core::spool_files(home).map_err(IoError::on("read the spool in", home.path()))?;
    if files.is_empty() {
        Ok(Imported::default())
    } else {
        Ledger::open_with(home, BRIEF)?.chain_spool()
    }
}

impl Ledger {
    pub fn importer(&mut self) -> Importer<'_> {
        Importer { ledger: self, batch: Vec::new(), bytes: 0, counts: Imported::default() }
    }

    pub fn chain_spool(&mut self) -> Result<Imported, Error> {
        self.reopen_if_replaced()?;
        let files = sigilo_core::spool_files(&self.home)
            .map_err(IoError::on("read the spool in", self.home.path()))?;
        let (mut importer, mut abandoned) = (self.importer(), Vec::new());
        for path in files {
            if importer.spool_file(&path)? {
                abandoned.push(path);
            }
        }
        let counts = importer.finish()?;
        // One that stays is read again, to no effect.
        abandoned.iter().for_each(|path| _ = fs::remove_file(path));
        Ok(counts)
    }
}

impl Importer<'_> {
    /// Takes an event's line from a log. Anybody may have written to that, so its texts are masked.
    pub fn log_line(&mut self, line: &[u8], redactor: &Redactor) -> Result<(), Error> {
        self.take(line, parse(line)?.and_then(|event| masked(event, redactor)))
    }

    pub fn finish(mut self) -> Result<Imported, Error> {
        self.commit()?;
        Ok(self.counts)
    }

    /// Returns whether the file's writer is gone.
    fn spool_file(&mut self, path: &Path) -> Result<bool, Error> {
        let file = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            file => file.map_err(IoError::on("read", path))?,
        };
        let is_abandoned = match file.try_lock_shared() {
            Ok(()) => true,
            Err(TryLockError::WouldBlock) => false,
            Err(TryLockError::Error(error)) => return Err(IoError::on("lock", path)(error).into()),
        };
        let (mut reader, mut line) = (BufReader::new(file), Vec::new());
        while reader.read_until(b'\n', &mut line).map_err(IoError::on("read", path))? > 0 {
            // A writer that is still there may be in the middle of this line.
            if !line.ends_with(b"\n") && !is_abandoned {
                break;
            }
            self.take(&line, parse(&line)?)?;
            line.clear();
        }
        Ok(is_abandoned)
    }

    fn take(&mut self, line: &[u8], event: Option<Event>) -> Result<(), Error> {
        let (id, event) = event.and_then(|event| Some((event.id?, event))).unwrap_or_else(|| {
            self.counts.unreadable += 1;
            gap_for(line)
        });
        // Looking first spares a command that finds nothing new the write lock.
        let mut is_known = self
            .ledger
            .connection
            .prepare_cached("SELECT 1 FROM imported WHERE source = ? AND sequence = ?")?;
        if is_known.exists(params![id.source as i64, id.sequence as i64])? {
            self.counts.known += 1;
            return Ok(());
        }
        drop(is_known);
        self.batch.push((id, event));
        self.bytes += line.len();
        if self.bytes >= BATCH_BYTES { self.commit() } else { Ok(()) }
    }

    /// Stores what was taken so far.
    pub fn commit(&mut self) -> Result<(), Error> {
        if self.batch.is_empty() {
            return Ok(());
        }
        let mut commit = self.ledger.begin()?;
        for (id, event) in self.batch.drain(..) {
            let noted = commit
                .transaction
                .prepare_cached("INSERT OR IGNORE INTO imported VALUES (?, ?)")?
                .execute(params![id.source as i64, id.sequence as i64])?;
            if noted == 0 {
                self.counts.known += 1;
            } else {
                commit.add(&event)?;
                self.counts.added += 1;
            }
        }
        self.bytes = 0;
        commit.finish()
    }
}

/// Its id comes from the line, so that it too is stored once. A cut line still starts with its time.
fn gap_for(line: &[u8]) -> (EventId, Event) {
    let hash: [u8; 32] = Sha256::digest(line.trim_ascii()).into();
    let id = EventId { source: u64::from_be_bytes(hash.as_chunks().0[0]), sequence: 0 };
    let time =
        crate::header::Header::time_and_kind(line).map_or_else(Timestamp::now, |(time, _)| time);
    (id, Event::at(time, &Origin::here(), Body::Gap(Gap::new(GapCause::Unreadable, 1, time))))
}
