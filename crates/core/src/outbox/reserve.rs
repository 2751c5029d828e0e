use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::PathBuf;

const SIZE: u64 = 512 << 10;
const BLOCK: u64 = 4 << 10;

/// Disk space set aside, so that a full disk still has room for the events that say so.
#[derive(Clone, Debug)]
pub struct Reserve {
    path: PathBuf,
    /// The part that this spender leaves to others.
    kept: u64,
}

impl Reserve {
    /// One file serves every writer of `folder`.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { path: folder.into().join("reserve"), kept: 0 }
    }

    /// For the ledger, whose commits are large. It leaves a quarter to the spool, where a gap takes one block.
    pub fn sparing(self) -> Self {
        Self { kept: SIZE / 4, ..self }
    }

    /// Takes what room there is, and fails unless that makes the reserve whole. Ordinary events must then wait, or
    /// they would use up what was released.
    pub fn claim(&self) -> io::Result<()> {
        let length = self.length();
        if length >= SIZE {
            return Ok(());
        }
        // Random, since a file system may store zeros in no space at all.
        let mut filler = vec![0; (SIZE - length) as usize];
        getrandom::fill(&mut filler).map_err(|error| io::Error::other(error.to_string()))?;
        let mut file =
            OpenOptions::new().write(true).create(true).truncate(false).open(&self.path)?;
        file.seek(SeekFrom::Start(length))?;
        file.write_all(&filler)
    }

    /// Runs `write`, and while the disk is full, again with more of the reserve released. What it did not need is
    /// taken back, so that the program that filled the disk does not get it.
    pub fn spend_on<T>(&self, mut write: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        let mut released = BLOCK;
        let mut outcome = write();
        while outcome.as_ref().is_err_and(is_full) && self.release(released) {
            released *= 2;
            outcome = write();
        }
        // It stays short for as long as the disk is full.
        let _ = self.claim();
        outcome
    }

    /// `false` if there is nothing more to release.
    fn release(&self, bytes: u64) -> bool {
        let length = self.length();
        let shorter = length.saturating_sub(bytes).max(self.kept);
        let file = || OpenOptions::new().write(true).open(&self.path);
        shorter < length && file().and_then(|file| file.set_len(shorter)).is_ok()
    }

    fn length(&self) -> u64 {
        fs::metadata(&self.path).map_or(0, |file| file.len())
    }
}

pub(super) fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}
