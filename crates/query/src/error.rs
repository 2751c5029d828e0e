use std::path::PathBuf;

/// Why a question could not be answered.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{} holds no ledger that you may read", .0.display())]
    NoLedger(PathBuf),
    #[error("{} holds only a spool; {remedy}", path.display())]
    OnlySpool { path: PathBuf, remedy: String },
    #[error("cannot read {place}")]
    Unreachable { place: String, source: Box<dyn std::error::Error + Send + Sync> },
    #[error("there are more than {0} destinations; narrow --since or name an --agent")]
    TooManyDestinations(usize),
    #[error("that is not a valid CPF, SSN, e-mail address or phone number; check its digits")]
    NotAnIdentifier,
    #[cfg(feature = "fleet")]
    #[error(transparent)]
    Fleet(#[from] sigilo_ship::fleet::Error),
    #[error(transparent)]
    Ledger(#[from] sigilo_ledger::Error),
}
