//! The headers that repeat parts of a request's body, from revision 2026-07-28 on.

use std::collections::HashMap;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use hyper::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use super::outline::Outline;

pub const VERSION: &str = "mcp-protocol-version";
const METHOD: &str = "mcp-method";
const NAME: &str = "mcp-name";
const MOST_TOOLS: usize = 10_000;

/// For each tool, the arguments that it wants repeated: their path and their header.
#[derive(Debug, Default)]
pub struct Mirrors(HashMap<String, Vec<(Vec<String>, HeaderName)>>);

impl Mirrors {
    /// Takes the answer to a `tools/list`.
    pub fn learn(&mut self, response: &Value) {
        for tool in response["result"]["tools"].as_array().into_iter().flatten() {
            let Some(name) = tool["name"].as_str() else { continue };
            let mut found = Vec::new();
            collect(&tool["inputSchema"], &mut Vec::new(), &mut found);
            self.0.remove(name);
            if !found.is_empty() && self.0.len() < MOST_TOOLS {
                self.0.insert(name.to_owned(), found);
            }
        }
    }

    /// Empty for a message of an earlier revision.
    pub fn headers(&self, outline: &Outline, body: &[u8]) -> HeaderMap {
        let mut headers = HeaderMap::new();
        for (name, text) in standard(outline) {
            headers.extend(encode(text).map(|value| (HeaderName::from_static(name), value)));
        }
        let wanted = outline.name.as_ref().and_then(|name| self.0.get(name));
        if let Some(wanted) = wanted.filter(|_| !headers.is_empty() && outline.is("tools/call")) {
            let call: Value = serde_json::from_slice(body).unwrap_or_default();
            for (path, name) in wanted {
                let text = match path.iter().fold(&call["params"]["arguments"], |at, key| &at[key])
                {
                    Value::String(text) => text.clone(),
                    other @ (Value::Bool(_) | Value::Number(_)) => other.to_string(),
                    _ => continue,
                };
                headers.extend(encode(&text).map(|value| (name.clone(), value)));
            }
        }
        headers
    }
}

/// The first required header that is missing or disagrees with the body.
pub fn mismatch(outline: &Outline, headers: &HeaderMap) -> Option<&'static str> {
    outline.request_id()?;
    let agrees = |name: &str, text: &str| {
        let mut values = headers.get_all(name).iter();
        values.next().and_then(decode).is_some_and(|value| value == text.as_bytes())
            && values.next().is_none()
    };
    standard(outline).into_iter().find(|(name, text)| !agrees(name, text)).map(|(name, _)| name)
}

fn standard(outline: &Outline) -> Vec<(&'static str, &str)> {
    let (Some(version), Some(method)) = (outline.version.as_deref(), outline.method()) else {
        return Vec::new();
    };
    let name = outline.name.as_deref();
    [(VERSION, version), (METHOD, method)]
        .into_iter()
        .chain(name.map(|name| (NAME, name)))
        .collect()
}

/// The JSON parser has bounded the depth.
fn collect(schema: &Value, path: &mut Vec<String>, found: &mut Vec<(Vec<String>, HeaderName)>) {
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        path.push(key.clone());
        let name = property["x-mcp-header"].as_str().filter(|name| !name.is_empty());
        let name = name.and_then(|name| format!("mcp-param-{name}").parse().ok());
        found.extend(name.map(|name| (path.clone(), name)));
        collect(property, path, found);
        path.pop();
    }
}

fn encode(text: &str) -> Option<HeaderValue> {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && encoded_part(text.as_bytes()).is_none();
    match is_plain {
        true => text.parse().ok(),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(text)).parse().ok(),
    }
}

fn decode(value: &HeaderValue) -> Option<Vec<u8>> {
    match encoded_part(value.as_bytes()) {
        Some(part) => BASE64_STANDARD.decode(part).ok(),
        None => Some(value.as_bytes().to_vec()),
    }
}

fn encoded_part(value: &[u8]) -> Option<&[u8]> {
    value.strip_prefix(b"=?base64?")?.strip_suffix(b"?=")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_as_visible_ascii() {
        let mut random = fastrand::Rng::with_seed(6);
        let parts = ["=?base64?", "?=", " ", "\t", "\r\n", "ção", "a", "QQ=="];
        for _ in 0..2000 {
            let text: String =
                (0..random.usize(..5)).map(|_| parts[random.usize(..parts.len())]).collect();
            let value = encode(&text).unwrap();
            assert_eq!(value.to_str().unwrap().trim().as_bytes(), value.as_bytes());
            assert_eq!(decode(&value).unwrap(), text.as_bytes());
        }
    }
}
