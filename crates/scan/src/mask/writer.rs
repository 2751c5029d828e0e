//! One writer's messages: joined, masked, and dealt back to the records that they came from.
//! Masks keep line ends, which is what tells each record's share.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;

use super::envelope::{Envelope, Spelling};
use super::lane::{Lane, Mark, Masked, Notary};

/// Stands for the message while the other fields are masked. JSON cannot hold it unescaped.
const PLACEHOLDER: &str = "\"\x01\"";

pub(super) struct Writer {
    /// `None` once it is finished.
    lane: Option<Lane>,
    masked: Masked,
    /// The masked text before this position is dealt out.
    dealt: usize,
    waiting: usize,
}

pub(super) struct Record {
    /// With the fields around the message masked.
    line: Vec<u8>,
    field_marks: VecDeque<Mark>,
    pub writer: u64,
    place: Range<usize>,
    spelling: Spelling,
    message: Vec<u8>,
    implies_line_end: bool,
}

impl Writer {
    pub fn new(notary: Notary) -> Self {
        Self { lane: Some(Lane::new(notary)), masked: Masked::default(), dealt: 0, waiting: 0 }
    }

    pub fn push(&mut self, record: &Record) {
        if let Some(lane) = &mut self.lane {
            lane.push(&record.message, &mut self.masked);
        }
        self.waiting += 1;
    }

    pub fn is_mid_record(&self) -> bool {
        self.lane.as_ref().is_some_and(Lane::is_mid_record)
    }

    pub fn finish(&mut self) {
        if let Some(lane) = self.lane.take() {
            lane.finish(&mut self.masked);
        }
    }

    /// Forgets what was dealt out, and passes on the subjects found.
    pub fn tidy(&mut self, out: &mut Masked) {
        self.masked.discard(std::mem::take(&mut self.dealt));
        out.subjects.append(&mut self.masked.subjects);
    }

    pub fn flush(&mut self) {
        if let Some(lane) = &mut self.lane {
            lane.flush(&mut self.masked);
        }
    }

    /// How much of the masked text is the record's: as many lines as it had, and as many bytes of
    /// a line that it left unfinished. `None` if that much is not ready; never once finished.
    pub fn share(&self, record: &Record) -> Option<usize> {
        let ready = &self.masked.text[self.dealt..];
        let all_there_is = self.lane.is_none().then_some(ready.len());
        if all_there_is.is_some() && self.waiting == 1 {
            return all_there_is;
        }
        let (mut lines_end, mut unfinished) = (0, record.message.len());
        for feed in memchr::memchr_iter(b'\n', &record.message) {
            let Some(length) = memchr::memchr(b'\n', &ready[lines_end..]) else {
                return all_there_is;
            };
            (lines_end, unfinished) = (lines_end + length + 1, record.message.len() - feed - 1);
        }
        if unfinished == 0 {
            return Some(lines_end);
        }
        let rest = &ready[lines_end..ready.len().min(lines_end + unfinished + 1)];
        if let Some(length) = memchr::memchr(b'\n', rest) {
            return Some(lines_end + length);
        }
        if rest.len() <= unfinished {
            return all_there_is;
        }
        // A JSON string cannot end in half a character.
        let is_boundary =
            |&at: &usize| record.spelling != Spelling::JsonString || rest[at] & 0xC0 != 0x80;
        Some(lines_end + (0..=unfinished).rfind(is_boundary).unwrap_or(0))
    }

    pub fn deal(&mut self, record: &Record, length: usize, out: &mut Masked) {
        let (before, spelled, after) = record.parts();
        let (start, offset) = (self.dealt, out.text.len() + before.len());
        (self.dealt, self.waiting) = (start + length, self.waiting - 1);
        out.marks.extend(record.field_marks.iter().map(|&mark| Mark { offset, ..mark }));
        while let Some(mark) = self.masked.take_mark_before(self.dealt) {
            let within =
                if record.spelling == Spelling::Verbatim { mark.offset - start } else { 0 };
            out.marks.push_back(Mark { offset: offset + within, ..mark });
        }
        let message = &self.masked.text[start..self.dealt];
        out.text.extend_from_slice(before);
        if message == record.message {
            out.text.extend_from_slice(spelled);
        } else {
            let trimmed = message.strip_suffix(b"\n").filter(|_| record.implies_line_end);
            record.spelling.write(trimmed.unwrap_or(message), &mut out.text);
        }
        out.text.extend_from_slice(after);
    }
}

impl Record {
    /// Masks the fields around the message.
    pub fn new(line: &[u8], envelope: Envelope<'_>, notary: &mut Notary, out: &mut Masked) -> Self {
        let Envelope { writer, place, spelling, message, implies_line_end } = envelope;
        let (mut message, field_marks) = (message.into_owned(), VecDeque::new());
        message.extend(implies_line_end.then_some(b'\n'));
        let line = line.to_vec();
        let mut record =
            Self { line, field_marks, writer, place, spelling, message, implies_line_end };
        if spelling == Spelling::Verbatim {
            return record;
        }
        let (before, spelled, after) = record.parts();
        let fields = [before, PLACEHOLDER.as_bytes(), after].concat();
        let fields =
            str::from_utf8(&fields).map_or_else(|_| String::from_utf8_lossy(&fields), Cow::from);
        let mut marks = VecDeque::new();
        if let Cow::Owned(masked) = notary.mask(&fields, &mut marks, &mut out.subjects) {
            if let Some((before, after)) = masked.split_once(PLACEHOLDER) {
                let place = before.len()..before.len() + spelled.len();
                record.line = [before.as_bytes(), spelled, after.as_bytes()].concat();
                record.place = place;
            } else {
                // A rule masks the message by its key, so none of it is left.
                (record.line, record.place) = (masked.into_bytes(), 0..0);
                (record.message, record.implies_line_end) = (Vec::new(), false);
                (record.writer, record.spelling) = (0, Spelling::Verbatim);
            }
        }
        Self { field_marks: marks, ..record }
    }

    /// The line before its message, the message as spelled there, and the rest.
    fn parts(&self) -> (&[u8], &[u8], &[u8]) {
        let Range { start, end } = self.place;
        (&self.line[..start], &self.line[start..end], &self.line[end..])
    }

    pub fn size(&self) -> usize {
        size_of::<Self>() + self.line.len()
    }
}
