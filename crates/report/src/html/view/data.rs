//! Personal data by category and tool.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use maud::{Markup, html};
use sigilo_lgpd::words;
use sigilo_model::baseline::Who;
use sigilo_query::summary::data::{Counts, Handling, Sight};
use sigilo_query::summary::table::{Party, clip, total};
use sigilo_redact::Category;

use super::Section;
use super::parts::{Column, Room, Tone, badge, remedy, table};
use super::text::name;
use crate::html::Page;

const CATEGORIES: [Category; 5] = [
    Category::Identification,
    Category::Contact,
    Category::Financial,
    Category::Authentication,
    Category::Sensitive,
];

impl Page<'_> {
    pub(super) fn data(&self) -> Section {
        let data = &self.summary.data;
        let [masked, observed, blocked, exposed] =
            Handling::ALL.map(|it| Column::Number(self.handling(it).0));
        let columns =
            [Column::Text(self.pick("Categoria", "Category")), masked, observed, blocked, exposed];
        let rows = CATEGORIES.into_iter().map(|category| {
            let counts = data.categories.get(&category).copied().unwrap_or_default();
            let [masked, observed, blocked, exposed] = self.amounts(counts, data.sight);
            [
                html! { span.sentence { (words::category(self.language, category)) } },
                masked,
                observed,
                blocked,
                exposed,
            ]
        });
        let is_partial = |counts: &Counts| {
            counts.iter().zip(data.is_partial).any(|(&count, is)| is && count > 0)
        };
        let body = html! {
            p.lead {
                (self.pick(
                    "Os números contam ocorrências, não pessoas, e as colunas não se somam: um mesmo dado pode estar em várias.",
                    "The figures count occurrences, not people, and the columns do not add up: one value may be in several.",
                ))
                @if data.categories.values().any(is_partial) {
                    (self.pick(
                        " O sinal ≥ indica que pode ter havido mais: um servidor ainda roda ou caiu, ou faltam eventos.",
                        " The sign ≥ says that there may have been more: a server is still running or died, or events are missing.",
                    ))
                }
            }
            dl.key {
                @for (label, meaning) in Handling::ALL.map(|it| self.handling(it)) { div { dt { (label) } dd { (meaning) } } }
            }
            div.card.amounts { (table(self.pick("Ocorrências por categoria", "Occurrences by category"), columns, rows)) }
            (self.by_tool())
            (self.unobserved())
            (self.overflow(data.tools.refused + data.servers.refused + data.files.refused))
        };
        Section {
            id: "data",
            title: self.pick("Dados pessoais", "Personal data"),
            figure: None,
            body,
        }
    }

    fn by_tool(&self) -> Markup {
        let data = &self.summary.data;
        // A row adds up every machine, so it is unknown if any one of them was blind.
        let mut sights = HashMap::<&str, Sight>::new();
        for ((server, _), sight) in data.servers.rows.iter().filter(|(_, it)| it.contains(&true)) {
            let all = sights.entry(server).or_insert(*sight);
            all.iter_mut().zip(sight).for_each(|(all, one)| *all &= one);
        }
        let mut rows: Vec<_> = data.tools.rows.iter().collect();
        rows.sort_unstable_by_key(|&(key, counts)| {
            (key.2 < Category::Authentication, Reverse(total(*counts)), key)
        });
        let [masked, observed, blocked, _] =
            Handling::ALL.map(|it| Column::Number(self.handling(it).0));
        let names = [
            self.pick("Servidor e ferramenta", "Server and tool"),
            self.pick("Categoria", "Category"),
        ];
        let columns = [Column::Text(names[0]), Column::Text(names[1]), masked, observed, blocked];
        html! {
            @if !rows.is_empty() {
                h3 { (self.pick("Por ferramenta", "By tool")) }
                div.card.amounts {
                    (self.folded(&rows, Room(15, 2_000), |rows| {
                        table(self.pick("Ocorrências por ferramenta", "Occurrences by tool"), columns, rows.iter().map(|&((server, tool, category), counts)| {
                            let sight = server.as_deref().and_then(|server| sights.get(server));
                            let [masked, observed, blocked, _] = self.amounts(*counts, sight.copied().unwrap_or_default());
                            let who = html! {
                                @if let Some(server) = server { (name(server)) " › " }
                                @match tool {
                                    Some(tool) => span.mono { (name(tool)) },
                                    None => span.soft { (self.pick("fora de uma ferramenta", "outside a tool")) },
                                }
                            };
                            [who, html! { (words::category(self.language, *category)) }, masked, observed, blocked]
                        }))
                    }))
                }
            }
        }
    }

    /// Servers whose answers nothing looked at. A watch spells their names in its own way.
    fn unobserved(&self) -> Markup {
        let servers = &self.summary.data.servers.rows;
        let observed = servers.iter().filter(|(_, sight)| sight[Handling::Observed as usize]);
        let observed: HashSet<_> =
            observed.map(|((server, machine), _)| (Who::called(server), machine)).collect();
        let names = servers
            .keys()
            .filter(|(server, machine)| !observed.contains(&(Who::called(server), machine)));
        let mut names: Vec<_> = names
            .map(|(server, machine)| Party {
                machine: clip(machine),
                agent: None,
                server: Some(clip(server)),
            })
            .collect();
        names.sort();
        html! {
            @if !names.is_empty() {
                article.card.warn {
                    h4 { (self.pick("Não se sabe que dados passaram por estes servidores", "Nobody knows what data passed through these servers")) }
                    (self.folded(&names, Room(20, 500), |names| html! {
                        ul.names { @for server in names { li { (self.party(server)) } } }
                    }))
                    (remedy(self.pick("Para observá-los", "To observe them"), Some("sigilo mcp install".into())))
                }
            }
        }
    }

    fn amounts(&self, counts: Counts, sight: Sight) -> [Markup; 4] {
        Handling::ALL.map(|handling| {
            let index = handling as usize;
            let least = if self.summary.data.is_partial[index] { "≥\u{a0}" } else { "" };
            let amount = format!("{least}{}", self.language.number(counts[index]));
            match counts[index] {
                0 if sight[index] => html! { span.soft { (self.pick("nada visto", "none seen")) } },
                0 => html! { span.unknown { (self.pick("não se sabe", "unknown")) } },
                _ if handling == Handling::Exposed => badge(Tone::Bad, &amount),
                _ => html! { (amount) },
            }
        })
    }

    fn handling(&self, handling: Handling) -> (&'static str, &'static str) {
        match handling {
            Handling::Masked => self.pick(
                ("Mascarados", "Ocultados antes de chegar ao log. É proteção, não vazamento."),
                ("Masked", "Hidden before they reached the log. A safeguard, not a leak."),
            ),
            Handling::Observed => self.pick(
                ("Observados", "Passaram por uma ferramenta, sem ir para o log."),
                ("Observed", "Passed through a tool, and were not logged."),
            ),
            Handling::Blocked => self.pick(
                ("Bloqueados", "Estavam em uma chamada que foi recusada."),
                ("Blocked", "Were in a call that was refused."),
            ),
            Handling::Exposed => self.pick(
                ("Expostos", "Achados em claro nos arquivos que foram varridos."),
                ("Exposed", "Found in the clear in the files that were scanned."),
            ),
        }
    }
}
