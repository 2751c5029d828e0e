//! An incident's own copy of its evidence, in `incidents/ID/` in the home. The ledger has each file's digest.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek};
use std::path::{Component, Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sigilo_core::event::SubjectRecord;
use sigilo_core::{Home, IoError};
use sigilo_ledger::Ledger;

use crate::{Error, Incident, register};

/// What was copied at one time.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Gathering {
    pub time: Timestamp,
    pub sources: Vec<Source>,
    pub files: Vec<EvidenceFile>,
}

/// A ledger that was searched.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Source {
    /// The ledger's id.
    pub ledger: String,
    /// Where it was, masked.
    pub place: String,
    /// How many events it had.
    pub head: u64,
    pub copied: u64,
    /// The name of the file with the copied events and their proof, if there are any.
    pub file: Option<String>,
    /// Why the copied events could not be verified.
    pub fault: Option<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct EvidenceFile {
    /// Relative to the incident's folder, such as `1/subjects.jsonl`.
    pub name: String,
    pub kind: FileKind,
    pub bytes: u64,
    pub sha256: String,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    /// One ledger's events with their proof, as the ledger writes it.
    Events,
    /// Events that could not be proved, one on each line.
    Unproved,
    /// A pcapng file.
    Packets,
    /// An [`Affected`] on each line. The last gathering's holds everybody.
    Subjects,
}

/// A distinct record of somebody who is affected. One person may have several.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Affected {
    pub exposure: Exposure,
    pub key_id: String,
    pub subject: SubjectRecord,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Exposure {
    Exposed,
    PossiblyExposed,
}

impl Incident {
    /// Those of every gathering, oldest first.
    pub fn files(&self) -> impl DoubleEndedIterator<Item = &EvidenceFile> {
        self.gatherings.iter().flat_map(|gathering| &gathering.files)
    }

    /// Opens one of the [`files`](Self::files), unless it no longer has its digest.
    pub fn read(&self, home: &Home, file: &EvidenceFile) -> Result<BufReader<File>, Error> {
        let name = Path::new(&self.id).join(&file.name);
        let path = folder(home).join(&name);
        if !name.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(Error::Altered { path });
        }
        let opened = File::open(&path).and_then(|opened| {
            let mut reader = BufReader::with_capacity(1 << 16, opened);
            let sha256 = digest(&mut reader)?;
            reader.rewind()?;
            Ok((sha256 == file.sha256).then_some(reader))
        });
        opened.map_err(IoError::on("read", &path))?.ok_or(Error::Altered { path })
    }

    /// Streams the records behind the assessment's `affected` count.
    pub fn subjects(
        &self,
        home: &Home,
    ) -> Result<impl Iterator<Item = Result<Affected, Error>> + use<>, Error> {
        let file = self.files().rfind(|file| file.kind == FileKind::Subjects);
        let lines = file.map(|file| self.read(home, file)).transpose()?.map(BufRead::lines);
        let path = folder(home).join(&self.id);
        Ok(lines.into_iter().flatten().map(move |line| {
            line.and_then(|line| Ok(serde_json::from_str(&line)?))
                .map_err(|error| IoError::on("read the subjects in", &path)(error).into())
        }))
    }
}

/// Removes the folders of the incidents that have left the register. The folder's own age must agree, so that a ledger
/// that was lost and made anew takes no evidence with it.
pub fn prune(ledger: &Ledger) -> Result<(), Error> {
    let Ok(entries) = fs::read_dir(folder(ledger.home())) else { return Ok(()) };
    let entered = register::list(ledger)?;
    for entry in entries.flatten() {
        let changed = entry.metadata().and_then(|folder| folder.modified()).ok();
        let changed = changed.and_then(|time| Timestamp::try_from(time).ok());
        if changed.is_some_and(|time| register::five_years_after(time) < Timestamp::now())
            && !entered.iter().any(|incident| entry.file_name() == *incident.id)
        {
            fs::remove_dir_all(entry.path()).map_err(IoError::on("remove", entry.path()))?;
        }
    }
    Ok(())
}

/// Where a home keeps the folders of its incidents.
pub(crate) fn folder(home: &Home) -> PathBuf {
    home.path().join("incidents")
}

/// The SHA-256 of what is left to read, in hexadecimal.
pub(crate) fn digest(reader: &mut impl BufRead) -> io::Result<String> {
    let mut hash = Sha256::new();
    loop {
        let chunk = reader.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            return Ok(hex::encode(hash.finalize()));
        }
        hash.update(chunk);
        reader.consume(length);
    }
}
