//! The baseline on disk: read whole, changed under a lock, replaced in one step.

use std::fmt::Display;
use std::fs::{self, File, Metadata};
use std::io::{self};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::SystemTime;

use encoding_rs_io::DecodeReaderBytes;
use sigilo_core::IoError;
use sigilo_core::disk::{self, FinishedDraft, read_at_most};

use crate::{Baseline, ParseError, Terms};

const LARGEST_MIB: u64 = 64;
const MOST_LINES: usize = 500_000;

/// Holds a [`Baseline`], or the [`Terms`] on which one is learned.
#[derive(Clone, Debug)]
pub struct BaselineFile<T = Baseline> {
    path: PathBuf,
    contents: PhantomData<T>,
}

/// A baseline that no other writer can change until this is dropped.
#[derive(Debug)]
pub struct LockedBaseline<'a, T = Baseline> {
    file: &'a BaselineFile<T>,
    baseline: T,
    metadata: Metadata,
    _lock: File,
}

/// New contents, on disk but not yet in the baseline's place. Dropping it changes nothing.
#[derive(Debug)]
pub struct Draft<'a> {
    path: &'a Path,
    replacement: Option<(FinishedDraft, PathBuf)>,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BaselineError {
    #[error(transparent)]
    Io(#[from] IoError),
    #[error("cannot use the baseline {}", path.display())]
    Invalid { path: PathBuf, source: ParseError },
}

impl BaselineFile {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), contents: PhantomData }
    }
}

impl BaselineFile<Terms> {
    pub fn terms_in(home: &Path) -> Self {
        Self { path: home.join("learning.txt"), contents: PhantomData }
    }
}

impl<T: FromStr<Err = ParseError>> BaselineFile<T> {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `None` if there is no such file.
    pub fn load(&self) -> Result<Option<T>, BaselineError> {
        match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => self.read(&opened.map_err(self.failed_to("read the baseline"))?).map(Some),
        }
    }

    /// A value that changes when the file does.
    pub fn revision(&self) -> Option<(SystemTime, u64)> {
        let metadata = fs::metadata(&self.path).ok()?;
        Some((metadata.modified().ok()?, metadata.len()))
    }

    /// Reads what the file holds now, so that concurrent writers lose nothing. Makes it if need be.
    pub fn lock(&self) -> Result<LockedBaseline<'_, T>, BaselineError> {
        let lock = self.open_locked().map_err(self.failed_to("write the baseline"))?;
        let metadata = lock.metadata().map_err(self.failed_to("read the baseline"))?;
        Ok(LockedBaseline { file: self, baseline: self.read(&lock)?, metadata, _lock: lock })
    }

    fn read(&self, file: &File) -> Result<T, BaselineError> {
        let bytes = read_at_most(LARGEST_MIB, DecodeReaderBytes::new(file))
            .and_then(|bytes| check_size(&bytes).map(|()| bytes))
            .map_err(self.failed_to("read the baseline"))?;
        let parsed = String::from_utf8_lossy(&bytes).parse();
        parsed.map_err(|source| BaselineError::Invalid { path: self.path.clone(), source })
    }

    fn open_locked(&self) -> io::Result<File> {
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

    fn write_beside(&self, text: &str, old: &Metadata) -> io::Result<(FinishedDraft, PathBuf)> {
        check_size(text.as_bytes())?;
        // Through a symbolic link, it is the target that should change.
        let path = fs::canonicalize(&self.path)?;
        let draft = disk::Draft::beside(&path, text.as_bytes())?;
        draft.inherit_access(old)?;
        Ok((draft.finish()?, path))
    }

    fn failed_to(&self, action: &'static str) -> impl FnOnce(io::Error) -> BaselineError {
        move |source| IoError::on(action, &self.path)(source).into()
    }
}

impl<T: FromStr<Err = ParseError> + Display> LockedBaseline<'_, T> {
    pub fn baseline(&self) -> &T {
        &self.baseline
    }

    /// Whether nothing has ever been written to the file.
    pub fn is_new(&self) -> bool {
        self.metadata.len() == 0
    }

    /// The file is left untouched if `changed` says the same.
    pub fn draft(&self, changed: &T) -> Result<Draft<'_>, BaselineError> {
        let (file, text) = (self.file, changed.to_string());
        let differs = self.is_new() || text != self.baseline.to_string();
        let written = differs.then(|| file.write_beside(&text, &self.metadata)).transpose();
        Ok(Draft {
            path: &file.path,
            replacement: written.map_err(file.failed_to("write the baseline"))?,
        })
    }
}

impl Draft<'_> {
    pub fn commit(self) -> Result<(), BaselineError> {
        let Some((draft, path)) = self.replacement else { return Ok(()) };
        draft.replace(&path).map_err(IoError::on("write the baseline", self.path))?;
        Ok(())
    }
}

/// Also before writing, so that no file is made that could not be read again.
fn check_size(text: &[u8]) -> io::Result<()> {
    let count = |end| text.iter().filter(|&&byte| byte == end).count();
    if count(b'\n').max(count(b'\r')) > MOST_LINES || text.len() as u64 > LARGEST_MIB << 20 {
        let remedy = "one entry such as `*.example.com` can stand for many";
        return Err(io::Error::other(format!(
            "over 500,000 lines or 64 MiB is too much; {remedy}"
        )));
    }
    Ok(())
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
