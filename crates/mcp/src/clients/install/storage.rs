//! Backups, and replacing a config without changing anything about it but its text.

use std::collections::HashSet;
use std::fs::{self, DirBuilder};
use std::io::{self};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use sha2::{Digest, Sha256};
use sigilo_core::disk::{self, Draft};

use crate::clients::Problem;
use crate::clients::places::real;

/// One config's earlier contents, each named by the hash of what replaced it.
pub(super) struct Backups {
    config: PathBuf,
    folder: PathBuf,
}

impl Backups {
    pub fn of(root: &Path, config: &Path) -> Self {
        let config = real(config);
        Self { folder: root.join(hash(config.as_os_str().as_encoded_bytes())), config }
    }

    /// The configs that have a backup.
    pub fn configs(root: &Path) -> Vec<PathBuf> {
        files(root)
            .filter_map(|folder| fs::read_to_string(folder.join("path")).ok())
            .map(PathBuf::from)
            .collect()
    }

    pub fn save(&self, before: &[u8], after: &[u8]) -> Result<PathBuf, Problem> {
        let save = || {
            let mut builder = DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            builder.recursive(true).create(&self.folder)?;
            let (path, config) =
                (self.backup_of(after), self.config.as_os_str().as_encoded_bytes());
            disk::replace(&self.folder.join("path"), config)?;
            disk::replace(&path, before)?;
            Ok(path)
        };
        save().map_err(failed("its backup cannot be written, so it was left alone"))
    }

    /// Undoes each install whose result is still there untouched.
    pub fn rewind(&self, current: &[u8]) -> Vec<u8> {
        let (mut bytes, mut seen) = (current.to_vec(), HashSet::new());
        while seen.insert(hash(&bytes))
            && let Ok(before) = fs::read(self.backup_of(&bytes))
        {
            bytes = before;
        }
        bytes
    }

    /// The oldest first.
    pub fn all(&self) -> impl Iterator<Item = Vec<u8>> {
        let mut paths: Vec<_> =
            files(&self.folder).filter(|it| it.extension().is_some_and(|it| it == "bak")).collect();
        paths.sort_by_cached_key(|path| fs::metadata(path).and_then(|it| it.modified()).ok());
        paths.into_iter().filter_map(|path| fs::read(path).ok())
    }

    /// They may hold secrets, so they go once nothing needs them.
    pub fn discard(&self) -> Result<(), Problem> {
        match self.folder.exists() {
            true => {
                fs::remove_dir_all(&self.folder).map_err(failed("its backups cannot be removed"))
            }
            false => Ok(()),
        }
    }

    fn backup_of(&self, after: &[u8]) -> PathBuf {
        self.folder.join(hash(after)).with_extension("bak")
    }
}

/// A link's target is replaced, so that the link stays.
pub(super) fn replace(path: &Path, before: &[u8], after: &[u8]) -> Result<(), Problem> {
    let replace = || {
        let path = fs::canonicalize(path)?;
        let old = fs::metadata(&path)?;
        let copy = Draft::beside(&path, after)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            if old.nlink() > 1 {
                return Err(io::Error::other("it has hard links, which would keep the old text"));
            }
            fchown(copy.file(), Some(old.uid()), Some(old.gid()))?;
        }
        copy.file().set_permissions(old.permissions())?;
        let copy = copy.finish()?;
        if fs::read(&path)? != before {
            return Err(io::Error::other("it changed meanwhile; close the client and try again"));
        }
        copy.replace(&path).map(drop)
    };
    replace().map_err(failed("it could not be saved"))
}

/// With the byte-order mark and encoding of `model`.
pub(super) fn encode_like(model: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark) = Encoding::for_bom(model).unwrap_or((UTF_8, 0));
    let mut bytes = model[..mark].to_vec();
    match encoding {
        _ if encoding == UTF_16LE => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
        _ if encoding == UTF_16BE => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        _ => bytes.extend(text.bytes()),
    }
    bytes
}

fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn hash(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..16])
}

fn failed(what: &str) -> impl Fn(io::Error) -> Problem {
    move |error| Problem::new(format!("{what}: {error}"))
}
