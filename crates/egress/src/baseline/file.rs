//! The baseline on disk: read whole, changed under a lock, replaced in one step.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use encoding_rs_io::DecodeReaderBytes;
use tempfile::NamedTempFile;

use super::{Baseline, ParseError};

#[derive(Clone, Debug)]
pub struct BaselineFile {
    path: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BaselineError {
    #[error("cannot {action} the baseline {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("cannot use the baseline {}", path.display())]
    Invalid { path: PathBuf, source: ParseError },
}

impl BaselineFile {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `None` if there is no such file.
    pub fn load(&self) -> Result<Option<Baseline>, BaselineError> {
        match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => self.read(&opened.map_err(self.failed_to("read"))?).map(Some),
        }
    }

    /// A value that changes when the file does.
    pub fn revision(&self) -> Option<(SystemTime, u64)> {
        let metadata = fs::metadata(&self.path).ok()?;
        Some((metadata.modified().ok()?, metadata.len()))
    }

    /// Applies `change` to what the file holds now, so that concurrent writers lose nothing.
    /// Makes the file if need be, and leaves it untouched if no entry comes or goes.
    pub fn update<T>(&self, change: impl FnOnce(&mut Baseline) -> T) -> Result<T, BaselineError> {
        let locked = self.lock().map_err(self.failed_to("write"))?;
        let mut baseline = self.read(&locked)?;
        let before = baseline.to_string();
        let result = change(&mut baseline);
        let after = baseline.to_string();
        let metadata = locked.metadata().map_err(self.failed_to("read"))?;
        if after != before || metadata.len() == 0 {
            self.replace(&after, &metadata).map_err(self.failed_to("write"))?;
        }
        Ok(result)
    }

    fn read(&self, file: &File) -> Result<Baseline, BaselineError> {
        let mut bytes = Vec::new();
        DecodeReaderBytes::new(file).read_to_end(&mut bytes).map_err(self.failed_to("read"))?;
        let parsed = String::from_utf8_lossy(&bytes).parse();
        parsed.map_err(|source| BaselineError::Invalid { path: self.path.clone(), source })
    }

    fn lock(&self) -> io::Result<File> {
        loop {
            let mut options = File::options();
            let file =
                options.read(true).write(true).create(true).truncate(false).open(&self.path)?;
            if !file.metadata()?.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            file.lock()?;
            // The writer that held the lock may have put another file at this path.
            if is_same_file(&file.metadata()?, &fs::metadata(&self.path)?) {
                return Ok(file);
            }
        }
    }

    fn replace(&self, text: &str, old: &Metadata) -> io::Result<()> {
        // Through a symbolic link, it is the target that should change.
        let path = fs::canonicalize(&self.path)?;
        let directory = path.parent().unwrap_or(&path);
        let mut draft = NamedTempFile::new_in(directory)?;
        draft.write_all(text.as_bytes())?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Root must not take the file from its owner. Anyone else is refused, harmlessly.
            let _ = fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
        }
        draft.as_file().set_permissions(old.permissions())?;
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        #[cfg(unix)]
        File::open(directory)?.sync_all()?;
        Ok(())
    }

    fn failed_to(&self, action: &'static str) -> impl FnOnce(io::Error) -> BaselineError {
        move |source| BaselineError::Io { action, path: self.path.clone(), source }
    }
}

#[cfg(unix)]
fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

#[cfg(not(unix))]
fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    (one.len(), one.modified().ok()) == (other.len(), other.modified().ok())
}
