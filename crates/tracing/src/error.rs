use std::io::{self, Write};
use std::iter;

use crate::mask::Masker;
pub(crate) use sigilo_core::causes;

/// Why logging could not be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// `sigilo.toml`, a rule in it or the key for tokens could not be used.
    #[error(transparent)]
    Config(#[from] sigilo_core::Error),
    /// `SIGILO_LOG_FORMAT` is set to something other than `text` or `json`.
    #[error("SIGILO_LOG_FORMAT must be `text` or `json`")]
    Format,
    /// The process already has a global `tracing` subscriber, which cannot be replaced or masked afterwards.
    #[error("a global subscriber is already set; pass it to `init_with` instead of installing it")]
    SubscriberAlreadySet,
    /// The process already has a logger for the `log` crate, whose records would go unmasked.
    #[error("another `log` logger is already set, and its records are not masked; remove it")]
    LoggerAlreadySet,
}

/// Stops start-up: running on with fewer rules than the user asked for would leak.
#[track_caller]
pub(crate) fn or_stop<T>(result: Result<T, Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("sigilo: cannot set up logging: {}", causes(&error)),
    }
}

/// Tells the operator of trouble, in one write so that no log line lands inside it.
pub(crate) fn warn(masker: &Masker, message: &str) {
    // `eprintln!` would panic if stderr is what failed.
    let _ = io::stderr().write_all(format!("sigilo: {}\n", masker.plain_text(message)).as_bytes());
}

/// An error and then its sources. The limit ends a chain that loops.
pub(crate) fn chain<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    iter::successors(Some(error), |error| error.source()).take(128)
}
