//! Does with the findings of one text what its purpose asks.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::ErrorKind;
use std::sync::Arc;

use sigilo_core::Auditor;
use sigilo_redact::{Field, Finding, Observer, Redactor, Subject, Subjects, TokenKey};

use super::Masker;
use super::audit::Audit;
use super::base64::{Part, Run, Runs};
use super::docker;
use super::masked::{Mark, MarkTime, Masked};
use crate::ReadError;
use crate::locate::{Calendar, Locator};
use crate::text::{OnMixed, holds_packed};

/// How many times over a packed value may hold another.
const MAX_DEPTH: u8 = 3;
/// The findings of a packed value are held until it ends, so it may unpack to no more than this.
const MAX_UNPACKED: usize = 64 << 20;
/// Stands for a packed value that could not be searched in full.
const UNREAD: &str = "[UNREAD]";

#[derive(Clone)]
pub(super) struct Notary {
    pub redactor: Redactor,
    pub keeps_dockers_fields: bool,
    purpose: Purpose,
    /// How many packed values are around the text.
    depth: u8,
}

pub(super) enum Purpose {
    Mask,
    /// Marks and subjects go beside the text.
    Note {
        key: TokenKey,
        grouping: Subjects,
        calendar: Arc<Calendar>,
    },
    Audit(Audit),
}

pub(super) struct Notes<'a> {
    notary: &'a mut Notary,
    marks: &'a mut VecDeque<Mark>,
    subjects: &'a mut Vec<Subject>,
}

/// An audit has told its auditor of what it found, so its copy starts anew.
impl Clone for Purpose {
    fn clone(&self) -> Self {
        match self {
            Self::Mask => Self::Mask,
            Self::Note { key, grouping, calendar } => Self::Note {
                key: key.clone(),
                grouping: grouping.clone(),
                calendar: Arc::clone(calendar),
            },
            Self::Audit(audit) => Self::audit(Arc::clone(&audit.auditor)),
        }
    }
}

/// Among the notaries of one file. Audits are never alike, since each has recorded what it saw.
impl PartialEq for Notary {
    fn eq(&self, other: &Self) -> bool {
        match (&self.purpose, &other.purpose) {
            (Purpose::Mask, Purpose::Mask) => true,
            (Purpose::Note { grouping, .. }, Purpose::Note { grouping: other, .. }) => {
                grouping == other
            }
            _ => false,
        }
    }
}

impl Purpose {
    pub fn note(key: &TokenKey, calendar: &Arc<Calendar>) -> Self {
        let grouping = Subjects::new(key.clone());
        Self::Note { key: key.clone(), grouping, calendar: Arc::clone(calendar) }
    }

    pub fn audit(auditor: Arc<Auditor>) -> Self {
        Self::Audit(Audit::new(auditor))
    }
}

impl Notary {
    pub fn new(redactor: &Redactor, purpose: Purpose) -> Self {
        let keeps_dockers_fields = docker::keeps_own_fields(redactor);
        Self { redactor: redactor.clone(), keeps_dockers_fields, purpose, depth: 0 }
    }

    pub fn for_another_text(&self) -> Self {
        let purpose = match &self.purpose {
            Purpose::Mask => Purpose::Mask,
            Purpose::Note { key, calendar, .. } => Purpose::note(key, calendar),
            Purpose::Audit(audit) => Purpose::audit(Arc::clone(&audit.auditor)),
        };
        Self { redactor: self.redactor.clone(), purpose, ..*self }
    }

    /// Whether each finding leaves a mark. Inside a packed value, the marks tell whether to mask it.
    pub fn keeps_marks(&self) -> bool {
        self.depth > 0 || matches!(self.purpose, Purpose::Note { .. })
    }

    pub fn is_auditing(&self) -> bool {
        matches!(self.purpose, Purpose::Audit(_))
    }

    pub fn is_watching(&self) -> bool {
        self.depth > 0 || !matches!(self.purpose, Purpose::Mask)
    }

