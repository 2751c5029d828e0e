//! Exporting an incident: the report, the notice and the bundle appear together, or none of them does.

use std::fs;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sigilo_core::disk;
use sigilo_core::event::{Actor, IncidentAction};
use sigilo_core::{Home, IoError, Origin};
use sigilo_ledger::{ChainSource, Ledger, write_extract};

use super::bag::Bag;
use super::manifest::Measured;
use super::{EXTRACT_LABEL, Error, INCIDENT_LABEL, UNPROVED_LABEL, custody};
use crate::evidence::FileKind;
use crate::{Incident, Language, Terms, register};

/// The ANPD publishes no limit. This is what another federal agency takes as annexes.
pub const MAX_MB: f64 = 200.0;

#[derive(Debug)]
pub struct Request<'a> {
    pub incident: &'a Incident,
    pub terms: &'a Terms,
    pub documents: Documents,
    pub language: Language,
    pub actor: Actor,
    pub time: Timestamp,
    pub folder: &'a Path,
    /// The largest ZIP to write, in millions of bytes.
    pub max_mb: f64,
}

/// What people read.
#[derive(Debug, Default)]
pub struct Documents {
    pub report: Vec<u8>,
    pub notice: String,
    /// One for each changed definition.
    pub diffs: Vec<String>,
}

/// The detail of an export's event.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Exported {
    pub language: String,
    /// The key that signed the bundle, in hexadecimal.
    pub public_key: String,
    /// The report, the notice and the ZIP.
    pub files: Vec<ExportedFile>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct ExportedFile {
    pub name: String,
    pub bytes: u64,
    pub sha256: String,
}

/// A file for its owner only, which vanishes unless it is published, and refuses to grow past `room`.
struct Draft {
    file: Measured<disk::Draft>,
    room: u64,
}

/// Writes the files under names that no earlier export has, and records their digests in the ledger.
pub fn export(ledger: &mut Ledger, request: &Request<'_>) -> Result<Exported, Error> {
    let (id, folder) = (&request.incident.id, request.folder);
    Home::at(folder).create()?;
    let (stem, names) = free_names(request);
    let mut zip = Draft::new(folder, (request.max_mb * 1e6) as u64)?;
    write_bundle(ledger, request, &stem, &mut zip).map_err(|error| match error.kind() {
        ErrorKind::QuotaExceeded if error.raw_os_error().is_none() => {
            Error::OverCap(request.max_mb)
        }
        _ => error.downcast().unwrap_or_else(|error| IoError::on("write in", folder)(error).into()),
    })?;
    let Documents { report, notice, .. } = &request.documents;
    let drafts = [Draft::of(folder, report)?, Draft::of(folder, notice.as_bytes())?, zip];
    let describe = |(draft, name): (&Draft, &String)| ExportedFile {
        name: name.clone(),
        bytes: draft.file.bytes,
        sha256: hex::encode(draft.file.digest()),
    };
    let exported = Exported {
        language: request.language.tag().into(),
        public_key: ledger.public_key().map(hex::encode).unwrap_or_default(),
        files: drafts.iter().zip(&names).map(describe).collect(),
    };

    let mut published = Vec::new();
    let done = (drafts.into_iter().zip(&names))
        .try_for_each(|(draft, name)| draft.publish(folder.join(name)).map(|it| published.push(it)))
        .and_then(|()| {
            Ok(register::record(
                ledger,
                id,
                IncidentAction::Exported,
                request.actor.clone(),
                &exported,
            )?)
        });
    if done.is_err() {
        published.iter().for_each(|path| _ = fs::remove_file(path));
    }
    done.map(|()| exported)
}

/// Exports are numbered by the register, and past whatever the folder holds already.
fn free_names(request: &Request<'_>) -> (String, [String; 3]) {
    let [word, notice] = request.language.pick(["incidente", "aviso"], ["incident", "notice"]);
    let names = |number| {
        let stem = format!("{word}-{}-v{number}", request.incident.id);
        let names = [format!("{stem}.pdf"), format!("{stem}-{notice}.txt"), format!("{stem}.zip")];
        (stem, names)
    };
    let is_free = |name: &String| request.folder.join(name).symlink_metadata().is_err();
    let mut choices = (request.incident.details(IncidentAction::Exported).count() + 1..).map(names);
    choices.find(|(_, names)| names.iter().all(is_free)).expect("a folder has only so many files")
}

fn write_bundle(
    ledger: &Ledger,
    request: &Request<'_>,
    stem: &str,
    out: &mut Draft,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Record<'a> {
        #[serde(flatten)]
        incident: &'a Incident,
        terms: &'a Terms,
    }
    let &Request { incident, terms, ref documents, .. } = request;
    let mut bag = Bag::new(BufWriter::with_capacity(1 << 16, out), stem, request.time);
    let mut info = vec![
        (INCIDENT_LABEL, incident.id.clone()),
        (
            "External-Description",
            "Dados pessoais pseudonimizados. Pseudonymised personal data.".into(),
        ),
        ("Bag-Software-Agent", format!("sigilo {}", env!("CARGO_PKG_VERSION"))),
    ];
    bag.add("report.pdf", &documents.report)?;
    bag.add("notice.txt", &documents.notice)?;
    bag.add("incident.json", serde_json::to_string_pretty(&Record { incident, terms })? + "\n")?;
    bag.add("custody.txt", custody::text(request, &Origin::here().machine, ledger.id()))?;
    for (diff, number) in documents.diffs.iter().zip(1..) {
        bag.add(&format!("definitions/{number:03}.txt"), diff)?;
    }
    let changes = incident.changes.iter().map(|change| change.position);
    let register =
        bag.stream("register.extract", |out| match write_extract(ledger, changes, out) {
            Ok(_) => Ok(()),
            Err(error @ sigilo_ledger::Error::Io(_)) => Err(error.into()),
            Err(error) => Err(carried(error)),
        })?;
    info.push((EXTRACT_LABEL, register));

    for file in incident.files() {
        let mut content = incident.read(ledger.home(), file).map_err(carried)?;
        let name = format!("evidence/{}", file.name);
        let path = bag.stream(&name, |out| io::copy(&mut content, out).map(drop))?;
        info.extend((file.kind == FileKind::Events).then_some((EXTRACT_LABEL, path)));
    }
    let sources = incident.gatherings.iter().flat_map(|gathering| &gathering.sources);
    let unproved = sources.filter(|source| source.file.is_some() && source.fault.is_some());
    info.extend(unproved.map(|source| (UNPROVED_LABEL, source.ledger.escape_debug().to_string())));
    bag.seal(ledger.home(), &info)?.flush()
}

/// Passes through the layers of writers, and is taken out again in [`export`].
fn carried(error: impl Into<Error>) -> io::Error {
    io::Error::other(error.into())
}

impl Draft {
    fn new(folder: &Path, room: u64) -> Result<Self, Error> {
        let file = disk::Draft::in_folder(folder).map_err(IoError::on("write in", folder))?;
        Ok(Self { file: Measured::new(file), room })
    }

    fn of(folder: &Path, content: &[u8]) -> Result<Self, Error> {
        let mut draft = Self::new(folder, u64::MAX)?;
        draft.write_all(content).map_err(IoError::on("write in", folder))?;
        Ok(draft)
    }

    fn publish(self, path: PathBuf) -> Result<PathBuf, Error> {
        let published = self.file.inner.finish().and_then(|draft| draft.create(&path));
        published.map_err(IoError::on("write", &path))?;
        Ok(path)
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.file.bytes + bytes.len() as u64 > self.room {
            true => Err(ErrorKind::QuotaExceeded.into()),
            false => self.file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
