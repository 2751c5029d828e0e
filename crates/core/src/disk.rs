//! Reading a file whole, and writing one so that a crash leaves either the old or the new.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// All of `source`, or an error that names the limit.
pub fn read_at_most(mebibytes: u64, source: impl Read) -> io::Result<Vec<u8>> {
    let (mut bytes, mut source) = (Vec::new(), source.take(mebibytes << 20));
    source.read_to_end(&mut bytes)?;
    // A source that has ended is not asked again, since a terminal would wait.
    match source.limit() == 0 && source.into_inner().read(&mut [0])? > 0 {
        true => Err(io::Error::other(format!("it is larger than {mebibytes} MiB"))),
        false => Ok(bytes),
    }
}

/// [`read_at_most`], for UTF-8.
pub fn read_text_at_most(mebibytes: u64, source: impl Read) -> io::Result<String> {
    String::from_utf8(read_at_most(mebibytes, source)?)
        .map_err(|_| io::Error::other("it is not UTF-8; save it in that encoding"))
}

/// A file that is being written. It vanishes unless it is finished and then given its name.
#[derive(Debug)]
pub struct Draft(NamedTempFile);

/// A draft whose contents are on disk. It vanishes unless it is given its name.
#[derive(Debug)]
#[must_use]
pub struct FinishedDraft(NamedTempFile);

impl Draft {
    /// An empty file that only its owner may read.
    pub fn in_folder(folder: &Path) -> io::Result<Self> {
        Self::with_mode(folder, 0o600)
    }

    /// An empty file with this Unix mode, less the umask.
    pub fn with_mode(folder: &Path, mode: u32) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
        #[cfg(not(unix))]
        let _ = mode;
        builder.prefix(".sigilo-").tempfile_in(folder).map(Self)
    }

    /// A private file in the folder of `path`, which holds `contents`.
    pub fn beside(path: &Path, contents: &[u8]) -> io::Result<Self> {
        let mut draft = Self::in_folder(folder_of(path))?;
        draft.write_all(contents)?;
        Ok(draft)
    }

    /// For locking it, or setting its attributes.
    pub fn file(&self) -> &File {
        self.0.as_file()
    }

    /// Takes the owner and mode of the file that it will replace.
    pub fn inherit_access(&self, old: &Metadata) -> io::Result<()> {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Root must not take the file from its owner. Anyone else is refused, harmlessly.
            let _ = fchown(self.file(), Some(old.uid()), Some(old.gid()));
        }
        self.file().set_permissions(old.permissions())
    }

    /// Waits until the contents are on disk.
    pub fn finish(self) -> io::Result<FinishedDraft> {
        self.file().sync_all()?;
        Ok(FinishedDraft(self.0))
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FinishedDraft {
    /// Puts it in the place of whatever is at `path`, which must be in the draft's folder.
    pub fn replace(self, path: &Path) -> io::Result<File> {
        keep_name(self.0.persist(path)?, path)
    }

    /// Like [`replace`](Self::replace), but fails with `AlreadyExists` if the name is taken.
    pub fn create(self, path: &Path) -> io::Result<File> {
        keep_name(self.0.persist_noclobber(path)?, path)
    }
}

/// Replaces `path` with a private file that holds `contents`.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    Draft::beside(path, contents)?.finish()?.replace(path).map(drop)
}

/// Gives a new file the owner of its folder, so that a run as root leaves nothing that the owner cannot use.
pub fn give_to_owner_of(folder: &Path, file: &File) {
    #[cfg(unix)]
    if let Ok(folder) = folder.metadata() {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Anyone but root is refused, harmlessly.
        let _ = fchown(file, Some(folder.uid()), None);
    }
    #[cfg(not(unix))]
    let _ = (folder, file);
}

/// Like [`replace`], but a file that is there passes on its owner and mode. Else the folder passes on its owner.
pub fn replace_like(path: &Path, contents: &[u8]) -> io::Result<()> {
    let draft = Draft::beside(path, contents)?;
    match path.metadata() {
        Ok(old) => draft.inherit_access(&old)?,
        Err(_) => give_to_owner_of(folder_of(path), draft.file()),
    }
    draft.finish()?.replace(path).map(drop)
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a new name in `folder` survive a power cut, where the system can do that.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        // Windows cannot open a folder, a drop box cannot be read, and some network disks refuse the call.
        Err(error) if matches!(error.kind(), PermissionDenied | InvalidInput | Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}

fn keep_name(file: File, path: &Path) -> io::Result<File> {
    match sync_folder(folder_of(path)) {
        Ok(()) => Ok(file),
        Err(error) => {
            let problem = format!("the new file is in place, but may not outlast a crash: {error}");
            Err(io::Error::new(error.kind(), problem))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_changes_only_when_its_draft_takes_the_name() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let finished = |text: &[u8]| Draft::beside(&path, text).unwrap().finish().unwrap();
        finished(b"first").create(&path).unwrap();
        drop(finished(b"dropped"));
        assert_eq!(finished(b"late").create(&path).unwrap_err().kind(), ErrorKind::AlreadyExists);
        assert_eq!(fs::read(&path).unwrap(), b"first");
        replace(&path, b"second").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"second");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
