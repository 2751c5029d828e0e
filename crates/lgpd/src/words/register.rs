//! An incident as the register of art. 10 lists it.

use super::Language;
use crate::Incident;
use crate::answers::{Answers, Kind, Question, Status};

impl Language {
    /// The eight items of art. 10 §1.
    pub fn register_headings(self) -> [&'static str; 8] {
        self.pick(
            [
                "I. Data da ciência",
                "II. Circunstâncias",
                "III. Natureza e categoria dos dados",
                "IV. Titulares afetados",
                "V. Avaliação do risco e dos possíveis danos",
                "VI. Medidas de correção e mitigação",
                "VII. Forma e conteúdo das comunicações",
                "VIII. Motivos para não comunicar",
            ],
            [
                "I. Date of awareness",
                "II. Circumstances",
                "III. Nature and category of the data",
                "IV. Subjects affected",
                "V. Assessment of risk and possible harm",
                "VI. Correction and mitigation",
                "VII. Form and content of the notices",
                "VIII. Reasons for not reporting",
            ],
        )
    }

    /// What goes under each of the [headings](Self::register_headings). An item may have several lines.
    pub fn register_items(self, incident: &Incident) -> [String; 8] {
        use Question::*;
        let answers = &incident.answers;
        let plain = |question| answers.get(question).map(|value| self.answer(&value));
        let labelled =
            |question: Question| Some(format!("{}: {}", question.label(self), plain(question)?));
        let item = |first: Option<String>, more: &[Question]| {
            let lines: Vec<_> =
                first.into_iter().chain(more.iter().copied().filter_map(labelled)).collect();
            if lines.is_empty() { self.unanswered().to_owned() } else { lines.join("\n") }
        };
        let notices = [
            AnpdNotifiedOn,
            AnpdNotice,
            ComplementFiledOn,
            SubjectsNotifiedOn,
            SubjectsNotice,
            DeclarationFiledOn,
            DelayReasons,
        ];
        let status = answers.status();
        let not_applicable = || self.standing(crate::deadline::Standing::NotDue);
        let no_notice = self.pick("nenhuma comunicação registrada", "no notice recorded");
        [
            self.date(incident.awareness.date),
            item(plain(Description), &[RootCause, OccurredOn]),
            item(Some(self.affected_data(incident)), &[OtherData]),
            item(Some(self.count(incident.assessment.affected.as_ref())), &[AffectedSubjects]),
            item(None, &[RelevantRisk, RiskReasons, Risks]),
            item(plain(Mitigation), &[MeasuresAfter]),
            item((status != Status::Reported).then(|| no_notice.to_owned()), &notices),
            item(
                plain(NotReportedReasons)
                    .or_else(|| (!answers.is_unreported()).then(not_applicable)),
                &[],
            ),
        ]
    }

    /// The nature of the data, then each category with its kinds.
    pub fn affected_data(self, incident: &Incident) -> String {
        let findings = incident
            .assessment
            .affected
            .iter()
            .flat_map(crate::assessment::Count::subjects_findings);
        let categories: std::collections::BTreeSet<_> =
            findings.clone().map(|found| found.category).collect();
        if categories.is_empty() {
            return self.unknown().to_owned();
        }
        let mut text =
            self.nature(categories.contains(&sigilo_redact::Category::Sensitive)).to_owned();
        for category in categories {
            let rules = findings
                .clone()
                .filter(|found| found.category == category)
                .map(|found| &found.rule);
            text +=
                &format!("\n{}: {}", self.category(category), self.list(self.kinds_of_data(rules)));
        }
        text
    }

    pub fn status(self, answers: &Answers) -> &'static str {
        match answers.status() {
            Status::Suspected => {
                self.pick("suspeita, ainda não confirmada", "suspected, not yet confirmed")
            }
            Status::Dismissed => self.pick("suspeita descartada", "ruled out"),
            Status::Confirmed => {
                self.pick("confirmado, risco por avaliar", "confirmed, risk not yet judged")
            }
            Status::ToReport => self.pick("a comunicar", "to be reported"),
            Status::NotReported => self.pick(
                "não comunicado, por decisão do controlador",
                "not reported, by the controller's decision",
            ),
            Status::Reported => match (answers.anpd_notified_on, answers.subjects_notified_on) {
                (Some(_), Some(_)) => self.pick("comunicado", "reported"),
                (Some(_), None) => self.pick("comunicado só à ANPD", "reported to the ANPD only"),
                (None, _) => {
                    self.pick("comunicado só aos titulares", "reported to the subjects only")
                }
            },
        }
    }

    /// The question, with the form of its answer and its article.
    pub fn question(self, question: Question) -> String {
        let form = match question.kind() {
            Kind::YesNo => self.pick("sim ou não; ", "yes or no; "),
            Kind::Date => self.pick("dd/mm/aaaa; ", "dd/mm/yyyy; "),
            Kind::Party | Kind::Text | Kind::Number => "",
        };
        let optional =
            if question.is_optional() { self.pick("opcional; ", "optional; ") } else { "" };
        format!("{} ({form}{optional}{})", question.prompt(self), question.article())
    }
}
