//! Which agent and server talks to which endpoints.

use std::cmp::Reverse;
use std::collections::HashMap;

use maud::{Markup, html};
use sigilo_core::Severity;
use sigilo_query::summary::table::Party;
use sigilo_query::summary::traffic::Route;

use super::parts::{Column, Room, Tone, badge, empty, table};
use super::text::name;
use super::{Figure, Section};
use crate::html::Page;

const MOST_ROWS: usize = 10_000;

type Row<'a> = (&'a str, &'a Route);

impl Page<'_> {
    pub(super) fn endpoints(&self) -> Section {
        let table = &self.summary.traffic.routes;
        let mut routes: Vec<_> = table.rows.iter().collect();
        routes.sort_unstable_by_key(|&(key, route)| (Reverse(route.weight()), key));
        // A party stands where its weightiest endpoint does.
        let (mut parties, mut places) = (Vec::<(&Party, Vec<Row<'_>>)>::new(), HashMap::new());
        for &((party, endpoint), route) in routes.iter().take(MOST_ROWS) {
            let place = *places.entry(party).or_insert(parties.len());
            if place == parties.len() {
                parties.push((party, Vec::new()));
            }
            parties[place].1.push((endpoint, route));
        }
        let new = routes.iter().filter(|(_, route)| route.open_alert().is_some()).count();
        let is_known = self.has_watched() || !routes.is_empty();
        let body = html! {
            @if !is_known {
                (empty(self.pick("Nenhuma conexão foi observada: não é possível saber.", "No connection was observed, so this cannot be known.")))
            } @else if routes.is_empty() {
                (empty(self.pick("O monitor não viu nenhuma conexão de agente.", "The watch saw no connection of an agent.")))
            } @else {
                p.lead { (self.pick(
                    "Os destinos novos vêm primeiro. Os demais não geraram alerta no período, e seguem pelo volume enviado.",
                    "New endpoints come first. The rest raised no alert in the period, and follow by how much was sent.",
                )) }
            }
            (self.folded(&parties, Room(8, MOST_ROWS), |parties| html! {
                @for (party, rows) in parties { (self.endpoints_of(party, rows)) }
            }))
            (self.cut(routes.len().saturating_sub(MOST_ROWS)))
            (self.overflow(table.refused))
        };
        let figure = Figure {
            count: is_known.then_some(new),
            label: self.pick(
                ["destino novo, ainda não aceito", "destinos novos, ainda não aceitos"],
                ["new endpoint, not yet accepted", "new endpoints, not yet accepted"],
            ),
            tone: if new > 0 { Tone::Warn } else { Tone::Plain },
        };
        Section {
            id: "endpoints",
            title: self.pick("Quem fala com quem", "Who talks to whom"),
            figure: Some(figure),
            body,
        }
    }

    pub(super) fn in_capture(&self) -> &'static str {
        self.pick("visto em arquivo de captura", "seen in a capture file")
    }

    pub(super) fn flood(&self, count: u64) -> String {
        let count = self.language.number(count);
        self.pick(
            format!("o primeiro de {count} destinos"),
            format!("the first of {count} endpoints"),
        )
    }

    fn endpoints_of(&self, party: &Party, rows: &[Row<'_>]) -> Markup {
        let columns = [
            Column::Text(self.pick("Destino", "Endpoint")),
            Column::Text(self.pick("Situação", "Status")),
            Column::Number(self.pick("Conexões", "Connections")),
            Column::Number(self.pick("Enviado", "Sent")),
            Column::Number(self.pick("Última vez", "Last seen")),
        ];
        let caption = self.language.counted(
            rows.len() as u64,
            ["destino", "destinos"],
            ["endpoint", "endpoints"],
        );
        html! {
            article.card.routes {
                h3 { (self.party(party)) }
                (self.folded(rows, Room(8, MOST_ROWS), |rows| {
                    table(&caption, columns, rows.iter().map(|(endpoint, route)| self.route(endpoint, route)))
                }))
            }
        }
    }

    fn route(&self, endpoint: &str, route: &Route) -> [Markup; 5] {
        let unmeasured = html! { span.soft { (self.pick("não medido", "not measured")) } };
        [
            html! { span.mono.new[route.open_alert().is_some()] { (name(endpoint)) } },
            html! {
                (self.novelty(route))
                @if route.is_from_capture { small { (self.in_capture()) } }
            },
            match (route.connections, route.requests) {
                (0, 0) => unmeasured.clone(),
                (0, requests) => {
                    html! { (self.language.counted(requests, ["requisição", "requisições"], ["request", "requests"])) }
                }
                (connections, _) => html! { (self.language.number(connections)) },
            },
            route.sent().map_or(unmeasured, |bytes| html! { (self.bytes(bytes)) }),
            self.time(route.last),
        ]
    }

    fn novelty(&self, route: &Route) -> Markup {
        let Some(alert) = &route.alert else {
            // Not "known": its one alert may have come before the period.
            return match route.is_learned {
                true => badge(Tone::Plain, self.pick("aprendido", "learned")),
                false => html! { span.soft { (self.pick("sem alerta", "no alert")) } },
            };
        };
        let (tone, label) = match alert.severity {
            _ if alert.is_accepted => (Tone::Good, self.pick("novo, aceito", "new, accepted")),
            Severity::High => (Tone::Bad, self.pick("novo, grave", "new, high")),
            Severity::Medium => (Tone::Warn, self.pick("novo, médio", "new, medium")),
            Severity::Low => (Tone::Warn, self.pick("novo, leve", "new, low")),
        };
        html! {
            (badge(tone, label))
            small { (self.words(&alert.reason)) @if let Some(count) = alert.flood { "; " (self.flood(count)) } }
        }
    }
}
