//! Rewrites one entry so that it starts the guard.

use std::path::Path;

use super::check::Change;
use super::names::Names;
use super::{Installer, Outcome, Plan, command_of, skip};
use crate::audit::{is_loopback, secrets};
use crate::clients::Transport;
use crate::clients::document::splice::{Splice, list, quote};
use crate::clients::document::{Document, Member};
use crate::clients::entry::{self, COMMAND, ENV, Entry, HEADERS, URL};

/// Settings of a remote server that mean the same for a local one.
const PORTABLE: &str = "type name description enabled disabled source timeout trust bundled tools \
    includeTools excludeTools disabledTools enabled_tools disabled_tools available_tools autoApprove \
    alwaysAllow startup_timeout_sec tool_timeout_sec required connectionTimeout gallery version";
const SHARED: &str = "it is written with a YAML anchor, alias or block scalar; edit it by hand";

pub(super) fn plan(
    installer: &Installer,
    document: &Document,
    entry: &Entry<'_>,
    names: &mut Names,
) -> Plan {
    let server = &entry.server;
    let guard = |names: &mut Names| {
        let name = names.choose(server, &installer.redactor);
        let mut words = ["mcp", "wrap", "--name", &name].map(String::from).to_vec();
        if let Some(agent) = installer.agent.as_deref().or(server.client) {
            words.extend(["--agent".into(), agent.into()]);
        }
        (words, Outcome::Wrapped(name))
    };
    match &server.transport {
        _ if server.is_guarded() => repoint(installer, entry),
        Transport::BuiltIn => Err(Outcome::Unchanged),
        Transport::Extension => skip("the client starts it, and the config has no command"),
        _ if entry.node.is_fixed => skip(SHARED),
        Transport::Stdio { .. } => local(installer, document, entry, || guard(names)),
        Transport::Remote { url, headers } => {
            check_remote(installer, entry, url, headers)?;
            remote(installer, document, entry, url, guard(names))
        }
    }
}

/// A guard whose program has since been moved would no longer start.
fn repoint(installer: &Installer, Entry { server, node }: &Entry<'_>) -> Plan {
    let program = node.any(&COMMAND).ok_or(Outcome::Unchanged)?;
    let (mut command, path) =
        (command_of(server).to_vec(), Path::new(program.node.text().unwrap_or_default()));
    let is_gone = path.is_absolute() && !path.exists() && path != Path::new(&installer.program);
    if !is_gone || !super::unwrap::has_our_form(server) {
        return Err(Outcome::Unchanged);
    }
    command[0] = installer.program.clone();
    Ok(Change {
        splices: vec![(program.node.span.clone(), quote(&installer.program))],
        transport: Transport::Stdio { command },
        env: server.env.clone(),
        outcome: Outcome::Wrapped(server.guard_name().unwrap_or_default()),
    })
}

fn local(
    installer: &Installer,
    document: &Document,
    Entry { server, node }: &Entry<'_>,
    guard: impl FnOnce() -> (Vec<String>, Outcome),
) -> Plan {
    let (program, arguments) = (node.any(&COMMAND).ok_or(Outcome::Unchanged)?, node.member("args"));
    let written = program.node.text().unwrap_or_default();
    let moved = entry::words(written);
    if program.node.is_fixed || arguments.is_some_and(|it| it.node.is_fixed) {
        return skip(SHARED);
    }
    if moved.len() > 1
        && (moved[0].contains('=') || written.contains(['|', '&', ';', '<', '>', '`']))
    {
        return skip("its command is a line for a shell; split it into command and args");
    }
    if node.get("sandboxEnabled").is_some_and(|it| it.text() == Some("true")) {
        return skip("the client's sandbox would keep the guard from its pins");
    }
    let (mut words, outcome) = guard();
    words.push("--".into());
    let command = [std::slice::from_ref(&installer.program), &words, command_of(server)].concat();
    words.extend(moved);
    let arguments = match arguments {
        Some(arguments) => document.prepend(arguments, &words),
        None => document.add_after(node, program, "args", &list(&words)),
    };
    let splices = vec![(program.node.span.clone(), quote(&installer.program)), arguments];
    Ok(Change {
        splices,
        transport: Transport::Stdio { command },
        env: server.env.clone(),
        outcome,
    })
}

fn check_remote(
    installer: &Installer,
    Entry { server, node }: &Entry<'_>,
    url: &str,
    headers: &[(String, String)],
) -> Result<(), Outcome> {
    let used = [node.any(&URL), node.any(&HEADERS)];
    let is_lost = |member: &&Member| {
        let is_empty = member.node.text().is_none()
            && member.node.members().is_empty()
            && member.node.items().is_empty();
        let is_kept = used.iter().flatten().any(|it| it.key == member.key)
            || PORTABLE.split_whitespace().any(|key| key == member.key);
        !is_kept && (!is_empty || member.key.contains("auth"))
    };
    if let Some(member) = node.members().iter().find(is_lost) {
        return skip(&format!("its `{}` would no longer apply; wrap it by hand", member.key));
    }
    if !(url.starts_with("http://") || url.starts_with("https://")) || url.contains('$') {
        return skip("its URL has a variable or is not HTTP; wrap it by hand");
    }
    if secrets::may_be_in_url(&installer.redactor, url) {
        return skip("its URL may hold a secret, which every user would see in the process list");
    }
    let is_open = is_loopback(url) || installer.without_oauth.contains(&server.name);
    if !is_open
        && !headers.iter().any(|(name, _)| secrets::is_secret_name(&installer.redactor, name))
    {
        return skip(
            "the client may sign in to it with OAuth; if not, name it with --without-oauth",
        );
    }
    Ok(())
}

/// Each header's value stays where it is in the file, and becomes a variable of the guard.
fn remote(
    installer: &Installer,
    document: &Document,
    Entry { node, .. }: &Entry<'_>,
    url: &str,
    (mut words, outcome): (Vec<String>, Outcome),
) -> Plan {
    let address = node.any(&URL).ok_or(Outcome::Unchanged)?;
    let spelling = usize::from(address.key == "uri");
    let (mut splices, mut env): (Vec<Splice>, _) = (Vec::new(), Vec::new());
    words.extend(["--url".into(), url.into()]);
    if let Some(headers) = node.any(&HEADERS).filter(|it| !it.node.members().is_empty()) {
        // Goose writes an empty one for every server.
        splices.extend(node.member(ENV[spelling]).map(|empty| document.remove(node, empty)));
        splices.push(document.rename(headers, ENV[spelling]));
        for (header, number) in headers.node.members().iter().zip(1..) {
            let variable = format!("SIGILO_HEADER_{number}");
            words.extend(["--header".into(), format!("{}: ${{{variable}}}", header.key)]);
            splices.push(document.rename(header, &variable));
            env.push((variable, header.node.text().unwrap_or_default().into()));
        }
    }
    splices.extend(node.get("type").map(|kind| (kind.span.clone(), quote("stdio"))));
    splices.push(document.rename(address, COMMAND[spelling]));
    splices.push((address.node.span.clone(), quote(&installer.program)));
    splices.push(document.add_after(node, address, "args", &list(&words)));
    words.insert(0, installer.program.clone());
    Ok(Change { splices, transport: Transport::Stdio { command: words }, env, outcome })
}
