use std::io;
use std::path::PathBuf;

/// Why the home, a key or the configuration could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("there is no home directory to keep state in; set SIGILO_HOME")]
    NoHome,
    #[error(transparent)]
    Io(#[from] IoError),
    #[error("{}, line {line}: {problem}", path.display())]
    Config { path: PathBuf, line: usize, problem: String },
    /// A bad setting that did not come from the file.
    #[error("{0}")]
    Setting(String),
    /// A setting that neither the file nor the environment gives.
    #[error("{0}")]
    Unset(String),
    #[error("{} is too short to be a key: it needs 32 characters or more, as from `openssl rand -hex 32`", path.display())]
    ShortKey { path: PathBuf },
}

/// A failed system call, with what was being done and to which file.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}", path.display())]
pub struct IoError {
    pub action: &'static str,
    pub path: PathBuf,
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
