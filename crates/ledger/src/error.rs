use std::io;
use std::path::PathBuf;

use rusqlite::ErrorCode;
use sigilo_core::IoError;

/// Why the ledger could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{} has format {found}, and this release reads up to {known}; upgrade Sigilo", path.display())]
    Newer { path: PathBuf, found: u32, known: u32 },
    #[error("an event has version {0}, which is newer than this release; upgrade Sigilo")]
    NewerEvent(u32),
    #[error("{} is not a Sigilo ledger", path.display())]
    NotALedger { path: PathBuf },
    #[error("the ledger's id was removed or edited")]
    NoId,
    #[error("{} is not the key that signed this ledger; put that one back, or run `sigilo key rotate`", path.display())]
    OtherKey { path: PathBuf },
    #[error("the ledger's files were deleted or replaced while it was open")]
    Replaced,
    #[error("event {position} is not readable; run `sigilo verify`")]
    BadEvent { position: u64 },
    #[error("event {position} is filed under no time; run `sigilo verify`")]
    Unfiled { position: u64 },
    #[error("the checkpoint {0}")]
    BadCheckpoint(String),
    #[error("event {position} cannot be proved: {why}; run `sigilo verify`")]
    Unprovable { position: u64, why: &'static str },
    #[error("line {line} of the extract: {why}")]
    BadExtract { line: u64, why: &'static str },
    #[error("only a list of SHA-256 digests can be signed as a manifest")]
    NotAManifest,
    #[error("another `sigilo ship` is running for {0}")]
    CursorInUse(String),
    #[error("cannot record in {}", home.display())]
    Unwritable { home: PathBuf, source: Box<Error> },
    /// A store that is not a home's ledger could not be read.
    #[error(transparent)]
    Remote(Box<dyn std::error::Error + Send + Sync>),
    #[error("the ledger's database: {0}")]
    Database(rusqlite::Error),
    #[error(transparent)]
    Io(#[from] IoError),
    #[error(transparent)]
    Home(#[from] sigilo_core::Error),
}

impl Error {
    pub(crate) fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Database(error) => error.sqlite_error_code(),
            _ => None,
        }
    }

    fn is_full(&self) -> bool {
        let Self::Database(rusqlite::Error::SqliteFailure(error, _)) = self else { return false };
        error.code == ErrorCode::DiskFull
            || error.extended_code.get() == rusqlite::ffi::SQLITE_IOERR_SHMSIZE
    }

    /// Whether the file is no longer a sound database, which is a finding and not a failure to look.
    pub(crate) fn is_damage(&self) -> bool {
        matches!(self, Self::NoId | Self::NotALedger { .. })
            || matches!(self.code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error)
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Io(error) | Error::Home(sigilo_core::Error::Io(error)) => error.source,
            _ if error.is_full() => Self::new(io::ErrorKind::StorageFull, error),
            _ => Self::other(error),
        }
    }
}
