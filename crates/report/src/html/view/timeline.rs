//! The period as lanes of bars. The drawings hold no text, so that they can stretch to any width.

use maud::{Markup, html};
use sigilo_lgpd::deadline::date_of;
use sigilo_query::summary::table::total;
use sigilo_query::summary::timeline::{DAY, Lane};

use super::Section;
use super::parts::{Column, Tone, empty, table};
use crate::html::Page;

const HEIGHT: f64 = 100.0;
/// One event beside thousands must still show.
const LEAST_HEIGHT: f64 = 8.0;

impl Page<'_> {
    pub(super) fn timeline(&self) -> Section {
        let axis = self.summary.timeline.axis;
        let step = match axis.step % DAY {
            0 => self.language.counted((axis.step / DAY) as u64, ["dia", "dias"], ["day", "days"]),
            _ => self.language.counted(
                (axis.step / 3600) as u64,
                ["hora", "horas"],
                ["hour", "hours"],
            ),
        };
        let shares = self.shares();
        let body = html! {
            @if self.summary.events == 0 {
                (empty(self.pick("Nenhum evento no período.", "No event in the period.")))
            } @else {
                p.lead {
                    (self.pick("Cada barra cobre ", "Each bar covers ")) (step)
                    (self.pick(
                        ", e cada faixa tem a sua própria escala. Na primeira, a parte vazada é tempo sem monitoramento.",
                        ", and each lane has a scale of its own. In the first, the hollow part is time that was not watched.",
                    ))
                }
                div.card.chart {
                    div.lane {
                        p { strong { (self.pick("Monitoramento", "Watched")) } span.soft { (self.pick("de todas as máquinas", "of all machines")) } }
                        (self.strip(&shares))
                    }
                    @for lane in Lane::ALL { (self.lane(lane)) }
                    div.lane { div.axis aria-hidden="true" {
                        @for quarter in 0..4 { span { (self.tick(quarter)) } }
                    } }
                }
                details.on-screen { summary { (self.pick("Os mesmos números, em tabela", "The same figures as a table")) } (self.figures(&shares)) }
            }
        };
        Section {
            id: "timeline",
            title: self.pick("Linha do tempo", "Timeline"),
            figure: None,
            body,
        }
    }

    /// A full bar for a step that was wholly watched, and an outline for what was not.
    pub(super) fn strip(&self, shares: &[Option<f64>]) -> Markup {
        let label =
            self.pick("Parte do tempo com monitoramento", "Share of the time that was watched");
        html! {
            svg.strip viewBox=(self.view_box()) preserveAspectRatio="none" role="img" aria-label=(label) {
                path.hole d=(bars(shares.iter().map(|it| it.filter(|&share| share < 1.0).map_or(0.0, |_| 1.0)))) {}
                // The shortest break must not look like none.
                path d=(bars(shares.iter().map(|it| it.map_or(0.0, |share| if share < 1.0 { share.min(0.8) } else { 1.0 })))) {}
            }
        }
    }

    fn lane(&self, lane: Lane) -> Markup {
        let counts = self.summary.timeline.lane(lane);
        let (sum, peak) =
            (total(counts.iter().copied()), counts.iter().copied().max().unwrap_or(0));
        let figures = match sum {
            0 => self.pick("nada registrado", "none recorded").to_owned(),
            _ => format!(
                "{} · {} {}",
                self.language.number(sum),
                self.pick("pico de", "peak of"),
                self.language.number(peak)
            ),
        };
        let tone = match lane {
            Lane::Alerts => Tone::Bad,
            Lane::Changes | Lane::Refusals => Tone::Warn,
            _ => Tone::Plain,
        };
        html! {
            div.lane {
                p { strong { (self.lane_name(lane)) } span.soft { (figures) } }
                svg.(tone.class()) viewBox=(self.view_box()) preserveAspectRatio="none" role="img" aria-label={ (self.lane_name(lane)) ": " (figures) } {
                    path d=(bars(counts.iter().map(|&count| count as f64 / peak.max(1) as f64))) {}
                }
            }
        }
    }

    fn lane_name(&self, lane: Lane) -> &'static str {
        match lane {
            Lane::Alerts => self.pick("Destinos novos", "New endpoints"),
            Lane::Changes => self.pick("Mudanças", "Changes"),
            Lane::Refusals => self.pick("Recusas", "Refusals"),
            Lane::Data => self.pick("Dados pessoais", "Personal data"),
            Lane::Calls => self.pick("Chamadas", "Tool calls"),
            Lane::Connections => self.pick("Conexões", "Connections"),
        }
    }

    fn figures(&self, shares: &[Option<f64>]) -> Markup {
        let timeline = &self.summary.timeline;
        let columns: [_; 8] = std::array::from_fn(|column| match column {
            0 => Column::Text(self.pick("A partir de", "From")),
            1 => Column::Number(self.pick("Monitorado", "Watched")),
            _ => Column::Number(self.lane_name(Lane::ALL[column - 2])),
        });
        let rows = shares.iter().enumerate().map(|(index, share)| {
            std::array::from_fn(|column| match column {
                0 => self.time(timeline.axis.start_of(index).max(timeline.axis.since)),
                1 => html! { (((share.unwrap_or(0.0) * 100.0) as u8)) "%" },
                _ => match timeline.lane(Lane::ALL[column - 2])[index] {
                    0 => html! { "–" },
                    count => html! { (self.language.number(count)) },
                },
            })
        });
        table(self.pick("Eventos registrados", "Recorded events"), columns, rows)
    }

    /// The mean over the machines that were known in each step.
    fn shares(&self) -> Vec<Option<f64>> {
        let axis = self.summary.timeline.axis;
        let mut sums = vec![(0.0, 0.0); axis.steps];
        for machine in self.summary.machines.rows.values() {
            for (sum, share) in sums.iter_mut().zip(machine.shares(axis)) {
                *sum = share.map_or(*sum, |share| (sum.0 + share, sum.1 + 1.0));
            }
        }
        sums.into_iter().map(|(sum, count)| (count > 0.0).then(|| sum / count)).collect()
    }

    /// The time at the start of a quarter of the drawing's width.
    fn tick(&self, quarter: i64) -> Markup {
        let axis = self.summary.timeline.axis;
        let second = axis.start_of(0).as_second() + axis.step * axis.steps as i64 * quarter / 4;
        let time = jiff::Timestamp::from_second(second).unwrap_or(axis.since);
        if axis.step < DAY {
            self.time(time)
        } else {
            html! { (self.language.date(date_of(time))) }
        }
    }

    fn view_box(&self) -> String {
        format!("0 0 {} {HEIGHT}", self.summary.timeline.axis.steps * 10)
    }
}

/// A path with one bar for each height, from 0 to 1.
fn bars(heights: impl Iterator<Item = f64>) -> String {
    let shown = heights.enumerate().filter(|(_, height)| *height > 0.0);
    let bars = shown.map(|(index, height)| {
        format!(
            "M{} {HEIGHT}v-{:.0}h8V{HEIGHT}z",
            index * 10 + 1,
            (height * HEIGHT).max(LEAST_HEIGHT)
        )
    });
    bars.collect()
}
