//! What changed in the descriptions that the model reads, word by word.

use sigilo_core::text::abridged;
use sigilo_core::text::visible;
use sigilo_lgpd::assessment::{ChangedDefinition, Form};
use sigilo_lgpd::words;
use sigilo_model::definition::Item;
use sigilo_model::definition::diff::{Change, Field, diff};

use super::{Report, bold, name};
use crate::layout::{Face, GREEN, PALE_GREEN, PALE_RED, RED, Sheet, Style, Text};

const MOST_DEFINITIONS: usize = 8;
const MOST_FIELDS: usize = 6;
/// Characters of one field, and of one unchanged stretch in it.
const LONGEST_FIELD: usize = 2000;
const LONGEST_SAME: usize = 240;
const REMOVED: Style = Style::new(Face::Mono, RED).on(PALE_RED).struck();
const ADDED: Style = Style::new(Face::Mono, GREEN).on(PALE_GREEN).underlined();

impl Report<'_> {
    pub(super) fn definitions(&self, sheet: &mut Sheet) {
        let all = &self.found.definitions;
        sheet.section(self.pick(
            "5. Alterações nas descrições de ferramentas",
            "5. Changes to tool descriptions",
        ));
        if all.is_empty() {
            return sheet.paragraph(self.pick(
                "Não há alteração registrada. Só são acompanhadas as descrições dos servidores supervisionados pelo Sigilo.",
                "No change is on record. Descriptions are followed only for the servers that Sigilo guards.",
            ));
        }
        sheet.lead(Text::filled(self.pick("O agente de IA lê a descrição de cada ferramenta e pode segui-la como uma instrução; quem a altera pode mudar o que ele faz. O texto abaixo é do servidor, com o que foi {} e o que foi {}.", "The AI agent reads each tool's description and may follow it as an instruction, so whoever changes it can change what the agent does. The text below is the server's, showing what was {} and what was {}."),
            [Text::new(REMOVED, self.pick("retirado", "removed")), Text::new(ADDED, self.pick("acrescentado", "added"))],
        ));
        for (index, changed) in all.iter().take(MOST_DEFINITIONS).enumerate() {
            let (number, time) = (index + 1, words::time(self.language, changed.time));
            sheet.subsection(&self.language.pick(
                format!("Alteração {number}, detectada em {time}"),
                format!("Change {number}, noticed {time}"),
            ));
            self.definition(sheet, changed);
        }
        self.rest(sheet, all.len(), MOST_DEFINITIONS, self.found.omitted.definitions);
    }

    fn definition(&self, sheet: &mut Sheet, changed: &ChangedDefinition) {
        let kind = changed.item.known();
        let item = |form: &Option<Form>| Item::parse(kind?, form.as_ref()?.json.as_ref()?).ok();
        let label =
            kind.map_or(self.pick("Definição", "Definition"), |kind| kind.words(self.language));
        let mut rows = vec![[bold(label), name(&changed.name)]];
        rows.extend(
            changed
                .server
                .as_ref()
                .map(|server| [bold(self.pick("Servidor", "Server")), name(server)]),
        );
        rows.push([bold(self.pick("Aprovação", "Approval")), self.approval(changed)]);

        let (before, after) = (item(&changed.before), item(&changed.after));
        let remark = match (&changed.before, &changed.after) {
            (_, None) => {
                self.pick("O servidor deixou de oferecê-la.", "The server no longer offers it.")
            }
            _ if after.is_none() => self.pick(
                "O novo texto não consta mais dos registros.",
                "The new text is no longer on record.",
            ),
            (None, _) => {
                self.pick("É nova: não existia antes.", "It is new: it did not exist before.")
            }
            _ if before.is_none() => self.pick(
                "O texto anterior não consta mais dos registros; segue todo o novo.",
                "The earlier text is no longer on record; all of the new one follows.",
            ),
            _ => "",
        };
        rows.extend(
            (!remark.is_empty()).then(|| [bold(self.pick("Observação", "Remark")), remark.into()]),
        );
        let mut fields = after.map(|after| diff(before.as_ref(), &after)).unwrap_or_default();
        fields.sort_by_key(|field| (!field.at.ends_with("/description"), field.at.len()));
        rows.extend(fields.iter().take(MOST_FIELDS).map(|field| {
            let is_description = matches!(&*field.at, "" | "/description");
            [
                if is_description {
                    bold(self.pick("Descrição", "Description"))
                } else {
                    name(&field.at)
                },
                self.marked(field),
            ]
        }));
        sheet.table([("", 0.235), ("", 0.765)], rows);
        self.rest(sheet, fields.len(), MOST_FIELDS, 0);
    }

    fn approval(&self, changed: &ChangedDefinition) -> Text {
        let Some(approved) = &changed.approved else {
            return self.pick("Não há aprovação registrada.", "No approval is on record.").into();
        };
        let time = words::time(self.language, approved.time).into();
        match approved.actor.by.clone().or(approved.actor.uid.map(|uid| format!("uid {uid}"))) {
            Some(account) => Text::filled(
                self.pick("Em {}, pela conta {}.", "On {}, by the account {}."),
                [time, name(account)],
            ),
            None => Text::filled(self.pick("Em {}.", "On {}."), [time]),
        }
    }

    fn marked(&self, field: &Field) -> Text {
        let (mut text, mut room) = (Text::default(), LONGEST_FIELD);
        let mut is_cut = false;
        for span in &field.spans {
            if room < LONGEST_SAME {
                is_cut = true;
                break;
            }
            let (style, most) = match span.change {
                Change::Same => (Style::MONO, LONGEST_SAME),
                // What was added matters most, so a long removal leaves room for it.
                Change::Removed => (REMOVED, room / 3),
                Change::Added => (ADDED, room),
            };
            let whole = Face::Mono.printable(&visible(&span.text));
            let shown = abridged(&whole, most);
            is_cut |= shown != whole;
            room = room.saturating_sub(shown.chars().count());
            text = text.with(style, shown);
        }
        let note = self.pick(
            "\nTexto abreviado: a íntegra está no pacote de evidências.",
            "\nCut short: the evidence bundle has the whole text.",
        );
        if is_cut { text.with(Style::MUTED, note) } else { text }
    }
}
