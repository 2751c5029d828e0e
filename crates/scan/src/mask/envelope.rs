//! The records in which Docker, CRI runtimes, journald and Datadog wrap what a program writes.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Range;

use memchr::memmem;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::csv::Export;
use super::docker;

/// Docker cuts a longer line into records of this size.
const DOCKER_PIECE: usize = 16 << 10;

#[derive(Clone, Copy)]
pub(super) enum Format {
    /// Log shippers write the same shape with the line ends trimmed off.
    Docker {
        keeps_line_ends: bool,
    },
    Cri,
    Journal,
    Csv(Export),
}

/// One line of the file, opened.
pub(super) struct Envelope<'a> {
    /// Tells apart the streams that are interleaved in the file.
    pub writer: u64,
    /// Where the message is in the line, as written there.
    pub place: Range<usize>,
    pub spelling: Spelling,
    pub message: Cow<'a, [u8]>,
    /// The message is a whole line, but is stored without its line end.
    pub implies_line_end: bool,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Spelling {
    Verbatim,
    JsonString,
    JsonBytes,
    CsvCell,
}

impl Format {
    /// Looks past the first line, which rotation or `tail -c` may have cut.
    pub fn of(head: &[u8]) -> Option<Self> {
        let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
        let has = |line: &[u8], text: &str| memmem::find(line, text.as_bytes()).is_some();
        head.split(|&byte| byte == b'\n').take(8).find_map(|line| match line.first()? {
            b'{' if line.starts_with(b"{\"log\":") => {
                Some(Self::Docker { keeps_line_ends: has(head, "\\n\",") })
            }
            b'{' if has(line, "\"__REALTIME_TIMESTAMP\"") || has(line, "\"MESSAGE\"") => {
                Some(Self::Journal)
            }
            _ => cri(line).map(|_| Self::Cri).or_else(|| Export::with_header(line).map(Self::Csv)),
        })
    }

    /// `None` if the line is not a record of this format.
    pub fn open<'a>(&mut self, line: &'a [u8]) -> Option<Envelope<'a>> {
        match self {
            Self::Docker { keeps_line_ends } => docker(line, *keeps_line_ends),
            Self::Cri => cri(line),
            Self::Journal => journal(line),
            Self::Csv(export) => export.open(line),
        }
    }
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
        })
    }
}

impl Spelling {
    pub fn write(self, message: &[u8], out: &mut Vec<u8>) {
        let written = match (self, str::from_utf8(message)) {
            (Self::Verbatim, _) => return out.extend_from_slice(message),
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

fn docker(line: &[u8], keeps_line_ends: bool) -> Option<Envelope<'_>> {
    let envelope = docker::as_written(line).or_else(|| docker::as_json(line))?;
    let is_trimmed = !keeps_line_ends
        && envelope.message.len() < DOCKER_PIECE
        && !envelope.message.ends_with(b"\n");
    Some(Envelope { implies_line_end: is_trimmed, ..envelope })
}

/// `TIME STREAM TAG MESSAGE`, where the tag is `F` for a full line and `P` for a part of one.
fn cri(line: &[u8]) -> Option<Envelope<'_>> {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let mut words = line.splitn(4, |&byte| byte == b' ');
    let (time, stream, tag, message) = (words.next()?, words.next()?, words.next()?, words.next()?);
    // Nothing but the message is masked, so the rest must have room for nothing else.
    let is_record = matches!(stream, b"stdout" | b"stderr")
        && matches!(tag, b"F" | b"P")
        && time.get(10) == Some(&b'T')
        && str::from_utf8(time).is_ok_and(|time| time.parse::<jiff::Timestamp>().is_ok())
        && !time.contains(&b'[');
    is_record.then(|| Envelope {
        writer: number(stream),
        place: line.len() - message.len()..line.len(),
        implies_line_end: tag == b"F",
        ..Envelope::none(message)
    })
}

fn journal(line: &[u8]) -> Option<Envelope<'_>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
    struct Record<'a> {
        #[serde(borrow)]
        message: &'a RawValue,
        #[serde(rename = "_PID")]
        pid: Option<&'a str>,
        #[serde(rename = "_LINE_BREAK")]
        line_break: Option<&'a str>,
        priority: Option<&'a str>,
        container_id: Option<&'a str>,
        container_partial_message: Option<&'a str>,
    }
    let record: Record<'_> = parse(line)?;
    let is_partial =
        record.line_break == Some("line-max") || record.container_partial_message == Some("true");
    // One daemon logs for every container, and only the priority tells stdout from stderr.
    let writer = (record.pid, record.container_id.map(|id| (id, record.priority)));
    Some(Envelope {
        implies_line_end: !is_partial,
        ..Envelope::json(line, record.message, writer)?
    })
}

pub(super) fn parse<'a, T: Deserialize<'a>>(line: &'a [u8]) -> Option<T> {
    let text = str::from_utf8(line).ok()?.trim_start_matches('\u{feff}');
    // serde would also read a struct from an array.
    text.starts_with('{').then(|| serde_json::from_str(text).ok())?
}

pub(super) fn number(writer: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(writer)
}
