//! What only people know about an incident: the parties, the judgement of risk, the response and the notices.

pub mod form;
mod history;
mod masking;
mod questions;
mod value;

pub(crate) use history::replay;
use jiff::civil::Date;
pub use questions::{Answers, Question};
pub use value::{BadAnswer, Kind, Value};

use crate::deadline::Terms;

/// What people have decided and done about an incident.
#[derive(Clone, Copy, Debug, Eq, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Suspected,
    Dismissed,
    Confirmed,
    ToReport,
    NotReported,
    /// To the ANPD, to the subjects or to both.
    Reported,
}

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
        matches!(self.status(), Status::Dismissed | Status::NotReported)
    }

    pub fn status(&self) -> Status {
        match (self.confirmed, self.relevant_risk) {
            _ if self.anpd_notified_on.or(self.subjects_notified_on).is_some() => Status::Reported,
            (Some(false), _) => Status::Dismissed,
            (_, Some(false)) => Status::NotReported,
            (None, _) => Status::Suspected,
            (Some(true), None) => Status::Confirmed,
            (Some(true), Some(true)) => Status::ToReport,
        }
    }

    /// Takes what a person typed: nothing keeps the answer, and `-` erases it. Text is yet to be [masked](Self::mask).
    pub fn take(
        &mut self,
        question: Question,
        typed: &str,
        aware: Date,
        today: Date,
    ) -> Result<(), BadAnswer> {
        let mut taken = self.clone();
        match typed.trim() {
            "" => return Ok(()),
            "-" => taken.set(question, None),
            typed => taken.set(question, Some(question.kind().parse(typed)?)),
        }
        taken.check_date(question, aware, today)?;
        *self = taken;
        Ok(())
    }

    /// An incident occurs before the controller learns of it, and notices come after.
    pub fn check_date(
        &self,
        question: Question,
        aware: Date,
        today: Date,
    ) -> Result<(), BadAnswer> {
        let Some(Value::Date(date)) = self.get(question) else { return Ok(()) };
        match question == Question::OccurredOn {
            _ if date > today => Err(BadAnswer::InTheFuture),
            true if date > aware => Err(BadAnswer::AfterAwareness),
            false if date < aware => Err(BadAnswer::BeforeAwareness),
            _ => Ok(()),
        }
    }

    /// The answers that the notices or the register call for and that nobody has given, in the order of asking.
    fn missing(&self, terms: &Terms, today: Date) -> Vec<Question> {
        let is_missing = |&question: &Question| {
            !question.is_optional()
                && self.calls_for(question, terms, today)
                && self.get(question).is_none()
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
