//! Takes the guard out of one entry of a file that has been edited since it was put in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use sigilo_model::launcher::program_name;

use super::check::Change;
use super::{Outcome, Plan, command_of, skip};
use crate::clients::document::Document;
use crate::clients::document::splice::quote;
use crate::clients::entry::{self, COMMAND, ENV, Entry, HEADERS, URL};
use crate::clients::{Server, Source, Transport, sections};

type Key = (Option<PathBuf>, String);

/// Each entry as the backups have it, without the guard if any has it so.
pub(super) struct Earlier<'a>(HashMap<Key, (&'a Document, Entry<'a>)>);

impl<'a> Earlier<'a> {
    pub fn new(backups: &'a [Document], source: &Source) -> Self {
        let entries =
            |document| sections::read(document, source).0.into_iter().map(move |it| (document, it));
        let mut entries: Vec<_> = backups.iter().flat_map(entries).collect();
        entries.sort_by_cached_key(|(_, entry)| !entry.server.is_guarded());
        Self(entries.into_iter().map(|it| (key(&it.1.server), it)).collect())
    }
}

pub(super) fn key(server: &Server) -> Key {
    (server.project.clone(), server.name.clone())
}

pub(super) fn has_our_form(server: &Server) -> bool {
    matches!(command_of(server), [program, mcp, wrap, ..]
        if Path::new(program).is_absolute() && program_name(program).starts_with("sigilo") && mcp == "mcp" && wrap == "wrap")
}

pub(super) fn plan(document: &Document, entry: &Entry<'_>, earlier: &Earlier<'_>) -> Plan {
    let earlier = earlier.0.get(&key(&entry.server));
    // A guard that somebody wrote by hand stays.
    if !has_our_form(&entry.server) || earlier.is_some_and(|(_, it)| it.server.is_guarded()) {
        return Err(Outcome::Unchanged);
    }
    match (entry.server.upstream(), earlier) {
        (Transport::Stdio { command }, _) => local(document, entry, command, earlier),
        (Transport::Remote { url, headers }, Some(earlier)) => {
            remote(document, entry, url, headers, earlier)
        }
        _ => skip("no backup says how the client reached it; edit it by hand"),
    }
}

fn local(
    document: &Document,
    Entry { server, node }: &Entry<'_>,
    command: Vec<String>,
    earlier: Option<&(&Document, Entry<'_>)>,
) -> Plan {
    let (Some(program), Some(arguments), Some(first)) =
        (node.any(&COMMAND), node.member("args"), command.first())
    else {
        return skip("its guard has no command to put back");
    };
    // The command goes back as it was spelled, unless it has been changed.
    let spelled = earlier.and_then(|(backup, entry)| {
        let old = &entry.node.any(&COMMAND)?.node;
        let words = entry::words(old.text()?);
        command.starts_with(&words).then(|| (backup.written(&old.span), words.len()))
    });
    let (written, taken) = spelled.unwrap_or_else(|| (quote(first), 1));
    let (left, had_none) =
        (command.len() - taken, earlier.is_some_and(|(_, it)| it.node.member("args").is_none()));
    let arguments = match left == 0 && had_none {
        true => document.remove(node, arguments),
        false => document.drop_front(arguments, arguments.node.items().len().saturating_sub(left)),
    };
    Ok(Change {
        splices: vec![(program.node.span.clone(), written), arguments],
        transport: Transport::Stdio { command },
        env: server.env.clone(),
        outcome: Outcome::Unwrapped,
    })
}

fn remote(
    document: &Document,
    Entry { server, node }: &Entry<'_>,
    url: String,
    headers: Vec<(String, String)>,
    (backup, Entry { node: old, .. }): &(&Document, Entry<'_>),
) -> Plan {
    let changed = || {
        Outcome::Skipped("its guard's headers or variables were changed; edit it by hand".into())
    };
    let ((program, arguments), address) =
        node.any(&COMMAND).zip(node.member("args")).zip(old.any(&URL)).ok_or_else(changed)?;
    let is_same = address.node.text() == Some(&url);
    let mut splices = vec![
        (program.key_span.clone(), backup.written(&address.key_span)),
        (
            program.node.span.clone(),
            if is_same { backup.written(&address.node.span) } else { quote(&url) },
        ),
        document.remove(node, arguments),
    ];
    let kinds = node.get("type").zip(old.get("type"));
    splices.extend(kinds.map(|(kind, old)| (kind.span.clone(), backup.written(&old.span))));
    if headers.len() != server.env.len() {
        return Err(changed());
    }
    let mut restored = Vec::new();
    if let Some(env) = node.any(&ENV).filter(|_| !headers.is_empty()) {
        let old = old.any(&HEADERS).ok_or_else(changed)?;
        splices.push((env.key_span.clone(), backup.written(&old.key_span)));
        for (variable, (key, value)) in env.node.members().iter().zip(&server.env) {
            let (name, _) =
                headers.iter().find(|it| it.1 == format!("${{{key}}}")).ok_or_else(changed)?;
            splices.push(match old.node.member(name) {
                Some(old) => (variable.key_span.clone(), backup.written(&old.key_span)),
                None => document.rename(variable, name),
            });
            restored.push((name.clone(), value.clone()));
        }
    }
    let transport = Transport::Remote { url, headers: restored };
    Ok(Change { splices, transport, env: Vec::new(), outcome: Outcome::Unwrapped })
}
