//! The twelve items of art. 6 §2, each fact beside its origin.

use sigilo_lgpd::answers::Question::{self, *};
use sigilo_lgpd::assessment::Count;
use sigilo_lgpd::words;
use sigilo_redact::Category;

use super::{Report, bold, capitalised};
use crate::layout::{AMBER, Face, GREEN, NAVY, Sheet, Style, Text};

/// A label, a value and where the value came from.
pub(super) type Fact = [Text; 3];

impl Report<'_> {
    pub(super) fn items(&self, sheet: &mut Sheet) {
        sheet.section(self.pick(
            "1. Informações para a comunicação à ANPD",
            "1. Information for the notice to the ANPD",
        ));
        sheet.paragraph(Text::filled(self.pick("Os itens seguem a ordem do art. 6º, § 2º. {} é o que o Sigilo apurou nos registros. {} é o que o controlador informou, sem conferência. {} é o que ainda falta responder.", "The items follow art. 6 §2. {} is what Sigilo worked out from the records. {} is what the controller stated, unchecked. {} is what has yet to be answered."),
            self.origins(),
        ));
        let aware = self.language.day(self.dossier.terms.aware).into();
        let aware = [
            self.pick("Ciência do incidente", "Awareness").into(),
            aware,
            self.origins()[1].clone(),
        ];
        let occurrence = self.period(self.found.first_occurrence, self.found.last_occurrence);
        let dates = vec![
            self.measured(
                self.pick("Ocorrência nos registros", "Occurrence on record"),
                occurrence,
            ),
            aware,
        ];
        let story = vec![self.measured(
            self.pick("O que os registros mostram", "What the records show"),
            self.story(),
        )];
        let items: [(_, _, Vec<Fact>, &[Question]); 12] = [
            (
                "I. Natureza e categoria dos dados afetados",
                "I. Nature and category of the affected data",
                self.categories(),
                &[OtherData],
            ),
            (
                "II. Número de titulares afetados",
                "II. Number of affected subjects",
                self.counts(),
                &[AffectedSubjects],
            ),
            (
                "III. Medidas técnicas e de segurança",
                "III. Technical and security measures",
                self.safeguards(),
                &[MeasuresBefore, MeasuresAfter],
            ),
            (
                "IV. Riscos e possíveis impactos aos titulares",
                "IV. Risks and possible impacts on the subjects",
                vec![],
                &[Risks],
            ),
            ("V. Motivos da demora", "V. Reasons for delay", self.punctuality(), &[DelayReasons]),
            (
                "VI. Medidas para reverter ou mitigar os efeitos",
                "VI. Measures to reverse or mitigate the effects",
                vec![],
                &[Mitigation],
            ),
            (
                "VII. Datas da ocorrência e da ciência",
                "VII. Dates of occurrence and awareness",
                dates,
                &[OccurredOn],
            ),
            (
                "VIII. Encarregado ou representante",
                "VIII. DPO or representative",
                vec![],
                &[DpoName, DpoEmail, DpoPhone, SubjectContact],
            ),
            (
                "IX. Identificação do controlador",
                "IX. The controller",
                vec![],
                &[ControllerName, ControllerId, ControllerAddress, SmallAgent],
            ),
            ("X. Identificação do operador", "X. The processor", vec![], &[Processor]),
            (
                "XI. Descrição do incidente e causa principal",
                "XI. Description and root cause",
                story,
                &[Description, RootCause],
            ),
            (
                "XII. Total de titulares nas atividades afetadas",
                "XII. Total subjects in the affected activities",
                vec![],
                &[TotalSubjects],
            ),
        ];
        for (portuguese, english, measured, questions) in items {
            sheet.subsection(self.pick(portuguese, english));
            self.facts(sheet, measured, questions);
        }
        let filing = [
            Confidentiality,
            AnpdNotifiedOn,
            AnpdNotice,
            NoticeComplete,
            ComplementFiledOn,
            SubjectsNotifiedOn,
            SubjectsNotice,
            DeclarationFiledOn,
        ];
        if filing.iter().any(|question| self.dossier.incident.answers.get(*question).is_some()) {
            sheet.subsection(self.pick(
                "Comunicações feitas e pedido de sigilo",
                "Notices given and request for confidentiality",
            ));
            self.facts(sheet, Vec::new(), &filing);
        }
    }

    /// The facts, then the answers that were given or are owed.
    pub(super) fn facts(&self, sheet: &mut Sheet, mut facts: Vec<Fact>, questions: &[Question]) {
        let [_, declared, pending] = self.origins();
        for &question in questions {
            let origin = match self.dossier.incident.answers.get(question) {
                Some(_) => &declared,
                None if self.blanks.contains(&question) => &pending,
                None => continue,
            };
            facts.push([
                question.label(self.language).into(),
                self.answer(question),
                origin.clone(),
            ]);
        }
        if facts.is_empty() {
            sheet.paragraph(self.pick(
                "Não informado: o controlador decidiu não comunicar.",
                "Not answered: the controller decided not to report.",
            ));
        }
        sheet.table([("", 0.28), ("", 0.59), ("", 0.13)], facts);
    }

    fn origins(&self) -> [Text; 3] {
        let origins = [
            (GREEN, "Medido", "Measured"),
            (NAVY, "Declarado", "Declared"),
            (AMBER, "Pendente", "Pending"),
        ];
        origins.map(|(colour, portuguese, english)| {
            Text::new(Style::new(Face::Bold, colour), self.pick(portuguese, english))
        })
    }

    fn measured(&self, label: &str, value: impl Into<Text>) -> Fact {
        let [measured, ..] = self.origins();
        [capitalised(label).into(), value.into(), measured]
    }

    fn categories(&self) -> Vec<Fact> {
        let (language, label) = (self.language, self.pick("Natureza", "Nature"));
        let Some(count) = self.dossier.affected() else {
            return vec![self.measured(label, self.unknown())];
        };
        let nature = words::nature(language, count.categories.contains(&Category::Sensitive));
        let mut facts = vec![self.measured(label, capitalised(nature))];
        for &category in &count.categories {
            facts.push(self.measured(
                words::category(language, category),
                capitalised(&words::kinds_in(language, count, category).join("; ")),
            ));
        }
        facts
    }

    fn counts(&self) -> Vec<Fact> {
        let (language, found) = (self.language, self.found);
        let affected = capitalised(&words::count(language, found.affected.as_ref()));
        let mut facts = vec![
            self.measured(self.pick("Titulares afetados", "Subjects affected"), bold(affected)),
        ];
        for (label, count) in [
            (words::exposed(language), &found.exposed),
            (words::possibly_exposed(language), &found.possibly_exposed),
        ] {
            facts.extend(count.as_ref().map(|count| {
                self.measured(label, capitalised(&words::count(language, Some(count))))
            }));
        }
        let seen = capitalised(&words::ages(language, found.affected.as_ref()));
        let ages = match found.affected.as_ref().and_then(|count| count.ages) {
            Some(ages) => {
                let known =
                    language.number(ages.children + ages.adolescents + ages.adults + ages.elderly);
                language.pick(format!("{seen}. Só se conhece a idade de quem teve a data de nascimento observada ({known})."), format!("{seen}. Ages are known only for those whose birth date was observed ({known})."))
            }
            None => language.pick(
                format!("{seen}: nenhuma data de nascimento foi observada."),
                format!("{seen}: no birth date was observed."),
            ),
        };
        facts.push(self.measured(
            self.pick("Crianças, adolescentes e idosos", "Children, adolescents and the elderly"),
            ages,
        ));
        facts
    }

    fn safeguards(&self) -> Vec<Fact> {
        let safeguarded =
            self.found.safeguarded.iter().filter(|count| !count.categories.is_empty());
        let fact = |count: &Count| {
            let subjects = words::count(self.language, Some(count));
            let text = format!(
                "{} {}: {subjects}.",
                self.methods(count),
                self.pick("Titulares", "Subjects")
            );
            self.measured(self.pick("Proteções observadas", "Safeguards observed"), text)
        };
        safeguarded.map(fact).collect()
    }

    fn punctuality(&self) -> Vec<Fact> {
        let (language, due) = (self.language, self.language.date(self.dossier.terms.anpd));
        let status = match self.dossier.is_late() {
            true => language.pick(
                format!("O prazo de {due} foi ultrapassado."),
                format!("The deadline of {due} was missed."),
            ),
            false => language.pick(
                format!("Não há atraso na data deste relatório (prazo: {due})."),
                format!("Nothing is late as of this report (deadline: {due})."),
            ),
        };
        vec![self.measured(self.pick("Situação do prazo", "The deadline"), status)]
    }
}
