//! The page's templates.

mod attention;
mod changes;
mod data;
mod endpoints;
mod incidents;
mod machines;
mod parts;
mod text;
mod timeline;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use parts::{Tone, badge};
use sha2::{Digest, Sha256};
use sigilo_lgpd::deadline::date_of;
use sigilo_lgpd::words;

use super::Page;

const STYLE: &str = include_str!("style.css");

struct Section {
    id: &'static str,
    title: &'static str,
    /// What it comes to, for the top of the page.
    figure: Option<Figure>,
    body: Markup,
}

struct Figure {
    /// `None` if it cannot be known.
    count: Option<usize>,
    /// For one, and for any other number.
    label: [&'static str; 2],
    tone: Tone,
}

impl Page<'_> {
    pub fn render(&self) -> String {
        let sections = [
            self.machines(),
            self.attention(),
            self.timeline(),
            self.endpoints(),
            self.data(),
            self.changes(),
            self.incidents(),
        ];
        let (title, axis) =
            (self.pick("Relatório de atividade", "Activity report"), self.summary.timeline.axis);
        // A browser reads every line end as a line feed before it hashes.
        let style = STYLE.replace('\r', "");
        let policy = format!(
            "default-src 'none'; style-src 'sha256-{}'; base-uri 'none'; form-action 'none'",
            STANDARD.encode(Sha256::digest(&style))
        );
        let page = html! {
            (DOCTYPE)
            html lang=(self.language.tag()) {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(policy);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta name="format-detection" content="telephone=no, address=no, email=no";
                    title { "Sigilo: " (title) ", " (self.language.date(date_of(self.now))) }
                    style { (PreEscaped(&style)) }
                }
                body {
                    header {
                        p.brand { "Sigilo" }
                        h1 { (title) }
                        p.soft {
                            (self.time(axis.since)) (self.pick(" a ", " to ")) (self.time(axis.until))
                            " (" (words::time_zone(self.language)) ") · "
                            (self.language.counted(self.summary.events, ["evento", "eventos"], ["event", "events"]))
                        }
                        (self.caveats())
                        (self.contents(&sections))
                    }
                    main {
                        @for Section { id, title, body, .. } in &sections {
                            section id=(id) { h2 { (title) } (body) }
                        }
                    }
                    (self.footer())
                }
            }
        };
        page.into_string() + "\n"
    }

    fn caveats(&self) -> Markup {
        html! {
            @if self.summary.events == 0 {
                p.card.warn { (self.pick(
                    "Nada foi registrado neste período. Isso não quer dizer que nada aconteceu.",
                    "Nothing was recorded in this period. That does not mean that nothing happened.",
                )) }
            }
            @if self.summary.unreadable.0 > 0 {
                p.card.warn { (self.pick(
                    "Alguns eventos não puderam ser lidos e ficaram de fora desta página.",
                    "Some events could not be read, and are left out of this page.",
                )) }
            }
            @if let Some(before) = self.summary.pruned_before {
                p.card.warn {
                    (self.pick("Eventos anteriores a ", "Events from before ")) (self.time(before))
                    (self.pick(
                        " foram apagados pela retenção. Até essa data, faltam contagens e sinais do monitor.",
                        " were pruned. Up to then, counts and the monitor's signs of life are missing.",
                    ))
                }
            }
        }
    }

    fn contents(&self, sections: &[Section]) -> Markup {
        html! {
            ul.figures {
                @for (id, figure) in sections.iter().filter_map(|it| Some((it.id, it.figure.as_ref()?))) {
                    li.(figure.tone.class()) {
                        a href={ "#" (id) } {
                            @match figure.count {
                                Some(count) => strong { (badge(figure.tone, &self.language.number(count as u64))) },
                                None => strong.unknown { (self.language.unknown()) },
                            }
                            " " (figure.label[usize::from(figure.count != Some(1))])
                        }
                    }
                }
            }
            nav aria-label=(self.pick("Seções", "Sections")) {
                @for section in sections { a href={ "#" (section.id) } { (section.title) } " " }
            }
        }
    }

    fn footer(&self) -> Markup {
        html! {
            footer {
                p {
                    (self.pick("Gerado em ", "Made on ")) (self.time(self.now))
                    (self.pick(" pelo Sigilo ", " by Sigilo ")) (env!("CARGO_PKG_VERSION")) ". "
                    (self.pick(
                        "A página traz contagens e nomes de sistemas e contas, sem dados nem pseudônimos de titulares. \
                         Ela não confere a integridade do registro; para isso há ",
                        "The page holds counts and the names of systems and accounts, and no subject's data or pseudonym. \
                         It does not check that the ledger is intact; for that there is ",
                    ))
                    code { "sigilo verify" } "."
                }
            }
        }
    }
}
