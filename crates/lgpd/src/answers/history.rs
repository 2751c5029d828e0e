//! Answers in the register: each change is an event, and an incident's answers are what they add up to.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use sigilo_core::LgpdConfig;
use sigilo_core::event::{Actor, IncidentAction};
use sigilo_ledger::Ledger;

use super::{Answers, Question};
use crate::deadline::Terms;
use crate::{Awareness, Error, Incident, register};

/// The detail of an `answered` event.
#[derive(Deserialize, Serialize)]
struct Answered {
    /// A key that `answers` lacks was erased.
    changed: Vec<String>,
    /// The changed ones, and the organisation's, which may have come from an incident that is pruned sooner.
    answers: Answers,
}

impl Incident {
    pub fn terms(&self, config: &LgpdConfig) -> Terms {
        Terms::of(self.awareness.date, &self.answers, config)
    }

    /// The answers that are owed, in the order of asking. What could not be measured is left to the controller.
    pub fn missing(&self, terms: &Terms, today: Date) -> Vec<Question> {
        let seen = self.assessment.affected.as_ref().filter(|count| !count.categories.is_empty());
        let unmeasured = [
            (Question::OtherData, seen.is_none()),
            (Question::AffectedSubjects, seen.is_none_or(|count| count.upper == 0)),
        ];
        let mut missing = self.answers.missing(terms, today);
        for (question, is_unmeasured) in unmeasured {
            if is_unmeasured && self.answers.get(question).is_none() {
                missing.push(question);
            }
        }
        missing.sort();
        missing
    }

    /// Records how `answers` differ from the incident's, if they do, and returns the questions concerned.
    pub fn answer(
        &mut self,
        ledger: &mut Ledger,
        actor: &Actor,
        answers: Answers,
    ) -> Result<Vec<Question>, Error> {
        let changed = self.answers.differences(&answers);
        if !changed.is_empty() {
            let keys = changed.iter().map(|question| question.key().to_owned()).collect();
            let mut detail = Answered { changed: keys, answers: answers.organisation() };
            changed
                .iter()
                .for_each(|&question| detail.answers.set(question, answers.get(question)));
            register::record(ledger, &self.id, IncidentAction::Answered, actor.clone(), &detail)?;
            self.answers = answers;
        }
        Ok(changed)
    }

    /// The date that was first given stays in the ledger.
    pub fn correct_awareness(
        &mut self,
        ledger: &mut Ledger,
        actor: &Actor,
        date: Date,
    ) -> Result<(), Error> {
        let awareness = Awareness { date, time: None };
        register::record(
            ledger,
            &self.id,
            IncidentAction::AwarenessCorrected,
            actor.clone(),
            &awareness,
        )?;
        self.awareness = awareness;
        Ok(())
    }
}

/// Fills in each incident's answers. The organisation's pass to later incidents, and to earlier ones that lack them.
pub(crate) fn replay(incidents: &mut [Incident]) -> Result<(), Error> {
    let mut changes: Vec<_> = (incidents.iter().enumerate())
        .flat_map(|(at, incident)| incident.changes.iter().map(move |change| (at, change.clone())))
        .collect();
    changes.sort_by_key(|(_, change)| change.position);
    let mut organisation = Answers::default();
    for (at, change) in changes {
        let unreadable = |_| Error::BadRecord { position: change.position };
        match change.action.known() {
            Some(IncidentAction::Opened) => incidents[at].answers = organisation.clone(),
            Some(IncidentAction::AwarenessCorrected) => {
                incidents[at].awareness =
                    serde_json::from_value(change.detail).map_err(unreadable)?;
            }
            Some(IncidentAction::Answered) => {
                let Answered { changed, answers } =
                    serde_json::from_value(change.detail).map_err(unreadable)?;
                incidents[at].answers.fill_from(&answers);
                for question in changed.iter().filter_map(|key| Question::with_key(key)) {
                    incidents[at].answers.set(question, answers.get(question));
                    if question.is_about_organisation() {
                        organisation.set(question, answers.get(question));
                    }
                }
                organisation.fill_from(&answers.organisation());
            }
            _ => {}
        }
    }
    // Terms that were already running are not doubled by a declaration made for another incident.
    organisation.small_agent = None;
    for incident in
        incidents.iter_mut().filter(|incident| incident.answers.anpd_notified_on.is_none())
    {
        incident.answers.fill_from(&organisation);
    }
    Ok(())
}

impl Answers {
    fn fill_from(&mut self, other: &Self) {
        for &question in Question::ALL {
            self.set(question, self.get(question).or_else(|| other.get(question)));
        }
    }
}
