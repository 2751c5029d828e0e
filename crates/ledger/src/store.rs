//! The database file: its schema, and how it is opened.

use std::fs::OpenOptions;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
use sigilo_core::{Home, IoError, Origin};

use crate::Error;
use crate::checkpoint::Signer;

const FILE: &str = "ledger.db";
const FORMAT: u32 = 1;
/// "SGLO".
const APPLICATION: u32 = 0x5347_4C4F;
/// Another writer is awaited a millisecond at a time, since SQLite's own pauses grow to 100 ms.
const BUSY_MILLISECONDS: i32 = 30_000;

/// Bodies have a table of their own, so that pruning frees whole pages. `time` and `type` repeat what is in `event`.
pub(crate) const SCHEMA: &str = "\
CREATE TABLE ledger (id TEXT NOT NULL, clock_jumped INTEGER NOT NULL);
CREATE TABLE chain (position INTEGER PRIMARY KEY, digest BLOB NOT NULL, link BLOB NOT NULL);
CREATE TABLE events (position INTEGER PRIMARY KEY, time INTEGER NOT NULL, type TEXT NOT NULL, salt BLOB NOT NULL, event TEXT NOT NULL);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_type ON events (type, time);
CREATE TABLE checkpoints (number INTEGER PRIMARY KEY, checkpoint TEXT NOT NULL);
CREATE TABLE imported (source INTEGER NOT NULL, sequence INTEGER NOT NULL, PRIMARY KEY (source, sequence)) WITHOUT ROWID;
";

/// One home's ledger. Any number of processes may have it open.
#[derive(Debug)]
pub struct Ledger {
    pub(crate) connection: Connection,
    pub(crate) home: Home,
    pub(crate) id: String,
    /// `None` if it was opened only to be read.
    pub(crate) writing: Option<Writing>,
}

#[derive(Debug)]
pub(crate) struct Writing {
    pub signer: Signer,
    /// Of the events that the ledger writes about itself.
    pub origin: Origin,
}

impl Ledger {
    /// Opens the home's ledger for writing, making the home, the ledger and its key on first use.
    pub fn open(home: &Home) -> Result<Self, Error> {
        let path = home.create()?.join(FILE);
        // Who may read it is decided by the home's own mode. SQLite gives its side files the mode of this one.
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o640);
        // Closing a second handle to an open database would drop this process's locks on it.
        if !path.exists() {
            match options.write(true).create_new(true).open(&path) {
                Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
                    return Err(IoError::on("create", &path)(error).into());
                }
                _ => {}
            }
        }
        let mut connection = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 4194304")?;
        // This leaves the side files in place, without which a reader who cannot write could not open it.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        if is_blank(&connection, &path)? {
            create(&mut connection, &path)?;
        }
        let writing = Writing { signer: Signer::of(home)?, origin: Origin::here() };
        Self::over(connection, home, Some(writing))
    }

    /// Opens it only to read. `None` if the home has no ledger.
    pub fn read(home: &Home) -> Result<Option<Self>, Error> {
        let path = home.path().join(FILE);
        if !path.try_exists().map_err(IoError::on("read", &path))? {
            return Ok(None);
        }
        let mut connection = connect(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let mut blank = is_blank(&connection, &path);
        let code = blank.as_ref().err().and_then(Error::code);
        // SQLite cannot make its side files beside a read-only copy. A writer would have left them, so there is none.
        if matches!(code, Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen))
            && matches!(home.path().join(format!("{FILE}-wal")).try_exists(), Ok(false))
        {
            connection = connect_immutable(&path)?;
            blank = is_blank(&connection, &path);
        }
        if blank? { Ok(None) } else { Self::over(connection, home, None).map(Some) }
    }

    pub fn exists_in(home: &Home) -> bool {
        home.path().join(FILE).is_file()
    }

    /// A random name that the ledger got when it was made.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn path(&self) -> PathBuf {
        self.home.path().join(FILE)
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    /// Moves the write-ahead log into the main file, so that a copy of that alone is whole. It gives way to other users.
    pub(crate) fn empty_log(&mut self) -> Result<(), Error> {
        self.connection.busy_handler(Some(|_| false))?;
        let emptied = self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
        self.connection.busy_handler(Some(wait))?;
        Ok(emptied?)
    }

    fn over(connection: Connection, home: &Home, writing: Option<Writing>) -> Result<Self, Error> {
        let id = connection.query_row("SELECT id FROM ledger", [], |row| row.get(0)).map_err(
            |error| {
                match error.sqlite_error_code() {
                    // No such table, column or row, or not text.
                    None | Some(ErrorCode::Unknown) => Error::NoId,
                    Some(_) => error.into(),
                }
            },
        )?;
        Ok(Self { connection, home: home.clone(), id, writing })
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        if self.writing.is_some() {
            // What stays in the log is just as durable.
            let _ = self.empty_log();
        }
    }
}

fn connect(path: &Path, access: OpenFlags) -> Result<Connection, Error> {
    // A path that starts with `file:` would be taken for a URI.
    let path = std::path::absolute(path).map_err(IoError::on("read", path))?;
    guarded(Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?)
}

/// Reads the file without locks or side files.
fn connect_immutable(path: &Path) -> Result<Connection, Error> {
    let escaped: String =
        path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02X}")).collect();
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    guarded(Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags)?)
}

fn guarded(mut connection: Connection) -> Result<Connection, Error> {
    connection.busy_handler(Some(wait))?;
    // The file may be anybody's, and its schema must not get to run anything.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    Ok(connection)
}

/// Whether nothing was ever written to the file. Fails if it is something else, or newer than this release.
fn is_blank(connection: &Connection, path: &Path) -> Result<bool, Error> {
    const QUERY: &str = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    let found: (i64, u32, u32) =
        connection.query_row(QUERY, [], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    match found {
        (0, 0, 0) => Ok(true),
        (application, format, _) if application != i64::from(APPLICATION) || format == 0 => {
            Err(Error::NotALedger { path: path.into() })
        }
        (_, FORMAT, _) => Ok(false),
        (_, found, _) => Err(Error::Newer { path: path.into(), found, known: FORMAT }),
    }
}

fn create(connection: &mut Connection, path: &Path) -> Result<(), Error> {
    // Changing the journal mode does not call the busy handler.
    let mut attempts = 0;
    while let Err(error) = connection.query_row("PRAGMA journal_mode = WAL", [], |_| Ok(())) {
        attempts += 1;
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || !wait(attempts) {
            return Err(error.into());
        }
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if is_blank(&transaction, path)? {
        transaction.execute_batch(&format!(
            "{SCHEMA} PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT};"
        ))?;
        transaction.execute("INSERT INTO ledger VALUES (lower(hex(randomblob(16))), 0)", [])?;
    }
    Ok(transaction.commit()?)
}

fn wait(attempts: i32) -> bool {
    thread::sleep(Duration::from_millis(1));
    attempts < BUSY_MILLISECONDS
}
