//! One run of text through the engine, with notes of what was found in it.

use std::borrow::Cow;
use std::collections::VecDeque;

use sigilo_redact::{Field, Finding, Observer, Redactor, Stream, Subject, Subjects, TokenKey};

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

/// Turns the findings of one text into marks and subjects, if it has a key to make tokens with.
pub(super) struct Notary {
    redactor: Redactor,
    key: Option<TokenKey>,
    grouping: Option<Subjects>,
}

impl Notary {
    pub fn new(redactor: &Redactor, key: Option<&TokenKey>) -> Self {
        let grouping = key.cloned().map(Subjects::new);
        Self { redactor: redactor.clone(), key: key.cloned(), grouping }
    }

    pub fn for_another_text(&self) -> Self {
        Self::new(&self.redactor, self.key.as_ref())
    }

    /// Masks a short text of its own.
    pub fn mask<'a>(
        &mut self,
        text: &'a str,
        marks: &mut VecDeque<Mark>,
        subjects: &mut Vec<Subject>,
    ) -> Cow<'a, str> {
        let mut notes = Notes::new(&self.redactor, &mut self.grouping, marks, subjects);
        let masked = self.redactor.redact_observed(Field::PLAIN, text, &mut notes);
        self.finish(subjects);
        masked
    }

    fn observe<'a>(&'a mut self, out: &'a mut Masked) -> (&'a mut Vec<u8>, Notes<'a>) {
        let Masked { text, marks, subjects } = out;
        (text, Notes::new(&self.redactor, &mut self.grouping, marks, subjects))
    }

    fn finish(&mut self, subjects: &mut Vec<Subject>) {
        subjects.extend(self.grouping.as_mut().and_then(Subjects::finish));
    }
}

struct Notes<'a> {
    redactor: &'a Redactor,
    grouping: Option<&'a mut Subjects>,
    marks: &'a mut VecDeque<Mark>,
    subjects: &'a mut Vec<Subject>,
}

impl<'a> Notes<'a> {
    fn new(
        redactor: &'a Redactor,
        grouping: &'a mut Option<Subjects>,
        marks: &'a mut VecDeque<Mark>,
        subjects: &'a mut Vec<Subject>,
    ) -> Self {
        Self { redactor, grouping: grouping.as_mut(), marks, subjects }
    }
}

impl Observer for Notes<'_> {
    fn found(&mut self, finding: &Finding<'_>) {
        let Some(grouping) = &mut self.grouping else { return };
        let rule = self.redactor.rules().element_offset(finding.rule);
        let rule = rule.expect("a redactor reports only its own rules");
        self.marks.push_back(Mark { offset: finding.output_offset, rule });
        self.subjects.extend(grouping.add(finding));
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
        if self.notary.key.is_none() {
            // The engine is faster when it knows that nobody is watching.
            return self.stream.fill(read, &mut out.text, &mut ());
        }
        let (text, mut notes) = self.notary.observe(out);
        self.stream.fill(read, text, &mut notes)
    }

    pub fn push(&mut self, piece: &[u8], out: &mut Masked) {
        let (text, mut notes) = self.notary.observe(out);
        self.stream.push(piece, text, &mut notes);
    }

    pub fn flush(&mut self, out: &mut Masked) {
        let (text, mut notes) = self.notary.observe(out);
        self.stream.flush(text, &mut notes);
    }

    pub fn is_mid_record(&self) -> bool {
        self.stream.is_mid_record()
    }

    pub fn finish(mut self, out: &mut Masked) {
        let (text, mut notes) = self.notary.observe(out);
        self.stream.finish(text, &mut notes);
        self.notary.finish(&mut out.subjects);
    }
}
