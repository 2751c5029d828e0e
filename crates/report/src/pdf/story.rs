//! What the records show, in a few sentences.

use sigilo_core::text::abridged;
use sigilo_core::text::visible;
use sigilo_lgpd::Trigger;

use super::{Report, endpoint};
use crate::layout::Text;

const LONGEST_NAME: usize = 60;

impl Report<'_> {
    /// What was observed, and no conclusion from it.
    pub(super) fn story(&self) -> Text {
        let (language, found) = (self.language, self.found);
        let mut sentences = Vec::new();
        if let Trigger::Logs { paths, .. } = &self.dossier.incident.trigger {
            let paths = self.few(paths, 0);
            sentences.push(match self.dossier.affected() {
                Some(_) => Text::filled(self.pick("Há dados pessoais legíveis nos arquivos de log examinados ({}).", "The log files examined ({}) hold personal data in the clear."),
                    [paths],
                ),
                None => Text::filled(self.pick("Não foram reconhecidos dados pessoais nos arquivos de log examinados ({}).", "No personal data was recognised in the log files examined ({})."),
                    [paths],
                ),
            });
        }
        if let Some(first) = found.definitions.first() {
            let names: Vec<_> = found.definitions.iter().map(|changed| &changed.name).collect();
            let parts = [self.few(first.server.as_slice(), 0), self.few(&names[..1], 0)];
            sentences.push(
                Text::filled(
                    self.pick(
                        "O servidor {} alterou a definição de {}, lida pelo agente de IA",
                        "The server {} changed the definition of {}, which the AI agent reads",
                    ),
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
                sentences.push(
                    language
                        .pick(format!("Houve mais {more}."), format!("The records hold {more}."))
                        .into(),
                );
            }
        }
        if found.possibly_exposed.as_ref().is_some_and(|count| !count.categories.is_empty()) {
            let carriers = if found.servers.is_empty() { &found.machines } else { &found.servers };
            sentences.push(Text::filled(
                self.pick("Dados pessoais passaram por {}.", "Personal data passed through {}."),
                [self.few(carriers, 0)],
            ));
        }
        if let Some(reached) = self.reached() {
            sentences.push(Text::filled(
                self.pick(
                    "Houve contato com {}; os registros não mostram o conteúdo enviado.",
                    "There was contact with {}; the records do not show what was sent.",
                ),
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

    fn reached(&self) -> Option<Text> {
        let reached =
            self.found.destinations.iter().filter(|destination| destination.connections > 0);
        let reached: Vec<_> = reached.map(endpoint).collect();
        (!reached.is_empty()).then(|| self.few(&reached, self.found.omitted.destinations))
    }

    pub(super) fn whereabouts(&self) -> Text {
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
            all.iter().map(|name| abridged(&visible(name.as_ref()), LONGEST_NAME)).collect();
        let fit =
            (1..=short.len().min(3)).rfind(|count| short[..*count].concat().len() <= LONGEST_NAME);
        match all {
            [] => self.pick("(sem nome)", "(unnamed)").into(),
            _ => self.names(&short, fit.unwrap_or(1), omitted),
        }
    }
}
