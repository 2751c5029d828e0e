//! A formatter with the output of tracing-subscriber's own, fast enough to pay for the masking.

mod clock;
mod escape;
pub(crate) mod json;
mod layer;
mod scalar;
pub(crate) mod text;

use std::borrow::Cow;

pub use self::layer::FormatLayer;
use crate::Error;
use crate::builder::variable;

/// The shape of a log line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// As `tracing_subscriber::fmt()` writes it.
    #[default]
    Text,
    /// As `tracing_subscriber::fmt().json()` writes it.
    Json,
}

impl Format {
    pub(crate) fn from_env() -> Result<Option<Self>, Error> {
        match variable("SIGILO_LOG_FORMAT").map(|name| name.to_ascii_lowercase()).as_deref() {
            None => Ok(None),
            Some("text") => Ok(Some(Self::Text)),
            Some("json") => Ok(Some(Self::Json)),
            Some(_) => Err(Error::Format),
        }
    }
}

/// A panic, already masked.
pub(crate) struct Panic<'a> {
    pub(crate) thread: Cow<'a, str>,
    pub(crate) message: Cow<'a, str>,
    pub(crate) location: String,
    pub(crate) backtrace: Option<String>,
}

/// An event, already masked.
struct Line<'a> {
    level: tracing_core::Level,
    target: &'a str,
    fields: &'a crate::mask::Fields,
}
