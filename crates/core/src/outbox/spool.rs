//! Events as JSON Lines, for servers that do not link SQLite. The `sigilo` command chains them into the ledger.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::{Reserve, Sink};
use crate::disk::Draft;
use crate::event::Event;
use crate::{Error, Home, IoError};

const FOLDER: &str = "spool";
/// A file is left at this size, so that it can be deleted once it is chained.
const FILE_BYTES: usize = 1 << 20;
/// If nothing chains the spool, it stops growing here.
const MOST_BYTES: u64 = 1 << 30;

/// Writes to files of its own in the home's `spool`, each locked for as long as it may grow.
#[derive(Debug)]
pub struct Spool {
    home: Home,
    reserve: Reserve,
    file: Option<(File, PathBuf)>,
    /// What that file should hold, to be written again if it is deleted or cut.
    lines: Vec<u8>,
}

/// Writes the same lines to a log, for a server whose disk is read-only. Each is one `write`.
#[derive(Debug)]
pub struct LogStream<W>(pub W);

impl Spool {
    /// Nothing is touched until the first write.
    pub fn in_home(home: &Home) -> Self {
        let reserve = Reserve::in_folder(home.path());
        Self { home: home.clone(), reserve, file: None, lines: Vec::new() }
    }

    /// Fails if the home cannot be written to.
    pub fn open(home: &Home) -> Result<Self, Error> {
        let mut spool = Self::in_home(home);
        spool.start_file().map_err(IoError::on("write to", spool.folder()))?;
        Ok(spool)
    }

    fn folder(&self) -> PathBuf {
        self.home.path().join(FOLDER)
    }

    fn make_folder(&self) -> io::Result<()> {
        match self.home.create() {
            Err(Error::Io(error)) => Err(error.source),
            _ => fs::create_dir_all(self.folder()),
        }
    }

    /// The file gets its name only once it is locked, or it could be taken for an abandoned one and deleted.
    fn start_file(&mut self) -> io::Result<()> {
        self.make_folder()?;
        let mut new = Draft::in_folder(&self.folder())?;
        new.file().lock()?;
        new.write_all(&self.lines)?;
        let path = self.folder().join(format!(
            "{:020}-{:016x}.jsonl",
            jiff::Timestamp::now().as_microsecond(),
            crate::key::random_number()
        ));
        self.file = Some((new.finish()?.replace(&path)?, path));
        Ok(())
    }

    fn append(&mut self, events: &[Event]) -> io::Result<()> {
        let before = self.lines.len();
        self.lines.extend(events.iter().flat_map(line));
        let is_as_left = |path| fs::metadata(path).is_ok_and(|it| it.len() == before as u64);
        let written = match &mut self.file {
            Some((file, path)) if is_as_left(&*path) => {
                let written = file.write_all(&self.lines[before..]).and_then(|()| file.sync_data());
                if written.is_err() {
                    // Half a line must not count as a lost event when all of it may yet be stored elsewhere.
                    let _ = file.set_len(before as u64);
                    let _ = file.seek(SeekFrom::End(0));
                }
                written
            }
            _ => self.start_file(),
        };
        if written.is_err() {
            self.lines.truncate(before);
        } else if self.lines.len() >= FILE_BYTES {
            self.file = None;
            self.lines = Vec::new();
        }
        written
    }

    fn check_room(&self) -> io::Result<()> {
        self.make_folder()?;
        if self.file.is_none() {
            let files = files_in(&self.folder())?;
            let sizes = files.iter().filter_map(|path| Some(fs::metadata(path).ok()?.len()));
            if sizes.sum::<u64>() >= MOST_BYTES {
                let problem = "it holds 1 GB; `sigilo verify` moves that into the ledger";
                return Err(io::Error::new(ErrorKind::QuotaExceeded, problem));
            }
        }
        self.reserve.claim()
    }

    fn with_place(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), IoError::on("write to", self.folder())(error))
    }
}

impl Sink for Spool {
    fn write(&mut self, events: &[Event]) -> io::Result<()> {
        let written = self.check_room().and_then(|()| self.append(events));
        written.map_err(|error| self.with_place(error))
    }

    fn write_gap(&mut self, gap: &Event) -> io::Result<()> {
        let written = self.reserve.clone().spend_on(|| self.append(std::slice::from_ref(gap)));
        written.map_err(|error| self.with_place(error))
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        if !self.lines.is_empty() {
            // Appending nothing restores a file that was deleted or cut since the last event.
            let _ = self.append(&[]);
        }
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
    match files_in(&home.path().join(FOLDER)) {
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
