//! Events as JSON Lines, for servers that do not link SQLite. The `sigilo` command chains them into the ledger.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::{Reserve, Sink};
use crate::disk::Draft;
use crate::event::Event;
use crate::{Error, Home, IoError};

/// A file is left at this size, so that it can be deleted once it is chained.
const FILE_BYTES: u64 = 1 << 20;
/// If nothing chains the spool, it stops growing here.
const MOST_BYTES: u64 = 1 << 30;

/// Writes to files of its own in the home's `spool`, each locked for as long as it may grow.
#[derive(Debug)]
pub struct Spool {
    folder: PathBuf,
    reserve: Reserve,
    file: Option<File>,
    length: u64,
}

/// Writes the same lines to a log, for a server whose disk is read-only. Each is one `write`.
#[derive(Debug)]
pub struct LogStream<W>(pub W);

impl Spool {
    /// Fails if the home cannot be written to.
    pub fn open(home: &Home) -> Result<Self, Error> {
        let folder = home.create()?.join("spool");
        let mut spool =
            Self { reserve: Reserve::in_folder(home.path()), folder, file: None, length: 0 };
        let opened = fs::create_dir_all(&spool.folder).and_then(|()| spool.start_file().map(drop));
        opened.map_err(IoError::on("write to", &spool.folder))?;
        Ok(spool)
    }

    /// The file gets its name only once it is locked, or it could be taken for an abandoned one and deleted.
    fn start_file(&mut self) -> io::Result<&mut File> {
        let new = Draft::in_folder(&self.folder)?;
        new.file().lock()?;
        let name = format!(
            "{:020}-{:016x}.jsonl",
            jiff::Timestamp::now().as_microsecond(),
            crate::key::random_number()
        );
        let file = new.finish()?.replace(&self.folder.join(name))?;
        self.length = 0;
        Ok(self.file.insert(file))
    }

    fn append(&mut self, events: &[Event]) -> io::Result<()> {
        let lines: Vec<u8> = events.iter().flat_map(line).collect();
        let file = match &mut self.file {
            Some(file) => file,
            None => self.start_file()?,
        };
        let written = file.write_all(&lines).and_then(|()| file.sync_data());
        if written.is_err() {
            // Half a line must not count as a lost event when all of it may yet be written to the next file.
            let _ = self.file.take().map(|file| file.set_len(self.length));
        }
        self.length += lines.len() as u64;
        written
    }
}

impl Sink for Spool {
    fn write(&mut self, events: &[Event]) -> io::Result<()> {
        self.reserve.claim()?;
        if self.length >= FILE_BYTES {
            let sizes = files_in(&self.folder)?
                .into_iter()
                .filter_map(|path| Some(fs::metadata(path).ok()?.len()));
            if sizes.sum::<u64>() >= MOST_BYTES {
                return Err(io::Error::new(
                    ErrorKind::QuotaExceeded,
                    "the spool holds 1 GB; `sigilo verify` moves it into the ledger",
                ));
            }
            self.file = None;
        }
        self.append(events)
    }

    fn write_gap(&mut self, gap: &Event) -> io::Result<()> {
        self.reserve.clone().spend_on(|| self.append(std::slice::from_ref(gap)))
    }
}

impl<W: Write + Send + 'static> Sink for LogStream<W> {
    fn write(&mut self, events: &[Event]) -> io::Result<()> {
        events.iter().try_for_each(|event| self.0.write_all(&line(event)))?;
        self.0.flush()
    }
}

/// The home's spool files, oldest first.
pub fn spool_files(home: &Home) -> io::Result<Vec<PathBuf>> {
    match files_in(&home.path().join("spool")) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        files => files,
    }
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    paths.sort();
    Ok(paths)
}

fn line(event: &Event) -> Vec<u8> {
    let mut line = Vec::with_capacity(512);
    event.write_json(&mut line);
    line.push(b'\n');
    line
}
