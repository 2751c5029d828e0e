use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;

const SIZE: u64 = 512 << 10;

/// Disk space set aside, so that a full disk still has room for the event that says so.
#[derive(Clone, Debug)]
pub struct Reserve(PathBuf);

impl Reserve {
    /// One file serves every writer of `folder`.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into().join("reserve"))
    }

    /// Fails if the disk has no room for it. Ordinary events must then wait, or they would use up what was released.
    pub fn claim(&self) -> io::Result<()> {
        if fs::metadata(&self.0).is_ok_and(|file| file.len() >= SIZE) {
            return Ok(());
        }
        // Random, since a file system may store zeros in no space at all.
        let mut filler = vec![0; SIZE as usize];
        getrandom::fill(&mut filler).map_err(|error| io::Error::other(error.to_string()))?;
        let file = OpenOptions::new().write(true).create(true).truncate(false).open(&self.0);
        file.and_then(|mut file| file.write_all(&filler)).inspect_err(|_| self.release())
    }

    /// Runs `write`, and if it fails, once more with the reserved space given back.
    pub fn spend_on<T, E>(&self, mut write: impl FnMut() -> Result<T, E>) -> Result<T, E> {
        write().or_else(|_| {
            self.release();
            write()
        })
    }

    fn release(&self) {
        // It is gone already if another writer met the full disk first.
        let _ = fs::remove_file(&self.0);
    }
}
