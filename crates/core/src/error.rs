use std::io;
use std::path::PathBuf;

/// Why the home, a key or the configuration could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// `SIGILO_HOME` is not set, and the account has no home directory to fall back on.
    #[error("there is no home directory to keep state in; set SIGILO_HOME")]
    NoHome,
    /// A file or directory could not be read, written or made.
    #[error(transparent)]
    Io(#[from] IoError),
    /// The configuration file is not valid TOML, or holds a bad setting.
    #[error("{}, line {line}: {problem}", path.display())]
    Config {
        /// The file that was read.
        path: PathBuf,
        /// The line of the fault, counted from 1. It is also 1 where the place is not known.
        line: usize,
        /// What is wrong, in words for the file's author.
        problem: String,
    },
    /// A bad setting that did not come from the file.
    #[error("{0}")]
    Setting(String),
    /// A setting that neither the file nor the environment gives.
    #[error("{0}")]
    Unset(String),
    /// A key that the home has used is gone. Nothing makes a new one unasked.
    #[error("{} is missing, though this home has used it; put it back, or replace it with `{remedy}`", path.display())]
    MissingKey {
        /// The key's file.
        path: PathBuf,
        /// The command that makes a new key.
        remedy: &'static str,
    },
    /// A key's file holds under 32 bytes of secret.
    #[error("{} is too short to be a key: it needs 32 characters or more, as from `openssl rand -hex 32`", path.display())]
    ShortKey {
        /// The key's file.
        path: PathBuf,
    },
}

/// A failed system call, with what was being done and to which file.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}", path.display())]
pub struct IoError {
    /// The words that follow "cannot" in the message, such as `read` or `create`.
    pub action: &'static str,
    /// The file or directory that was acted on. It is not masked.
    pub path: PathBuf,
    /// The system's own error. The message leaves it out; [`causes`] prints both.
    pub source: io::Error,
}

impl IoError {
    /// For `map_err`: `fs::read(path).map_err(IoError::on("read", path))?`.
    pub fn on(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self { action, path: path.into(), source }
    }
}

/// An error and its sources, on one line. The limit ends a chain that loops.
pub fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source()).take(128);
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
