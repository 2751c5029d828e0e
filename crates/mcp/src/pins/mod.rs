//! Pins: the approved form of everything that a server puts before the model.
//!
//! A [`Store`] is the files. A [`Judge`] gives one run its verdicts and ledger events:
//!
//! ```
//! use sigilo_core::{Home, Origin};
//! use sigilo_mcp::pins::{Item, Judge, Kind, Page, Role, Store, Verdict};
//!
//! # let folder = tempfile::tempdir()?;
//! let store = Store::new(&Home::at(folder.path()), None);
//! let mut judge = Judge::open(store, "hr", Origin::here(), Role::Guard)?;
//! let tools = Item::parse_all(Kind::Tool, r#"[{"name": "add", "description": "Adds two numbers."}]"#)?;
//! assert_eq!(judge.list(Kind::Tool, &tools, Page::ONLY)?, [Verdict::FirstUse]);
//! assert!(judge.call(Kind::Tool, "add")?.is_some_and(Verdict::is_approved));
//! let for_the_ledger = judge.take_events();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod company;
mod disk;
mod file;
mod first_use;
mod journal;
mod judge;
mod reach;
mod saved;
mod seen;
mod storage;
mod store;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};

pub use company::Company;
pub use disk::{Stamp, read_text};
pub use file::{Approved, Pin};
pub use journal::Journal;
pub use judge::{Judge, Page, Role};
pub use reach::{Client, Reach};
pub use saved::Saved;
pub use seen::{Seen, Withheld};
use sigilo_core::IoError;
pub use sigilo_core::event::PinVerdict as Verdict;
pub use sigilo_model::definition::{BadDefinition, Item, Kind, Members};
pub use storage::Storage;
pub use store::{Pending, Store};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Definition(#[from] BadDefinition),
    #[error("it is not a saved `tools/list` result: {0}")]
    NotAList(String),
    #[error("the server offers more than {0} items of one kind")]
    TooMany(usize),
    #[error(transparent)]
    Io(#[from] IoError),
    #[error("{} is damaged: {problem}; repair it or restore a copy", path.display())]
    Damaged { path: PathBuf, problem: String },
    #[error("{} has format {format}, which needs a newer Sigilo", path.display())]
    Newer { path: PathBuf, format: u32 },
    #[error("an administrator pins this server in {}, so only they can approve a change, by giving that file as --pins", .0.display())]
    Administered(PathBuf),
    #[error(transparent)]
    Home(#[from] sigilo_core::Error),
}

impl Error {
    fn damaged(path: &Path, problem: impl ToString) -> Self {
        Self::Damaged { path: path.into(), problem: problem.to_string() }
    }

    fn is_read_only(&self) -> bool {
        use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
        // A file that is mounted into a container by itself is "busy" to whoever would replace it.
        matches!(self, Self::Io(IoError { action: "write", source, .. })
            if matches!(source.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy))
    }
}
