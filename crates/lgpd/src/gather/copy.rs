//! Writes one gathering's folder. It is removed again unless the ledger has taken its digests.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};

use sigilo_core::event::Evidence;
use sigilo_core::{Home, IoError};
use sigilo_ledger::{BODIES_AT_ONCE, ChainSource, Fault, FaultKind, Verdict, write_extract};

use super::Searched;
use super::contacts::Alert;
use super::search::Search;
use crate::assessment::Packets;
use crate::evidence::{self, Affected, EvidenceFile, FileKind, Source};
use crate::{Error, Incident};

/// An alert keeps only headers, so a longer section is not one that the monitor wrote.
const LONGEST_SECTION: u64 = 16 << 20;

pub(super) struct Copier<'a> {
    incident: &'a Incident,
    /// The incident's, in which this gathering has the folder `number`.
    folder: PathBuf,
    number: String,
    files: Vec<EvidenceFile>,
    is_kept: bool,
}

impl<'a> Copier<'a> {
    pub fn begin(home: &Home, incident: &'a Incident) -> Result<Self, Error> {
        let folder = evidence::folder(home).join(&incident.id);
        let number = claim(&folder, incident.gatherings.len() as u32 + 1, |it| it.to_string())?;
        Ok(Self { incident, folder, number, files: Vec::new(), is_kept: false })
    }

    /// Copies the chosen events. Those that cannot be proved are still evidence, and are copied without a proof.
    pub fn events(
        &mut self,
        search: &Search<'_>,
        faults: Vec<Option<String>>,
    ) -> Result<Vec<Source>, Error> {
        let mut copied = Vec::new();
        for (index, (source, mut fault)) in search.sources.iter().zip(faults).enumerate() {
            let (chain, chosen, mut file) = (source.chain, &search.chosen[index], None);
            if search.unreadable[index].0 > 0 {
                fault.get_or_insert("some of its events are not readable by this release".into());
            }
            if !chosen.is_empty() {
                let name = format!("events-{}", index + 1);
                let proved = self.write(&format!("{name}.txt"), FileKind::Events, |out| {
                    if !write_extract(chain, chosen.iter().copied(), out)?.unsigned.is_empty() {
                        fault.get_or_insert("some of its events were found unsigned".into());
                    }
                    Ok(())
                });
                file = Some(match proved {
                    Err(Error::Ledger(error @ sigilo_ledger::Error::Unprovable { .. })) => {
                        fault = Some(error.to_string());
                        let name = format!("{name}-unproved.jsonl");
                        self.write(&name, FileKind::Unproved, |out| write_bare(chain, chosen, out))?
                    }
                    proved => proved?,
                });
            }
            copied.push(Source {
                ledger: chain.ledger_id().into(),
                place: source.place.clone(),
                head: search.heads[index],
                copied: chosen.len() as u64,
                file,
                fault,
            });
        }
        Ok(copied)
    }

