//! Silent and unmonitored machines.

use maud::{Markup, html};
use sigilo_query::summary::machines::{Machine, State};

use super::parts::{Room, Tone, badge, empty, remedy};
use super::text::name;
use super::{Figure, Section};
use crate::html::Page;

impl Page<'_> {
    pub(super) fn machines(&self) -> Section {
        let (machines, until) = (&self.summary.machines, self.summary.timeline.axis.until);
        let rows = machines.rows.iter();
        let mut all: Vec<_> = rows.map(|(name, it)| (it.state(until), &**name, it)).collect();
        all.sort_by_key(|&(state, name, _)| (state, name));
        let lacking = all.iter().filter(|(state, ..)| *state != State::Watched).count();
        let body = html! {
            p.lead { (self.pick(
                "Onde o monitor não estava ativo, não se sabe com quem os agentes falaram. \
                 Só aparecem aqui as máquinas que já registraram algo.",
                "Where the monitor was not running, nobody knows whom the agents reached. \
                 Only machines that have recorded something appear here.",
            )) }
            @if all.is_empty() {
                (empty(self.pick("Nenhuma máquina está sendo monitorada.", "No machine is being watched.")))
                (self.how_to_watch())
            }
            (self.folded(&all, Room((lacking + 2).clamp(6, 12), 500), |machines| html! {
                @for &(state, name, machine) in machines { (self.machine(state, name, machine)) }
            }))
            (self.overflow(machines.refused))
        };
        let figure = Figure {
            count: (!all.is_empty()).then_some(lacking),
            label: self.pick(
                ["máquina com falha de monitoramento", "máquinas com falha de monitoramento"],
                ["machine not fully watched", "machines not fully watched"],
            ),
            tone: all.first().map_or(Tone::Warn, |(state, ..)| tone(*state)),
        };
        Section {
            id: "machines",
            title: self.pick("Máquinas", "Machines"),
            figure: Some(figure),
            body,
        }
    }

    /// Whether any machine was watched at all.
    pub(super) fn has_watched(&self) -> bool {
        self.summary.machines.rows.values().any(Machine::has_watch)
    }

    fn machine(&self, state: State, called: &str, machine: &Machine) -> Markup {
        let label = match state {
            State::Silent(_) => self.pick("em silêncio", "silent"),
            State::Stopped(_) => self.pick("monitor parado", "watch stopped"),
            State::Unwatched => self.pick("sem monitoramento", "not watched"),
            State::Partial => self.pick("monitorada em parte", "partly watched"),
            State::Patchy => self.pick("com lacunas", "has gaps"),
            State::Watched => self.pick("monitorada", "watched"),
        };
        let axis = self.summary.timeline.axis;
        let known = (axis.until.as_second() - machine.known_since.as_second()).max(1);
        let share = (machine.watched.iter().sum::<i64>() * 100 / known).min(100);
        html! {
            article.card.machine.(tone(state).class()) {
                div {
                    h3 { (name(called)) " " (badge(tone(state), label)) }
                    ul.facts { (self.standing(state, machine)) (self.holes(machine)) }
                    @if state < State::Patchy { (self.how_to_watch()) }
                }
                div.share {
                    (self.strip(&machine.shares(axis)))
                    p.soft {
                        (share) (self.pick("% do tempo", "% of the time"))
                        @if machine.known_since > axis.since {
                            (self.pick(" desde ", " since ")) (self.time(machine.known_since))
                        }
                    }
                }
            }
        }
    }

    fn standing(&self, state: State, machine: &Machine) -> Markup {
        html! {
            @match (state, machine.earlier_watch) {
                (State::Silent(last), _) => li {
                    (self.pick("Último sinal do monitor em ", "The watch last gave a sign on ")) (self.time(last))
                    (self.pick(
                        ". Ele caiu, ou o registro desta máquina deixou de chegar.",
                        ". It died, or this machine's ledger no longer arrives.",
                    ))
                },
                (State::Stopped(last), _) => li {
                    (self.pick("O monitor foi encerrado em ", "The watch was stopped on ")) (self.time(last)) "."
                },
                (State::Unwatched, Some(start)) => li {
                    (self.pick(
                        "Nenhum sinal do monitor no período. Ele foi iniciado pela última vez em ",
                        "No sign of a watch in the period. One was last started on ",
                    )) (self.time(start)) "."
                },
                (State::Unwatched, None) => li {
                    (self.pick("Não há registro de monitor nesta máquina.", "There is no record of a watch on it."))
                },
                _ => {}
            }
            @if state == State::Unwatched && machine.has_read_captures {
                li { (self.pick("Ler um arquivo de captura não é monitorar a máquina.", "Reading a capture is not watching the machine.")) }
            }
            @if state == State::Unwatched && machine.has_run_proxy {
                li { (self.pick("O proxy que rodou aqui só vê o que passa por ele.", "The proxy sees only what goes through it.")) }
            }
            @if let Some(scope) = machine.scope.as_ref().filter(|_| state == State::Partial || machine.watched.is_empty()) {
                li { (self.pick("O monitor cobre apenas ", "The watch covers only ")) (name(scope)) "." }
            }
        }
    }

    fn holes(&self, machine: &Machine) -> Markup {
        let shorter = machine.hole_count - machine.holes.len() as u64;
        let mut servers: Vec<_> = machine.unwatched.rows.keys().collect();
        servers.sort();
        html! {
            @for &(from, to) in &machine.holes {
                li {
                    (self.pick("Sem monitoramento de ", "Not watched from ")) (self.time(from))
                    (self.pick(" a ", " to ")) (self.time(to)) "."
                }
            }
            @if shorter > 0 {
                li { (self.pick("Interrupções mais curtas: ", "Shorter breaks: ")) (self.language.number(shorter)) "." }
            }
            @for (cause, lost) in &machine.losses {
                li { (cause.words(self.language)) ": " (self.language.number(*lost)) "." }
            }
            @for server in servers {
                li { (self.pick("Fora do alcance do monitor, em contêiner ou daemon: ", "Out of the watch's sight, in a container or daemon: ")) (self.party(server)) "." }
            }
            @if machine.unwatched.refused > 0 {
                li { (self.pick("Há mais servidores nessa situação.", "There are more such servers.")) }
            }
        }
    }

    fn how_to_watch(&self) -> Markup {
        remedy(self.pick("Para monitorar", "To watch it"), Some("sudo sigilo watch".into()))
    }
}

fn tone(state: State) -> Tone {
    match state {
        State::Watched => Tone::Good,
        State::Partial | State::Patchy => Tone::Warn,
        _ => Tone::Bad,
    }
}
