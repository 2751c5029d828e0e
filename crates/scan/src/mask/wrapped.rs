//! Masks a file of envelopes as the programs inside wrote it.
//!
//! Each writer's messages are joined into a text of their own, so that a value cut between two
//! records, or a body spread over many, is seen whole.

use std::collections::{BTreeMap, VecDeque};

use super::engine::Reader;
use super::envelope::Envelope;
use super::format::Format;
use super::journal;
use super::lane::Lane;
use super::masked::Masked;
use super::notary::Notary;
use super::writer::{Record, Writer};
use crate::ReadError;
use crate::text::is_journal_export;

const PIECE: usize = 128 << 10;
/// A longer record is masked as plain text.
const MAX_RECORD: usize = 8 << 20;
/// With this much waiting behind a record, its writer is taken to have nothing to add.
const MAX_WAITING: usize = 4 << 20;
const MAX_WRITERS: usize = 64;

#[derive(Clone, PartialEq)]
pub(super) struct Wrapped {
    format: Format,
    notary: Notary,
    /// The record being read, up to `filled`.
    buffer: Vec<u8>,
    filled: usize,
    is_overlong: bool,
    writers: BTreeMap<u64, Writer>,
    waiting: VecDeque<Record>,
    waiting_bytes: usize,
}

impl Wrapped {
    /// Lines that are no envelope go on through `lane`. `unread` is the text that it has not been given.
    pub fn new(format: Format, mut lane: Lane, unread: Vec<u8>, out: &mut Masked) -> Self {
        lane.flush(out);
        let mut wrapped = Self {
            format,
            notary: lane.notary.for_another_text(),
            filled: unread.len(),
            buffer: unread,
            is_overlong: false,
            writers: BTreeMap::from([(0, Writer::new(lane))]),
            waiting: VecDeque::new(),
            waiting_bytes: 0,
        };
        wrapped.accept_buffer(false, out);
        wrapped.release(out);
        wrapped
    }

    pub fn fill(&mut self, read: Reader<'_>, out: &mut Masked) -> Result<usize, ReadError> {
        let old = self.filled;
        self.buffer.resize(self.buffer.len().max(old + PIECE), 0);
        let length = read(&mut self.buffer[old..old + PIECE])?;
        self.filled += length;
        // Every record ends in a line feed.
        let has_feed = memchr::memchr(b'\n', &self.buffer[old..self.filled]).is_some();
        if has_feed || self.is_overlong || self.filled > MAX_RECORD {
            self.accept_buffer(false, out);
        }
        self.release(out);
        Ok(length)
    }

    pub fn flush(&mut self, out: &mut Masked) {
        self.writers.values_mut().for_each(|writer| writer.flush(out));
        self.release(out);
    }

    pub fn shed(&mut self, out: &mut Masked) {
        self.buffer.truncate(self.filled);
        self.writers.values_mut().for_each(|writer| writer.shed(out));
    }

    /// What it has read and not yet written.
    pub fn held(&self) -> usize {
        self.filled + self.waiting_bytes
    }

    pub fn is_mid_record(&self) -> bool {
        self.writers.values().any(Writer::is_mid_record)
    }

    /// Only the last writer counts: one that died in mid-object must not hold up the others.
    pub fn is_in_object(&self) -> bool {
        let last = self.waiting.back().and_then(|record| self.writers.get(&record.writer));
        last.is_some_and(Writer::is_in_object)
    }

    pub fn finish(mut self, out: &mut Masked) {
        self.accept_buffer(true, out);
        self.finish_writers(out);
    }

