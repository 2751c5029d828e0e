//! Gathers the findings of one log event, response or stretch of a stream.

use jiff::Timestamp;
use jiff::tz::Offset;
use sigilo_redact::{Finding, Observer, Subject, Subjects, TokenKey};

use crate::event::{FindingCount, SubjectRecord};

/// Pass it to the redactor as its observer, then to [`Auditor::record`](crate::Auditor::record).
#[derive(Debug)]
pub struct Collector {
    grouping: Subjects,
    pub(super) counts: Vec<FindingCount>,
    subjects: Vec<Subject>,
    /// How many of `subjects` are from earlier fields, and which of those a later field may add to.
    earlier: usize,
    shared: Option<usize>,
}

impl Collector {
    /// An empty one that makes tokens under `key`. [`Auditor::collector`](crate::Auditor::collector) supplies the
    /// run's.
    pub fn new(key: TokenKey) -> Self {
        Self {
            grouping: Subjects::new(key),
            counts: Vec::new(),
            subjects: Vec::new(),
            earlier: 0,
            shared: None,
        }
    }

    /// Whether nothing was found since the last recording.
    pub fn is_empty(&self) -> bool {
        self.counts.is_empty() && self.subjects.is_empty()
    }

    /// Ends a text, or one field of an event. Fields that each hold one person, such as `cpf` and `ssn`, hold the
    /// same one, unless they have different values of one kind.
    pub fn end_text(&mut self) {
        self.subjects.extend(self.grouping.finish());
        if self.subjects.len() == self.earlier + 1 {
            match self
                .shared
                .filter(|&shared| self.subjects[shared].can_be(&self.subjects[self.earlier]))
            {
                Some(shared) => {
                    let more = self.subjects.remove(self.earlier);
                    self.subjects[shared].absorb(more);
                }
                None => self.shared = Some(self.earlier),
            }
        }
        self.earlier = self.subjects.len();
    }

    /// Joins these fields to earlier ones of the same record, which were recorded already and described `person`.
    /// Updates `person` for the next ones.
    pub fn continue_record(&mut self, person: &mut Option<Subject>) {
        let Some(shared) = self.shared.map(|shared| &mut self.subjects[shared]) else { return };
        if let Some(earlier) = person.take().filter(|earlier| earlier.can_be(shared)) {
            shared.absorb(earlier);
        }
        *person = Some(shared.clone());
    }

    /// Keeps only the subjects, for findings that may have been counted elsewhere.
    pub fn forget_counts(&mut self) {
        self.counts.clear();
    }

    pub(super) fn records(&self, now: Timestamp) -> Vec<SubjectRecord> {
        let today = Offset::UTC.to_datetime(now).date();
        self.subjects.iter().filter_map(|subject| SubjectRecord::of(subject, today)).collect()
    }

    pub(super) fn clear(&mut self) {
        self.counts.clear();
        self.subjects.clear();
        (self.earlier, self.shared) = (0, None);
    }
}

impl Observer for Collector {
    fn found(&mut self, finding: &Finding<'_>) {
        let rule = finding.rule;
        match self.counts.iter_mut().find(|counted| counted.rule == rule.id()) {
            Some(counted) => counted.count += 1,
            None => self.counts.push(FindingCount {
                rule: rule.id().into(),
                category: rule.category(),
                count: 1,
            }),
        }
        self.subjects.extend(self.grouping.add(finding));
    }
}
