//! The first page. Every passage of unknown length is clamped, so that it never needs a second.

use sigilo_lgpd::answers::Question;
use sigilo_lgpd::assessment::Count;
use sigilo_lgpd::deadline::{Duty, Standing};
use sigilo_lgpd::words;
use sigilo_redact::Category;

use super::{Report, bold, capitalised};
use crate::layout::{Face, RED, Sheet, Style, Text, Tone};

impl Report<'_> {
    pub(super) fn summary(&self, sheet: &mut Sheet) {
        let (language, dossier) = (self.language, self.dossier);
        sheet.title(self.pick("Relatório de incidente de segurança", "Security incident report"));
        let controller = dossier.incident.answers.controller_name.as_ref().map(bold);
        let controller = controller.unwrap_or_else(|| {
            Text::filled(
                self.pick("Controlador: {}", "Controller: {}"),
                [self.answer(Question::ControllerName)],
            )
        });
        sheet.paragraph(controller.clamped(1));
        let (id, now, zone) =
            (&dossier.incident.id, words::time(language, dossier.now), words::time_zone(language));
        sheet.footnote(&language.pick(
            format!("Incidente {id} · Emitido em {now} ({zone})"),
            format!("Incident {id} · Issued {now} ({zone})"),
        ));

        let caption = match (&self.found.exposed, &self.found.possibly_exposed) {
            (None, Some(_)) => self.pick(
                "número de titulares possivelmente expostos",
                "number of subjects possibly exposed",
            ),
            _ => self.pick(
                "número de titulares afetados, segundo os registros",
                "number of subjects affected, by the records",
            ),
        };
        sheet.tiles(&[
            (self.headline(), caption.into()),
            (
                language.date(dossier.terms.aware),
                self.pick(
                    "ciência do incidente pelo controlador",
                    "when the controller became aware",
                )
                .into(),
            ),
            (
                language.date(dossier.terms.anpd),
                self.pick(
                    "prazo para comunicar à ANPD e aos titulares",
                    "deadline to notify the ANPD and the subjects",
                )
                .into(),
            ),
        ]);

        sheet.subsection(self.pick("Resumo", "Summary"));
        let judgement = [Question::Confirmed, Question::RelevantRisk].map(|question| {
            Text::from(question.label(language)).plain(": ").then(self.answer(question)).plain(".")
        });
        let rows = [
            (
                self.pick("Relato do controlador", "The controller's account"),
                self.answer(Question::Description),
                3,
            ),
            (self.pick("O que os registros mostram", "What the records show"), self.story(), 5),
            (self.pick("De quem", "Whose data"), self.people(), 3),
            (self.pick("Quais dados", "Which data"), self.data(), 3),
            (self.pick("Para onde", "Where to"), self.whereabouts(), 2),
            (
                self.pick("Quando", "When"),
                self.period(self.found.first_occurrence, self.found.last_occurrence).into(),
                1,
            ),
            (
                self.pick("Decisão do controlador", "The controller's decision"),
                Text::join(judgement, " "),
                2,
            ),
        ];
        sheet.table(
            [("", 0.29), ("", 0.71)],
            rows.map(|(label, text, lines)| [bold(label), text.clamped(lines)]),
        );

        sheet.subsection(self.pick("Prazos", "Deadlines"));
        let columns = [
            (self.pick("Providência", "Duty"), 0.49),
            (self.pick("Até", "By"), 0.26),
            (self.pick("Situação", "Status"), 0.25),
        ];
        sheet.table(columns, Duty::ALL.map(|duty| self.deadline(duty)));

        if !self.blanks.is_empty() {
            let count = language.counted(
                self.blanks.len() as u64,
                ["resposta pendente", "respostas pendentes"],
                ["answer missing", "answers missing"],
            );
            let lead = language.pick(
                format!("Relatório preliminar, com {count}: "),
                format!("Preliminary report, with {count}: "),
            );
            let labels: Vec<_> =
                self.blanks.iter().map(|question| question.label(language)).collect();
            sheet.callout(Tone::Warning, bold(lead).plain(labels.join("; ")).plain(".").clamped(6));
        }
        sheet.callout(Tone::Note, self.pick(
            "Este relatório serve de roteiro para preencher o formulário eletrônico da ANPD e de anexo a ele. Não substitui o formulário, não protocola a comunicação e não é parecer jurídico. Os artigos citados são do regulamento aprovado pela Resolução CD/ANPD nº 15/2024.",
            "This report is a worksheet for the ANPD's electronic form, and an annex to it. It does not replace the form, files nothing and is not legal advice. Articles are those of the regulation approved by Resolution CD/ANPD 15/2024.",
        ).into());
    }

    fn headline(&self) -> String {
        let language = self.language;
        capitalised(&match &self.found.affected {
            Some(Count { floor: 0, upper: upper @ 1.., .. }) => {
                let upper = language.number(*upper);
                language.pick(format!("cerca de {upper}"), format!("about {upper}"))
            }
            Some(count) => language.headcount(
                count.floor,
                count.floor,
                count.at_least.is_empty() && count.upper <= count.floor,
            ),
            None => language.unknown().into(),
        })
    }

    fn people(&self) -> Text {
        let language = self.language;
        let counts = [
            (words::exposed(language), &self.found.exposed),
            (words::possibly_exposed(language), &self.found.possibly_exposed),
        ];
        let mut sentences: Vec<_> = counts
            .into_iter()
            .filter(|(_, count)| count.is_some())
            .map(|(label, count)| {
                format!(
                    "{} {label}: {}.",
                    self.pick("Titulares", "Subjects"),
                    words::count(language, count.as_ref())
                )
            })
            .collect();
        if sentences.is_empty() {
            sentences.push(self.unknown());
        }
        if self.dossier.has_vulnerable() {
            let ages = words::ages(language, self.found.affected.as_ref());
            sentences.push(
                language.pick(format!("Entre eles, {ages}."), format!("Among them, {ages}.")),
            );
        }
        if let Some(own) = self.dossier.incident.answers.affected_subjects {
            sentences.push(format!(
                "{}: {}.",
                Question::AffectedSubjects.label(language),
                language.number(own)
            ));
        }
        sentences.join(" ").into()
    }

    fn data(&self) -> Text {
        let (language, Some(count)) = (self.language, self.dossier.affected()) else {
            return self.unknown().into();
        };
        let nature = words::nature(language, count.categories.contains(&Category::Sensitive));
        let kinds =
            words::kinds_of_data(language, count.subjects_findings().map(|finding| &finding.rule));
        format!("{}: {}.", capitalised(nature), kinds.join("; ")).into()
    }

    fn deadline(&self, duty: Duty) -> [Text; 3] {
        let (language, terms) = (self.language, self.dossier.terms);
        let standing = terms.standing(duty, &self.dossier.incident.answers, self.dossier.today());
        let is_urgent =
            matches!(standing, Standing::Overdue { .. } | Standing::Open { business_days: 0 });
        [
            Text::from(words::duty(language, duty))
                .with(Style::MUTED, format!(" ({})", words::duty_article(language, duty))),
            language.day(terms.due(duty)).into(),
            Text::new(
                if is_urgent { Style::new(Face::Bold, RED) } else { Style::PLAIN },
                words::standing(language, standing),
            ),
        ]
    }
}
