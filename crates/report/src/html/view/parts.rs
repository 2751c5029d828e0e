//! What the sections are built from.

use jiff::Timestamp;
use maud::{Markup, html};
use sigilo_core::event::{Code, Vocabulary};
use sigilo_lgpd::words;
use sigilo_query::summary::table::Party;

use super::text::name;
use crate::html::Page;

/// Each has a shape of its own as well as a colour.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub enum Tone {
    Plain,
    Good,
    Warn,
    Bad,
}

/// How many entries of a list are in sight, and how many are on the page.
#[derive(Clone, Copy)]
pub struct Room(pub usize, pub usize);

#[derive(Clone, Copy)]
pub enum Column<'a> {
    Text(&'a str),
    Number(&'a str),
}

impl Tone {
    pub fn class(self) -> &'static str {
        ["plain", "good", "warn", "bad"][self as usize]
    }
}

pub fn badge(tone: Tone, text: &str) -> Markup {
    html! { span.badge.(tone.class()) { (text) } }
}

pub fn empty(text: &str) -> Markup {
    html! { p.empty { (text) } }
}

/// A command and what it is for. Nothing, if there is no safe way to write it.
pub fn remedy(purpose: &str, command: Option<String>) -> Markup {
    html! {
        @if let Some(command) = command {
            p.remedy { span { (purpose) } " " code translate="no" { (command) } }
        }
    }
}

/// The first cell of a row is its heading. On a narrow screen, each of the others shows its column's name.
pub fn table<const N: usize>(
    caption: &str,
    columns: [Column<'_>; N],
    rows: impl Iterator<Item = [Markup; N]>,
) -> Markup {
    let columns = columns.map(|column| match column {
        Column::Text(label) => (label, None),
        Column::Number(label) => (label, Some("n")),
    });
    html! {
        table {
            caption { (caption) }
            thead { tr { @for (label, class) in columns { th scope="col" class=[class] { (label) } } } }
            tbody {
                @for row in rows {
                    tr {
                        th scope="row" { (row[0]) }
                        @for (cell, &(label, class)) in row.iter().zip(&columns).skip(1) {
                            td class=[class] data-label=(label) { (cell) }
                        }
                    }
                }
            }
        }
    }
}

impl Page<'_> {
    /// A code that this release does not know is shown as it is.
    pub(super) fn words<T: Vocabulary>(&self, code: &Code<T>) -> Markup {
        match code {
            Code::Known(value) => html! { (value.words(self.language)) },
            Code::Unknown(code) => name(code),
        }
    }

    pub(super) fn pick<T>(&self, portuguese: T, english: T) -> T {
        self.language.pick(portuguese, english)
    }

    /// Draws the first items, folds those that follow, and says how many are left out.
    pub(super) fn folded<T>(
        &self,
        items: &[T],
        Room(in_sight, most): Room,
        draw: impl Fn(&[T]) -> Markup,
    ) -> Markup {
        let (kept, cut) = items.split_at(most.min(items.len()));
        let (first, rest) = kept.split_at(in_sight.min(kept.len()));
        html! {
            @if !first.is_empty() { (draw(first)) }
            @if !rest.is_empty() {
                details {
                    summary {
                        (self.language.number(rest.len() as u64)) (self.pick(" a mais", " more"))
                        span.on-paper { (self.pick(", só na versão de tela", ", on screen only")) }
                    }
                    (draw(rest))
                }
            }
            (self.cut(cut.len()))
        }
    }

    pub(super) fn cut(&self, count: usize) -> Markup {
        html! {
            @if count > 0 {
                p.cut {
                    (self.pick("Fora desta página, por falta de espaço: ", "Left off this page, for want of room: "))
                    (self.language.number(count as u64)) ". " (self.all_events())
                }
            }
        }
    }

    /// For the events that a full table did not take.
    pub(super) fn overflow(&self, count: u64) -> Markup {
        html! {
            @if count > 0 {
                p.cut {
                    (self.pick(
                        "Esta seção está incompleta. Eventos além do seu limite: ",
                        "This section is incomplete. Events past its limit: ",
                    ))
                    (self.language.number(count)) ". " (self.all_events())
                }
            }
        }
    }

    pub(super) fn time(&self, time: Timestamp) -> Markup {
        let text = words::time(self.language, time);
        let minute = text.rsplit_once(':').map_or(&*text, |(minute, _)| minute);
        html! { time datetime=(format!("{time:.0}")) { (minute) } }
    }

    pub(super) fn bytes(&self, bytes: u64) -> String {
        let power = (bytes.max(1).ilog10() / 3).min(4);
        let unit = ["B", "kB", "MB", "GB", "TB"][power as usize];
        let amount = bytes as f64 / 1000f64.powi(power as i32);
        format!("{amount:.0$}\u{a0}{unit}", power.min(1) as usize).replace('.', self.pick(",", "."))
    }

    /// `claude-code › hr, em web1`.
    pub(super) fn party(&self, party: &Party) -> Markup {
        let names: Vec<_> = party.agent.iter().chain(&party.server).collect();
        html! {
            @for (index, who) in names.iter().enumerate() {
                @if index > 0 { " › " }
                (name(who))
            }
            span.soft {
                @if !names.is_empty() { (self.pick(" em ", " on ")) }
                (name(&party.machine))
            }
        }
    }

    fn all_events(&self) -> Markup {
        html! { code { "sigilo events" } (self.pick(" mostra tudo.", " shows everything.")) }
    }
}
