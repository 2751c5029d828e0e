//! One run of text through the engine.

use sigilo_redact::Stream;

use super::base64::{Part, Runs};
use super::masked::{Mark, Masked};
use super::notary::Notary;
use super::tail::Tail;
use crate::ReadError;

#[derive(Clone, PartialEq)]
pub(super) struct Lane {
    stream: Stream,
    pub notary: Notary,
    runs: Runs,
    tail: Tail,
}

impl Lane {
    pub fn new(notary: Notary) -> Self {
        Self {
            stream: notary.redactor.stream(),
            notary,
            runs: Runs::default(),
            tail: Tail::default(),
        }
    }

    /// [`push`](Self::push) without a copy: `read` writes the piece, and returns its length.
    pub fn fill(
        &mut self,
        read: impl FnOnce(&mut [u8]) -> Result<usize, ReadError>,
        out: &mut Masked,
    ) -> Result<(), ReadError> {
        let Self { stream, notary, runs, tail } = self;
        let mut rest = Vec::new();
        let read_plain = |room: &mut [u8]| {
            let length = read(room)?;
            let plain = runs.plain_length(&room[..length]);
            tail.push(&room[..plain]);
            rest.extend_from_slice(&room[plain..length]);
            Ok::<_, ReadError>(plain)
        };
        if notary.is_watching() {
            notary.observe(out, |text, notes| stream.fill(read_plain, text, notes))?;
        } else {
            // The engine is faster when it knows that nobody is watching.
            stream.fill(read_plain, &mut out.text, &mut ())?;
        }
        self.push(&rest, out);
        Ok(())
    }

    pub fn push(&mut self, piece: &[u8], out: &mut Masked) {
        self.tail.push(piece);
        self.pass(piece, false, out);
    }

    pub fn flush(&mut self, out: &mut Masked) {
        self.notary.observe(out, |text, notes| self.stream.flush(text, notes));
        if matches!(out.text.last(), Some(b'\n' | b'\r')) {
            self.notary.pause();
        }
    }

    pub fn shed(&mut self, out: &mut Masked) {
        self.stream.shed();
        self.tail.shed();
        if !self.stream.has_recent_finding() {
            self.notary.finish(&mut out.subjects);
        }
    }

    pub fn is_mid_record(&self) -> bool {
        self.stream.is_mid_record()
    }

    pub fn is_in_object(&self) -> bool {
        self.tail.is_in_object()
    }

    pub fn finish(mut self, out: &mut Masked) {
        self.pass(&[], true, out);
        self.notary.observe(out, |text, notes| self.stream.finish(text, notes));
        self.notary.finish(&mut out.subjects);
    }

    fn pass(&mut self, piece: &[u8], is_last: bool, out: &mut Masked) {
        let Self { stream, notary, runs, .. } = self;
        runs.push(piece, is_last, &mut |part| match part {
            Part::Text([]) => {}
            Part::Text(plain) => notary.observe(out, |text, notes| stream.push(plain, text, notes)),
            Part::Run(run) => {
                let mut found = Masked::default();
                let written = notary.judge(&run, &mut found).unwrap_or(run.text);
                if !found.marks.is_empty() {
                    // With the earlier lines written, the output ends on the line of the run.
                    notary.observe(out, |text, notes| stream.flush(text, notes));
                    let offset = out.text.len();
                    out.marks.extend(found.marks.iter().map(|&mark| Mark { offset, ..mark }));
                }
                out.take_notes(&mut found);
                notary.observe(out, |text, notes| stream.push(&written, text, notes));
            }
        });
    }
}
