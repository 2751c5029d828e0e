//! Finds the subjects in lines that the masker still holds.
//!
//! A record that trickles in, such as a slow stack trace, is held so that a later line can get an earlier one masked.
//! Flushing it would weaken the masking, and waiting would leave its subjects unrecorded, so a copy is read instead.

use std::cell::RefCell;
use std::io::{self, Read};
use std::time::{Duration, Instant};

use sigilo_core::{Auditor, Passage};
use sigilo_redact::{Field, Redactor};

/// How long lines are held before their copy is read.
const LONGEST_HOLD: Duration = Duration::from_millis(20);
/// More than the masker holds back, with the record that the auditor has open.
const KEPT: usize = 16 << 10;

pub struct Preview<'a> {
    auditor: &'a Auditor,
    redactor: &'a Redactor,
    held: RefCell<Held>,
}

#[derive(Default)]
struct Held {
    /// The input since the last flush, or the end of it.
    text: Vec<u8>,
    starts_mid_line: bool,
    /// When the oldest input came that has not been looked at.
    since: Option<Instant>,
}

/// Copies what is read for a [`Preview`].
pub struct Tee<'a, R>(pub R, pub &'a Preview<'a>);

impl<'a> Preview<'a> {
    pub fn new(auditor: &'a Auditor, redactor: &'a Redactor) -> Self {
        Self { auditor, redactor, held: RefCell::default() }
    }

    pub fn look_if_overdue(&self) {
        let held = &mut *self.held.borrow_mut();
        if held.since.take_if(|since| since.elapsed() >= LONGEST_HOLD).is_none() {
            return;
        }
        let mut collector = self.auditor.collector();
        let lines = String::from_utf8_lossy(held.whole_lines());
        self.redactor.redact_observed(Field::PLAIN, &lines, &mut collector);
        collector.end_text();
        // The findings are counted when they are masked.
        collector.forget_counts();
        self.auditor.record(Passage::Masked, None, &mut collector);
    }

    /// The auditor has had every finished line.
    pub fn flushed(&self) {
        let held = &mut *self.held.borrow_mut();
        if let Some(feed) = held.text.iter().rposition(|&byte| byte == b'\n') {
            held.text.drain(..=feed);
            held.starts_mid_line = false;
        }
        held.since = None;
    }
}

impl Held {
    fn push(&mut self, fresh: &[u8]) {
        let excess = (self.text.len() + fresh.len()).saturating_sub(KEPT);
        let from_old = excess.min(self.text.len());
        self.text.drain(..from_old);
        self.text.extend_from_slice(&fresh[excess - from_old..]);
        self.starts_mid_line |= excess > 0;
        self.since.get_or_insert_with(Instant::now);
    }

    /// Part of a value would give the token of somebody who does not exist.
    fn whole_lines(&self) -> &[u8] {
        let is_feed = |&byte: &u8| byte == b'\n';
        let start = if self.starts_mid_line { self.text.iter().position(is_feed) } else { Some(0) };
        start.zip(self.text.iter().rposition(is_feed)).map_or(&[], |(a, b)| &self.text[a..=b])
    }
}

impl<R: Read> Read for Tee<'_, R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        self.0.read(room).inspect(|&length| self.1.held.borrow_mut().push(&room[..length]))
    }
}
