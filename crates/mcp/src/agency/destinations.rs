//! Whether a call points its tool at a cloud's metadata service. Nothing is resolved or dialled.

use std::collections::HashSet;

use serde_json::Value;
use sigilo_core::metadata;
use url::{Host, Url};

use super::words::LISTS;
use crate::review::{InputKind, inputs};

/// The names of a tool's URL and host arguments, at whatever depth.
#[derive(Clone, Debug)]
pub struct Destinations(HashSet<String>);

impl Destinations {
    pub fn of(tool: &Value) -> Self {
        let remote = inputs(tool).into_iter().filter(|input| input.kind != InputKind::Path);
        Self(remote.filter_map(|input| Some(input.argument.rsplit('.').next()?.into())).collect())
    }

    pub fn reach_metadata(&self, name: &str, value: &Value) -> bool {
        match value {
            Value::Object(members) => {
                members.iter().any(|(name, value)| self.reach_metadata(name, value))
            }
            Value::Array(items) => items.iter().any(|item| self.reach_metadata(name, item)),
            Value::String(text) if self.0.contains(name) => names_metadata(text),
            // The bare word is a host name too, but hardly in `target`.
            Value::String(text) => {
                suggests_destination(name) && text != "metadata" && names_metadata(text)
            }
            Value::Number(number) => self.0.contains(name) && names_metadata(&number.to_string()),
            _ => false,
        }
    }
}

fn suggests_destination(name: &str) -> bool {
    let ends_with = |name: &[u8], ending: &String| {
        let start = name.len().checked_sub(ending.len());
        start.is_some_and(|start| name[start..].eq_ignore_ascii_case(ending.as_bytes()))
    };
    let names = [name, name.trim_end_matches('s')].map(str::as_bytes);
    LISTS
        .arguments
        .destinations
        .0
        .iter()
        .any(|ending| names.iter().any(|name| ends_with(name, ending)))
}

fn names_metadata(text: &str) -> bool {
    let text = text.trim();
    let is_list = text.contains([',', ' ', '\n']);
    let mut items =
        text.split([',', ' ', '\n']).filter(|item| is_list && item.contains(['.', ':']));
    !text.starts_with("data:") && (is_metadata(text) || items.any(is_metadata))
}

/// Parsers disagree on odd URLs, so each reading that a server might take is tried.
fn is_metadata(text: &str) -> bool {
    let text = text.split(['?', '#']).next().unwrap_or_default();
    let address = text.trim_start_matches('[').split(['%', ']']).next().unwrap_or_default();
    if address.parse().is_ok_and(metadata::is_address) {
        return true;
    }
    // With any scheme, as in `view-source:http://` or `gopher://`, or with none.
    let rest = text
        .split_once("://")
        .filter(|(scheme, _)| !scheme.contains('/'))
        .map_or(text, |(_, rest)| rest);
    let as_http = format!("http://{rest}");
    let without_zone =
        || Some(format!("{}]", as_http.split_once('%').filter(|(host, _)| host.contains('['))?.0));
    has_metadata_host(text)
        || has_metadata_host(&as_http)
        || as_http.contains('\\') && has_metadata_host(&as_http.replace('\\', "%5C"))
        || without_zone().is_some_and(|url| has_metadata_host(&url))
}

fn has_metadata_host(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => metadata::is_name(name),
        Some(Host::Ipv4(address)) => metadata::is_address(address.into()),
        Some(Host::Ipv6(address)) => metadata::is_address(address.into()),
        None => false,
    })
}
