//! The journal's entries, as `journalctl` prints them in JSON and in its export format.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::ops::Range;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::envelope::{Around, Envelope, Spelling, keep_line_count, number, parse};
use super::masked::Masked;
use super::notary::Notary;
use crate::text::holds_packed;

const MESSAGE: &str = "MESSAGE";
/// journald refuses a longer name.
const MAX_NAME: usize = 64;

/// What says whose message an entry has, and whether it is whole.
#[derive(Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
struct Entry<'a> {
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    #[serde(rename = "_PID")]
    pid: Option<&'a str>,
    #[serde(rename = "_LINE_BREAK")]
    line_break: Option<&'a str>,
    priority: Option<&'a str>,
    container_id: Option<&'a str>,
    container_partial_message: Option<&'a str>,
}

/// One field of an exported entry: `NAME=value`, or the name, a line feed, a length of eight bytes and the value.
struct Field<'a> {
    name: &'a str,
    value: &'a [u8],
    spelling: Spelling,
    /// With the final line feed.
    length: usize,
}

enum Unread {
    Unfinished,
    NoField,
}

impl Entry<'_> {
    /// One daemon logs for every container, and only the priority tells stdout from stderr.
    fn writer(&self) -> impl Hash {
        (self.pid, self.container_id.map(|id| (id, self.priority)))
    }

    fn is_whole_line(&self) -> bool {
        self.line_break != Some("line-max") && self.container_partial_message != Some("true")
    }
}

pub(super) fn open_json(entry: &[u8]) -> Option<Envelope<'_>> {
    let fields: Entry<'_> = parse(entry)?;
    Some(Envelope {
        implies_line_end: fields.is_whole_line(),
        ..Envelope::json(entry, fields.message?, fields.writer())?
    })
}

/// The entry with the values masked that JSON holds as lists of bytes, or `None` if that changes nothing. A message
/// that is text is left to its writer.
pub(super) fn mask_byte_lists(
    entry: &[u8],
    notary: &mut Notary,
    found: &mut Masked,
) -> Option<Vec<u8>> {
    let mut lists = memchr::memchr_iter(b'[', entry);
    lists.find(|&at| entry[..at].trim_ascii_end().ends_with(b":"))?;
    let mut changes: Vec<(Range<usize>, Vec<u8>)> = Vec::new();
    for (name, value) in parse::<BTreeMap<&str, &RawValue>>(entry)? {
        let as_bytes = |value: &RawValue| serde_json::from_str::<Vec<u8>>(value.get()).ok();
        // A field that is repeated has a list of its values.
        let values = match as_bytes(value) {
            Some(bytes) if name == MESSAGE && !holds_packed(&bytes) => continue,
            Some(_) => vec![value],
            None => serde_json::from_str(value.get()).unwrap_or_default(),
        };
        for value in values {
            let Some(bytes) = as_bytes(value) else { continue };
            let field = notary.redactor.field(name);
            if let Cow::Owned(masked) = notary.mask_bytes(field, &bytes, found) {
                let (spelled, mut written) = (value.get().as_bytes(), Vec::new());
                Spelling::JsonString.write(&masked, &mut written);
                keep_line_count(spelled, &mut written);
                let start = entry.element_offset(&spelled[0])?;
                changes.push((start..start + spelled.len(), written));
            }
        }
    }
    changes.sort_by_key(|(place, _)| place.start);
    let mut masked = (!changes.is_empty()).then(|| entry.to_vec())?;
    for (place, written) in changes.into_iter().rev() {
        masked.splice(place, written);
    }
    Some(masked)
}

/// The length of the exported entry that `text` starts with, as far as it is sound. `None` if more may follow.
pub(super) fn exported_length(text: &[u8], is_last: bool) -> Option<usize> {
    let mut length = 0;
    loop {
        match field(&text[length..]) {
            Ok(field) => length += field.length,
            Err(Unread::Unfinished) if !is_last => return None,
            Err(_) => return Some(length + usize::from(text.get(length) == Some(&b'\n'))),
        }
    }
}

