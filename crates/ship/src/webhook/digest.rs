//! Any number of alerts as one message: each in full while they are few, and counted by kind and owner beyond that.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use sigilo_core::Language;
use sigilo_core::event::{Body, Event, describe};
use sigilo_core::text::counted;
use sigilo_core::{Origin, Severity};

use super::text::quoted;
use crate::alert::Alert;

/// Slack splits a message of more than 4,000 characters.
const MESSAGE_BYTES: usize = 3600;
const NAME_BYTES: usize = 80;
const DETAIL_BYTES: usize = 300;
const MOST_IN_FULL: usize = 5;
/// Of one kind of alert. Further owners are counted together.
const MOST_OWNERS: usize = 4;

pub(super) struct Digest {
    keeps_tokens: bool,
    count: u64,
    /// The first few.
    in_full: Vec<(Alert, String)>,
    kinds: BTreeMap<Reverse<Alert>, Kind>,
}

#[derive(Default)]
struct Kind {
    count: u64,
    owners: Vec<Group>,
}

struct Group {
    origin: Origin,
    count: u64,
    first: String,
}

impl Digest {
    pub fn new(keeps_tokens: bool) -> Self {
        Self { keeps_tokens, count: 0, in_full: Vec::new(), kinds: BTreeMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn severity(&self) -> Severity {
        self.kinds.keys().next().map_or(Severity::Low, |gravest| gravest.0.severity)
    }

    pub fn add(&mut self, alert: Alert, event: &Event) {
        let keeps_tokens = self.keeps_tokens;
        let origin = Origin { run: None, container: None, ..event.origin.clone() };
        let kind = self.count(alert, || {
            let next = event
                .alert_id()
                .map(|id| format!("\nIf it may be a leak: `sigilo incident open --alert {id}`"));
            let (owner, detail) = (owner(&origin, keeps_tokens), detail(event, keeps_tokens));
            format!(" {owner} at {:.0}\n{detail}{}", event.time, next.unwrap_or_default())
        });
        if let Some(group) = kind.owners.iter_mut().find(|group| group.origin == origin) {
            group.count += 1;
        } else if kind.owners.len() < MOST_OWNERS {
            kind.owners.push(Group { origin, count: 1, first: detail(event, keeps_tokens) });
        }
    }

    /// An event of a type that can be an alert, which a newer release wrote or somebody damaged.
    pub fn add_unreadable(&mut self) {
        let alert = Alert { severity: Severity::High, title: "Unreadable event" };
        self.count(alert, || ": run `sigilo verify`, or upgrade Sigilo".into());
    }

    pub fn text(&self) -> String {
        let mut alerts: Vec<_> = self.in_full.iter().collect();
        alerts.sort_by_key(|(alert, _)| Reverse(alert.severity));
        let alerts: Vec<_> = alerts.iter().map(|(alert, rest)| heading(*alert) + rest).collect();
        let whole = alerts.join("\n\n");
        if self.count == alerts.len() as u64 && whole.len() <= MESSAGE_BYTES {
            whole
        } else {
            self.summary()
        }
    }

    fn count(&mut self, alert: Alert, in_full: impl FnOnce() -> String) -> &mut Kind {
        self.count += 1;
        if self.in_full.len() < MOST_IN_FULL {
            self.in_full.push((alert, in_full()));
        }
        let kind = self.kinds.entry(Reverse(alert)).or_default();
        kind.count += 1;
        kind
    }

    /// Every kind is counted. The room that is left goes to the owners of the gravest.
    fn summary(&self) -> String {
        let mut text =
            format!("*{}*; `sigilo events` lists them all", counted(self.count, "alert"));
        let headings: Vec<_> = self
            .kinds
            .iter()
            .map(|(alert, kind)| format!("\n\n{} × {}", heading(alert.0), kind.count))
            .collect();
        let mut room = MESSAGE_BYTES.saturating_sub(text.len() + headings.concat().len());
        for (heading, kind) in headings.iter().zip(self.kinds.values()) {
            text.push_str(heading);
            for Group { origin, count, first } in &kind.owners {
                let line =
                    format!("\n• {count} {}, first {first}", owner(origin, self.keeps_tokens));
                if let Some(left) = room.checked_sub(line.len()) {
                    text.push_str(&line);
                    room = left;
                }
            }
        }
        text
    }
}

fn heading(Alert { severity, title }: Alert) -> String {
    format!("*{title}* ({})", severity.as_str())
}

fn owner(origin: &Origin, keeps_tokens: bool) -> String {
    let names = [
        ("from", origin.agent.as_deref()),
        ("server", origin.server.as_deref()),
        ("on", Some(&*origin.machine)),
    ];
    let parts = names.into_iter().filter_map(|(word, name)| {
        Some(format!("{word} {}", quoted(name?, NAME_BYTES, keeps_tokens)))
    });
    parts.collect::<Vec<_>>().join(" ")
}

fn detail(event: &Event, keeps_tokens: bool) -> String {
    let text = match &event.body {
        Body::Novel(novel) => {
            let parts = [
                Some(format!(
                    "{}: {}",
                    novel.destination.endpoint,
                    novel.reason.words(Language::English)
                )),
                novel.count.map(|count| format!("first of {count}")),
                novel.process.name.as_ref().map(|name| format!("process {name}")),
                novel.process.pid.map(|pid| format!("pid {pid}")),
                novel.bytes_sent.map(|bytes| format!("{} sent", counted(bytes, "byte"))),
            ];
            parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
        }
        body => describe(body),
    };
    quoted(&text, DETAIL_BYTES, keeps_tokens)
}
