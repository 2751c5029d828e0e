//! Gives each finding its line and time, both read from the masked text.
//!
//! A record is a line with the indented lines after it. Most records without findings are not parsed.

mod json;
mod line;
mod order;
mod time;

use std::sync::Arc;

use jiff::Timestamp;
use sigilo_core::event::Assumed;

use crate::Period;
use crate::mask::{MarkTime, Masked};
use json::Outline;
use line::OwnTime;
pub use order::DateOrder;
use order::Dating;
pub(crate) use time::{Calendar, Reading};

/// A longer record, such as a whole export on one line, is followed as it comes.
const MAX_HELD: usize = 256 << 10;
/// The records on so many first lines, and then on one line in so many, are read for the order of day and month.
const SAMPLED: u64 = 64;

#[derive(Clone, Copy)]
pub(crate) struct Located {
    pub rule: usize,
    pub line: u64,
    pub time: Option<Timestamp>,
}

/// A finding whose date may still be read in two ways.
#[derive(Clone, Copy)]
struct Placed {
    rule: usize,
    line: u64,
    time: Option<Reading>,
}

pub(crate) struct Locator {
    calendar: Arc<Calendar>,
    /// The line on which the text that is still held begins.
    line: u64,
    /// No record begins in the held text before this position.
    searched: usize,
    /// The line feeds before that position.
    held_lines: u64,
    /// Of the record that is being followed.
    own_time: Option<OwnTime>,
    /// The file is a table from CloudWatch Logs Insights, whose times are in UTC and do not say so.
    is_utc: bool,
    outline: Outline,
    placed: Vec<Placed>,
    dating: Dating,
}

impl Locator {
    /// Without `order`, the file's own dates settle it.
    pub fn new(calendar: Arc<Calendar>, order: Option<DateOrder>) -> Self {
        Self {
            calendar,
            line: 1,
            searched: 0,
            held_lines: 0,
            own_time: None,
            is_utc: false,
            outline: Outline::default(),
            placed: Vec::new(),
            dating: Dating::new(order),
        }
    }

    /// Gives the findings that waited for the order of day and month, then the period of all and what it rests on.
    pub fn finish(&mut self, found: &mut Vec<Located>) -> (Period, Assumed) {
        std::mem::take(&mut self.dating).finish(&self.calendar, found)
    }

    /// Consumes the records that have ended, or everything if this is the last of the text.
    pub fn advance(&mut self, masked: &mut Masked, is_last: bool, found: &mut Vec<Located>) {
        let (mut start, mut lines) = (0, 0);
        let searchable = masked.text.len().saturating_sub(1);
        while let Some(feed) = memchr::memchr(b'\n', &masked.text[self.searched..searchable]) {
            self.searched += feed + 1;
            lines += 1;
            if !matches!(masked.text[self.searched], b' ' | b'\t' | b'\r' | b'\n' | b'}' | b']') {
                let end = self.searched;
                let has_marks = masked.marks.front().is_some_and(|mark| mark.offset < end);
                let is_sampled = self.line < SAMPLED || self.line.is_multiple_of(SAMPLED);
                let is_wanted = has_marks || is_sampled || self.dating.is_in_doubt();
                if is_wanted || self.own_time.is_some() {
                    self.follow(masked, start, end, found);
                    self.end_record(found);
                } else {
                    self.line += lines + std::mem::take(&mut self.held_lines);
                }
                (start, lines) = (end, 0);
            }
        }
        self.held_lines += lines;
        self.searched = self.searched.max(searchable);
        if is_last {
            self.follow(masked, start, masked.text.len(), found);
            return self.end_record(found);
        }
        if searchable.saturating_sub(start) > MAX_HELD {
            self.follow(masked, start, searchable, found);
            start = searchable;
        }
        masked.discard(start);
        self.searched -= start;
    }

    fn follow(&mut self, masked: &mut Masked, start: usize, end: usize, found: &mut Vec<Located>) {
        let own_time = self.own_time.unwrap_or_else(|| self.start_record(&masked.text[start..end]));
        self.own_time = Some(own_time);
        self.held_lines = 0;
        let mut at = start;
        loop {
            let mark = masked.take_mark_before(end);
            let until = mark.map_or(end, |mark| mark.offset.max(at));
            let passed = &masked.text[at..until];
            self.line += memchr::memchr_iter(b'\n', passed).count() as u64;
            if let OwnTime::InJson { .. } = own_time {
                self.outline.read(passed, &self.calendar);
            }
            let Some(mark) = mark else { break };
            let placed = |time| Placed { rule: mark.rule, line: self.line, time };
            let (time, is_own) = match mark.time {
                MarkTime::None => (None, false),
                MarkTime::Own(time) => (Some(Reading::exact(time)), true),
                MarkTime::Inner(time) => (Some(Reading::exact(time)), false),
            };
            match own_time {
                OwnTime::Known(_) if is_own => self.placed.push(placed(time)),
                OwnTime::Known(own) => self.placed.push(placed(own.or(time))),
                OwnTime::InJson { .. } => {
                    self.outline.place(placed(time), is_own, &mut self.placed)
                }
            }
            at = until;
        }
        self.date_placed(found);
    }

    fn start_record(&mut self, record: &[u8]) -> OwnTime {
        self.is_utc |= self.line == 1 && record.starts_with(b"@timestamp,@");
        let own_time = line::own_time(record, &self.calendar, self.is_utc);
        self.outline.follows_prefix = matches!(own_time, OwnTime::InJson { follows_prefix: true });
        own_time
    }

    fn end_record(&mut self, found: &mut Vec<Located>) {
        let time = match self.own_time.take() {
            Some(OwnTime::Known(time)) => time,
            _ => self.outline.finish(&mut self.placed),
        };
        self.date_placed(found);
        if let Some(time) = time {
            self.dating.observe(&time, found);
        }
    }

    fn date_placed(&mut self, found: &mut Vec<Located>) {
        for placed in self.placed.drain(..) {
            self.dating.add(placed, found);
        }
    }
}
