use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use sigilo_core::{IoError, Lost};
use sigilo_egress::capture::CaptureError;
use sigilo_egress::{BaselineError, Endpoint, SyntaxError};

/// Why a monitor could not start or go on, or a baseline could not be changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the baseline {} does not exist; `sigilo watch --learn` makes one", .0.display())]
    NoBaseline(PathBuf),
    #[error("no entry matches {0}; `sigilo baseline show` lists them")]
    NoEntry(Endpoint),
    #[error(
        "the baseline was not changed, since the change could not be recorded; set SIGILO_HOME to a folder that can \
         be written"
    )]
    Unrecorded(#[source] Box<Error>),
    #[error(
        "cannot tell who is learning; mend or delete learning.txt in SIGILO_HOME, which reopens learning for nobody \
         who has entries"
    )]
    Terms(#[source] BaselineError),
    #[error(
        "name one agent with --agent, or one of its servers with --server too; `learn_for` must not be 0"
    )]
    CannotLearn,
    #[error(
        "it has had its term, or was locked; `sigilo baseline status` says which, and `accept` adds endpoints"
    )]
    HadTerm,
    #[error("--from {} is no folder that you may read", .0.display())]
    NoOtherHome(PathBuf),
    #[error("cannot use `open` in [watch]")]
    OpenServer(#[source] SyntaxError),
    #[error("the ledger lacks part of this run; check the disk that holds SIGILO_HOME")]
    PartlyRecorded(#[source] Lost),
    #[error("the ledger lacks the proxy's last events; is its output being read?")]
    ProxyStalled,
    #[error("cannot write the output")]
    Output(#[source] io::Error),
    #[error("cannot listen at {0}; try another")]
    Listen(SocketAddr, #[source] io::Error),
    #[error("cannot serve metrics on {0}")]
    Metrics(SocketAddr, #[source] io::Error),
    #[error("cannot start the proxy")]
    Proxy(#[source] io::Error),
    #[error(transparent)]
    Capture(#[from] CaptureError),
    #[error(transparent)]
    Baseline(#[from] BaselineError),
    #[error(transparent)]
    Ledger(#[from] sigilo_ledger::Error),
    #[error(transparent)]
    Lost(#[from] Lost),
    #[error(transparent)]
    Io(#[from] IoError),
}

impl Error {
    pub(crate) fn unrecorded(cause: impl Into<Self>) -> Self {
        Self::Unrecorded(Box::new(cause.into()))
    }
}
