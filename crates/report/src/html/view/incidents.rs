//! Open incidents and their deadlines.

use maud::{Markup, html};
use sigilo_lgpd::Incident;
use sigilo_lgpd::deadline::{Duty, Standing, Terms, date_of};
use sigilo_lgpd::words;

use super::parts::{Column, Room, Tone, badge, empty, table};
use super::text::name;
use super::{Figure, Section};
use crate::html::Page;

/// The whole term of a notice, so that a new incident presses from its first day.
const NEAR: u32 = 3;
const MOST_NAMES: usize = 5;

/// An incident with a duty that is neither done nor ruled out.
pub struct Open<'a> {
    pub incident: &'a Incident,
    pub terms: Terms,
    pub duties: [(Duty, Standing); 4],
}

impl Open<'_> {
    pub fn presses(standing: Standing) -> bool {
        matches!(standing, Standing::Overdue { .. } | Standing::Open { business_days: ..=NEAR })
    }

    pub fn is_pressing(&self) -> bool {
        self.duties.iter().any(|&(_, standing)| Self::presses(standing))
    }

    fn next_due(&self) -> Option<jiff::civil::Date> {
        let is_owed =
            |standing| matches!(standing, Standing::Open { .. } | Standing::Overdue { .. });
        self.duties
            .iter()
            .filter(|(_, it)| is_owed(*it))
            .map(|&(duty, _)| self.terms.due(duty))
            .min()
    }
}

impl Page<'_> {
    pub(super) fn incidents(&self) -> Section {
        let open = self.open_incidents();
        let closed = (self.incidents.len() - open.len()) as u64;
        let body = html! {
            @if open.is_empty() { (empty(self.pick("Nenhum incidente em aberto.", "No incident is open."))) }
            (self.folded(&open, Room(10, 200), |open| html! { @for open in open { (self.incident(open)) } }))
            @if closed > 0 {
                p.cut {
                    (self.pick("Incidentes sem prazo pendente: ", "Incidents with no duty left: ")) (self.language.number(closed)) ". "
                    code { "sigilo incident list" } (self.pick(" mostra todos.", " shows them all."))
                }
            }
        };
        let figure = Figure {
            count: Some(open.len()),
            label: self.pick(
                ["incidente em aberto", "incidentes em aberto"],
                ["open incident", "open incidents"],
            ),
            tone: open.iter().map(tone).max().unwrap_or(Tone::Plain),
        };
        Section {
            id: "incidents",
            title: self.pick("Incidentes em aberto", "Open incidents"),
            figure: Some(figure),
            body,
        }
    }

    /// The one that falls due first comes first.
    pub(super) fn open_incidents(&self) -> Vec<Open<'_>> {
        let all = self.incidents.iter().map(|incident| {
            let terms = incident.terms(self.config);
            let standing =
                |duty| (duty, terms.standing(duty, &incident.answers, date_of(self.now)));
            Open { incident, duties: Duty::ALL.map(standing), terms }
        });
        let mut open: Vec<_> = all.filter(|open| open.next_due().is_some()).collect();
        open.sort_by_key(Open::next_due);
        open
    }

    /// Each home numbers its own incidents, so the machine is part of the name.
    pub(super) fn incident_title(&self, incident: &Incident) -> Markup {
        html! {
            (self.pick("Incidente ", "Incident ")) (name(&incident.id))
            @if let Some(opening) = incident.changes.first() {
                span.soft { (self.pick(" em ", " on ")) (name(&opening.machine)) }
            }
        }
    }

    fn incident(&self, open: &Open<'_>) -> Markup {
        let (assessment, language) = (&open.incident.assessment, self.language);
        let columns = [
            self.pick("Dever", "Duty"),
            self.pick("Prazo", "Due"),
            self.pick("Situação", "Status"),
        ];
        let rows = open.duties.iter().map(|&(duty, standing)| {
            let tone = match standing {
                Standing::Overdue { .. } => Tone::Bad,
                Standing::Done { late: false, .. } => Tone::Good,
                _ if Open::presses(standing) => Tone::Warn,
                _ => Tone::Plain,
            };
            [
                html! { (words::duty(language, duty)) " " span.soft { (words::duty_article(language, duty)) } },
                html! { (language.day(open.terms.due(duty))) },
                badge(tone, &words::standing(language, standing)),
            ]
        });
        let lists = [
            (self.pick("Servidores", "Servers"), assessment.servers.iter().collect::<Vec<_>>()),
            (
                self.pick("Destinos", "Destinations"),
                assessment.destinations.iter().map(|it| &it.host).collect(),
            ),
            (self.pick("Arquivos", "Files"), assessment.files.iter().map(|it| &it.path).collect()),
        ];
        html! {
            article.card.(tone(open).class()) {
                h3 { (self.incident_title(open.incident)) }
                dl.key {
                    div { dt { (self.pick("Ciência", "Aware since")) } dd { (language.day(open.terms.aware)) } }
                    div { dt { (self.pick("Titulares afetados", "Subjects affected")) } dd { (words::count(language, assessment.affected.as_ref())) } }
                    @for (label, names) in lists.iter().filter(|(_, names)| !names.is_empty()) {
                        div { dt { (label) } dd {
                            @for (index, called) in names.iter().take(MOST_NAMES).enumerate() {
                                @if index > 0 { ", " }
                                (name(called))
                            }
                            @if names.len() > MOST_NAMES { (self.pick(" e outros", " and others")) }
                        } }
                    }
                }
                (table(self.pick("Prazos", "Deadlines"), columns.map(Column::Text), rows))
                p.cut { (words::term_notes(language, &open.terms).join(" ")) }
            }
        }
    }
}

fn tone(open: &Open<'_>) -> Tone {
    if open.is_pressing() { Tone::Bad } else { Tone::Warn }
}
