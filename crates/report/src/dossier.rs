//! All that is known of an incident at one moment.

use jiff::Timestamp;
use jiff::civil::Date;
use sigilo_lgpd::Incident;
use sigilo_lgpd::answers::Question;
use sigilo_lgpd::assessment::Count;
use sigilo_lgpd::deadline::{Terms, date_of};

#[derive(Clone, Copy, Debug)]
pub struct Dossier<'a> {
    pub incident: &'a Incident,
    pub terms: &'a Terms,
    /// When the document is issued. The same dossier always gives the same bytes.
    pub now: Timestamp,
}

impl<'a> Dossier<'a> {
    /// What keeps the report preliminary. It is written before the notices go out, so their dates are no blanks.
    pub fn blanks(&self) -> Vec<Question> {
        use Question::*;
        let mut blanks = self.incident.missing(self.terms, self.today());
        blanks.retain(|it| {
            !matches!(it, AnpdNotifiedOn | SubjectsNotifiedOn | SubjectsNotice | DeclarationFiledOn)
        });
        blanks
    }

    pub(crate) fn today(&self) -> Date {
        date_of(self.now)
    }

    pub(crate) fn is_late(&self) -> bool {
        self.terms.is_late(&self.incident.answers, self.today())
    }

    /// Whether a child, an adolescent or an elderly person is known to be affected.
    pub(crate) fn has_vulnerable(&self) -> bool {
        let ages = self.affected().and_then(|count| count.ages);
        ages.is_some_and(|ages| ages.children + ages.adolescents + ages.elderly > 0)
    }

    /// The affected data, if any was observed.
    pub(crate) fn affected(&self) -> Option<&'a Count> {
        self.incident.assessment.affected.as_ref().filter(|count| !count.categories.is_empty())
    }
}
