//! How the figures were reached, and what they cannot say.

use sigilo_lgpd::assessment::Count;
use sigilo_lgpd::words;

use super::{MOST_ROWS, Report, bold, capitalised, name};
use crate::layout::{Sheet, Style, Text, Tone};

impl Report<'_> {
    pub(super) fn method(&self, sheet: &mut Sheet) {
        sheet.section(self.pick("6. Método e limites", "6. Method and limits"));
        self.counting(sheet);
        self.gaps(sheet);
        self.limits(sheet);
        self.sources(sheet);
        sheet.subsection(self.pick("Contagem dos prazos", "How the deadlines were counted"));
        let rule = self.pick(
            "Os prazos correm em dias úteis, sem contar o dia da ciência. Prazo fixado em legislação específica do setor prevalece sobre estes.",
            "Terms run in business days, leaving out the day of awareness. A term set in sector legislation overrides these.",
        );
        sheet.bullets(
            [rule.into()]
                .into_iter()
                .chain(words::term_notes(self.language, self.dossier.terms))
                .map(Text::from),
        );
    }

    /// How these people came to be counted, a sentence for each way.
    pub(super) fn methods(&self, count: &Count) -> String {
        count
            .methods
            .iter()
            .map(|method| format!("{}.", capitalised(words::method(self.language, *method))))
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn counting(&self, sheet: &mut Sheet) {
        let (language, found) = (self.language, self.found);
        sheet.subsection(
            self.pick("Como os titulares foram contados", "How the subjects were counted"),
        );
        let groups = [
            (words::exposed(language), &found.exposed, self.pick("Pessoas cujos dados estão legíveis em logs vazados.", "People whose data is in the clear in leaked logs.")),
            (words::possibly_exposed(language), &found.possibly_exposed, self.pick(
                "Pessoas cujos dados estavam ao alcance do sistema envolvido; não há prova de que saíram, nem de que não saíram.",
                "People whose data was within reach of the system involved; nothing proves that it left, or that it did not.",
            )),
            (self.pick("protegidos", "safeguarded"), &found.safeguarded, self.pick(
                "Pessoas cujos dados foram mascarados ou barrados: indica uma proteção, e não um vazamento. Podem constar também dos outros grupos.",
                "People whose data was masked or stopped: evidence of a safeguard, not of a leak. They may be in the other groups too.",
            )),
        ];
        let rows = groups.map(|(label, count, meaning)| {
            let how = count.as_ref().map(|count| self.methods(count)).filter(|how| !how.is_empty());
            let how = how
                .map(|how| {
                    language.pick(
                        format!("\nNeste incidente: {how}"),
                        format!("\nIn this incident: {how}"),
                    )
                })
                .unwrap_or_default();
            [
                bold(capitalised(label)),
                capitalised(&words::count(language, count.as_ref())).into(),
                Text::from(meaning).with(Style::MUTED, how),
            ]
        });
        sheet.table(
            [
                (self.pick("Grupo", "Group"), 0.2),
                (self.pick("Titulares", "Subjects"), 0.22),
                (self.pick("O que significa", "What it means"), 0.58),
            ],
            rows,
        );
        sheet.paragraph(self.pick(
            "Os afetados são os expostos e os possivelmente expostos, cada pessoa contada uma vez. O número mínimo é o de CPFs distintos ou o de números de seguridade social dos EUA (SSN) distintos, o que for maior, considerando só os válidos que vieram rotulados ou pontuados. A estimativa superior trata como pessoas diferentes os registros sem identificador em comum.",
            "The affected are the exposed and the possibly exposed, each person once. The minimum is the number of distinct CPFs or of distinct US Social Security numbers (SSN), whichever is larger, counting only valid ones that were labelled or punctuated. The upper estimate takes records for different people unless they share an identifier.",
        ));
        let Some(affected) = &found.affected else { return };
        if affected.keys.len() > 1 {
            let keys = affected.keys.len();
            sheet.paragraph(language.pick(format!("Os registros usam {keys} chaves de pseudonimização, que não podem ser comparadas entre si: o mínimo é a maior das contagens, e a estimativa, a soma delas."), format!("The records use {keys} pseudonymisation keys, which cannot be compared: the minimum is the largest of their counts, and the estimate their sum.")));
        }
        if affected.unidentified_records > 0 {
            let records = language.counted(
                affected.unidentified_records,
                ["registro", "registros"],
                ["record", "records"],
            );
            sheet.paragraph(language.pick(format!("Fora dessas contagens, há {records} com dados pessoais sem identificador, como um nome isolado."), format!("These counts leave out {records} of personal data with no identifier, such as a name alone.")));
        }
        if affected.doubtful_identifiers > 0 {
            let values = words::doubtful(language, affected.doubtful_identifiers);
            sheet.paragraph(language.pick(
                format!("Fora dessas contagens, há {values}."),
                format!("These counts leave out {values}."),
            ));
        }
        if !affected.at_least.is_empty() {
            let reasons: Vec<_> = affected
                .at_least
                .iter()
                .map(|reason| words::shortfall(language, *reason))
                .collect();
            let lead =
                bold(self.pick("Pode haver mais titulares: ", "There may be more subjects: "));
            sheet.callout(Tone::Warning, lead.plain(reasons.join("; ")).plain("."));
        }
    }

    fn gaps(&self, sheet: &mut Sheet) {
        let gaps = &self.found.gaps;
        if gaps.is_empty() {
            return;
        }
        sheet.subsection(self.pick("Lacunas nos registros", "Gaps in the records"));
        let rows = gaps.iter().take(MOST_ROWS).map(|gap| {
            let lost = gap
                .lost
                .map(|lost| format!(" ({})", self.language.number(lost)))
                .unwrap_or_default();
            [
                self.period(gap.since, gap.until).into(),
                (capitalised(words::shortfall(self.language, gap.kind)) + &lost).into(),
                Text::join(gap.machine.iter().chain(&gap.server).map(name), " · "),
            ]
        });
        sheet.table(
            [
                (self.pick("Quando", "When"), 0.225),
                (self.pick("Lacuna", "Gap"), 0.475),
                (self.pick("Onde", "Where"), 0.3),
            ],
            rows,
        );
        self.rest(sheet, gaps.len(), MOST_ROWS, self.found.omitted.gaps);
    }

    fn limits(&self, sheet: &mut Sheet) {
        sheet.subsection(self.pick("Limites", "Limits"));
        let limits = [
            self.pick(
                "O Sigilo só conhece o que passou pelos sistemas que monitora e pelos arquivos que examinou. “Não é possível saber” indica falta de observação, e nunca equivale a zero.",
                "Sigilo knows only what passed through the systems that it monitors and the files that it examined. “Cannot be known” means that nothing was observed, and never stands for zero.",
            ),
            self.pick(
                "Os dados são reconhecidos por regras automáticas, que podem deixar de notar alguns, sobretudo em texto livre e imagens, ou apontar outros por engano.",
                "Data is recognised by automatic rules, which can miss some, above all in free text and images, or flag some by mistake.",
            ),
            self.pick(
                "Das conexões, registram-se o destino e a hora, mas não o conteúdo. As horas são as do relógio de cada máquina.",
                "Of a connection, the destination and time are recorded, but not the content. Times are those of each machine's clock.",
            ),
            self.pick(
                "No pacote de evidências, os identificadores dos titulares estão pseudonimizados: foram trocados por códigos que quem tem a chave consegue associar a uma pessoa. Continuam sendo dados pessoais e exigem a mesma proteção.",
                "In the evidence bundle, the subjects' identifiers are pseudonymised: replaced by codes that the key's holder can link to a person. They are still personal data, and need the same protection.",
            ),
        ];
        sheet.bullets(limits.map(Text::from));
        let language = self.language;
        let assumed = words::assumptions(language, &self.found.assumed).join("; ");
        if !assumed.is_empty() {
            sheet.paragraph(language.pick(
                format!(
                    "Para datar as ocorrências, presumiu-se o que os logs não dizem: {assumed}."
                ),
                format!(
                    "To date the occurrences, what the logs do not say was assumed: {assumed}."
                ),
            ));
        }
    }

    fn sources(&self, sheet: &mut Sheet) {
        let (language, incident, files) = (self.language, self.dossier.incident, &self.found.files);
        sheet.subsection(self.pick("Evidências", "Evidence"));
        let sources = || incident.gatherings.iter().flat_map(|gathering| &gathering.sources);
        let events = match sources().map(|source| source.copied).sum() {
            0 => self.pick("não contém eventos", "holds no events").into(),
            count => {
                let events = language.counted(count, ["evento", "eventos"], ["event", "events"]);
                language.pick(format!("preserva {events}"), format!("preserves {events}"))
            }
        };
        let (opened, command) = (words::time(language, incident.opened), name("sigilo verify"));
        sheet.paragraph(Text::filled(self.pick("O registro deste incidente foi aberto em {} e {}. O pacote de evidências é o arquivo ZIP emitido com este relatório; sua integridade pode ser conferida com o comando {} ou pelas instruções que ele contém.", "This incident's entry was opened on {} and {}. The evidence bundle is the ZIP file issued with this report; its integrity can be checked with {} or by the instructions inside it."),
            [opened.into(), events.into(), command],
        ));
        let unverified: Vec<_> =
            sources().filter(|source| source.fault.is_some()).map(|source| &source.place).collect();
        if !unverified.is_empty() {
            let places = [self.names(&unverified, 3, 0)];
            sheet.callout(
                Tone::Warning,
                Text::filled(
                    self.pick(
                        "Não foi possível comprovar a integridade dos eventos de {}.",
                        "The integrity of the events from {} could not be proved.",
                    ),
                    places,
                ),
            );
        }
        let rows = files.iter().take(MOST_ROWS).map(|file| {
            let digest = match &file.sha256 {
                Some(sha256) => Text::new(Style::MUTED, format!("\nSHA-256: {sha256}")),
                None => Text::new(
                    super::BLANK,
                    self.pick("\nNão pôde ser lido até o fim.", "\nCould not be read to its end."),
                ),
            };
            [
                name(&file.path).then(digest),
                language.number(file.findings.iter().map(|found| found.count).sum()).into(),
            ]
        });
        sheet.table(
            [
                (self.pick("Arquivo examinado", "File examined"), 0.84),
                (self.pick("Ocorrências", "Findings"), 0.16),
            ],
            rows,
        );
        self.rest(sheet, files.len(), MOST_ROWS, self.found.omitted.files);
    }
}
