//! What only people know about an incident: the parties, the judgement of risk, the response and the notices.

mod history;
mod questions;
mod value;

pub(crate) use history::replay;
pub use history::{ANSWERED, AWARENESS_CORRECTED};
use jiff::civil::Date;
pub use questions::{Answers, Question};
pub use value::{BadAnswer, Kind, Value};

use crate::deadline::Terms;

/// When an answer is owed.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
enum Need {
    Always,
    Optional,
    /// Unless the controller decided not to report.
    ToReport,
    /// Asked on the same condition, and never missed.
    OptionalToReport,
    IfLate,
    IfUnreported,
    /// Once the ANPD was told.
    OptionalAfterAnpd,
    /// Once the subjects were told.
    AfterSubjects,
}

impl Answers {
    /// Whether a person ruled that no notice is due, and none was sent all the same.
    pub fn is_unreported(&self) -> bool {
        (self.confirmed == Some(false) || self.relevant_risk == Some(false))
            && self.anpd_notified_on.is_none()
            && self.subjects_notified_on.is_none()
    }

    /// The answers that the notices or the register call for and that nobody has given, in the order of asking.
    pub fn missing(&self, terms: &Terms, today: Date) -> Vec<Question> {
        let is_missing = |&question: &Question| {
            !question.is_optional() && self.calls_for(question, terms, today) && self.get(question).is_none()
        };
        Question::ALL.iter().copied().filter(is_missing).collect()
    }

    /// Whether the question makes sense, given the other answers.
    pub fn calls_for(&self, question: Question, terms: &Terms, today: Date) -> bool {
        match question.need() {
            Need::Always | Need::Optional => true,
            Need::ToReport | Need::OptionalToReport => !self.is_unreported(),
            Need::IfLate => terms.is_late(self, today),
            Need::IfUnreported => self.is_unreported(),
            Need::OptionalAfterAnpd => self.anpd_notified_on.is_some(),
            Need::AfterSubjects => self.subjects_notified_on.is_some(),
        }
    }

    /// The questions that `other` answers differently.
    pub fn differences(&self, other: &Self) -> Vec<Question> {
        let differs = |&question: &Question| self.get(question) != other.get(question);
        Question::ALL.iter().copied().filter(differs).collect()
    }

    /// Only the controller's and the DPO's details, which hold from one incident to the next.
    pub fn organisation(&self) -> Self {
        let mut kept = Self::default();
        for &question in Question::ALL.iter().filter(|question| question.is_about_organisation()) {
            kept.set(question, self.get(question));
        }
        kept
    }
}

impl Question {
    pub fn with_key(key: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|question| question.key() == key)
    }

    pub fn is_optional(self) -> bool {
        matches!(self.need(), Need::Optional | Need::OptionalToReport | Need::OptionalAfterAnpd)
    }

    pub fn is_about_organisation(self) -> bool {
        self <= Self::SubjectContact
    }
}
