use std::path::PathBuf;

use tokio_postgres::error::SqlState;

/// Why the fleet's store could not be used. None of them quotes its URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the PostgreSQL URL {0}")]
    BadUrl(String),
    #[error("cannot read {what} from {}: {why}", path.display())]
    BadFile { what: &'static str, path: PathBuf, why: String },
    #[error("there is no authority to trust; name the server's with ?sslrootcert=FILE")]
    NoAuthority,
    #[error("PostgreSQL did not answer for {0} s")]
    Silent(u64),
    #[error("cannot start a connection")]
    Runtime(#[source] std::io::Error),
    #[error("the database is not set up; its owner does that with `sigilo ship setup URL`")]
    NotSetUp,
    #[error("the store has format {0}, and this release reads up to {max}; upgrade Sigilo", max = super::FORMAT)]
    Newer(i32),
    #[error(
        "the store has no fork with the branch number {0}; `sigilo verify --from URL` lists them"
    )]
    NoSuchFork(i32),
    #[error("the store and the ledger disagree on what follows event {0}; run `sigilo verify`")]
    OutOfStep(u64),
    #[error("this machine's clock is {0} hours ahead of the store's, so too much would be erased")]
    ClockAhead(i64),
    #[error("{}", described(.0))]
    Database(tokio_postgres::Error),
    #[error(transparent)]
    Ledger(#[from] sigilo_ledger::Error),
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.code() {
            Some(&SqlState::INVALID_SCHEMA_NAME) => Self::NotSetUp,
            _ => Self::Database(error),
        }
    }
}

impl From<Error> for sigilo_ledger::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Ledger(error) => error,
            _ => Self::Remote(error.into()),
        }
    }
}

/// The server's detail is left out, since it may quote a row.
fn described(error: &tokio_postgres::Error) -> String {
    let text =
        error.as_db_error().map_or_else(|| sigilo_core::causes(error), |it| it.message().into());
    let remedy = match error.code() {
        Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
            "; shipping takes the role sigilo_shipper, reading sigilo_reader, and the rest the store's owner"
        }
        Some(&SqlState::TOO_MANY_CONNECTIONS) => "; each busy host takes one of max_connections",
        _ if text.contains("password missing") => "; put it in PGPASSWORD or ~/.pgpass",
        _ if text.contains("UnknownIssuer") || text.contains("CaUsedAsEndEntity") => {
            "; name the server's authority, or its self-signed certificate, with ?sslrootcert=FILE"
        }
        _ if text.contains("UnsupportedCertVersion") => {
            "; the server's certificate must be of version 3, as one with a subjectAltName is"
        }
        _ if text.contains("not valid for") => {
            "; the server's certificate needs this host's name as a subjectAltName, unless sslmode is verify-ca"
        }
        _ if text.contains("does not support TLS") => "; turn ssl on there",
        _ => "",
    };
    format!("PostgreSQL: {text}{remedy}")
}
