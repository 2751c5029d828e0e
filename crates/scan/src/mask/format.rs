//! Divides a file into records, and tells which kind of envelope each is. One file may have several kinds.

use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use super::csv::Export;
use super::envelope::{Around, Envelope, MAX_PREFIX, number};
use super::{docker, journal, prefix};
use crate::text::is_journal_export;

/// Docker cuts a longer line into records of this size.
const DOCKER_PIECE: usize = 16 << 10;
/// So many first lines tell what a file is. Rotation or `tail -c` may have cut the very first.
const FIRST_LINES: usize = 8;
const PRETTY_OPENING: &[u8] = b"{\n\t\"";

/// These are looked for in every record, and making a finder takes longer than searching a line.
static LOG_KEY: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("\"log\":"));
static TIME_KEY: LazyLock<Finder<'static>> =
    LazyLock::new(|| Finder::new("\"__REALTIME_TIMESTAMP\""));

/// What the start of a file shows about its records.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Format {
    csv: Option<Export>,
    is_tagged: bool,
    /// With these, a record need not have the fields that prove it Docker's or the journal's.
    is_docker: bool,
    is_journal: bool,
    /// `journalctl -o json-pretty`.
    is_pretty: bool,
    /// Log shippers write Docker's records with the line ends trimmed off. `None` until the first one.
    keeps_line_ends: Option<bool>,
}

impl Format {
    pub fn of(head: &[u8]) -> Self {
        let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
        let mut format = Self { is_tagged: prefix::is_tagged(head), ..Self::default() };
        for line in head.split(|&byte| byte == b'\n').take(FIRST_LINES) {
            let line = line.strip_prefix(b"\x1E").unwrap_or(line);
            let line = line.strip_prefix(b"data: ").unwrap_or(line);
            format.is_docker |= line.starts_with(b"{\"log\":");
            format.is_journal |= line.starts_with(b"{")
                && (has(line, "\"__REALTIME_TIMESTAMP\"") || has(line, "\"MESSAGE\""));
            format.csv = format.csv.or_else(|| Export::with_header(line));
        }
        format.is_pretty = memmem::find(head, PRETTY_OPENING).is_some()
            && (has(head, "\t\"__REALTIME_TIMESTAMP\" : ") || has(head, "\t\"MESSAGE\" : "));
        format
    }

    /// Whether the start promises envelopes that no cue on their own lines may give away.
    pub fn has_envelopes(&self) -> bool {
        self.csv.is_some() || self.is_tagged || self.is_docker || self.is_journal || self.is_pretty
    }

    /// The length of the record that `text` starts with. `None` if it takes more text to tell.
    pub fn record_length(&mut self, text: &[u8], is_last: bool) -> Option<usize> {
        let rest = (is_last && !text.is_empty()).then_some(text.len());
        let line = &text[..memchr::memchr(b'\n', text).map(|feed| feed + 1).or(rest)?];
        if is_journal_export(line) {
            return Some(journal::exported_length(text, is_last)?.max(line.len()));
        }
        self.is_pretty |= line.starts_with(b"\t\"__REALTIME_TIMESTAMP\" : ");
        if self.is_pretty && line == b"{\n" {
            return pretty_length(text, is_last);
        }
        if self.keeps_line_ends.is_none() && LOG_KEY.find(line).is_some() {
            self.keeps_line_ends = Some(keeps_line_ends(line, text, is_last)?);
        }
        Some(line.len())
    }

    /// Where the JSON starts, if `record` is an entry of the journal's.
    pub fn journal_start(&self, record: &[u8]) -> Option<usize> {
        if self.csv.is_some() {
            return None;
        }
        if record.starts_with(PRETTY_OPENING) {
            return Some(0);
        }
        json_start(record).filter(|_| self.is_journal || TIME_KEY.find(record).is_some())
    }