/// The entry with every field masked but its message, and the envelope of that. Each field is masked by itself, so
/// that no mask can take a name or a length with it.
pub(super) fn open_exported<'a>(
    entry: &'a [u8],
    notary: &mut Notary,
    found: &mut Masked,
) -> (Vec<u8>, Envelope<'a>) {
    let (mut fields, mut rest) = (Vec::new(), entry);
    while let Ok(field) = field(rest) {
        rest = &rest[field.length..];
        fields.push(field);
    }
    let text = |name| str::from_utf8(fields.iter().find(|field| field.name == name)?.value).ok();
    let about = Entry {
        message: None,
        pid: text("_PID"),
        line_break: text("_LINE_BREAK"),
        priority: text("PRIORITY"),
        container_id: text("CONTAINER_ID"),
        container_partial_message: text("CONTAINER_PARTIAL_MESSAGE"),
    };
    let time = text("__REALTIME_TIMESTAMP").and_then(|time| time.parse().ok());
    let time = time.and_then(|time| Timestamp::from_microsecond(time).ok());
    let message = fields.iter().position(|it| it.name == MESSAGE && !holds_packed(it.value));
    let meanings = notary.redactor.fields(&fields.iter().map(|it| it.name).collect::<Vec<_>>());
    let mut envelope = Envelope { time, ..Envelope::none(&[]) };
    let mut masked = Vec::with_capacity(entry.len());
    for (place, (field, meaning)) in fields.iter().zip(meanings).enumerate() {
        masked.extend_from_slice(field.name.as_bytes());
        masked.push(if field.spelling == Spelling::Sized { b'\n' } else { b'=' });
        let start = masked.len();
        if Some(place) == message || field.is_address() {
            field.spelling.write(field.value, &mut masked);
        } else {
            field.spelling.write(&notary.mask_bytes(meaning, field.value, found), &mut masked);
        }
        if Some(place) == message {
            envelope = Envelope {
                writer: number(about.writer()),
                place: start..masked.len(),
                spelling: field.spelling,
                message: field.value.into(),
                implies_line_end: about.is_whole_line(),
                around: Around::Nothing,
                time,
            };
        }
        masked.push(b'\n');
    }
    masked.extend_from_slice(rest);
    (masked, envelope)
}

fn field(text: &[u8]) -> Result<Field<'_>, Unread> {
    let is_name_byte = |byte: &&u8| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_');
    let (name, rest) = text.split_at(text.iter().take(MAX_NAME).take_while(is_name_byte).count());
    let name = str::from_utf8(name).map_err(|_| Unread::NoField)?;
    let (value, spelling, framing) = match rest {
        [] => return Err(Unread::Unfinished),
        _ if name.is_empty() => return Err(Unread::NoField),
        [b'=', rest @ ..] => {
            let end = memchr::memchr(b'\n', rest).ok_or(Unread::Unfinished)?;
            (&rest[..end], Spelling::Verbatim, 2)
        }
        [b'\n', rest @ ..] => {
            let (size, rest) = rest.split_first_chunk().ok_or(Unread::Unfinished)?;
            let size =
                u32::try_from(u64::from_le_bytes(*size)).map_err(|_| Unread::NoField)? as usize;
            if *rest.get(size).ok_or(Unread::Unfinished)? != b'\n' {
                return Err(Unread::NoField);
            }
            (&rest[..size], Spelling::Sized, 10)
        }
        _ => return Err(Unread::NoField),
    };
    Ok(Field { name, value, spelling, length: name.len() + value.len() + framing })
}

impl Field<'_> {
    /// A reader needs these to place the entry, and one in a hundred would pass for a document.
    fn is_address(&self) -> bool {
        let is_named = self.name.starts_with("__")
            || self.name == "_BOOT_ID"
            || (self.name.starts_with("_SOURCE_") && self.name.ends_with("_TIMESTAMP"));
        is_named
            && self.value.iter().all(|byte| byte.is_ascii_hexdigit() || b"simtx=;".contains(byte))
    }
}