    pub fn packets(
        &mut self,
        sources: &[Searched<'_>],
        alerts: &[Alert],
    ) -> Result<Vec<Packets>, Error> {
        let mut packets = Vec::new();
        for Alert { time, host, evidence } in alerts {
            let copy =
                self.incident.files().chain(&self.files).find(|it| it.sha256 == evidence.sha256);
            let mut file = copy.map(|copy| copy.name.clone());
            let mut homes =
                sources.iter().filter_map(|source| source.home).filter(|_| file.is_none());
            if let Some(section) = homes.find_map(|home| read_section(home, evidence)) {
                let name = format!("packets-{}.pcapng", packets.len() + 1);
                file = Some(self.write(&name, FileKind::Packets, |out| {
                    out.write_all(&section).map_err(unwritten)
                })?);
            }
            packets.push(Packets {
                time: *time,
                host: host.clone(),
                sha256: evidence.sha256.clone(),
                file,
            });
        }
        packets.sort_by_key(|packets| packets.time);
        Ok(packets)
    }

    pub fn subjects(&mut self, mut affected: impl Iterator<Item = Affected>) -> Result<(), Error> {
        let written = self.write("subjects.jsonl", FileKind::Subjects, |out| {
            let lines = affected.try_for_each(|record| {
                serde_json::to_writer(&mut *out, &record)?;
                out.write_all(b"\n")
            });
            lines.map_err(unwritten)
        });
        written.map(drop)
    }

    /// What was written, once it is on disk.
    pub fn files(&self) -> Result<Vec<EvidenceFile>, Error> {
        #[cfg(unix)]
        for folder in self.folder.join(&self.number).ancestors().take(4) {
            sigilo_core::disk::sync_folder(folder).map_err(IoError::on("write", folder))?;
        }
        Ok(self.files.clone())
    }

    pub fn keep(&mut self) {
        self.is_kept = true;
    }

    /// Returns the file's name in the incident's folder.
    fn write(
        &mut self,
        name: &str,
        kind: FileKind,
        fill: impl FnOnce(&mut BufWriter<&File>) -> Result<(), Error>,
    ) -> Result<String, Error> {
        let name = format!("{}/{name}", self.number);
        let path = self.folder.join(&name);
        let mut file = File::create_new(&path).map_err(IoError::on("create", &path))?;
        let mut out = BufWriter::with_capacity(1 << 16, &file);
        fill(&mut out)
            .and_then(|()| out.flush().map_err(unwritten))
            .inspect_err(|_| _ = fs::remove_file(&path))?;
        drop(out);
        let mut seal = || {
            file.sync_all()?;
            let bytes = file.stream_position()?;
            file.rewind()?;
            Ok((bytes, evidence::digest(&mut BufReader::with_capacity(1 << 16, &file))?))
        };
        let (bytes, sha256) = seal().map_err(IoError::on("write", &path))?;
        self.files.push(EvidenceFile { name: name.clone(), kind, bytes, sha256 });
        Ok(name)
    }
}

impl Drop for Copier<'_> {
    fn drop(&mut self) {
        if !self.is_kept {
            let _ = fs::remove_dir_all(self.folder.join(&self.number));
        }
    }
}

/// Makes the first folder that is free, counting from `first`, so that two commands never get the same name.
pub(super) fn claim(
    parent: &Path,
    first: u32,
    name: impl Fn(u64) -> String,
) -> Result<String, Error> {
    Home::at(parent).create()?;
    let mut number = u64::from(first);
    loop {
        match fs::create_dir(parent.join(name(number))) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            made => {
                made.map_err(IoError::on("write in", parent))?;
                return Ok(name(number));
            }
        }
    }
}

/// What is wrong with a source's chain, if anything.
pub(super) fn fault_in(verdict: Result<Verdict, sigilo_ledger::Error>) -> Option<String> {
    match verdict.map(|verdict| verdict.fault) {
        Ok(Some(Fault { kind: FaultKind::Forked, position, .. })) => {
            Some(format!("it has two histories from event {position} on"))
        }
        // What is left can be proved, and the gap makes the count "at least".
        Ok(Some(Fault { kind: FaultKind::Lost, .. })) => None,
        Ok(fault) => fault.map(|fault| format!("its chain is broken at event {}", fault.position)),
        Err(error) => Some(error.to_string()),
    }
}

fn write_bare(
    chain: &dyn ChainSource,
    positions: &[u64],
    out: &mut impl Write,
) -> Result<(), Error> {
    for positions in positions.chunks(BODIES_AT_ONCE) {
        for (_, event) in chain.bodies(positions)?.into_iter().flatten() {
            writeln!(out, "{event}").map_err(unwritten)?;
        }
    }
    Ok(())
}

/// `None` unless the home still has the very bytes that the alert recorded.
fn read_section(home: &Home, evidence: &Evidence) -> Option<Vec<u8>> {
    let is_inside =
        Path::new(&evidence.file).components().all(|it| matches!(it, Component::Normal(_)));
    let path = Some(home.path().join(&evidence.file)).filter(|path| is_inside && path.is_file())?;
    let (mut file, mut section) = (File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(evidence.offset)).ok()?;
    file.take(evidence.length.min(LONGEST_SECTION)).read_to_end(&mut section).ok()?;
    (evidence::digest(&mut &*section).ok()? == evidence.sha256).then_some(section)
}

fn unwritten(error: io::Error) -> Error {
    IoError::on("write", "the copy of the evidence")(error).into()
}
