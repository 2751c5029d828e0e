//! The database file: its schema, and how it is opened.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
use sigilo_core::{Home, IoError, Origin};

use crate::anchor::Anchor;
use crate::files::{self, Files};
use crate::keys::{self, Signer};
use crate::{Error, checkpoint};

const FORMAT: u32 = 1;
/// "SGLO".
const APPLICATION: u32 = 0x5347_4C4F;

/// Called while another writer has the lock. It sleeps, and says whether to try again.
pub(crate) type Patience = fn(i32) -> bool;
/// For a command whose job is to write.
const PATIENT: Patience = wait::<30>;
/// For one that only tidies up before its real job.
pub(crate) const BRIEF: Patience = wait::<5>;
/// For a writer that has somewhere else to put its events.
pub(crate) const HASTY: Patience = wait::<1>;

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
    /// Those that the connection has open.
    pub(crate) files: Files,
    held: Arc<Files>,
    patience: Patience,
}

#[derive(Debug)]
pub(crate) struct Writing {
    /// `None` while the key cannot be had. Each commit tries again, and fails with the reason.
    pub signer: Option<Signer>,
    /// Of the events that the ledger writes about itself.
    pub origin: Origin,
    /// The last that this writer left, in case the file is deleted with the ledger.
    pub anchor: Option<Anchor>,
}

impl Ledger {
    /// Opens the home's ledger for writing, making the home, the ledger and its key on first use.
    pub fn open(home: &Home) -> Result<Self, Error> {
        Self::open_with(home, PATIENT)
    }

    pub(crate) fn open_with(home: &Home, patience: Patience) -> Result<Self, Error> {
        home.create()?;
        let path = files::database(home);
        let mut lock = None;
        if !files::has_database(home).map_err(IoError::on("read", &path))? {
            lock = Some(files::start_database(home).map_err(IoError::on("create", &path))?);
        }
        if Files::in_home(home).has_stale_index() {
            return Err(Error::Replaced);
        }
        let mut connection = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_handler(Some(patience))?;
        // This leaves the side files in place, without which a reader who cannot write could not open it.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 4194304")?;
        // A copy that SQLite made may have come without a log.
        if is_blank(&connection, &path)? || !Files::in_home(home).are_all_there() {
            create(&mut connection, home, patience)?;
        }
        drop(lock);
        let mut ledger = Self::over(connection, home, patience)?;
        let signed_by = checkpoint::newest_key(&ledger.connection)?;
        let signer = Signer::of(home, signed_by).ok();
        ledger.writing = Some(Writing { signer, origin: Origin::here(), anchor: None });
        Ok(ledger)
    }

    /// Opens it only to read. `None` if the home has no ledger.
    pub fn read(home: &Home) -> Result<Option<Self>, Error> {
        let path = files::database(home);
        if !files::has_database(home).map_err(IoError::on("read", &path))? {
            return Ok(None);
        }
        let mut connection = connect(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let mut blank = is_blank(&connection, &path);
        let code = blank.as_ref().err().and_then(Error::code);
        // SQLite cannot make its side files beside a read-only copy. A writer would have left them, so there is none.
        if matches!(code, Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen))
            && matches!(files::has_log(home), Ok(false))
        {
            connection = connect_immutable(&path)?;
            blank = is_blank(&connection, &path);
        }
        if blank? { Ok(None) } else { Self::over(connection, home, PATIENT).map(Some) }
    }

    pub fn exists_in(home: &Home) -> bool {
        files::database(home).is_file()
    }

    /// Whether the home has a ledger, or shows that it once had one.
    pub fn was_made_in(home: &Home) -> bool {
        !matches!(Self::read(home), Ok(None)) || last_anchor(home).is_some()
    }

    /// Whether the main file was deleted, emptied or replaced since it was opened.
    pub fn is_gone(&self) -> bool {
        !Files::in_home(&self.home).has_database_of(&self.files)
    }

    /// Opens it again for writing, if its files are no longer those that it opened.
    pub fn reopen_if_replaced(&mut self) -> Result<(), Error> {
        let files = Files::in_home(&self.home);
        // A copy over the file keeps its identity, but has another id.
        let has_same_id = || {
            let mut query = self.connection.prepare_cached("SELECT id = ? FROM ledger")?;
            query.query_row([&self.id], |row| row.get(0))
        };
        if files.are_those_of(&self.files) && has_same_id().unwrap_or(true) {
            self.files = files;
            return Ok(());
        }
        // Whatever this cannot save, the anchor counts.
        let _ = self.empty_log();
        // The old connection must be closed before the new one opens.
        self.connection = Connection::open_in_memory()?;
        self.files = Files::default();
        self.held = Arc::default();
        let mut reopened = Self::open_with(&self.home, self.patience)?;
        if !reopened.files.are_all_there() {
            return Err(Error::Replaced);
        }
        if let (Some(new), Some(old)) = (&mut reopened.writing, &mut self.writing) {
            new.anchor = old.anchor.take();
        }
        *self = reopened;
        Ok(())
    }

    /// A random name that the ledger got when it was made.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn path(&self) -> PathBuf {
        files::database(&self.home)
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    /// Moves the write-ahead log into the main file, so that a copy of that alone is whole. It gives way to other users.
    pub(crate) fn empty_log(&mut self) -> Result<(), Error> {
        if !Files::in_home(&self.home).may_take_log_of(&self.files) {
            return Err(Error::Replaced);
        }
        self.connection.busy_handler(Some(|_| false))?;
        let emptied = self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
        self.connection.busy_handler(Some(self.patience))?;
        Ok(emptied?)
    }

    fn over(connection: Connection, home: &Home, patience: Patience) -> Result<Self, Error> {
        let id = connection.query_row("SELECT id FROM ledger", [], |row| row.get(0)).map_err(
            |error| {
                match error.sqlite_error_code() {
                    // No such table, column or row, or not text.
                    None | Some(ErrorCode::Unknown) => Error::NoId,
                    Some(_) => error.into(),
                }
            },
        )?;
        let files = Files::in_home(home);
        Ok(Self {
            connection,
            home: home.clone(),
            id,
            writing: None,
            files,
            held: files.hold(),
            patience,
        })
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
    connection.busy_handler(Some(PATIENT))?;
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

/// What the home shows of its last ledger. One from before anchors has left only its public key.
pub(crate) fn last_anchor(home: &Home) -> Option<Anchor> {
    let of_key = |since| Anchor { ledger: String::new(), count: 0, lost_before: 0, since };
    Anchor::read(home).or_else(|| keys::published_at(home).map(of_key))
}

fn create(connection: &mut Connection, home: &Home, patience: Patience) -> Result<(), Error> {
    // Changing the journal mode does not call the busy handler.
    let mut attempts = 0;
    while let Err(error) = connection.query_row("PRAGMA journal_mode = WAL", [], |_| Ok(())) {
        attempts += 1;
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || !patience(attempts) {
            return Err(error.into());
        }
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if is_blank(&transaction, &files::database(home))? {
        if let Some(anchor) = last_anchor(home) {
            anchor.write(home).map_err(IoError::on("write to", home.path()))?;
        }
        transaction.execute_batch(&format!(
            "{SCHEMA} PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT};"
        ))?;
        transaction.execute("INSERT INTO ledger VALUES (lower(hex(randomblob(16))), 0)", [])?;
    }
    Ok(transaction.commit()?)
}

/// A millisecond at a time, since SQLite's own pauses grow to 100 ms.
fn wait<const SECONDS: i32>(attempts: i32) -> bool {
    thread::sleep(Duration::from_millis(1));
    attempts < SECONDS * 1000
}
