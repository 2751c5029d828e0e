//! What somebody should deal with, and the command for each.

use std::cmp::Reverse;

use maud::{Markup, html};
use sigilo_core::Severity;
use sigilo_core::event::EventType;
use sigilo_lgpd::deadline::Standing;
use sigilo_lgpd::words;
use sigilo_query::summary::changes::Fate;
use sigilo_query::summary::data::occurrences;
use sigilo_query::summary::table::Party;
use sigilo_query::summary::traffic::{Alert, Refusal, Refused, Repeats, Route, entry};

use super::incidents::Open;
use super::parts::{Room, Tone, badge, empty, remedy};
use super::text::{command, name};
use super::{Figure, Section};
use crate::html::Page;

/// Matters of one kind.
struct Group {
    count: usize,
    tone: Tone,
    body: Markup,
}

impl Page<'_> {
    pub(super) fn attention(&self) -> Section {
        let groups = [
            self.deadlines(),
            self.alerts(),
            self.leaks(),
            self.waiting(),
            self.doubts(),
            self.refusals(),
        ];
        let count = groups.iter().map(|group| group.count).sum();
        let tone = groups.iter().filter(|group| group.count > 0).map(|group| group.tone).max();
        let body = html! {
            @if count == 0 {
                (empty(self.pick("Nada do que foi registrado pede atenção.", "Nothing that was recorded needs attention.")))
            } @else {
                p.lead { (self.pick(
                    "Execute cada comando na máquina indicada. Se quem registrou foi o serviço, comece com ",
                    "Run each command on the machine that is named. If the service made the record, begin with ",
                )) code { "sudo -u sigilo" } "." }
            }
            @for group in &groups { (group.body) }
            (self.overflow(self.summary.traffic.refusals.refused))
        };
        let figure = Figure {
            count: (count > 0 || self.summary.events > 0).then_some(count),
            label: self.pick(
                ["item pede atenção", "itens pedem atenção"],
                ["item needs attention", "items need attention"],
            ),
            tone: tone.unwrap_or(Tone::Plain),
        };
        Section {
            id: "attention",
            title: self.pick("O que pede atenção", "What needs attention"),
            figure: Some(figure),
            body,
        }
    }

    fn group<T>(&self, title: &str, tone: Tone, items: &[T], draw: impl Fn(&T) -> Markup) -> Group {
        let body = html! {
            @if !items.is_empty() {
                h3 { (title) " " (badge(tone, &self.language.number(items.len() as u64))) }
                (self.folded(items, Room(4, 200), |items| html! {
                    @for item in items { article.card.(tone.class()) { (draw(item)) } }
                }))
            }
        };
        Group { count: items.len(), tone, body }
    }

    fn deadlines(&self) -> Group {
        let mut open = self.open_incidents();
        open.retain(Open::is_pressing);
        let title = self.pick("Prazos próximos ou vencidos", "Deadlines near or past");
        self.group(title, Tone::Bad, &open, |open| html! {
            h4 { (self.incident_title(open.incident)) }
            ul.facts {
                @for &(duty, standing) in open.duties.iter().filter(|(_, it)| Open::presses(*it)) {
                    li {
                        (words::duty(self.language, duty)) ": "
                        @if matches!(standing, Standing::Overdue { .. }) {
                            strong { (words::standing(self.language, standing)) }
                        } @else { (words::standing(self.language, standing)) }
                        " (" (self.language.date(open.terms.due(duty))) ")."
                    }
                }
            }
            (remedy(self.pick("Ver o que falta", "See what is missing"), command("incident show", &[], Some(&open.incident.id))))
        })
    }

    fn alerts(&self) -> Group {
        let routes = self.summary.traffic.routes.rows.iter();
        let mut alerts: Vec<_> =
            routes.filter_map(|(key, route)| Some((key, route, route.open_alert()?))).collect();
        alerts.retain(|(.., alert)| alert.severity == Severity::High);
        alerts.sort_by_key(|&(key, route, alert)| (Reverse((route.sent(), alert.time)), key));
        let title = self.pick("Alertas graves de destino novo", "High alerts for new endpoints");
        self.group(title, Tone::Bad, &alerts, |&((party, endpoint), route, alert)| {
            self.alert(party, endpoint, route, alert)
        })
    }

    fn alert(&self, party: &Party, endpoint: &str, route: &Route, alert: &Alert) -> Markup {
        let owner = [("agent", party.agent.as_deref()), ("server", party.server.as_deref())];
        let accept = entry(party, endpoint)
            .filter(|_| alert.flood.is_none())
            .and_then(|_| command("baseline accept", &owner, Some(endpoint)));
        let open = (alert.host.as_deref())
            .and_then(|host| command("incident open", &[("destination", Some(host))], None));
        html! {
            h4.mono { (name(endpoint)) }
            p {
                (self.party(party)) " · " (self.time(alert.time)) " · " (self.words(&alert.reason))
                @if let Some(bytes) = route.sent() { " · " strong { (self.bytes(bytes)) (self.pick(" enviados", " sent")) } }
                @if let Some(process) = &alert.process { " · " (self.pick("processo ", "process ")) (name(process)) }
                @if route.is_from_capture { " · " (self.in_capture()) }
                @if let Some(count) = alert.flood { " · " (self.flood(count)) }
            }
            @if accept.is_none() { (self.details_of("novel")) }
            (remedy(self.pick("Se não era esperado", "If it was not expected"), open))
            (remedy(self.pick("Se era esperado", "If it was expected"), accept))
        }
    }

    fn waiting(&self) -> Group {
        let mut changes: Vec<_> = self.summary.changes.sorted().into_iter().enumerate().collect();
        changes.retain(|(_, (_, change))| change.fate == Fate::Waiting);
        let title = self.pick("Mudanças à espera de aprovação", "Changes that await approval");
        self.group(title, Tone::Warn, &changes, |&(index, (offer, change))| {
            let approve = command("mcp approve", &[], Some(&offer.server));
            html! {
                h4 { (self.offer(offer)) }
                p {
                    (self.offered_by(offer)) " · " (self.time(change.time)) " · "
                    @if change.was_shown { strong { (self.was_shown()) } } @else { (self.pick("retida", "withheld")) }
                    @if index < Self::MOST_CHANGES {
                        " · " a href={ "#change-" (index) } { (self.pick("ver o que mudou", "see what changed")) }
                    }
                }
                @if approve.is_none() { (self.details_of("drift")) }
                (remedy(self.pick("Ler e decidir", "Read and decide"), approve))
            }
        })
    }

    fn leaks(&self) -> Group {
        let mut files: Vec<_> = self.summary.data.files.rows.iter().collect();
        files.sort_by_key(|&(key, leak)| (Reverse(occurrences(&leak.findings)), key));
        let title = self.pick("Arquivos com dados expostos", "Files with exposed data");
        self.group(title, Tone::Bad, &files, |&((machine, path), leak)| {
            let count = occurrences(&leak.findings);
            // A masked path names no file.
            let open = command("incident open", &[("logs", Some(path))], None).filter(|_| !path.contains('['));
            html! {
                h4.mono { (name(path)) }
                p {
                    span.soft { (name(machine)) } " · " (self.time(leak.time)) " · "
                    strong { (self.language.counted(count, ["ocorrência", "ocorrências"], ["occurrence", "occurrences"])) } ": "
                    (name(&self.language.list(words::kinds_of_data(self.language, leak.findings.iter().map(|found| &found.rule)))))
                }
                @if let Some(time) = leak.cleaned {
                    p { (self.pick("Uma nova varredura nada achou em ", "A later scan found nothing on ")) (self.time(time)) "." }
                }
                @if leak.cleaned.is_some() || open.is_none() {
                    (self.details_of("scan"))
                } @else {
                    (remedy(self.pick("Antes de apagar", "Before you purge it"), open))
                }
            }
        })
    }

    fn doubts(&self) -> Group {
        let machines = self.summary.machines.rows.iter();
        let mut names: Vec<_> =
            machines.filter(|(_, it)| it.is_in_doubt).map(|(name, _)| name).collect();
        names.sort();
        let title = self.pick("Registros a conferir", "Ledgers to check");
        self.group(title, Tone::Warn, &names, |machine| {
            html! {
                h4 { (name(machine)) }
                p { (self.pick(
                    "Havia eventos sem assinatura, o relógio deu um salto, ou o registro tem duas histórias.",
                    "Events were found unsigned, the clock jumped, or the ledger has two histories.",
                )) }
                (self.details_of("unsigned,clock_jump,fork"))
            }
        })
    }

    fn refusals(&self) -> Group {
        let mut refusals: Vec<_> = self.summary.traffic.refusals.rows.iter().collect();
        refusals.sort_by_key(|&(key, repeats)| (!key.has_passed, Reverse(repeats.last), key));
        let title = self.pick("Chamadas e URLs recusadas", "Refused calls and URLs");
        self.group(title, Tone::Warn, &refusals, |(refusal, repeats)| {
            self.refusal(refusal, repeats)
        })
    }

    fn refusal(&self, refusal: &Refusal, repeats: &Repeats) -> Markup {
        let (kind, reason) = match &refusal.what {
            Refused::Call(reason) => (EventType::Call, reason.as_ref().map(|it| self.words(it))),
            Refused::Request(reason) => {
                (EventType::Outbound, reason.as_ref().map(|it| self.words(it)))
            }
        };
        let filter = [("type", Some(kind.as_str())), ("server", refusal.party.server.as_deref())];
        html! {
            h4 {
                @if kind == EventType::Call { (self.pick("Chamada a ", "Call to ")) }
                @match repeats.url.as_ref().or(refusal.target.as_ref()) {
                    Some(target) => span.mono { (name(target)) },
                    None => { (self.pick("Vários destinos", "Several destinations")) }
                }
            }
            p {
                (self.party(&refusal.party)) " · " (self.time(repeats.last)) " · "
                (self.language.counted(repeats.count, ["vez", "vezes"], ["time", "times"]))
                @if let Some(reason) = reason { " · " (reason) }
                @if refusal.has_passed {
                    " · " strong { (self.pick("passou, pois a política só relata", "it passed, as the policy only reports")) }
                }
            }
            (self.look(command("events", &filter, None).or(command("events", &filter[..1], None))))
        }
    }

    fn details_of(&self, types: &str) -> Markup {
        self.look(Some(format!("sigilo events --type={types}")))
    }

    fn look(&self, command: Option<String>) -> Markup {
        remedy(self.pick("Ver os detalhes", "See the details"), command)
    }
}
