//! How far the ledger has been shipped to each destination. Pruning spares whatever lies past any of them.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sigilo_core::disk;
use sigilo_core::{Home, IoError};

use crate::{ChainSource, Error, Hash, Ledger};

const FOLDER: &str = "shipped";

#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Cursor {
    /// Its kind, then where it is, as in `postgres db.example:5432/fleet`. It holds no secret.
    pub destination: String,
    pub ledger: String,
    /// The destination has every event up to this one.
    pub position: u64,
    #[serde(with = "hex")]
    pub link: Hash,
    #[serde(default)]
    pub created: Option<Timestamp>,
    /// When it last moved.
    pub time: Option<Timestamp>,
    /// A fingerprint of the configuration that names it, which is all that a writer knows of a destination.
    #[serde(default)]
    pub setting: Option<String>,
}

/// The right to move one cursor, which one process has at a time.
#[derive(Debug)]
pub struct HeldCursor {
    cursor: Cursor,
    path: PathBuf,
    _lock: File,
}

impl Cursor {
    /// One that is garbled stands at the start, under its file's name.
    pub fn all(home: &Home) -> Result<Vec<Self>, Error> {
        let mut cursors: Vec<_> = files(home)?.into_iter().map(|(_, cursor)| cursor).collect();
        cursors.sort_by(|a, b| a.destination.cmp(&b.destination));
        Ok(cursors)
    }

    /// Holds back pruning for a destination that is configured, under its kind's name, until it has a cursor.
    pub fn expect(home: &Home, kind: &str, setting: &str) -> Result<(), Error> {
        let all = Self::all(home)?;
        let setting = Some(setting.to_owned());
        let (stand_ins, own): (Vec<_>, Vec<_>) =
            all.iter().filter(|it| it.kind() == kind).partition(|it| it.destination == kind);
        match (own.iter().any(|cursor| cursor.setting == setting), stand_ins.is_empty()) {
            (false, true) => {
                Self { destination: kind.into(), ..Self::default() }.save(&path_of(home, kind)?)
            }
            // Another process may be removing it too.
            (true, false) => path_of(home, kind).map(|path| _ = fs::remove_file(path)),
            _ => Ok(()),
        }
    }

    /// `false` if there is none of that name.
    pub fn forget(home: &Home, destination: &str) -> Result<bool, Error> {
        let found = files(home)?.into_iter().find(|(_, cursor)| cursor.destination == destination);
        let Some((path, _)) = found else { return Ok(false) };
        let _lock = lock(&path, destination)?;
        fs::remove_file(&path).map_err(IoError::on("remove", &path))?;
        Ok(true)
    }

    pub fn kind(&self) -> &str {
        self.destination.split(' ').next().unwrap_or_default()
    }

    /// Its position, or 0 if `ledger` is no longer the one that was shipped.
    pub fn position_in(&self, ledger: &Ledger) -> Result<u64, Error> {
        let holds = self.ledger == ledger.id
            && ledger.link(self.position)?.unwrap_or_default() == self.link;
        Ok(if holds { self.position } else { 0 })
    }

    fn save(&self, path: &Path) -> Result<(), Error> {
        let write = || disk::replace(path, &serde_json::to_vec(self)?);
        Ok(write().map_err(IoError::on("write", path))?)
    }
}

impl HeldCursor {
    /// A new one stands at the start, and is stored at once.
    pub fn take(home: &Home, destination: &str, setting: Option<String>) -> Result<Self, Error> {
        let path = path_of(home, destination)?;
        let _lock = lock(&path, destination)?;
        let stored = read(&path)?.unwrap_or_default();
        let setting = setting.or(stored.setting);
        let created = stored.created.or_else(|| Some(Timestamp::now()));
        let cursor = Cursor { destination: destination.into(), setting, created, ..stored };
        cursor.save(&path)?;
        Ok(Self { cursor, path, _lock })
    }

    pub fn get(&self) -> &Cursor {
        &self.cursor
    }

    pub fn move_to(&mut self, ledger: &Ledger, position: u64) -> Result<(), Error> {
        let moved = Cursor {
            ledger: ledger.id.clone(),
            position,
            link: ledger.link(position)?.unwrap_or_default(),
            time: Some(Timestamp::now()),
            ..self.cursor.clone()
        };
        moved.save(&self.path)?;
        self.cursor = moved;
        Ok(())
    }
}

impl Ledger {
    /// The last position that every destination has. `None` if nothing is shipped from this home.
    pub(crate) fn shipped_through(&self) -> Result<Option<u64>, Error> {
        let cursors = Cursor::all(&self.home)?;
        let positions = cursors.iter().map(|cursor| cursor.position_in(self));
        Ok(positions.collect::<Result<Vec<_>, _>>()?.into_iter().min())
    }
}

fn files(home: &Home) -> Result<Vec<(PathBuf, Cursor)>, Error> {
    let folder = home.path().join(FOLDER);
    let entries = match fs::read_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(IoError::on("read", &folder))?,
    };
    let mut files = Vec::new();
    for entry in entries {
        let path = entry.map_err(IoError::on("read", &folder))?.path();
        if path.extension().is_some_and(|extension| extension == "json") {
            files.extend(read(&path)?.map(|cursor| (path, cursor)));
        }
    }
    Ok(files)
}

fn read(path: &Path) -> Result<Option<Cursor>, Error> {
    let text = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        text => text.map_err(IoError::on("read", path))?,
    };
    Ok(Some(serde_json::from_slice(&text).unwrap_or_else(|_| Cursor {
        destination: path.file_name().unwrap_or_default().to_string_lossy().into(),
        ..Cursor::default()
    })))
}

fn path_of(home: &Home, destination: &str) -> Result<PathBuf, Error> {
    let name = hex::encode(&Sha256::digest(destination)[..8]);
    Ok(Home::at(home.path().join(FOLDER)).create()?.join(name + ".json"))
}

fn lock(cursor: &Path, destination: &str) -> Result<File, Error> {
    let path = cursor.with_extension("lock");
    let file = File::create(&path).map_err(IoError::on("create", &path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::CursorInUse(destination.into())),
        Err(TryLockError::Error(error)) => Err(IoError::on("lock", &path)(error).into()),
    }
}
