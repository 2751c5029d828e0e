//! A bag's files, whether they are in a ZIP or a folder.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sigilo_core::IoError;

use super::archive::Archive;
use super::verify::Stop;
use super::{DECLARATION, Error, FaultKind, MOST_BYTES, MOST_FILES, TAG_MANIFEST};

pub(super) struct Package {
    /// Relative to the bag.
    pub names: BTreeSet<String>,
    /// The bag's folder, with its slash, or nothing if the bag is at the top.
    base: String,
    store: Store,
}

enum Store {
    Zip(Archive),
    Folder(PathBuf),
}

impl Package {
    pub fn open(path: &Path) -> Result<Self, Stop> {
        let kind = fs::metadata(path).map_err(IoError::on("read", path))?;
        let (all, store) = if kind.is_dir() {
            (list(path)?, Store::Folder(path.into()))
        } else if kind.is_file() {
            let archive = Archive::open(File::open(path).map_err(IoError::on("read", path))?)?;
            (archive.names().cloned().collect(), Store::Zip(archive))
        } else {
            return Err(Error::NotAZip.into());
        };
        let base = (all.iter())
            .filter_map(|name| name.strip_suffix(DECLARATION).or(name.strip_suffix(TAG_MANIFEST)))
            .filter(|base| base.is_empty() || base.find('/') == Some(base.len() - 1))
            .min()
            .ok_or(Error::NotABundle)?;
        let inside = |name: &String| {
            let outside = || Stop::fault(FaultKind::Extra, name, "is outside the bag");
            name.strip_prefix(base).map(String::from).ok_or_else(outside)
        };
        let names = all.iter().map(inside).collect::<Result<_, _>>()?;
        Ok(Self { names, base: base.into(), store })
    }

    pub fn read(&self, name: &str) -> io::Result<Box<dyn Read + '_>> {
        let name = format!("{}{name}", self.base);
        match &self.store {
            Store::Zip(archive) => archive.read(&name),
            Store::Folder(root) => Ok(Box::new(File::open(root.join(name))?)),
        }
    }
}

/// Every file under `root`. No link is followed.
fn list(root: &Path) -> Result<Vec<String>, Stop> {
    let (mut names, mut folders) = (Vec::new(), vec![(root.to_owned(), String::new())]);
    let (mut count, mut bytes) = (0, 0_u64);
    while let Some((folder, prefix)) = folders.pop() {
        let unread = || IoError::on("read", &folder);
        for entry in fs::read_dir(&folder).map_err(unread())? {
            let entry = entry.map_err(unread())?;
            let (kind, own) = (entry.metadata().map_err(unread())?, entry.file_name());
            let name = format!("{prefix}{}", own.display());
            (count, bytes) = (count + 1, bytes.saturating_add(kind.len()));
            if count > MOST_FILES || bytes > MOST_BYTES {
                return Err(Error::TooLarge.into());
            } else if kind.is_dir() {
                folders.push((entry.path(), name + "/"));
            } else if kind.is_file() {
                names.push(name);
            } else {
                return Err(Stop::fault(FaultKind::Unsafe, &name, "is not a plain file"));
            }
        }
    }
    Ok(names)
}
