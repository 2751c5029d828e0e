//! The records in which Docker, CRI runtimes, journald and Datadog wrap what a program writes.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Range;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::prefix;

/// How far into a line its envelope may begin.
pub(super) const MAX_PREFIX: usize = 1024;

/// One record of the file, opened.
pub(super) struct Envelope<'a> {
    /// Tells apart the streams that are interleaved in the file.
    pub writer: u64,
    /// Where the message is in the line, as written there.
    pub place: Range<usize>,
    pub spelling: Spelling,
    pub message: Cow<'a, [u8]>,
    /// The message is a whole line, but is stored without its line end.
    pub implies_line_end: bool,
    pub around: Around,
    /// The record's, if it is not on the line of the message.
    pub time: Option<Timestamp>,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Spelling {
    Verbatim,
    JsonString,
    JsonBytes,
    CsvCell,
    /// After its length, in eight bytes.
    Sized,
}

/// What is still to be masked around the message.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Around {
    Nothing,
    /// So many bytes at the start. What follows them has room for nothing personal.
    Prefix(usize),
    Fields,
    /// Only the two that Docker writes: a stream's name and a time.
    DockersFields,
}

impl<'a> Envelope<'a> {
    /// Text that is its own message.
    pub fn none(text: &'a [u8]) -> Self {
        Self {
            writer: 0,
            place: 0..text.len(),
            spelling: Spelling::Verbatim,
            message: text.into(),
            implies_line_end: false,
            around: Around::Nothing,
            time: None,
        }
    }

    /// The envelope of a line that has `prefix` before this one's.
    pub fn behind(self, prefix: &[u8]) -> Self {
        if prefix.is_empty() {
            return self;
        }
        Self {
            writer: number((self.writer, prefix::source(prefix))),
            place: prefix.len() + self.place.start..prefix.len() + self.place.end,
            around: match self.around {
                Around::Prefix(length) => Around::Prefix(prefix.len() + length),
                Around::DockersFields => Around::Fields,
                other => other,
            },
            ..self
        }
    }

    pub fn json(line: &[u8], value: &RawValue, writer: impl Hash) -> Option<Self> {
        let value = value.get();
        let (spelling, message) = match value.starts_with('[') {
            true => (Spelling::JsonBytes, serde_json::from_str(value).ok()?),
            false => {
                (Spelling::JsonString, serde_json::from_str::<String>(value).ok()?.into_bytes())
            }
        };
        let start = line.element_offset(value.as_bytes().first()?)?;
        Some(Self {
            writer: number(writer),
            place: start..start + value.len(),
            spelling,
            message: Cow::Owned(message),
            implies_line_end: false,
            around: Around::Fields,
            time: None,
        })
    }
}

impl Spelling {
    pub fn write(self, message: &[u8], out: &mut Vec<u8>) {
        let written = match (self, str::from_utf8(message)) {
            (Self::Verbatim, _) => return out.extend_from_slice(message),
            (Self::Sized, _) => {
                out.extend_from_slice(&(message.len() as u64).to_le_bytes());
                return out.extend_from_slice(message);
            }
            (Self::CsvCell, _) => {
                let copies = |&byte: &u8| std::iter::repeat_n(byte, 1 + usize::from(byte == b'"'));
                return out.extend(message.iter().flat_map(copies));
            }
            (Self::JsonString, Ok(text)) => serde_json::to_writer(out, text),
            _ => serde_json::to_writer(out, message),
        };
        written.expect("a vector takes any write");
    }
}

/// Ends a JSON value with as many line feeds as it had when `spelled`, so that later findings keep their lines.
pub(super) fn keep_line_count(spelled: &[u8], written: &mut Vec<u8>) {
    for _ in memchr::memchr_iter(b'\n', spelled) {
        written.extend_from_slice(b"\n\t");
    }
}

pub(super) fn parse<'a, T: Deserialize<'a>>(line: &'a [u8]) -> Option<T> {
    let text = str::from_utf8(line).ok()?.trim_start_matches('\u{feff}');
    // serde would also read a struct from an array.
    text.starts_with('{').then(|| serde_json::from_str(text).ok())?
}

pub(super) fn number(writer: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(writer)
}
