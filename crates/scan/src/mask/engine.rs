//! Masks a file's text, be it plain or in envelopes.

use std::io::Read;

use super::format::Format;
use super::lane::Lane;
use super::masked::Masked;
use super::notary::Notary;
use super::plain::Plain;
use super::wrapped::Wrapped;
use crate::ReadError;

pub(super) const MOST_MEMORY: usize = 84 << 10;

/// Writes the next piece of a text, and returns its length.
pub(super) type Reader<'a> = &'a mut dyn FnMut(&mut [u8]) -> Result<usize, ReadError>;

/// Equal engines make the same of whatever text follows.
#[derive(Clone, PartialEq)]
pub(super) enum Engine {
    Plain(Box<Plain>),
    Wrapped(Box<Wrapped>),
}

impl Engine {
    /// `head` is the start of the text, which is still to be read.
    pub fn new(head: &[u8], notary: Notary, out: &mut Masked) -> Self {
        match Format::of(head) {
            format if format.has_envelopes() => {
                Self::Wrapped(Box::new(Wrapped::new(format, Lane::new(notary), Vec::new(), out)))
            }
            _ => Self::Plain(Box::new(Plain::new(notary))),
        }
    }

    /// Reads once, and returns what `read` did.
    pub fn fill(&mut self, read: Reader<'_>, out: &mut Masked) -> Result<usize, ReadError> {
        let plain = match self {
            Self::Plain(plain) => plain,
            Self::Wrapped(wrapped) => return wrapped.fill(read, out),
        };
        let length = plain.fill(read, out);
        if let Some((lane, unread)) = plain.leave_at_envelope() {
            *self = Self::Wrapped(Box::new(Wrapped::new(Format::default(), lane, unread, out)));
        }
        length
    }

    pub fn push(&mut self, mut text: &[u8], out: &mut Masked) {
        while !text.is_empty() {
            self.fill(&mut |room| Ok(text.read(room)?), out).expect("memory can always be read");
        }
    }

    pub fn flush(&mut self, out: &mut Masked) {
        match self {
            Self::Plain(plain) => plain.flush(out),
            Self::Wrapped(wrapped) => wrapped.flush(out),
        }
    }

    /// Forgets all that no later text can need, so that engines that have read the same last lines become equal.
    pub fn shed(&mut self, out: &mut Masked) {
        match self {
            Self::Plain(plain) => plain.shed(out),
            Self::Wrapped(wrapped) => wrapped.shed(out),
        }
    }

    /// More of the text than it remembers after [`shed`](Self::shed). Envelopes may take half of it.
    pub fn memory(&self) -> usize {
        if matches!(self, Self::Plain(_)) { MOST_MEMORY / 2 } else { MOST_MEMORY }
    }

    /// Whether records wait behind one of a writer that has gone quiet. No guess would know them, and copies are costly.
    pub fn has_backlog(&self) -> bool {
        matches!(self, Self::Wrapped(wrapped) if wrapped.held() > 4 * self.memory())
    }

    pub fn is_mid_record(&self) -> bool {
        match self {
            Self::Plain(plain) => plain.lane().is_mid_record(),
            Self::Wrapped(wrapped) => wrapped.is_mid_record(),
        }
    }

    pub fn is_in_object(&self) -> bool {
        match self {
            Self::Plain(plain) => plain.lane().is_in_object(),
            Self::Wrapped(wrapped) => wrapped.is_in_object(),
        }
    }

    pub fn finish(self, out: &mut Masked) {
        match self {
            Self::Plain(plain) => plain.finish(out),
            Self::Wrapped(wrapped) => wrapped.finish(out),
        }
    }
}
