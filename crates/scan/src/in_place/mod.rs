//! Replaces a log file with its masked form: whole or not at all, and never under a writer.

mod lease;
mod repack;

use std::fs::{self, File, FileTimes, Metadata};
use std::io::{self, ErrorKind};
use std::ops::ControlFlow;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use sigilo_core::disk::Draft;
use sigilo_redact::Redactor;
use xattr::FileExt;

use crate::{Masker, ReadError, Scanner};

/// Why a file was not cleaned. Unless it says otherwise, the file is as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CleanError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("it is not a regular file; name the files to clean")]
    NotAFile,
    #[error(
        "it has other hard links, which would keep the data; remove them first (`find -samefile` lists them)"
    )]
    HardLinked,
    #[error("it is still being written; rotate it or stop its writer first")]
    BeingWritten,
    #[error("there is no telling whether it is being written ({0})")]
    WritersUnknown(io::Error),
    #[error("cannot {action}: {error}")]
    Io { action: &'static str, error: io::Error },
    #[error(
        "it was cleaned, but a program opened the old file at that instant; have it reopen its log"
    )]
    OpenedMeanwhile,
}

/// What to do where the system cannot tell whether a file is open for writing.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Writers {
    MustBeRuledOut,
    /// A writer that there is after all goes on writing to a deleted file.
    DangerouslyAssumedAbsent,
}

/// A file that has been read, and found to hold something to mask.
#[derive(Debug)]
pub struct Cleaning {
    /// With links resolved, so that a link stays one and its target is cleaned.
    path: PathBuf,
    inspected: Metadata,
    writers: Writers,
    findings: u64,
}

impl Cleaning {
    /// Changes nothing. `None` if the file is clean.
    pub fn plan(
        scanner: &Scanner,
        path: &Path,
        writers: Writers,
    ) -> Result<Option<Self>, CleanError> {
        let path = fs::canonicalize(path).map_err(ReadError::Io)?;
        let inspected = fs::metadata(&path).map_err(ReadError::Io)?;
        if !inspected.is_file() {
            return Err(CleanError::NotAFile);
        }
        let file = File::open(&path).map_err(ReadError::Io)?;
        let report = scanner.scan_file(&file, &mut |_| ControlFlow::Continue(()));
        let cleaning = Self { path, inspected, writers, findings: report.counts.findings };
        match report.problem {
            Some(problem) => Err(problem.into()),
            None if cleaning.findings == 0 => Ok(None),
            None if cleaning.inspected.nlink() > 1 => Err(CleanError::HardLinked),
            None => cleaning.claim(&file).map(|_| Some(cleaning)),
        }
    }

    /// The file that will be replaced.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn findings(&self) -> u64 {
        self.findings
    }

    /// Refuses if the file has changed since it was planned.
    pub fn apply(&self, redactor: &Redactor) -> Result<(), CleanError> {
        let original = File::open(&self.path).map_err(ReadError::Io)?;
        let is_leased = self.claim(&original)?;
        let is_wanted = || is_leased && !lease::is_held(&original);
        let folder = self.path.parent().ok_or(CleanError::NotAFile)?;
        let copy = Draft::in_folder(folder);
        // tempfile's own message holds the path, which may need masking.
        let copy = copy.map_err(|error| failed("create a file beside it")(error.kind().into()))?;

        let mut masker = Masker::open(redactor, &original)?.on_all_cores();
        let unwritten = failed("write the masked copy");
        let mut out = repack::packer(copy.file(), masker.text.layers()).map_err(&unwritten)?;
        let mut has_more = true;
        while has_more {
            has_more = masker.advance()?;
            masker.take(|text| out.write_all(text)).map_err(&unwritten)?;
            if is_wanted() {
                return Err(CleanError::BeingWritten);
            }
        }
        out.close().map_err(&unwritten)?;
        self.copy_attributes(&original, copy.file())?;
        let copy = copy.finish().map_err(&unwritten)?;

        self.check_unchanged()?;
        if is_wanted() {
            return Err(CleanError::BeingWritten);
        }
        copy.replace(&self.path).map_err(failed("replace it"))?;
        if is_wanted() {
            return Err(CleanError::OpenedMeanwhile);
        }
        Ok(())
    }

    /// Rules out writers, and returns whether that was by a lease.
    fn claim(&self, file: &File) -> Result<bool, CleanError> {
        let is_leased = match lease::take(file) {
            Ok(()) => true,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                return Err(CleanError::BeingWritten);
            }
            Err(_) if self.writers == Writers::DangerouslyAssumedAbsent => false,
            Err(error) => return Err(CleanError::WritersUnknown(error)),
        };
        self.check_unchanged().map(|()| is_leased)
    }

    /// Catches rotation, and a writer that opens the file anew for each line.
    fn check_unchanged(&self) -> Result<(), CleanError> {
        let stamp = |of: &Metadata| (of.dev(), of.ino(), of.len(), of.ctime(), of.ctime_nsec());
        let now = fs::symlink_metadata(&self.path).map_err(ReadError::Io)?;
        (stamp(&now) == stamp(&self.inspected)).then_some(()).ok_or(CleanError::BeingWritten)
    }

    /// The owner goes first, since changing it clears the set-id bits.
    fn copy_attributes(&self, original: &File, copy: &File) -> Result<(), CleanError> {
        let old = &self.inspected;
        fchown(copy, Some(old.uid()), Some(old.gid()))
            .map_err(failed("keep its owner and group, as only root or a member can"))?;
        copy_extended_attributes(original, copy).map_err(failed("keep its extended attributes"))?;
        copy.set_permissions(old.permissions()).map_err(failed("keep its mode"))?;
        // Retention goes by this time, and must not start over.
        let dated =
            old.modified().and_then(|time| copy.set_times(FileTimes::new().set_modified(time)));
        dated.map_err(failed("keep its modification time"))
    }
}

/// Access control lists and SELinux labels are among them.
fn copy_extended_attributes(original: &File, copy: &File) -> io::Result<()> {
    const ACCESS_LIST: &str = "system.posix_acl_access";
    let names = match original.list_xattr() {
        Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(()),
        names => names?,
    };
    // One inherited from the folder would let in readers whom the original kept out.
    if copy.list_xattr()?.any(|name| name == ACCESS_LIST) {
        copy.remove_xattr(ACCESS_LIST)?;
    }
    for name in names {
        if let Some(value) = original.get_xattr(&name)?
            && copy.get_xattr(&name)?.as_ref() != Some(&value)
        {
            copy.set_xattr(&name, &value)?;
        }
    }
    Ok(())
}

fn failed(action: &'static str) -> impl Fn(io::Error) -> CleanError {
    move |error| CleanError::Io { action, error }
}
