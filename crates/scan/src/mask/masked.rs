//! What masking gives.

use std::collections::VecDeque;

use jiff::Timestamp;
use sigilo_core::event::Assumed;
use sigilo_redact::Subject;

use crate::ReadError;

/// Masked text that has not been taken yet, and what was found on the way.
#[derive(Default)]
pub(crate) struct Masked {
    pub text: Vec<u8>,
    pub marks: VecDeque<Mark>,
    pub subjects: Vec<Subject>,
    /// What the times of the marks rest on.
    pub assumed: Assumed,
    /// The first thing in the text that could not be read.
    pub problem: Option<ReadError>,
}

/// Where a mask is in the masked text.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Mark {
    pub offset: usize,
    /// An index into the redactor's rules.
    pub rule: usize,
    pub time: MarkTime,
}

/// A time that the masked line does not show.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MarkTime {
    None,
    /// That of its record, which is on another line.
    Own(Timestamp),
    /// That of the packed text that it was in, for when the line has none.
    Inner(Timestamp),
}

impl Masked {
    /// Drops the start of the text, whose marks must have been taken.
    pub fn discard(&mut self, length: usize) {
        self.text.drain(..length);
        for mark in &mut self.marks {
            mark.offset -= length;
        }
    }

    pub fn take_mark_before(&mut self, offset: usize) -> Option<Mark> {
        self.marks.pop_front_if(|mark| mark.offset < offset)
    }

    /// Takes all that `other` has, which follows this.
    pub fn append(&mut self, other: &mut Self) {
        let length = self.text.len();
        self.marks.extend(
            other.marks.drain(..).map(|mark| Mark { offset: length + mark.offset, ..mark }),
        );
        if length == 0 {
            std::mem::swap(&mut self.text, &mut other.text);
        }
        self.text.append(&mut other.text);
        self.take_notes(other);
    }

    /// Takes all that `other` has, but for its text and marks.
    pub fn take_notes(&mut self, other: &mut Self) {
        self.subjects.append(&mut other.subjects);
        self.assumed.merge(&other.assumed);
        self.problem = self.problem.take().or(other.problem.take());
    }
}
