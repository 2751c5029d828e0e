//! Masks a file of envelopes as the programs inside wrote it.
//!
//! Each writer's messages are joined into a text of their own, so that a value cut between two
//! records, or a body spread over many, is seen whole.

use std::collections::{BTreeMap, VecDeque};

use super::envelope::{Envelope, Format};
use super::lane::{Masked, Notary};
use super::writer::{Record, Writer};
use crate::ReadError;
use crate::text::Text;

const PIECE: usize = 128 << 10;
/// A longer line is masked as plain text.
const MAX_RECORD: usize = 8 << 20;
/// With this much waiting behind a record, its writer is taken to have nothing to add.
const MAX_WAITING: usize = 4 << 20;
const MAX_WRITERS: usize = 64;

pub(super) struct Wrapped {
    format: Format,
    notary: Notary,
    /// The line being read, up to `filled`.
    buffer: Vec<u8>,
    filled: usize,
    is_overlong: bool,
    writers: BTreeMap<u64, Writer>,
    waiting: VecDeque<Record>,
    waiting_bytes: usize,
}

impl Wrapped {
    pub fn new(format: Format, notary: Notary) -> Self {
        Self {
            format,
            notary,
            buffer: Vec::new(),
            filled: 0,
            is_overlong: false,
            writers: BTreeMap::new(),
            waiting: VecDeque::new(),
            waiting_bytes: 0,
        }
    }

    pub fn fill(&mut self, text: &mut Text<'_>, out: &mut Masked) -> Result<usize, ReadError> {
        let old = self.filled;
        self.buffer.resize(self.buffer.len().max(old + PIECE), 0);
        let length = text.read(&mut self.buffer[old..old + PIECE])?;
        let (mut buffer, mut start, end) = (std::mem::take(&mut self.buffer), 0, old + length);
        for feed in memchr::memchr_iter(b'\n', &buffer[old..end]) {
            self.accept(&buffer[start..=old + feed], out);
            (start, self.is_overlong) = (old + feed + 1, false);
        }
        self.is_overlong |= end - start > MAX_RECORD;
        if self.is_overlong {
            self.accept(&buffer[start..end], out);
            start = end;
        }
        if start > 0 {
            buffer.copy_within(start..end, 0);
        }
        (self.buffer, self.filled) = (buffer, end - start);
        self.release(out);
        Ok(length)
    }

    pub fn flush(&mut self, out: &mut Masked) {
        self.writers.values_mut().for_each(Writer::flush);
        self.release(out);
    }

    pub fn is_mid_record(&self) -> bool {
        self.writers.values().any(Writer::is_mid_record)
    }

    pub fn finish(mut self, out: &mut Masked) {
        let buffer = std::mem::take(&mut self.buffer);
        self.accept(&buffer[..self.filled], out);
        self.finish_writers(out);
    }

    fn accept(&mut self, line: &[u8], out: &mut Masked) {
        let envelope = if self.is_overlong { None } else { self.format.open(line) };
        let envelope = envelope.unwrap_or_else(|| Envelope::none(line));
        let record = Record::new(line, envelope, &mut self.notary, out);
        if self.writers.len() == MAX_WRITERS && !self.writers.contains_key(&record.writer) {
            self.finish_writers(out);
        }
        let writer = self.writers.entry(record.writer);
        writer.or_insert_with(|| Writer::new(self.notary.for_another_text())).push(&record);
        self.waiting_bytes += record.size();
        self.waiting.push_back(record);
    }

    /// Writes the records whose masked text is ready, in the order of the file.
    fn release(&mut self, out: &mut Masked) {
        while let Some(record) = self.waiting.front() {
            let writer =
                self.writers.get_mut(&record.writer).expect("writers outlast their records");
            let is_overdue = self.waiting_bytes > MAX_WAITING + record.size();
            let share = writer.share(record).or_else(|| {
                is_overdue.then(|| writer.flush())?;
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
        self.writers.values_mut().for_each(|writer| writer.tidy(out));
    }

    fn finish_writers(&mut self, out: &mut Masked) {
        self.writers.values_mut().for_each(Writer::finish);
        self.release(out);
        self.writers.clear();
    }
}
