//! Finds the lists of servers in a document.

use std::collections::HashSet;
use std::path::PathBuf;

use super::document::{Document, Format, Member, Node, Value};
use super::entry::{self, Entry};
use super::places::CLIENTS;
use super::{Problem, Scope, Source};

/// Keys that other programs use for other things.
const VAGUE: [&str; 2] = ["servers", "extensions"];
/// Lists of the servers that are switched off, beside a section or under `mcp`.
const SWITCHED_OFF: [&str; 2] = ["disabledMcpServers", "excluded"];
/// What tells a server from any other setting with a URL.
const SERVER_KEYS: [&str; 4] = ["command", "cmd", "type", "headers"];
const ABOUT: [&str; 2] = ["mcp", "modelcontext"];

struct Reader<'a> {
    document: &'a Document,
    entries: Vec<Entry<'a>>,
    problems: Vec<Problem>,
    has_section: bool,
}

pub(super) fn read<'a>(document: &'a Document, source: &Source) -> (Vec<Entry<'a>>, Vec<Problem>) {
    let (entries, problems) = (Vec::new(), Vec::new());
    let mut reader = Reader { document, entries, problems, has_section: false };
    let (root, mut seen) = (&document.root, HashSet::new());
    for section in CLIENTS.iter().flat_map(|client| &client.sections).filter(|it| seen.insert(*it))
    {
        let owners = CLIENTS.iter().filter(|client| client.sections.contains(section));
        let owners: Vec<_> = owners.map(|client| client.name.as_str()).collect();
        let is_own = source.client.is_some_and(|client| owners.contains(&client));
        let is_sure = is_own || !VAGUE.contains(&section.as_str());
        let client = source.client.or(owners.first().copied().filter(|_| owners.len() == 1));
        if is_sure || root.get(section).is_some_and(holds_servers) {
            reader.descend(root, section, client, source.project.clone());
        }
    }
    // A plugin's file may be the list and nothing else.
    if !reader.has_section && root.members().iter().any(|it| entry::has_launch(&it.node)) {
        let is_list = root.members().iter().all(|member| member.node.is_map());
        if is_list && source.client.is_none_or(|client| client == "claude-code") {
            reader.section(root, root, source.client, source.project.clone());
        }
    }
    if !reader.has_section {
        reader.problems.extend(doubt(document, source));
    }
    let mut entries = reader.entries;
    entries.sort_by_key(|entry| entry.node.span.start);
    let clients: HashSet<_> = entries.iter().filter_map(|entry| entry.server.client).collect();
    if let [client] = clients.into_iter().collect::<Vec<_>>()[..] {
        entries.iter_mut().for_each(|entry| entry.server.client = Some(client));
    }
    (entries, reader.problems)
}

/// Why a file with no list of servers cannot pass for a config that has none.
fn doubt(document: &Document, source: &Source) -> Option<Problem> {
    let root = &document.root;
    // Blank text is valid TOML and YAML. Otherwise, whatever should have written it has failed.
    if document.format == Format::Json && root.is_null() {
        let is_blank = document.text.trim().is_empty();
        return (is_blank && source.scope == Scope::Named).then(|| Problem::new("it is empty"));
    }
    let is_dedicated =
        source.path.file_name().is_some_and(|it| it.to_string_lossy().contains("mcp"));
    let stray = match root.is_map() || root.is_null() {
        true if !entry::has_launch(root) => {
            stray_server(root, source.client.is_none() || is_dedicated)?
        }
        _ => root,
    };
    let message = "this is in no list of MCP servers, such as mcpServers, servers or mcp_servers";
    Some(Problem::at(document.line(stray.span.start), message.into()))
}

/// A known client's settings hold other commands too, so there only those under a key about MCP count.
fn stray_server(node: &Node, is_suspect: bool) -> Option<&Node> {
    if is_suspect && entry::has_launch(node) && node.any(&SERVER_KEYS).is_some() {
        return Some(node);
    }
    let in_members = node.members().iter().find_map(|Member { key, node, .. }| {
        let key = key.to_lowercase();
        let is_about = !key.contains(['/', '\\']) && ABOUT.iter().any(|word| key.contains(word));
        let children = node.members().iter().map(|it| &it.node).chain(node.items());
        let listed = children.filter(|_| is_about).find(|child| entry::has_launch(child));
        listed.or_else(|| stray_server(node, is_suspect || is_about))
    });
    in_members.or_else(|| node.items().iter().find_map(|item| stray_server(item, is_suspect)))
}

