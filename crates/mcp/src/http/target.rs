//! A remote server's URL and the operator's headers for it.

use std::fmt;

use hyper::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::Url;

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
    #[error("a `${{` does not start a variable; write it like ${{TOKEN}}")]
    Placeholder,
}

impl Target {
    /// Each header is `Name: value`. A `${NAME}` in a value or in the URL is looked up with `variable`.
    pub fn new(
        url: &str,
        headers: impl IntoIterator<Item: AsRef<str>>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, TargetError> {
        let url = Url::parse(&expand(url, &variable)?)
            .map_err(|error| TargetError::Url(error.to_string()))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(TargetError::Url("it is neither http nor https".into()));
        }
        let mut target = Self { url, headers: HeaderMap::new() };
        for header in headers {
            let (name, value) = header.as_ref().split_once(':').ok_or(TargetError::HeaderName)?;
            let name: HeaderName = name.trim().parse().map_err(|_| TargetError::HeaderName)?;
            let mut value = HeaderValue::from_str(expand(value, &variable)?.trim())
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

/// Fills in `${NAME}`, and the `${env:NAME}` and `${NAME:-default}` of clients' configs.
pub fn expand(
    text: &str,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<String, TargetError> {
    let mut pieces = text.split("${");
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (inside, rest) = piece.split_once('}').ok_or(TargetError::Placeholder)?;
        let (name, default) = match inside.split_once(":-") {
            Some((name, default)) => (name, Some(default.to_owned())),
            None => (inside, None),
        };
        let name = name.strip_prefix("env:").unwrap_or(name);
        if name.is_empty() || name.contains(['=', '\0']) {
            return Err(TargetError::Placeholder);
        }
        let value = variable(name).filter(|value| !value.is_empty()).or(default);
        out += &value.ok_or_else(|| TargetError::Unset(name.to_owned()))?;
        out += rest;
    }
    Ok(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_once_and_names_what_is_missing() {
        let variable = |name: &str| (name == "A").then(|| "${B}".to_owned());
        for (text, expected) in [
            ("$A ${A}-${env:A}}", Ok("$A ${B}-${B}}".to_owned())),
            ("${B:-none}", Ok("none".to_owned())),
            ("${B}", Err(TargetError::Unset("B".into()))),
            ("${A", Err(TargetError::Placeholder)),
        ] {
            assert_eq!(expand(text, variable), expected, "{text}");
        }
    }
}
