//! Lists the files to scan: in order of name, hidden ones too, and each once however it is linked.

use std::collections::HashSet;
use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use glob::Pattern;
use walkdir::{DirEntry, WalkDir};

use crate::rotation::{Stamp, identity};
use crate::{ReadError, unlogged};

/// The files under some paths.
#[derive(Debug, Default)]
pub struct Inputs {
    pub(crate) files: Vec<Input>,
    skipped: Vec<Skipped>,
    bytes: u64,
    has_stream: bool,
    seen: HashSet<(u64, u64)>,
}

/// Something in a folder that cannot be a log.
#[derive(Debug)]
pub struct Skipped {
    pub path: PathBuf,
    pub reason: &'static str,
}

#[derive(Debug)]
pub(crate) struct Input {
    pub path: PathBuf,
    pub problem: Option<ReadError>,
    /// Of a regular file, as it was listed.
    pub stamp: Option<Stamp>,
}

impl Inputs {
    /// `-` is stdin. Inside folders, whatever has a name or path that matches `excluded` is left out.
    pub fn find(paths: &[impl AsRef<Path>], excluded: &[Pattern]) -> Self {
        let mut inputs = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            if path != "-" {
                inputs.walk(path, excluded);
            } else if inputs.files.iter().all(|input| input.path != path) {
                inputs.has_stream = true;
                inputs.add(path, None);
            }
        }
        inputs
    }

    /// Those that cannot be read included.
    pub fn len(&self) -> usize {
        self.files.len()
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// `None` if one of them is a pipe.
    pub fn bytes(&self) -> Option<u64> {
        (!self.has_stream).then_some(self.bytes)
    }

    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    fn walk(&mut self, root: &Path, excluded: &[Pattern]) {
        let is_excluded = |path: &Path| {
            let Ok(inner) = path.strip_prefix(root) else { return false };
            let forms = inner.file_name().map(|name| [name.as_ref(), inner]);
            forms
                .iter()
                .flatten()
                .any(|form| excluded.iter().any(|pattern| pattern.matches_path(form)))
        };
        // Links are followed, since a folder of logs may hold nothing else, as under Kubernetes.
        let mut entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            match entry {
                Ok(entry) => {
                    let is_wanted = !is_excluded(entry.path()) && self.visit(&entry);
                    if !is_wanted && entry.file_type().is_dir() {
                        entries.skip_current_dir();
                    }
                }
                Err(error) if error.path().is_some_and(is_excluded) => {}
                Err(error) => self.fail(root, error),
            }
        }
    }

    /// Returns whether the entry is new.
    fn visit(&mut self, entry: &DirEntry) -> bool {
        let (path, is_named) = (entry.path(), entry.depth() == 0);
        let metadata = match path.metadata() {
            Ok(metadata) => metadata,
            Err(error) => {
                self.add(path, Some(error.into()));
                return false;
            }
        };
        if !metadata.is_dir() && !metadata.is_file() && !is_named {
            self.skip(path, "it is a pipe, a socket or a device");
            return false;
        }
        if !is_named && let Some(reason) = unlogged::reason(path, metadata.is_dir()) {
            self.skip(path, reason);
            return false;
        }
        if identity(&metadata).is_some_and(|identity| !self.seen.insert(identity)) {
            return false;
        }
        if metadata.is_file() {
            self.bytes = self.bytes.saturating_add(metadata.len());
            let stamp = Some(Stamp::of(&metadata));
            self.files.push(Input { path: path.into(), problem: None, stamp });
        } else if !metadata.is_dir() {
            self.has_stream = true;
            self.add(path, (!is_pipe(&metadata)).then_some(ReadError::Special));
        }
        true
    }

    fn fail(&mut self, root: &Path, error: walkdir::Error) {
        let (path, is_named) = (error.path().unwrap_or(root).to_owned(), error.depth() == 0);
        // The other kind of error is a link to a folder that is being walked already.
        let Some(error) = error.into_io_error() else { return };
        if !is_named && path.is_symlink() && leads_nowhere(&error) {
            self.skip(&path, "it is a link that leads nowhere");
        } else {
            self.add(&path, Some(error.into()));
        }
    }

    fn add(&mut self, path: &Path, problem: Option<ReadError>) {
        self.files.push(Input { path: path.into(), problem, stamp: None });
    }

    fn skip(&mut self, path: &Path, reason: &'static str) {
        self.skipped.push(Skipped { path: path.into(), reason });
    }
}

fn leads_nowhere(error: &io::Error) -> bool {
    #[cfg(unix)]
    if error.raw_os_error() == Some(libc::ELOOP) {
        return true;
    }
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

#[cfg(unix)]
fn is_pipe(metadata: &Metadata) -> bool {
    std::os::unix::fs::FileTypeExt::is_fifo(&metadata.file_type())
}

#[cfg(not(unix))]
fn is_pipe(_: &Metadata) -> bool {
    false
}
