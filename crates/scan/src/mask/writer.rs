//! One writer's messages: joined, masked, and dealt back to the records that they came from.
//! Masks keep line ends, which is what tells each record's share.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;

use jiff::Timestamp;
use sigilo_redact::Field;

use super::envelope::{Around, Envelope, Spelling, keep_line_count};
use super::lane::Lane;
use super::masked::{Mark, MarkTime, Masked};
use super::notary::Notary;

/// Stands for the message while the other fields are masked. JSON cannot hold it unescaped.
const PLACEHOLDER: &[u8] = b"\"\x01\"";

#[derive(Clone, PartialEq)]
pub(super) struct Writer {
    /// `None` once it is finished.
    lane: Option<Lane>,
    /// Messages that the lane has yet to get. The engine is much faster on many at once.
    joined: Vec<u8>,
    /// What is masked and not yet dealt out, but for the text before `dealt`.
    text: Vec<u8>,
    marks: VecDeque<Mark>,
    dealt: usize,
    waiting: usize,
}

#[derive(Clone, PartialEq)]
pub(super) struct Record {
    /// With the fields around the message masked.
    line: Vec<u8>,
    field_marks: VecDeque<Mark>,
    pub writer: u64,
    place: Range<usize>,
    spelling: Spelling,
    message: Vec<u8>,
    implies_line_end: bool,
    time: Option<Timestamp>,
}

impl Writer {
    pub fn new(lane: Lane) -> Self {
        Self {
            lane: Some(lane),
            joined: Vec::new(),
            text: Vec::new(),
            marks: VecDeque::new(),
            dealt: 0,
            waiting: 0,
        }
    }

    pub fn push(&mut self, record: &Record) {
        self.joined.extend_from_slice(&record.message);
        self.waiting += 1;
    }

    /// Masks what was pushed, as far as that is certain.
    pub fn catch_up(&mut self, notes: &mut Masked) {
        let joined = std::mem::take(&mut self.joined);
        if let Some(mut lane) = self.lane.take_if(|_| !joined.is_empty()) {
            self.gather(notes, |masked| lane.push(&joined, masked));
            self.lane = Some(lane);
        }
    }

    pub fn is_mid_record(&self) -> bool {
        self.lane.as_ref().is_some_and(Lane::is_mid_record)
    }

    pub fn is_in_object(&self) -> bool {
        self.lane.as_ref().is_some_and(Lane::is_in_object)
    }

    pub fn finish(&mut self, notes: &mut Masked) {
        self.catch_up(notes);
        if let Some(lane) = self.lane.take() {
            self.gather(notes, |masked| lane.finish(masked));
        }
    }

    /// Forgets what was dealt out.
    pub fn tidy(&mut self) {
        let dealt = std::mem::take(&mut self.dealt);
        self.gather(&mut Masked::default(), |masked| masked.discard(dealt));
    }

    pub fn shed(&mut self, out: &mut Masked) {
        if let Some(lane) = &mut self.lane {
            lane.shed(out);
        }
    }

    pub fn flush(&mut self, notes: &mut Masked) {
        if let Some(mut lane) = self.lane.take() {
            self.gather(notes, |masked| lane.flush(masked));
            self.lane = Some(lane);
        }
    }

    /// Keeps the text and marks that `mask` adds, and passes the rest on to `notes`.
    fn gather(&mut self, notes: &mut Masked, mask: impl FnOnce(&mut Masked)) {
        let (text, marks) = (std::mem::take(&mut self.text), std::mem::take(&mut self.marks));
        let mut masked = Masked { text, marks, ..Masked::default() };
        mask(&mut masked);
        notes.take_notes(&mut masked);
        (self.text, self.marks) = (masked.text, masked.marks);
    }

    /// How much of the masked text is the record's: as many lines as it had, and as many bytes of
    /// a line that it left unfinished. `None` if that much is not ready; never once finished.
    pub fn share(&self, record: &Record) -> Option<usize> {
        let ready = &self.text[self.dealt..];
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
        let moved = |mark: Mark, offset| Mark {
            offset,
            time: record.time.map_or(mark.time, MarkTime::Own),
            ..mark
        };
        out.marks.extend(record.field_marks.iter().map(|&mark| moved(mark, offset)));
        while let Some(mark) = self.marks.pop_front_if(|mark| mark.offset < start + length) {
            let within =
                if record.spelling == Spelling::Verbatim { mark.offset - start } else { 0 };
            out.marks.push_back(moved(mark, offset + within));
        }
        let message = &self.text[start..self.dealt];
        out.text.extend_from_slice(before);
        if message == record.message {
            out.text.extend_from_slice(spelled);
        } else {
            let trimmed = message.strip_suffix(b"\n").filter(|_| record.implies_line_end);
            record.spelling.write(trimmed.unwrap_or(message), &mut out.text);
            if record.spelling == Spelling::JsonBytes {
                keep_line_count(spelled, &mut out.text);
            }
        }
        out.text.extend_from_slice(after);
    }
}

impl Record {
    /// Masks what is around the message. `found` has what was found there already, and gives up its marks.
    pub fn new(
        line: Vec<u8>,
        envelope: Envelope<'_>,
        notary: &mut Notary,
        found: &mut Masked,
    ) -> Self {
        let Envelope { writer, place, spelling, message, implies_line_end, around, time } =
            envelope;
        let (mut message, field_marks) = (message.into_owned(), VecDeque::new());
        message.extend(implies_line_end.then_some(b'\n'));
        let mut record =
            Self { line, field_marks, writer, place, spelling, message, implies_line_end, time };
        match around {
            Around::Nothing | Around::Prefix(0) => {}
            Around::Prefix(length) => record.mask_prefix(length, notary, found),
            Around::DockersFields if notary.keeps_dockers_fields => {}
            Around::Fields | Around::DockersFields => record.mask_fields(notary, found),
        }
        Self { field_marks: std::mem::take(&mut found.marks), ..record }
    }

    fn mask_prefix(&mut self, length: usize, notary: &mut Notary, found: &mut Masked) {
        if let Cow::Owned(masked) = notary.mask(Field::PLAIN, &self.line[..length], found) {
            let start = self.place.start - length + masked.len();
            self.place = start..start + self.place.len();
            self.line.splice(..length, masked);
        }
    }

    fn mask_fields(&mut self, notary: &mut Notary, found: &mut Masked) {
        let (before, spelled, after) = self.parts();
        let fields = [before, PLACEHOLDER, after].concat();
        let Cow::Owned(masked) = notary.mask(Field::PLAIN, &fields, found) else { return };
        if let Some(start) = memchr::memmem::find(&masked, PLACEHOLDER) {
            let place = start..start + spelled.len();
            self.line = [&masked[..start], spelled, &masked[start + PLACEHOLDER.len()..]].concat();
            self.place = place;
        } else {
            // A rule masks the message by its key, so none of it is left.
            (self.line, self.place) = (masked, 0..0);
            (self.message, self.implies_line_end) = (Vec::new(), false);
            (self.writer, self.spelling) = (0, Spelling::Verbatim);
        }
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
