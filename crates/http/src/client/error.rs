//! An error that is safe with any logger: what it says was masked when it was made, and it has no source.

use std::error::Error as StdError;
use std::{fmt, iter};

use reqwest::StatusCode;
use sigilo_core::causes;
use sigilo_redact::Redactor;

use crate::mask::printable;
use crate::{Refusal, masked_url};

/// Why a client could not be built, or a request failed. It is safe to log: URLs and bodies in it are masked, and it
/// has no source that could reveal them.
pub struct Error(Box<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    url: Option<String>,
    refusal: Option<Refusal>,
    status: Option<(StatusCode, String)>,
}

/// The sort of failure that an [`Error`] is, to branch on.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The client could not be built.
    Setup,
    /// The policy said no; see [`Error::refusal`].
    Refused,
    /// A header, query or body could not be made.
    Request,
    /// No connection could be made, or the TLS handshake failed.
    Connect,
    /// Time ran out while connecting, waiting for the response or reading its body.
    Timeout,
    /// The connection broke, or the answer was not HTTP.
    Transport,
    /// There were too many redirects.
    Redirect,
    /// From [`Response::error_for_status`](crate::Response::error_for_status).
    Status,
    /// The response's body is over [`max_body_bytes`](crate::ClientBuilder::max_body_bytes), as sent or decompressed.
    TooLarge,
    /// The body is not the gzip or the JSON that it should be.
    Decode,
}

impl Error {
    /// The sort of failure. Branch on this rather than on the message.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Why the policy said no. `None` unless the kind is [`ErrorKind::Refused`].
    pub fn refusal(&self) -> Option<&Refusal> {
        self.0.refusal.as_ref()
    }

    /// Whether the kind is [`ErrorKind::Timeout`].
    pub fn is_timeout(&self) -> bool {
        self.kind() == ErrorKind::Timeout
    }

    /// The 4xx or 5xx that the server answered. `None` unless the kind is [`ErrorKind::Status`].
    pub fn status(&self) -> Option<StatusCode> {
        self.0.status.as_ref().map(|(status, _)| *status)
    }

    /// The start of a failed status's body, masked.
    pub fn body(&self) -> Option<&str> {
        self.0.status.as_ref().map(|(_, body)| body.as_str())
    }

    /// Masked. After a redirect it is where that led.
    pub fn url(&self) -> Option<&str> {
        self.0.url.as_deref()
    }

    /// `message` must hold nothing from outside.
    pub(super) fn new(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Details { kind, message, url: None, refusal: None, status: None }))
    }

    pub(super) fn at(mut self, redactor: &Redactor, url: &str) -> Self {
        self.0.url = Some(printable(&masked_url(redactor, url)));
        self
    }

    pub(super) fn setup(error: &(dyn StdError + 'static)) -> Self {
        Self::new(ErrorKind::Setup, causes(error))
    }

    pub(super) fn refused(refusal: Refusal) -> Self {
        let mut error = Self::new(ErrorKind::Refused, format!("refused: {refusal}"));
        error.0.refusal = Some(refusal);
        error
    }

    pub(super) fn failed_status(status: StatusCode, masked_body: String) -> Self {
        let body = (!masked_body.is_empty()).then(|| format!(": {}", printable(&masked_body)));
        let message = format!("answered {status}{}", body.unwrap_or_default());
        let mut error = Self::new(ErrorKind::Status, message);
        error.0.status = Some((status, masked_body));
        error
    }

    pub(super) fn of_reqwest(redactor: &Redactor, error: reqwest::Error) -> Self {
        let error = error.without_url();
        let mut chain = iter::successors(error.source(), |&cause| cause.source());
        if let Some(refusal) = chain.find_map(|cause| cause.downcast_ref::<Refusal>()) {
            return Self::refused(refusal.clone());
        }
        let kind = match &error {
            error if error.is_timeout() => ErrorKind::Timeout,
            error if error.is_connect() => ErrorKind::Connect,
            error if error.is_builder() => ErrorKind::Request,
            _ => ErrorKind::Transport,
        };
        // TLS errors quote the host.
        let message = crate::mask::masked_dotted(redactor, &causes(&error));
        Self::new(kind, printable(&message))
    }

    /// serde quotes the value that it did not expect, without the key that would have it masked.
    pub(super) fn of_json(error: &serde_json::Error) -> Self {
        let message = error.to_string();
        let problem = match error.is_data() && !message.starts_with("missing field") {
            true => {
                format!("an unexpected value at line {} column {}", error.line(), error.column())
            }
            false => message,
        };
        Self::new(ErrorKind::Decode, format!("the body is not the JSON asked for: {problem}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.url() {
            Some(url) => write!(out, "{url} - {}", self.0.message),
            None => out.write_str(&self.0.message),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}({self})", self.kind())
    }
}

impl StdError for Error {}
