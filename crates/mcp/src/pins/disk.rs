//! Versioned JSON files that are read whole, changed under a lock and replaced in one step.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sigilo_core::IoError;
use sigilo_core::disk::{Draft, folder_of, read_text_at_most};

use super::Error;

pub(super) const FORMAT: u32 = 1;
const LARGEST_MIB: u64 = 64;

/// Changes whenever the file does.
pub type Stamp = Option<(SystemTime, u64, u64)>;

pub(super) fn stamp(path: &Path) -> Stamp {
    let file = fs::metadata(path).ok()?;
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&file);
    #[cfg(not(unix))]
    let inode = 0;
    Some((file.modified().ok()?, file.len(), inode))
}

/// Reads UTF-8, or UTF-16 that starts with a byte order mark, up to 64 MiB.
pub fn read_text(source: impl Read) -> io::Result<String> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    read_text_at_most(LARGEST_MIB, decoded)
}

/// `None` if there is no such file.
pub(super) fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    #[derive(Deserialize)]
    struct Head {
        format: u32,
    }
    let text = match File::open(path).and_then(read_text) {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => return Ok(None),
        read => read.map_err(IoError::on("read", path))?,
    };
    let damaged = |error: serde_json::Error| Error::damaged(path, error);
    match serde_json::from_str::<Head>(&text).map_err(damaged)?.format {
        FORMAT => serde_json::from_str(&text).map(Some).map_err(damaged),
        0 => Err(Error::damaged(path, "there is no format 0")),
        format => Err(Error::Newer { path: path.into(), format }),
    }
}

/// Keeps other writers of `path` waiting until it is dropped. The folder is locked, since the file gets replaced.
pub(super) fn lock(path: &Path) -> Result<File, Error> {
    let target = target(path);
    let locked = fs::create_dir_all(folder_of(&target)).and_then(|()| {
        #[cfg(unix)]
        let handle = File::open(folder_of(&target))?;
        #[cfg(not(unix))]
        let handle = File::create(folder_of(&target).join(".sigilo.lock"))?;
        handle.lock().map(|()| handle)
    });
    Ok(locked.map_err(IoError::on("write", path))?)
}

pub(super) fn store(path: &Path, contents: &impl Serialize) -> Result<(), Error> {
    Ok(replace(&target(path), contents).map_err(IoError::on("write", path))?)
}

fn replace(path: &Path, contents: &impl Serialize) -> io::Result<()> {
    let text = serde_json::to_string_pretty(contents)?.replace("\r\n", "\n") + "\n";
    if text.len() as u64 > LARGEST_MIB << 20 {
        return Err(io::Error::other("it would be larger than 64 MiB"));
    }
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(ErrorKind::PermissionDenied.into());
    }
    // The home keeps its files private; pins kept elsewhere are there for others to read.
    let mut draft = Draft::with_mode(folder_of(path), 0o644)?;
    draft.write_all(text.as_bytes())?;
    if let Some(old) = old {
        draft.inherit_access(&old)?;
    }
    draft.finish()?.replace(path).map(drop)
}

/// Through a symbolic link, it is the target that should change.
pub(super) fn target(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.into())
}
