use std::path::PathBuf;

use sigilo_core::IoError;

/// Why an incident could not be opened, read or changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("there is no such incident in this home; `sigilo incident list` shows the register")]
    NoSuchIncident,
    #[error(
        "there is no such alert; `sigilo events --type novel,drift` lists them, and --from adds a home"
    )]
    NoSuchAlert,
    #[error("a destination is a host name or an address, with or without a port")]
    BadDestination,
    #[error("the awareness is in the future; give the day on which the controller learned of it")]
    FutureAwareness,
    #[error(transparent)]
    Home(#[from] sigilo_core::Error),
    #[error("event {position} is not an incident's record that this release can read")]
    BadRecord { position: u64 },
    #[error("{} is not as it was gathered; restore it from a backup", path.display())]
    Altered { path: PathBuf },
    #[error(transparent)]
    Io(#[from] IoError),
    #[error(transparent)]
    Ledger(#[from] sigilo_ledger::Error),
}
