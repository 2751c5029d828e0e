//! One run of text through the engine, with notes of what was found in it.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

use sigilo_core::Auditor;
use sigilo_redact::{Field, Finding, Observer, Redactor, Stream, Subject, Subjects, TokenKey};

use super::audit::Audit;
use crate::ReadError;
use crate::text::Text;

/// Masked text that has not been taken yet, and what was found on the way.
#[derive(Default)]
pub(crate) struct Masked {
    pub text: Vec<u8>,
    pub marks: VecDeque<Mark>,
    pub subjects: Vec<Subject>,
}

/// Where a mask is in the masked text.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub offset: usize,
    /// An index into the redactor's rules.
    pub rule: usize,
}

impl Masked {
    /// Drops the start of the text, whose marks must have been taken.
    pub fn discard(&mut self, length: usize) {
        self.text.drain(..length);
        self.marks.iter_mut().for_each(|mark| mark.offset -= length);
    }

    pub fn take_mark_before(&mut self, offset: usize) -> Option<Mark> {
        self.marks.pop_front_if(|mark| mark.offset < offset)
    }
}

/// Does with the findings of one text what its purpose asks.
pub(super) struct Notary {
    redactor: Redactor,
    purpose: Purpose,
}

pub(super) enum Purpose {
    Mask,
    /// Marks and subjects go beside the text.
    Note(TokenKey, Subjects),
    Audit(Audit),
}

impl Purpose {
    pub fn note(key: &TokenKey) -> Self {
        Self::Note(key.clone(), Subjects::new(key.clone()))
    }

    pub fn audit(auditor: Arc<Auditor>) -> Self {
        Self::Audit(Audit::new(auditor))
    }
}

impl Notary {
    pub fn new(redactor: &Redactor, purpose: Purpose) -> Self {
        Self { redactor: redactor.clone(), purpose }
    }

    pub fn for_another_text(&self) -> Self {
        let purpose = match &self.purpose {
            Purpose::Mask => Purpose::Mask,
            Purpose::Note(key, _) => Purpose::note(key),
            Purpose::Audit(audit) => Purpose::audit(Arc::clone(&audit.auditor)),
        };
        Self::new(&self.redactor, purpose)
    }

    /// Masks a short text of its own.
    pub fn mask<'a>(
        &mut self,
        text: &'a str,
        marks: &mut VecDeque<Mark>,
        subjects: &mut Vec<Subject>,
    ) -> Cow<'a, str> {
        let mut notes =
            Notes { redactor: &self.redactor, purpose: &mut self.purpose, marks, subjects };
        let masked = self.redactor.redact_observed(Field::PLAIN, text, &mut notes);
        self.finish(subjects);
        masked
    }

    fn observe<T>(
        &mut self,
        out: &mut Masked,
        write: impl FnOnce(&mut Vec<u8>, &mut Notes<'_>) -> T,
    ) -> T {
        let Masked { text, marks, subjects } = out;
        let (before, purpose) = (text.len(), &mut self.purpose);
        let result = write(text, &mut Notes { redactor: &self.redactor, purpose, marks, subjects });
        if let Purpose::Audit(audit) = &mut self.purpose {
            audit.passed(before, text.len());
        }
        result
    }

    fn finish(&mut self, subjects: &mut Vec<Subject>) {
        match &mut self.purpose {
            Purpose::Mask => {}
            Purpose::Note(_, grouping) => subjects.extend(grouping.finish()),
            Purpose::Audit(audit) => audit.end_record(),
        }
    }
}

struct Notes<'a> {
    redactor: &'a Redactor,
    purpose: &'a mut Purpose,
    marks: &'a mut VecDeque<Mark>,
    subjects: &'a mut Vec<Subject>,
}

impl Observer for Notes<'_> {
    fn found(&mut self, finding: &Finding<'_>) {
        match self.purpose {
            Purpose::Mask => {}
            Purpose::Note(_, grouping) => {
                let rule = self.redactor.rules().element_offset(finding.rule);
                let rule = rule.expect("a redactor reports only its own rules");
                self.marks.push_back(Mark { offset: finding.output_offset, rule });
                self.subjects.extend(grouping.add(finding));
            }
            Purpose::Audit(audit) => audit.found(finding),
        }
    }
}

pub(super) struct Lane {
    stream: Stream,
    notary: Notary,
}

impl Lane {
    pub fn new(notary: Notary) -> Self {
        Self { stream: notary.redactor.stream(), notary }
    }

    pub fn fill(&mut self, source: &mut Text<'_>, out: &mut Masked) -> Result<usize, ReadError> {
        let read = |room: &mut [u8]| source.read(room);
        if let Purpose::Mask = self.notary.purpose {
            // The engine is faster when it knows that nobody is watching.
            return self.stream.fill(read, &mut out.text, &mut ());
        }
        self.notary.observe(out, |text, notes| self.stream.fill(read, text, notes))
    }

    pub fn push(&mut self, piece: &[u8], out: &mut Masked) {
        self.notary.observe(out, |text, notes| self.stream.push(piece, text, notes));
    }

    pub fn flush(&mut self, out: &mut Masked) {
        self.notary.observe(out, |text, notes| self.stream.flush(text, notes));
        // The next finding, which would end the last record, may never come.
        if let Purpose::Audit(audit) = &mut self.notary.purpose
            && matches!(out.text.last(), Some(b'\n' | b'\r'))
        {
            audit.end_record();
        }
    }

    pub fn is_mid_record(&self) -> bool {
        self.stream.is_mid_record()
    }

    pub fn finish(mut self, out: &mut Masked) {
        self.notary.observe(out, |text, notes| self.stream.finish(text, notes));
        self.notary.finish(&mut out.subjects);
    }
}
