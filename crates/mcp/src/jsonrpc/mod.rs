//! JSON-RPC messages, read strictly and in place.

mod check;
mod id;
mod json;

use std::borrow::Cow;

use bytes::Bytes;
use serde_json::{Value, json};

pub use id::Id;
pub use json::{Json, Object, folded};

/// Of one message or batch.
pub const MOST_BYTES: usize = 64 << 20;
pub const MOST_DEPTH: usize = 120;
/// Parts of a message are read into trees, where `0` takes 32 bytes and `{"a":0}` takes 700.
const MOST_VALUES: usize = 4_000_000;
const MOST_OBJECTS: usize = 500_000;

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;

/// Why a message does not pass. It never quotes the message.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("it is not JSON")]
    Syntax,
    #[error("it is not UTF-8")]
    Encoding,
    #[error("an object has the same key twice")]
    DuplicateKey,
    #[error("a key differs only in case from another, or from one of the protocol")]
    LookalikeKey,
    #[error("it is nested more than {MOST_DEPTH} deep")]
    TooDeep,
    #[error("it is larger than {} MiB", MOST_BYTES >> 20)]
    TooLarge,
    #[error("it holds more than {MOST_VALUES} values or {MOST_OBJECTS} objects")]
    TooMany,
    #[error("it is not a JSON-RPC request, notification or response")]
    Shape,
}

/// What a transport needs to know of a message to route it.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Kind {
    Request {
        id: Id,
        method: Box<str>,
    },
    Notification {
        method: Box<str>,
    },
    /// An error has no id if the request had none that could be read.
    Response {
        id: Option<Id>,
    },
}

#[derive(Debug)]
pub struct Message<'a> {
    pub json: Json<'a>,
    pub kind: Kind,
    /// Its `params` or `result`.
    pub content: Option<Json<'a>>,
    /// The members of that.
    pub body: Object<'a>,
    pub error: Option<Json<'a>>,
}

impl Kind {
    pub fn request_id(&self) -> Option<&Id> {
        if let Self::Request { id, .. } = self { Some(id) } else { None }
    }
}

impl<'a> Message<'a> {
    pub fn of(json: Json<'a>) -> Result<Self, Fault> {
        let envelope = json.object().ok_or(Fault::Shape)?;
        if envelope.has_lookalike(&["id", "method", "params", "result", "error"]) {
            return Err(Fault::LookalikeKey);
        }
        envelope.text("jsonrpc").filter(|version| version == "2.0").ok_or(Fault::Shape)?;
        let present = |key| envelope.get(key).filter(|value| !value.is_null());
        let id = present("id").map(|id| Id::of(id).ok_or(Fault::Shape)).transpose()?;
        let (result, error) = (present("result"), present("error"));
        let (kind, body) = match (present("method"), result, error) {
            (Some(method), None, None) => {
                let method = method.as_str().ok_or(Fault::Shape)?.into();
                let kind = match id {
                    Some(id) => Kind::Request { id, method },
                    None => Kind::Notification { method },
                };
                (kind, present("params"))
            }
            (None, None, Some(_)) => (Kind::Response { id }, None),
            (None, _, None) if id.is_some() && envelope.get("result").is_some() => {
                (Kind::Response { id }, result)
            }
            _ => return Err(Fault::Shape),
        };
        Ok(Self {
            json,
            kind,
            content: body,
            body: body.and_then(Json::object).unwrap_or_default(),
            error,
        })
    }
}

/// The requests and responses that a refused text seems to hold, so that nobody is left waiting for it.
pub fn salvage(bytes: &[u8]) -> Vec<Kind> {
    let text = String::from_utf8_lossy(bytes);
    let json = Json::unchecked(text.trim_start_matches('\u{feff}'));
    let parts = json.elements().map_or_else(|| vec![json], |all| all.take(MOST_OBJECTS).collect());
    let mut kinds = Vec::new();
    for envelope in parts.into_iter().filter_map(Json::object) {
        let named = |name: &'static str| {
            envelope.iter().filter(move |(key, _)| key.eq_ignore_ascii_case(name))
        };
        // A line of a JSON log may well have an `id`.
        if named("jsonrpc").chain(named("params")).chain(named("result")).next().is_none() {
            continue;
        }
        let is_answer = named("result").chain(named("error")).any(|(_, value)| !value.is_null());
        let method = named("method").next().filter(|_| !is_answer);
        let method = method.map(|(_, method)| method.as_str().unwrap_or(Cow::Borrowed("")));
        // With two ids, either may be the one that is awaited.
        kinds.extend(named("id").filter_map(|(_, id)| Id::of(id)).take(2).map(
            |id| match &method {
                Some(method) => Kind::Request { id, method: method.as_ref().into() },
                None => Kind::Response { id: Some(id) },
            },
        ));
    }
    kinds.dedup();
    kinds
}

pub fn request(id: &Id, method: &str, params: &Value) -> Bytes {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":{params}}}"#, json!(method)).into()
}

pub fn notification(method: &str, params: &Value) -> Bytes {
    format!(r#"{{"jsonrpc":"2.0","method":{},"params":{params}}}"#, json!(method)).into()
}

pub fn result(id: &Id, result: &Value) -> Bytes {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#).into()
}

pub fn error(id: Option<&Id>, code: i32, message: &str) -> Bytes {
    let id = id.map_or_else(|| "null".into(), Id::to_string);
    let error = json!({"code": code, "message": message});
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#).into()
}

#[cfg(test)]
mod tests;
