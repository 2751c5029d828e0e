//! The criteria of art. 5, and the credentials to rotate.

use sigilo_lgpd::answers::Question::{Confirmed, NotReportedReasons, RelevantRisk, RiskReasons};
use sigilo_lgpd::assessment::{Criterion, CriterionKind, Support};
use sigilo_lgpd::words;

use super::{MOST_ROWS, Report, capitalised, name};
use crate::layout::{Face, RED, Sheet, Style, Text};

impl Report<'_> {
    pub(super) fn risk(&self, sheet: &mut Sheet) {
        sheet.section(self.pick(
            "2. Elementos para a avaliação de risco",
            "2. Evidence for the judgement of risk",
        ));
        sheet.lead(self.pick(
            "Pelo art. 5º, a comunicação é obrigatória quando o incidente pode afetar significativamente interesses e direitos fundamentais dos titulares e, além disso, envolve ao menos um dos critérios abaixo. A tabela mostra apenas o que os registros sustentam: a avaliação cabe ao controlador.",
            "Under art. 5, notice is due when the incident may significantly affect the subjects' interests and fundamental rights and also meets at least one of the criteria below. The table shows only what the records support: the judgement is the controller's.",
        ));
        let rows = self.found.criteria.iter().map(|criterion| {
            let ((numeral, label), support) =
                (words::criterion(self.language, criterion.kind), criterion.support);
            let style = if support == Support::Supported {
                Style::new(Face::Bold, RED)
            } else {
                Style::PLAIN
            };
            [
                format!("{numeral}. {}", capitalised(label)).into(),
                Text::new(style, capitalised(words::support(self.language, support))),
                self.grounds(criterion).into(),
            ]
        });
        let columns = [
            (self.pick("Critério", "Criterion"), 0.36),
            (self.pick("Nos registros", "In the records"), 0.26),
            (self.pick("Detalhes", "Details"), 0.38),
        ];
        sheet.table(columns, rows);
        sheet.footnote(self.pick(
            "O que não foi visto não está descartado: o Sigilo só reconhece os dados previstos em suas regras.",
            "A criterion that was not seen is not ruled out: Sigilo recognises only the data that its rules describe.",
        ));
        sheet.subsection(self.pick("Avaliação do controlador", "The controller's judgement"));
        self.facts(sheet, Vec::new(), &[Confirmed, RelevantRisk, RiskReasons, NotReportedReasons]);
    }

    pub(super) fn credentials(&self, sheet: &mut Sheet) {
        let (language, credentials) = (self.language, &self.found.credentials);
        sheet.section(self.pick("3. Credenciais a trocar", "3. Credentials to rotate"));
        if credentials.is_empty() {
            return sheet.paragraph(self.pick(
                "Nenhuma credencial foi observada entre os dados afetados. Ainda assim, peça à equipe de TI que avalie a troca das senhas e chaves a que os sistemas envolvidos tinham acesso.",
                "No credential was observed among the affected data. Even so, ask IT to consider rotating the passwords and keys that the systems involved could reach.",
            ));
        }
        sheet.lead(self.pick(
            "Peça à equipe de TI que revogue e substitua as credenciais destes tipos, e também as que os sistemas envolvidos usavam. O Sigilo não guarda os valores, e uma mesma credencial pode ter aparecido várias vezes.",
            "Ask IT to revoke and replace credentials of these kinds, and those that the systems involved used. Sigilo keeps no values, and one credential may have appeared many times.",
        ));
        let rows = credentials.iter().take(MOST_ROWS).map(|found| {
            [
                capitalised(&words::kind_of_data(language, &found.rule)).into(),
                name(&found.rule),
                language.number(found.count).into(),
            ]
        });
        let columns = [
            (self.pick("Tipo", "Kind"), 0.45),
            (self.pick("Regra do Sigilo", "Sigilo's rule"), 0.38),
            (self.pick("Ocorrências", "Occurrences"), 0.17),
        ];
        sheet.table(columns, rows);
        self.rest(sheet, credentials.len(), MOST_ROWS, 0);
    }

    fn grounds(&self, criterion: &Criterion) -> String {
        let language = self.language;
        let kinds =
            words::kinds_of_data(language, criterion.findings.iter().map(|finding| &finding.rule));
        let mut sentences = match criterion.kind {
            CriterionKind::ChildrenOrElderly => Vec::from_iter(
                self.dossier
                    .has_vulnerable()
                    .then(|| words::ages(language, self.dossier.affected())),
            ),
            CriterionKind::Secrecy => vec![
                self.pick(
                    "depende da atividade e da origem dos dados",
                    "it depends on the activity and the data's origin",
                )
                .into(),
            ],
            CriterionKind::LargeScale => vec![
                self.pick("o regulamento não fixa um número", "the regulation sets no figure")
                    .into(),
            ],
            _ => Vec::from_iter((!kinds.is_empty()).then(|| kinds.join("; "))),
        };
        if let Some(floor) = criterion
            .subjects
            .filter(|floor| *floor > 0 && criterion.kind != CriterionKind::ChildrenOrElderly)
        {
            let subjects =
                language.counted(floor, ["titular", "titulares"], ["subject", "subjects"]);
            sentences.push(
                language.pick(format!("pelo menos {subjects}"), format!("at least {subjects}")),
            );
        }
        sentences.iter().map(|sentence| format!("{}. ", capitalised(sentence))).collect()
    }
}