    /// Masks a short text of its own. The offsets of the marks that it adds to `found` mean nothing.
    pub fn mask<'a>(&mut self, field: Field, text: &'a [u8], found: &mut Masked) -> Cow<'a, [u8]> {
        if let Some(replaced) = self.replace_base64(text, found) {
            return self.mask_unpacked(field, &replaced, found).unwrap_or(replaced).into();
        }
        self.mask_unpacked(field, text, found).map_or(text.into(), Cow::Owned)
    }

    /// Like [`mask`](Self::mask), for a value that may be binary.
    pub fn mask_bytes<'a>(
        &mut self,
        field: Field,
        value: &'a [u8],
        found: &mut Masked,
    ) -> Cow<'a, [u8]> {
        if !holds_packed(value) {
            return self.mask(field, value, found);
        }
        match self.search_packed(value, found) {
            Some(mask) => mask.into_bytes().into(),
            None => self.mask(field, value, found),
        }
    }

    /// What to write in place of `run`, if it must not stay. Its marks are added to `found`, with no offset yet.
    pub fn judge(&mut self, run: &Run, found: &mut Masked) -> Option<Vec<u8>> {
        let mut mask = self.search_packed(&run.bytes, found);
        if run.is_overlong {
            found.problem.get_or_insert(ReadError::Oversized("a compressed value"));
            mask.get_or_insert(UNREAD.into());
        }
        Some([mask?.into_bytes(), vec![b'\n'; run.line_feeds]].concat())
    }

    pub fn observe<T>(
        &mut self,
        out: &mut Masked,
        write: impl FnOnce(&mut Vec<u8>, &mut Notes<'_>) -> T,
    ) -> T {
        let Masked { text, marks, subjects, .. } = out;
        let before = text.len();
        let result = write(text, &mut Notes { notary: self, marks, subjects });
        if let Purpose::Audit(audit) = &mut self.purpose {
            audit.passed(before, text.len());
        }
        result
    }

    /// The next finding, which would end the last record, may never come.
    pub fn pause(&mut self) {
        if let Purpose::Audit(audit) = &mut self.purpose {
            audit.end_record();
        }
    }

    pub fn finish(&mut self, subjects: &mut Vec<Subject>) {
        match &mut self.purpose {
            Purpose::Mask => {}
            Purpose::Note { grouping, .. } => subjects.extend(grouping.finish()),
            Purpose::Audit(audit) => audit.end_record(),
        }
    }

    /// `None` if there is nothing to mask. What is not UTF-8 goes through as Latin-1, which keeps every byte.
    fn mask_unpacked(&mut self, field: Field, bytes: &[u8], found: &mut Masked) -> Option<Vec<u8>> {
        let utf8 = str::from_utf8(bytes).ok();
        let text = utf8.map_or_else(|| encoding_rs::mem::decode_latin1(bytes), Cow::from);
        let redactor = self.redactor.clone();
        let mut notes =
            Notes { notary: self, marks: &mut found.marks, subjects: &mut found.subjects };
        let masked = redactor.redact_observed(field, &text, &mut notes);
        self.finish(&mut found.subjects);
        let Cow::Owned(masked) = masked else { return None };
        match utf8 {
            Some(_) => Some(masked.into_bytes()),
            None => Some(encoding_rs::mem::encode_latin1_lossy(&masked).into_owned()),
        }
    }

    /// `None` if no run of packed base64 has to go.
    fn replace_base64(&mut self, text: &[u8], found: &mut Masked) -> Option<Vec<u8>> {
        let mut runs = Runs::default();
        if runs.plain_length(text) == text.len() {
            return None;
        }
        let mut replaced = Vec::new();
        runs.push(text, true, &mut |part| match part {
            Part::Text(text) => replaced.extend_from_slice(text),
            Part::Run(run) => replaced.extend(self.judge(&run, found).unwrap_or(run.text)),
        });
        (replaced != text).then_some(replaced)
    }

    /// Searches compressed bytes as a file of their own, and returns their mask if they need one.
    fn search_packed(&mut self, bytes: &[u8], found: &mut Masked) -> Option<String> {
        let known = found.marks.len();
        let problem = match self.read_packed(bytes, found) {
            // Loggers cut long values. All that is there has been read.
            Err(ReadError::Damaged(error)) if error.kind() == ErrorKind::UnexpectedEof => None,
            // Of a binary, `redact` masks what it sees and only `scan` complains.
            Err(ReadError::Binary) => {
                if matches!(self.purpose, Purpose::Note { .. }) {
                    found.problem.get_or_insert(ReadError::Binary);
                }
                None
            }
            result => result.err(),
        };
        let first = found.marks.get(known).map(|mark| &self.redactor.rules()[mark.rule]);
        let mask = first.map(|rule| format!("[{}]", rule.label()));
        if !self.keeps_marks() {
            found.marks.truncate(known);
        }
        let Some(problem) = problem else { return mask };
        found.problem.get_or_insert(ReadError::Inner(Box::new(problem)));
        mask.or(Some(UNREAD.into()))
    }

    fn read_packed(&self, bytes: &[u8], found: &mut Masked) -> Result<(), ReadError> {
        if self.depth == MAX_DEPTH {
            return Err(ReadError::Nested);
        }
        let notary = Self { depth: self.depth + 1, ..self.for_another_text() };
        let mut masker = Masker::start(notary, bytes, OnMixed::ReadOn)?;
        let mut locator = match &self.purpose {
            Purpose::Note { calendar, .. } => Some(Locator::new(Arc::clone(calendar), None)),
            _ => None,
        };
        let (mut located, mut unpacked) = (Vec::new(), 0);
        loop {
            let known = masker.masked.text.len();
            let mut step = masker.advance();
            unpacked += masker.masked.text.len() - known;
            if unpacked > MAX_UNPACKED {
                step = Err(ReadError::Oversized("a text"));
            }
            let is_last = !matches!(step, Ok(true));
            if let Some(locator) = &mut locator {
                locator.advance(&mut masker.masked, is_last, &mut located);
            } else {
                found.marks.append(&mut masker.masked.marks);
                masker.masked.text.clear();
            }
            if is_last {
                found.take_notes(&mut masker.masked);
                if let Some(locator) = &mut locator {
                    found.assumed.merge(&locator.finish(&mut located).1);
                }
                for finding in located {
                    let time = finding.time.map_or(MarkTime::None, MarkTime::Inner);
                    found.marks.push_back(Mark { offset: 0, rule: finding.rule, time });
                }
                return step.map(drop);
            }
        }
    }
}

impl Observer for Notes<'_> {
    fn found(&mut self, finding: &Finding<'_>) {
        if self.notary.keeps_marks() {
            let rule = self.notary.redactor.rules().element_offset(finding.rule);
            let rule = rule.expect("a redactor reports only its own rules");
            self.marks.push_back(Mark {
                offset: finding.output_offset,
                rule,
                time: MarkTime::None,
            });
        }
        match &mut self.notary.purpose {
            Purpose::Mask => {}
            Purpose::Note { grouping, .. } => self.subjects.extend(grouping.add(finding)),
            Purpose::Audit(audit) => audit.found(finding),
        }
    }
}