fn holds_servers(node: &Node) -> bool {
    let is_server =
        |member: &Member| entry::has_launch(&member.node) || member.node.get("type").is_some();
    node.is_map() && (node.members().is_empty() || node.members().iter().any(is_server))
}

impl<'a> Reader<'a> {
    /// One key may stand for several steps of the way, as VS Code's `"mcp.servers"` does.
    fn descend(
        &mut self,
        node: &'a Node,
        way: &str,
        client: Option<&'static str>,
        project: Option<PathBuf>,
    ) {
        if let Some(rest) = way.strip_prefix("*.") {
            for member in self.distinct(node.members().iter()) {
                self.descend(&member.node, rest, client, Some(member.key.clone().into()));
            }
            return;
        }
        let after = |member: &Member| way.strip_prefix(&member.key)?.strip_prefix('.');
        let leads = |member: &&Member| member.key == way || after(member).is_some();
        for member in self.distinct(node.members().iter().filter(leads)) {
            match after(member) {
                Some(rest) => self.descend(&member.node, rest, client, project.clone()),
                None => self.section(&member.node, node, client, project.clone()),
            }
        }
        if way.contains("mcp.") {
            let name = |member: &'a Member| member.key.strip_prefix(way)?.strip_prefix('.');
            for member in self.distinct(node.members().iter().filter(|it| name(it).is_some())) {
                self.has_section = true;
                self.entry(name(member).unwrap_or_default(), &member.node, client, &project);
            }
        }
    }

    fn section(
        &mut self,
        node: &'a Node,
        parent: &Node,
        client: Option<&'static str>,
        project: Option<PathBuf>,
    ) {
        self.has_section = true;
        let first = self.entries.len();
        match &node.value {
            Value::Null => {}
            Value::Text(_) => self.complain(node, "the list of servers is a single value".into()),
            Value::Map(members) => {
                for member in self.distinct(members.iter()) {
                    self.entry(&member.key, &member.node, client, &project);
                }
            }
            Value::List(items) => {
                for item in items {
                    match item.any(&["name", "uses"]).and_then(|name| name.node.text()) {
                        Some(name) => self.entry(name, item, client.or(Some("continue")), &project),
                        None => self.complain(item, "a server in the list has no name".into()),
                    }
                }
            }
        }
        let lists = [Some(parent), parent.get("mcp")].into_iter().flatten();
        let lists = lists.filter_map(|holder| holder.any(&SWITCHED_OFF));
        let off: HashSet<_> =
            lists.flat_map(|list| list.node.items()).filter_map(Node::text).collect();
        for Entry { server, .. } in &mut self.entries[first..] {
            server.is_enabled &= !off.contains(server.name.as_str());
        }
    }

    fn entry(
        &mut self,
        name: &str,
        node: &'a Node,
        client: Option<&'static str>,
        project: &Option<PathBuf>,
    ) {
        self.check_keys(node);
        match entry::read(name, node) {
            Ok(mut entry) => {
                entry.server.line = self.document.line(node.span.start);
                (entry.server.client, entry.server.project) = (client, project.clone());
                self.entries.push(entry);
            }
            Err(why) => self.complain(node, format!("server `{name}` {why}")),
        }
    }

    fn check_keys(&mut self, node: &'a Node) {
        for member in self.distinct(node.members().iter()) {
            self.check_keys(&member.node);
        }
    }

    /// The last member of each key. Clients disagree on a repeated key, so it is a problem too.
    fn distinct(
        &mut self,
        members: impl DoubleEndedIterator<Item = &'a Member>,
    ) -> Vec<&'a Member> {
        let mut seen = HashSet::new();
        let (mut kept, hidden): (Vec<_>, Vec<_>) =
            members.rev().partition(|it| seen.insert(&it.key));
        for Member { key, node, .. } in hidden {
            self.complain(
                node,
                format!("`{key}` is given again later, and only that is read; remove one"),
            );
        }
        kept.reverse();
        kept
    }

    fn complain(&mut self, node: &Node, message: String) {
        self.problems.push(Problem::at(self.document.line(node.span.start), message));
    }
}
