//! Gives each finding its line and time, both read from the masked text.
//!
//! A record is a line with the indented lines after it. Only records with findings are parsed.

mod json;
mod time;

use jiff::Timestamp;

use crate::mask::Masked;
use json::Outline;
pub(crate) use time::Calendar;

/// A longer record, such as a whole export on one line, is followed as it comes.
const MAX_HELD: usize = 256 << 10;
/// How far into a line of text its timestamp may be.
const TIME_REACH: usize = 256;

#[derive(Clone, Copy)]
pub(crate) struct Located {
    pub rule: usize,
    pub line: u64,
    pub time: Option<Timestamp>,
}

pub(crate) struct Locator {
    calendar: Calendar,
    /// The line on which the text that is still held begins.
    line: u64,
    /// No record begins in the held text before this position.
    searched: usize,
    /// Tells the time in the record that is being followed.
    clock: Option<Clock>,
    outline: Outline,
}

#[derive(Clone, Copy)]
enum Clock {
    Fixed(Option<Timestamp>),
    Json,
}

impl Locator {
    pub fn new(calendar: Calendar) -> Self {
        Self { calendar, line: 1, searched: 0, clock: None, outline: Outline::default() }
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
                if has_marks || self.clock.is_some() || start == 0 {
                    self.follow(masked, start, end, found);
                    self.end_record(found);
                } else {
                    self.line += lines;
                }
                (start, lines) = (end, 0);
            }
        }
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
        let clock = self.clock.unwrap_or_else(|| self.clock_for(&masked.text[start..end]));
        self.clock = Some(clock);
        let mut at = start;
        loop {
            let mark = masked.take_mark_before(end);
            let until = mark.map_or(end, |mark| mark.offset.max(at));
            let passed = &masked.text[at..until];
            self.line += memchr::memchr_iter(b'\n', passed).count() as u64;
            if let Clock::Json = clock {
                self.outline.read(passed, &self.calendar, found);
            }
            let Some(mark) = mark else { return };
            let located = Located { rule: mark.rule, line: self.line, time: None };
            match clock {
                Clock::Fixed(time) => found.push(Located { time, ..located }),
                Clock::Json => self.outline.place(located, found),
            }
            at = until;
        }
    }

    fn end_record(&mut self, found: &mut Vec<Located>) {
        self.clock = None;
        self.outline.reset(found);
    }

    fn clock_for(&self, record: &[u8]) -> Clock {
        let record =
            record.strip_prefix("\u{feff}".as_bytes()).unwrap_or(record).trim_ascii_start();
        if record.strip_prefix(b"[").unwrap_or(record).trim_ascii_start().starts_with(b"{") {
            return Clock::Json;
        }
        let start = &record[..record.len().min(TIME_REACH)];
        let line = &start[..memchr::memchr(b'\n', start).unwrap_or(start.len())];
        Clock::Fixed(self.calendar.find(line))
    }
}
