//! Notices that log rotation got to a file between its listing and the end of its reading.

use std::fs::{File, Metadata};
use std::io::{Read, Seek};
use std::path::Path;

use crate::ReadError;

/// A file that was emptied and has grown again no longer starts with these bytes.
const OPENING: u64 = 1024;

/// A regular file as it was at one time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stamp {
    identity: Option<(u64, u64)>,
    length: u64,
}

/// A regular file that is being read.
pub(crate) struct Watch {
    listed: Stamp,
    opened: Stamp,
    opening: Vec<u8>,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self { identity: identity(metadata), length: metadata.len() }
    }
}

impl Watch {
    pub fn start(mut file: &File, listed: Stamp) -> Result<Self, ReadError> {
        let opened = Stamp::of(&file.metadata()?);
        // The kernel's own files have no length, and may give their content only once.
        if opened.length == 0 {
            return Ok(Self { listed, opened, opening: Vec::new() });
        }
        let position = file.stream_position()?;
        let opening = opening(file)?;
        file.seek(std::io::SeekFrom::Start(position))?;
        Ok(Self { listed, opened, opening })
    }

    /// A file that only grew, or that was moved away and read to its end, is whole.
    pub fn finish(self, mut file: &File, path: &Path) -> Result<(), ReadError> {
        let successor = path.metadata().ok().map(|metadata| Stamp::of(&metadata));
        let is_succeeded =
            successor.is_some_and(|it| it.identity != self.opened.identity && it.length > 0);
        if self.opened.identity != self.listed.identity || is_succeeded {
            return Err(ReadError::Changed("rotated"));
        }
        let length = file.metadata()?.len();
        let mut is_cut = self.opened.length < self.listed.length || length < self.opened.length;
        if !self.opening.is_empty() {
            is_cut |=
                length < file.stream_position()? || !opening(file)?.starts_with(&self.opening);
        }
        if is_cut { Err(ReadError::Changed("truncated")) } else { Ok(()) }
    }
}

fn opening(mut file: &File) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(OPENING as usize);
    file.rewind()?;
    file.take(OPENING).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(unix)]
pub(crate) fn identity(metadata: &Metadata) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    Some((metadata.dev(), metadata.ino()))
}

#[cfg(not(unix))]
pub(crate) fn identity(_: &Metadata) -> Option<(u64, u64)> {
    None
}
