//! A remote server's URL and the operator's headers for it.

use std::fmt;

use hyper::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::Url;

use crate::clients;

#[derive(Clone)]
pub struct Target {
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
}

/// None of these quotes a URL or a header's value, where secrets sit.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TargetError {
    #[error("the URL is not valid ({0}); write it like https://example.com/mcp")]
    Url(String),
    #[error("a header is not written as `Name: value`")]
    HeaderName,
    #[error("the value of the header {0} has a line break or another control character")]
    HeaderValue(HeaderName),
    #[error("the environment variable {0} is empty or not set")]
    Unset(String),
}

impl Target {
    /// Each header is `Name: value`. A `${NAME}` in a value or in the URL is looked up with `variable`.
    pub fn new(
        url: &str,
        headers: impl IntoIterator<Item: AsRef<str>>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, TargetError> {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let expand = |text: &str| clients::expand(text, variable).map_err(TargetError::Unset);
        let url = Url::parse(&expand(url)?).map_err(|error| TargetError::Url(error.to_string()))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(TargetError::Url("it is neither http nor https".into()));
        }
        let mut target = Self { url, headers: HeaderMap::new() };
        for header in headers {
            let (name, value) = header.as_ref().split_once(':').ok_or(TargetError::HeaderName)?;
            let name: HeaderName = name.trim().parse().map_err(|_| TargetError::HeaderName)?;
            let mut value = HeaderValue::from_str(expand(value)?.trim())
                .map_err(|_| TargetError::HeaderValue(name.clone()))?;
            value.set_sensitive(true);
            target.headers.append(name, value);
        }
        Ok(target)
    }

    /// Scheme, host and port, without the parts of a URL that hold keys.
    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Target").field(&self.origin()).finish()
    }
}
