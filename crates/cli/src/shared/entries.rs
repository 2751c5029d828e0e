//! A baseline's entries and terms of learning, as tables, lines and JSON.

use std::io::{self, Write};

use jiff::Timestamp;
use serde::Serialize;
use sigilo_egress::{
    Baseline, Endpoint, Entry, Host, LearningState, Owner, Role, Service, Term, Transport, Who,
};

use crate::output;

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    owner: &'a Owner,
    host: &'a Host,
    port: Option<u16>,
    transport: Option<&'static str>,
    endpoint: &'a Endpoint,
    #[serde(skip_serializing_if = "Option::is_none")]
    first_seen: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reviewed: Option<bool>,
}

impl<'a> Line<'a> {
    fn of(Entry { owner, endpoint }: &'a Entry) -> Self {
        let transport = match endpoint.service {
            Service::Lookup => Some("dns"),
            Service::Port(_, transport) => transport.map(Transport::as_str),
        };
        let (host, port) = (&endpoint.host, endpoint.service.port());
        Self { owner, host, port, transport, endpoint, first_seen: None, reviewed: None }
    }
}

pub fn write_entry(out: &mut impl Write, json: bool, kind: &str, entry: &Entry) -> io::Result<()> {
    match json {
        true => output::json_line(out, kind, &Line::of(entry)),
        false => writeln!(out, "{kind} {} -> {}", describe(&entry.owner), entry.endpoint),
    }
}

/// With what the baseline notes about each.
pub fn write_json(out: &mut impl Write, entries: &[&Entry], baseline: &Baseline) -> io::Result<()> {
    entries.iter().try_for_each(|entry| {
        let (first_seen, reviewed) = (baseline.first_seen(entry), !baseline.awaits_review(entry));
        let line = Line { first_seen, reviewed: Some(reviewed), ..Line::of(entry) };
        output::json_line(out, "endpoint", &line)
    })
}

pub fn write_table(out: &mut impl Write, entries: &[&Entry]) -> io::Result<()> {
    let rows = entries.iter().map(|Entry { owner, endpoint }| {
        let ((port, transport), host) = (endpoint.service.columns(), endpoint.host.as_str());
        [owner.agent.as_str(), owner.server_column(), host, &port, transport].map(String::from)
    });
    output::table(out, ["AGENT", "SERVER", "HOST", "PORT", "TRANSPORT"], rows)
}

pub fn write_review(
    out: &mut impl Write,
    entries: &[&Entry],
    baseline: &Baseline,
) -> io::Result<()> {
    let rows = entries.iter().map(|entry| {
        let Entry { owner, endpoint } = entry;
        let time = baseline.first_seen(entry).map_or("-".into(), |time| format!("{time:.0}"));
        [time, owner.agent.to_string(), owner.server_column().into(), endpoint.to_string()]
    });
    output::table(out, ["FIRST SEEN", "AGENT", "SERVER", "ENDPOINT"], rows)
}

pub fn describe(owner: &Owner) -> String {
    let agent = if owner.agent == Who::any() { "every agent" } else { owner.agent.as_str() };
    match &owner.server {
        _ if owner.role() == Role::Tool => format!("{agent} (its commands)"),
        Some(server) if *server != Who::any() => format!("{agent} ({server})"),
        _ => agent.into(),
    }
}

pub fn write_term(out: &mut impl Write, json: bool, owner: &Owner, term: &Term) -> io::Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        #[serde(flatten)]
        owner: &'a Owner,
        state: LearningState,
        since: Timestamp,
        until: Timestamp,
        learned: u32,
    }
    let Term { state, since, until, learned, .. } = *term;
    let who = describe(owner);
    if json {
        output::json_line(out, "learning", &Line { owner, state, since, until, learned })
    } else if term.is_learning() {
        writeln!(out, "{who} is learning until {until:.0}")
    } else {
        writeln!(out, "{who} is not learning: {}", state.words(sigilo_core::Language::English))?;
        if state == LearningState::Unintroduced && owner.role() != Role::Tool {
            writeln!(out, "    if you added it: sigilo baseline introduce {}", flags_for(owner))?;
        }
        Ok(())
    }
}

/// What selects the owner in `sigilo baseline`.
pub fn flags_for(Owner { agent, server }: &Owner) -> String {
    let server = server.as_ref().map(|server| format!(" --server={server}"));
    format!("--agent={agent}{}", server.unwrap_or_default())
}
