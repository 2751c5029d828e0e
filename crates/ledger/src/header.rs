use std::borrow::Cow;

use jiff::Timestamp;
use serde::Deserialize;

/// The fields that every event has, read without building the rest.
#[derive(Deserialize)]
pub(crate) struct Header<'a> {
    #[serde(rename = "sigilo")]
    pub version: u32,
    pub time: Timestamp,
    #[serde(rename = "type")]
    pub kind: &'a str,
    #[serde(borrow)]
    pub agent: Option<Text<'a>>,
    #[serde(borrow)]
    pub server: Option<Text<'a>>,
    #[serde(borrow)]
    pub run: Option<Text<'a>>,
    pub known_as: Option<String>,
    #[serde(default)]
    pub refers_to: Vec<String>,
    pub keep_until: Option<Timestamp>,
}

/// Borrows unless the JSON has escapes. Serde does that for a `Cow` only when it is not inside an `Option`.
#[derive(Deserialize)]
pub(crate) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl<'a> Header<'a> {
    pub fn of(event: &'a [u8]) -> Option<Self> {
        serde_json::from_slice(event).ok()
    }

    /// The `time` and `type` of an event as [`Event`](sigilo_core::event::Event) writes them: first, and unescaped.
    pub fn time_and_kind(event: &[u8]) -> Option<(Timestamp, &[u8])> {
        let mut strings = event.split(|&byte| byte == b'"').skip(3).step_by(2);
        let (b"time", time, b"type", kind) =
            (strings.next()?, strings.next()?, strings.next()?, strings.next()?)
        else {
            return None;
        };
        Some((jiff::fmt::temporal::DateTimeParser::new().parse_timestamp(time).ok()?, kind))
    }
}
