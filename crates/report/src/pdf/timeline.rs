//! What happened when, on which systems, and the destinations reached.

use std::collections::BTreeMap;

use sigilo_lgpd::assessment::{Destination, MomentKind};
use sigilo_lgpd::words;

use super::chart::{self, Lane};
use super::{MOST_ROWS, Report, bold, capitalised, endpoint, name};
use crate::layout::{AMBER, Colour, MUTED, NAVY, RED, Sheet, Style, Text};

const MOST_NAMES: usize = 10;

impl Report<'_> {
    pub(super) fn timeline(&self, sheet: &mut Sheet) {
        sheet.section(self.pick("4. Linha do tempo", "4. Timeline"));
        if self.found.timeline.is_empty() {
            sheet.paragraph(self.pick(
                "Nenhum evento foi registrado para este incidente. Não é possível saber, pelos registros, o que ocorreu nem quando.",
                "No event was recorded for this incident. What happened, and when, cannot be known from the records.",
            ));
        } else {
            self.picture(sheet);
            self.moments(sheet);
        }
        self.systems(sheet);
        self.destinations(sheet);
    }

    fn picture(&self, sheet: &mut Sheet) {
        let language = self.language;
        let mut spans: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for moment in &self.found.timeline {
            spans
                .entry(moment.kind)
                .or_default()
                .push((moment.time, moment.until.max(moment.time)));
        }
        let lane = |(kind, spans)| Lane {
            name: capitalised(words::moment(language, kind)),
            colour: colour(kind),
            spans,
        };
        let lanes: Vec<_> = spans.into_iter().map(lane).collect();
        let (height, marks) = chart::draw(&lanes, |time| {
            let time = words::time(language, time);
            let (date, clock) = time.split_once(' ').unwrap_or_default();
            [date.into(), clock.into()]
        });
        sheet.picture(
            height,
            marks,
            self.pick(
                "Gráfico dos eventos listados na tabela seguinte.",
                "A chart of the events in the table that follows.",
            ),
        );
        let zone = words::time_zone(language);
        sheet.footnote(&language.pick(format!("O eixo mostra a ordem dos fatos, e não a duração: distâncias iguais podem valer segundos ou dias. Todas as horas seguem o {zone}."), format!("The axis shows order, not duration: equal distances may be seconds or days. All times are {zone}.")));
    }

    fn moments(&self, sheet: &mut Sheet) {
        let (language, all) = (self.language, &self.found.timeline);
        // The first of each kind goes ahead of any second, so that a flood of calls cannot hide the alert.
        let mut seen: BTreeMap<_, usize> = BTreeMap::new();
        let mut turns: Vec<_> = (all.iter().enumerate())
            .map(|(index, moment)| {
                (*seen.entry(moment.kind).and_modify(|turn| *turn += 1).or_default(), index)
            })
            .collect();
        turns.sort_unstable();
        turns.truncate(MOST_ROWS);
        turns.sort_unstable_by_key(|(_, index)| *index);
        let rows = turns.into_iter().map(|(_, index)| &all[index]).map(|moment| {
            let (from, until) =
                (words::time(language, moment.time), words::time(language, moment.until));
            let until = if until == from {
                String::new()
            } else {
                language.pick(format!("\naté {until}"), format!("\nto {until}"))
            };
            [
                Text::from(from).with(Style::MUTED, until),
                capitalised(words::moment(language, moment.kind)).into(),
                Text::join(moment.server.iter().chain(&moment.name).map(name), " · "),
                if moment.count > 0 {
                    language.number(moment.count).into()
                } else {
                    Text::default()
                },
            ]
        });
        let columns = [
            (self.pick("Quando", "When"), 0.235),
            (self.pick("O quê", "What"), 0.265),
            (self.pick("Servidor e objeto", "Server and object"), 0.385),
            (self.pick("Qtd.", "Count"), 0.115),
        ];
        sheet.table(columns, rows);
        self.rest(sheet, all.len(), MOST_ROWS, self.found.omitted.timeline);
    }

    fn systems(&self, sheet: &mut Sheet) {
        let found = self.found;
        let lists = [
            (self.pick("Máquinas", "Machines"), &found.machines),
            (self.pick("Agentes de IA", "AI agents"), &found.agents),
            (self.pick("Servidores MCP", "MCP servers"), &found.servers),
        ];
        let named = lists.into_iter().filter(|(_, names)| !names.is_empty());
        let rows: Vec<_> =
            named.map(|(label, names)| [bold(label), self.names(names, MOST_NAMES, 0)]).collect();
        if !rows.is_empty() {
            sheet.subsection(self.pick("Sistemas envolvidos", "Systems involved"));
            sheet.table([("", 0.235), ("", 0.765)], rows);
        }
    }

    fn destinations(&self, sheet: &mut Sheet) {
        let all = &self.found.destinations;
        if all.is_empty() {
            return;
        }
        sheet.subsection(self.pick("Destinos", "Destinations"));
        let rows = all.iter().take(MOST_ROWS).map(|destination| {
            let mut place = vec![name(endpoint(destination))];
            for (label, names) in [
                ("IP: ", &destination.addresses),
                (self.pick("Processo: ", "Process: "), &destination.processes),
            ] {
                place.extend(
                    (!names.is_empty())
                        .then(|| Text::new(Style::MUTED, label).then(self.names(names, 3, 0))),
                );
            }
            [
                Text::join(place, "\n"),
                self.period(Some(destination.first), Some(destination.last)).into(),
                self.traffic(destination).into(),
            ]
        });
        let columns = [
            (self.pick("Destino", "Destination"), 0.5),
            (self.pick("Quando", "When"), 0.225),
            (self.pick("Tráfego", "Traffic"), 0.275),
        ];
        sheet.table(columns, rows);
        self.rest(sheet, all.len(), MOST_ROWS, self.found.omitted.destinations);
    }

    fn traffic(&self, destination: &Destination) -> String {
        let language = self.language;
        let went = match destination.port {
            Some(_) => language.counted(
                destination.connections,
                ["conexão", "conexões"],
                ["connection", "connections"],
            ),
            None => language.counted(
                destination.connections,
                ["consulta de DNS", "consultas de DNS"],
                ["DNS lookup", "DNS lookups"],
            ),
        };
        let refused = language.counted(
            destination.refused,
            ["tentativa bloqueada", "tentativas bloqueadas"],
            ["attempt blocked", "attempts blocked"],
        );
        let sent = match destination.bytes_sent {
            Some(bytes) => language.counted(
                bytes,
                ["byte enviado", "bytes enviados"],
                ["byte sent", "bytes sent"],
            ),
            None => self.pick("volume não medido", "volume not measured").into(),
        };
        let lines = [
            (destination.connections, went),
            (destination.connections, sent),
            (destination.refused, refused),
        ];
        lines
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(_, line)| line)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

fn colour(kind: MomentKind) -> Colour {
    use MomentKind::*;
    match kind {
        Alert | Connections | Logged => RED,
        DefinitionChanged | DefinitionApproved | Gap => AMBER,
        Calls | DataPassed => NAVY,
        _ => MUTED,
    }
}
