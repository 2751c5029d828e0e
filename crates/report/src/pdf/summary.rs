//! The first page. Every passage of unknown length is clamped, so that it never needs a second.

use sigilo_lgpd::Trigger;
use sigilo_lgpd::answers::Question;
use sigilo_lgpd::assessment::Count;
use sigilo_lgpd::deadline::{Duty, Standing};
use sigilo_mcp::diff::visible;
use sigilo_redact::Category;

use super::{Report, bold, capitalised, endpoint, shortened};
use crate::layout::{Face, RED, Sheet, Style, Text, Tone};

const LONGEST_NAME: usize = 60;

impl Report<'_> {
    pub(super) fn summary(&self, sheet: &mut Sheet) {
        let (language, dossier) = (self.language, self.dossier);
        sheet.title(self.pick("Relatório de incidente de segurança", "Security incident report"));
        let controller = dossier.answers.controller_name.as_ref().map(bold);
        let controller = controller.unwrap_or_else(|| {
            self.fill("Controlador: {}", "Controller: {}", [self.answer(Question::ControllerName)])
        });
        sheet.paragraph(controller.clamped(1));
        let (id, now, zone) =
            (&dossier.incident.id, language.time(dossier.now), language.time_zone());
        sheet.footnote(&say!(
            language,
            "Incidente {id} · Emitido em {now} ({zone})",
            "Incident {id} · Issued {now} ({zone})"
        ));

        let caption = match (&self.found.exposed, &self.found.possibly_exposed) {
            (None, Some(_)) => self.pick(
                "titulares possivelmente expostos, segundo os registros",
                "subjects possibly exposed, by the records",
            ),
            _ => self.pick(
                "titulares afetados, segundo os registros",
                "subjects affected, by the records",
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
            let lead = say!(
                language,
                "Relatório preliminar, com {count}: ",
                "Preliminary report, with {count}: "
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

    /// What was observed, and no conclusion from it.
    pub(super) fn story(&self) -> Text {
        let (language, found) = (self.language, self.found);
        let mut sentences = Vec::new();
        if let Trigger::Logs { paths, .. } = &self.dossier.incident.trigger {
            let paths = self.few(paths, 0);
            sentences.push(match self.dossier.affected() {
                Some(_) => self.fill(
                    "Há dados pessoais legíveis nos arquivos de log examinados ({}).",
                    "The log files examined ({}) hold personal data in the clear.",
                    [paths],
                ),
                None => self.fill(
                    "Não foram reconhecidos dados pessoais nos arquivos de log examinados ({}).",
                    "No personal data was recognised in the log files examined ({}).",
                    [paths],
                ),
            });
        }
        if let Some(first) = found.definitions.first() {
            let names: Vec<_> = found.definitions.iter().map(|changed| &changed.name).collect();
            let parts = [self.few(first.server.as_slice(), 0), self.few(&names[..1], 0)];
            sentences.push(
                self.fill(
                    "O servidor {} alterou a definição de {}, lida pelo agente de IA",
                    "The server {} changed the definition of {}, which the AI agent reads",
                    parts,
                )
                .plain(match first.approved {
                    Some(_) => {
                        self.pick(", e a alteração foi aprovada.", ", and the change was approved.")
                    }
                    None => {
                        self.pick("; não há registro de aprovação.", "; no approval is on record.")
                    }
                }),
            );
            let more = names.len() as u64 - 1 + found.omitted.definitions;
            if more > 0 {
                let more = language.counted(
                    more,
                    ["alteração", "alterações"],
                    ["other change", "other changes"],
                );
                sentences
                    .push(say!(language, "Houve mais {more}.", "The records hold {more}.").into());
            }
        }
        if found.possibly_exposed.as_ref().is_some_and(|count| !count.categories.is_empty()) {
            let carriers = if found.servers.is_empty() { &found.machines } else { &found.servers };
            sentences.push(self.fill(
                "Dados pessoais passaram por {}.",
                "Personal data passed through {}.",
                [self.few(carriers, 0)],
            ));
        }
        if let Some(reached) = self.reached() {
            sentences.push(self.fill(
                "Houve contato com {}; os registros não mostram o conteúdo enviado.",
                "There was contact with {}; the records do not show what was sent.",
                [reached],
            ));
        } else if !found.destinations.is_empty() {
            sentences.push(
                self.pick(
                    "As tentativas de conexão registradas foram bloqueadas.",
                    "The recorded attempts to connect were blocked.",
                )
                .into(),
            );
        }
        if self.dossier.affected().is_none() {
            sentences.push(self.pick(
                "Os registros não permitem saber quais dados foram afetados, o que não significa que nenhum tenha sido.",
                "The records cannot tell which data was affected, which does not mean that none was.",
            ).into());
        }
        Text::join(sentences, " ")
    }

    fn headline(&self) -> String {
        let language = self.language;
        capitalised(&match &self.found.affected {
            Some(Count { floor: 0, upper: upper @ 1.., .. }) => {
                let upper = language.number(*upper);
                say!(language, "cerca de {upper}", "about {upper}")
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
            (language.exposed(), &self.found.exposed),
            (language.possibly_exposed(), &self.found.possibly_exposed),
        ];
        let mut sentences: Vec<_> = counts
            .into_iter()
            .filter(|(_, count)| count.is_some())
            .map(|(label, count)| {
                format!(
                    "{} {label}: {}.",
                    self.pick("Titulares", "Subjects"),
                    language.count(count.as_ref())
                )
            })
            .collect();
        if sentences.is_empty() {
            sentences.push(self.unknown());
        }
        if self.dossier.has_vulnerable() {
            let ages = language.ages(self.found.affected.as_ref());
            sentences.push(say!(language, "Entre eles, {ages}.", "Among them, {ages}."));
        }
        if let Some(own) = self.dossier.answers.affected_subjects {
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
        let nature = language.nature(count.categories.contains(&Category::Sensitive));
        let kinds = language.kinds_of_data(count.findings.iter().map(|finding| &finding.rule));
        format!("{}: {}.", capitalised(nature), kinds.join("; ")).into()
    }

    fn reached(&self) -> Option<Text> {
        let reached =
            self.found.destinations.iter().filter(|destination| destination.connections > 0);
        let reached: Vec<_> = reached.map(endpoint).collect();
        (!reached.is_empty()).then(|| self.few(&reached, self.found.omitted.destinations))
    }

    fn whereabouts(&self) -> Text {
        self.reached().unwrap_or_else(|| match &self.dossier.incident.trigger {
            Trigger::Logs { .. } => self
                .pick(
                    "Arquivos de log. Os registros não mostram quem os leu.",
                    "Log files. The records do not show who read them.",
                )
                .into(),
            _ => self
                .pick(
                    "Não é possível saber: não há conexão registrada.",
                    "Cannot be known: no connection is on record.",
                )
                .into(),
        })
    }

    /// As many names as take about a line.
    fn few(&self, all: &[impl AsRef<str>], omitted: u64) -> Text {
        let short: Vec<_> =
            all.iter().map(|name| shortened(&visible(name.as_ref()), LONGEST_NAME)).collect();
        let fit =
            (1..=short.len().min(3)).rfind(|count| short[..*count].concat().len() <= LONGEST_NAME);
        match all {
            [] => self.pick("(sem nome)", "(unnamed)").into(),
            _ => self.names(&short, fit.unwrap_or(1), omitted),
        }
    }

    fn deadline(&self, duty: Duty) -> [Text; 3] {
        let (language, terms) = (self.language, self.dossier.terms);
        let standing = terms.standing(duty, self.dossier.answers, self.dossier.today());
        let is_urgent =
            matches!(standing, Standing::Overdue { .. } | Standing::Open { business_days: 0 });
        [
            Text::from(language.duty(duty))
                .with(Style::MUTED, format!(" ({})", language.duty_article(duty))),
            language.day(terms.due(duty)).into(),
            Text::new(
                if is_urgent { Style::new(Face::Bold, RED) } else { Style::PLAIN },
                language.standing(standing),
            ),
        ]
    }
}