    fn accept_buffer(&mut self, is_last: bool, out: &mut Masked) {
        let mut buffer = std::mem::take(&mut self.buffer);
        let text = &buffer[..self.filled];
        // The lines from `plain` to `next` are no envelopes, and go as one record.
        let (mut plain, mut next) = (0, 0);
        if self.is_overlong {
            let feed = memchr::memchr(b'\n', text);
            next = feed.map_or(text.len(), |feed| feed + 1);
            self.is_overlong = feed.is_none();
        }
        while let Some(length) = self.format.record_length(&text[next..], is_last) {
            if let Some(record) = self.open(&text[next..next + length], out) {
                self.accept_plain(&text[plain..next], out);
                self.accept(record, out);
                plain = next + length;
            }
            next += length;
        }
        if text.len() - next > MAX_RECORD {
            // Its binary fields would pass unread.
            if is_journal_export(&text[next..])
                || self.format.journal_start(&text[next..]).is_some()
            {
                out.problem.get_or_insert(ReadError::Oversized("an entry of the journal"));
            }
            (next, self.is_overlong) = (text.len(), true);
        }
        self.accept_plain(&text[plain..next], out);
        buffer.copy_within(next..self.filled, 0);
        self.buffer = buffer;
        self.filled -= next;
    }

    /// `None` if `text` is no envelope.
    fn open(&mut self, text: &[u8], out: &mut Masked) -> Option<Record> {
        let (notary, found) = (&mut self.notary, &mut Masked::default());
        let dockers_own = self.format.dockers_own(text);
        let record = if let Some(envelope) = dockers_own {
            Record::new(text.to_vec(), envelope, notary, found)
        } else if is_journal_export(text) && text.ends_with(b"\n") {
            let (entry, envelope) = journal::open_exported(text, notary, found);
            Record::new(entry, envelope, notary, found)
        } else if let Some(start) = self.format.journal_start(text)
            && let Some(entry) = journal::mask_byte_lists(&text[start..], notary, found)
        {
            let text = [&text[..start], &entry].concat();
            let envelope = self.format.open(&text).unwrap_or_else(|| Envelope::none(&text));
            Record::new(text.clone(), envelope, notary, found)
        } else {
            out.take_notes(found);
            let envelope = self.format.open(text)?;
            Record::new(text.to_vec(), envelope, notary, found)
        };
        out.take_notes(found);
        Some(record)
    }

    fn accept_plain(&mut self, text: &[u8], out: &mut Masked) {
        if !text.is_empty() {
            let found = &mut Masked::default();
            let record = Record::new(text.to_vec(), Envelope::none(text), &mut self.notary, found);
            self.accept(record, out);
        }
    }

    fn accept(&mut self, record: Record, out: &mut Masked) {
        if self.writers.len() == MAX_WRITERS && !self.writers.contains_key(&record.writer) {
            self.finish_writers(out);
        }
        let writer = self.writers.entry(record.writer);
        writer
            .or_insert_with(|| Writer::new(Lane::new(self.notary.for_another_text())))
            .push(&record);
        self.waiting_bytes += record.size();
        self.waiting.push_back(record);
        // At once, so that where a read ends does not decide when a record is overdue.
        if self.waiting_bytes > MAX_WAITING {
            self.release(out);
        }
    }

    /// Writes the records whose masked text is ready, in the order of the file.
    fn release(&mut self, out: &mut Masked) {
        self.writers.values_mut().for_each(|writer| writer.catch_up(out));
        while let Some(record) = self.waiting.front() {
            let writer =
                self.writers.get_mut(&record.writer).expect("writers outlast their records");
            let is_overdue = self.waiting_bytes > MAX_WAITING + record.size();
            let share = writer.share(record).or_else(|| {
                is_overdue.then(|| writer.flush(out))?;
                writer.share(record)
            });
            let Some(length) = share else {
                if is_overdue {
                    self.finish_writers(out);
                }
                break;
            };
            writer.deal(record, length, out);
            self.waiting_bytes -= record.size();
            self.waiting.pop_front();
        }
        self.writers.values_mut().for_each(Writer::tidy);
    }

    fn finish_writers(&mut self, out: &mut Masked) {
        self.writers.values_mut().for_each(|writer| writer.finish(out));
        self.release(out);
        self.writers.clear();
    }
}