    /// In a file that Docker wrote, nearly every record is found by this alone.
    pub fn dockers_own<'a>(&self, record: &'a [u8]) -> Option<Envelope<'a>> {
        let is_expected =
            self.is_docker && self.keeps_line_ends == Some(true) && self.csv.is_none();
        is_expected.then(|| docker::as_written(record))?
    }

    /// `None` if `record` is just text.
    pub fn open<'a>(&mut self, record: &'a [u8]) -> Option<Envelope<'a>> {
        if let Some(export) = &mut self.csv {
            return export.open(record);
        }
        let behind = |start, open: &dyn Fn(&'a [u8]) -> Option<Envelope<'a>>| {
            Some(open(&record[start..])?.behind(&record[..start]))
        };
        (self.is_docker && record.starts_with(docker::OPENING))
            .then(|| self.docker(record, true))
            .flatten()
            .or_else(|| cri(record))
            .or_else(|| {
                let start = json_start(record)?;
                behind(start, &|json| self.docker(json, self.is_docker && start <= 3))
            })
            .or_else(|| behind(self.journal_start(record)?, &journal::open_json))
            .or_else(|| prefix::tagged(record).filter(|_| self.is_tagged))
    }

    fn docker<'a>(&self, json: &'a [u8], is_expected: bool) -> Option<Envelope<'a>> {
        let envelope = docker::as_written(json).or_else(|| {
            let is_docker =
                LOG_KEY.find(json).is_some() && (is_expected || has(json, "\"stream\":"));
            is_docker.then(|| docker::as_json(json))?
        })?;
        let is_trimmed = self.keeps_line_ends != Some(true)
            && envelope.message.len() < DOCKER_PIECE
            && !envelope.message.ends_with(b"\n");
        Some(Envelope { implies_line_end: is_trimmed, ..envelope })
    }
}

/// Whether the records from `line` on have their line ends. One in Docker's own layout that lacks it may be the first
/// part of a line, so the answer waits for a few more, however long the writer pauses.
fn keeps_line_ends(line: &[u8], text: &[u8], is_last: bool) -> Option<bool> {
    let text = &text[..text.len().min(FIRST_LINES * 2 * DOCKER_PIECE)];
    if has(text, "\\n\",") || has(text, "\\n\"}") {
        return Some(true);
    }
    let is_dockers_own =
        json_start(line).is_some_and(|at| docker::as_written(&line[at..]).is_some());
    let has_seen_enough = is_last
        || text.len() == FIRST_LINES * 2 * DOCKER_PIECE
        || memchr::memchr_iter(b'\n', text).count() >= FIRST_LINES;
    (has_seen_enough || !is_dockers_own).then_some(false)
}

/// From `{` to `}`, with nothing but indented lines between. Anything else is a line by itself.
fn pretty_length(text: &[u8], is_last: bool) -> Option<usize> {
    let mut feeds = memchr::memchr_iter(b'\n', text);
    let after =
        feeds.find(|&feed| text.get(feed + 1) != Some(&b'\t')).map(|feed| &text[feed + 1..]);
    match after {
        Some(after @ [b'}', b'\n', ..]) => Some(text.len() - after.len() + 2),
        Some(b"}") if is_last => Some(text.len()),
        None | Some(b"" | b"}") if !is_last => None,
        _ => Some(2),
    }
}

/// `TIME STREAM TAG MESSAGE`, where the tag is `F` for a full line and `P` for a part of one.
fn cri(line: &[u8]) -> Option<Envelope<'_>> {
    // After a quote, it would be a string's content.
    let start = &line[..line.len().min(MAX_PREFIX)];
    let start = &start[..memchr::memchr(b'"', start).unwrap_or(start.len())];
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    memchr::memchr_iter(b'T', start).find_map(|letter| {
        let (prefix, record) = line.split_at(letter.checked_sub("2027-01-02".len())?);
        let mut words = record.splitn(4, |&byte| byte == b' ');
        let (time, stream, tag, message) =
            (words.next()?, words.next()?, words.next()?, words.next()?);
        let is_record = matches!(stream, b"stdout" | b"stderr")
            && matches!(tag, b"F" | b"P")
            && prefix::is_timestamp(time);
        is_record.then(|| {
            // In a copy with Windows line ends, a carriage return would stand between the parts.
            let end = record.len() - usize::from(tag == b"P" && message.ends_with(b"\r"));
            let start = record.len() - message.len();
            let envelope = Envelope {
                writer: number(stream),
                place: start..end,
                implies_line_end: tag == b"F",
                around: Around::Prefix(0),
                ..Envelope::none(&record[start..end])
            };
            envelope.behind(prefix)
        })
    })
}

fn json_start(line: &[u8]) -> Option<usize> {
    let mut braces = memchr::memchr_iter(b'{', &line[..line.len().min(MAX_PREFIX)]);
    braces.find(|&at| line[at + 1..].trim_ascii_start().starts_with(b"\""))
}

fn has(text: &[u8], part: &str) -> bool {
    memmem::find(text, part.as_bytes()).is_some()
}
