//! The database's three files. SQLite goes on writing to files that were deleted, so a writer checks that those at
//! their paths are still the ones that it opened.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use jiff::Timestamp;
use sigilo_core::Home;

const DATABASE: &str = "ledger.db";
const LOG: &str = "ledger.db-wal";
const LOG_INDEX: &str = "ledger.db-shm";

/// What each of this process's connections opened.
static OPEN: Mutex<Vec<Weak<Files>>> = Mutex::new(Vec::new());

/// What was at each path at one moment.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Files {
    database: Option<Seen>,
    log: Option<Seen>,
    log_index: Option<Seen>,
}

#[derive(Clone, Copy, Debug)]
struct Seen {
    identity: (u64, u64),
    length: u64,
}

impl Files {
    pub fn in_home(home: &Home) -> Self {
        let seen = |name| {
            let file = fs::metadata(home.path().join(name)).ok()?;
            Some(Seen { identity: identity(&file), length: file.len() })
        };
        Self { database: seen(DATABASE), log: seen(LOG), log_index: seen(LOG_INDEX) }
    }

    /// Notes that a connection has these open, for as long as the result lives.
    pub fn hold(self) -> Arc<Self> {
        let held = Arc::new(self);
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        open.retain(|files| files.strong_count() > 0);
        open.push(Arc::downgrade(&held));
        held
    }

    /// Whether this process holds a deleted index of the same database. SQLite would give that one to a new connection
    /// too, which would then write under other locks than everybody else.
    pub fn has_stale_index(&self) -> bool {
        let open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        open.iter().filter_map(Weak::upgrade).any(|held| {
            is_same(self.database, held.database)
                && held.log_index.is_some()
                && !is_same(self.log_index, held.log_index)
        })
    }

    pub fn are_all_there(&self) -> bool {
        self.database.is_some() && self.log.is_some() && self.log_index.is_some()
    }

    /// Whether the main file is the one that it was, and no shorter.
    pub fn has_database_of(&self, earlier: &Self) -> bool {
        let length = |files: &Self| files.database.map(|it| it.length);
        is_same(self.database, earlier.database) && length(self) >= length(earlier)
    }

    pub fn are_those_of(&self, earlier: &Self) -> bool {
        self.has_database_of(earlier)
            && is_same(self.log, earlier.log)
            && is_same(self.log_index, earlier.log_index)
    }

    /// Whether a connection that opened `earlier` may move its log into the main file. That also saves a log that was
    /// deleted, as long as nobody has written to another.
    pub fn may_take_log_of(&self, earlier: &Self) -> bool {
        self.has_database_of(earlier)
            && is_same(self.log_index, earlier.log_index)
            && (is_same(self.log, earlier.log) || self.log.is_none_or(|log| log.length == 0))
    }
}

pub(crate) fn database(home: &Home) -> PathBuf {
    home.path().join(DATABASE)
}

pub(crate) fn has_log(home: &Home) -> io::Result<bool> {
    home.path().join(LOG).try_exists()
}

/// Whether there is a main file with anything in it.
pub(crate) fn has_database(home: &Home) -> io::Result<bool> {
    match fs::metadata(database(home)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        file => Ok(file?.len() > 0),
    }
}

/// Makes an empty main file, unless another process has made the ledger meanwhile. Others wait until the returned lock
/// is dropped, which must not be before the file has its header.
///
/// Side files that are left over may be in use by writers of the old ledger, and would corrupt the new one. A log with
/// anything in it is kept under another name.
pub(crate) fn start_database(home: &Home) -> io::Result<File> {
    let lock = File::create(home.path().join("ledger.lock"))?;
    sigilo_core::disk::give_to_owner_of(home.path(), &lock);
    lock.lock()?;
    if has_database(home)? {
        return Ok(lock);
    }
    if Files::in_home(home).log.is_some_and(|log| log.length > 0) {
        let kept = format!("ledger.lost-{}.wal", Timestamp::now().as_microsecond());
        fs::rename(home.path().join(LOG), home.path().join(kept))?;
    }
    for name in [DATABASE, LOG, LOG_INDEX] {
        match fs::remove_file(home.path().join(name)) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    // Who may read it is decided by the home's own mode. SQLite gives its side files the mode of this one.
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o640);
    let file = options.write(true).create_new(true).open(database(home))?;
    sigilo_core::disk::give_to_owner_of(home.path(), &file);
    Ok(lock)
}

fn is_same(now: Option<Seen>, earlier: Option<Seen>) -> bool {
    now.zip(earlier).is_some_and(|(now, earlier)| now.identity == earlier.identity)
}

#[cfg(unix)]
fn identity(file: &Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (file.dev(), file.ino())
}

/// Windows does not let an open file be deleted.
#[cfg(not(unix))]
fn identity(_: &Metadata) -> (u64, u64) {
    (0, 0)
}
