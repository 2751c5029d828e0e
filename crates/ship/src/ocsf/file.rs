//! OCSF as JSON Lines, in a file that may be rotated, or in a stream.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use sigilo_core::disk::sync_folder;
use sigilo_core::{IoError, OcsfConfig};
use sigilo_ledger::Stored;

use super::Record;
use crate::sink::ClosedStream;
use crate::{Failure, Sink};

#[derive(Debug)]
pub struct OcsfFile {
    /// `None` for stdout.
    path: Option<PathBuf>,
    /// A pipe or a device stays open, since closing it would end its reader's input.
    stream: Option<File>,
    keeps_tokens: bool,
    /// Whether the file may end with part of the next batch, as after a crash or a failed write.
    may_overlap: bool,
}

impl OcsfFile {
    /// Touches nothing on disk.
    pub fn new(config: &OcsfConfig) -> io::Result<Self> {
        let path = (config.file != Path::new("-"))
            .then(|| std::path::absolute(&config.file))
            .transpose()?;
        Ok(Self { path, stream: None, keeps_tokens: config.tokens, may_overlap: true })
    }

    fn write(&mut self, lines: &[u8]) -> io::Result<()> {
        let stream = match (self.stream.take(), &self.path) {
            (Some(stream), _) => stream,
            (None, None) => stdout()?,
            (None, Some(path)) if fs::metadata(path).is_ok_and(|found| !found.is_file()) => {
                OpenOptions::new().write(true).open(path)?
            }
            (None, Some(path)) => {
                append(path, lines, std::mem::replace(&mut self.may_overlap, true))?;
                self.may_overlap = false;
                return Ok(());
            }
        };
        (&stream).write_all(lines)?;
        if stream.metadata()?.is_file() {
            stream.sync_data()?;
        }
        self.stream = Some(stream);
        Ok(())
    }
}

impl Sink for OcsfFile {
    fn name(&self) -> String {
        format!("ocsf {}", self.path.as_deref().unwrap_or("stdout".as_ref()).display())
    }

    fn deliver(&mut self, ledger_id: &str, events: &[Stored]) -> Result<(), Failure> {
        let mut lines = String::new();
        for stored in events {
            lines.push_str(&Record::of(ledger_id, stored, self.keeps_tokens).json);
            lines.push('\n');
        }
        self.write(lines.as_bytes()).map_err(|error| match &self.path {
            Some(path) => IoError::on("write to", path)(error).into(),
            None => ClosedStream(error).into(),
        })
    }
}

/// The file is opened for each batch, so that the batch follows a rotation.
fn append(path: &Path, lines: &[u8], may_overlap: bool) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o640);
    let mut file = options.read(true).append(true).create(true).open(path)?;
    // Another home's shipper may share the file.
    file.lock()?;
    let opened = file.metadata()?;
    let mut tail = Vec::new();
    let looked_at = if may_overlap { lines.len() as u64 + 1 } else { 1 };
    file.seek(SeekFrom::Start(opened.len().saturating_sub(looked_at)))?;
    (&file).take(looked_at).read_to_end(&mut tail)?;
    if opened.len() < looked_at {
        tail.insert(0, b'\n');
    }
    match overlap(&tail, lines) {
        Some(written) => file.write_all(&lines[written..])?,
        None => file.write_all(&[b"\n", lines].concat())?,
    }
    file.sync_data()?;
    if may_overlap || opened.len() == 0 {
        sync_folder(path.parent().unwrap_or(path))?;
    }
    // A rotation that compresses may have read the file before the write, and deleted it since.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) == 0 {
        return Err(io::Error::other("it was deleted during the write"));
    }
    Ok(())
}

/// As a file, which can be synced if it was redirected to one.
fn stdout() -> io::Result<File> {
    #[cfg(unix)]
    let copy = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
    #[cfg(windows)]
    let copy = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned()?;
    Ok(copy.into())
}

/// How much of `lines` the file ends with already, so that a torn line is finished and never cut off under a reader.
/// `None` if it ends in the middle of some other line.
fn overlap(tail: &[u8], lines: &[u8]) -> Option<usize> {
    let mut ends = memchr::memchr_iter(b'\n', tail).map(|at| &tail[at + 1..]);
    ends.find(|end| lines.starts_with(end)).map(<[u8]>::len)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_that_was_cut_anywhere_ends_up_in_the_file_once() {
        let folder = tempfile::tempdir().unwrap();
        let (path, batch) = (folder.path().join("out"), "{2a}\n{3}\n{4bb}\n");
        for before in ["", "{0}\n", &"{1}\n".repeat(9)] {
            for cut in 0..=batch.len() {
                fs::write(&path, format!("{before}{}", &batch[..cut])).unwrap();
                append(&path, batch.as_bytes(), true).unwrap();
                assert_eq!(fs::read_to_string(&path).unwrap(), format!("{before}{batch}"));
            }
        }
    }

    #[test]
    fn an_unknown_fragment_keeps_a_line_to_itself() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for may_overlap in [true, false] {
            fs::write(&file, "{1}\n{9").unwrap();
            append(file.path(), b"{2}\n", may_overlap).unwrap();
            assert_eq!(fs::read_to_string(&file).unwrap(), "{1}\n{9\n{2}\n");
        }
    }
}
