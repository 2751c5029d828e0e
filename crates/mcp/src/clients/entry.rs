//! Reads one server's entry, in any client's spelling.

use std::path::Path;

use sigilo_model::launcher::{self, Target};

use super::document::{Node, Value};
use super::{Server, Transport};

pub(super) const COMMAND: [&str; 3] = ["command", "cmd", "path"];
pub(super) const URL: [&str; 4] = ["httpUrl", "serverUrl", "url", "uri"];
pub(super) const ENV: [&str; 2] = ["env", "envs"];
pub(super) const HEADERS: [&str; 2] = ["headers", "http_headers"];
const BUILT_IN: [&str; 4] = ["builtin", "platform", "frontend", "sdk"];
/// How far into a command the name of its program may end.
const LONGEST_PROGRAM: usize = 260;

pub(super) struct Entry<'a> {
    pub server: Server,
    /// The map that holds the command or URL: the entry, or Zed's `command` inside it.
    pub node: &'a Node,
}

type Pairs = Vec<(String, String)>;

pub(super) fn has_launch(node: &Node) -> bool {
    node.any(&COMMAND[..2]).or(node.any(&URL)).is_some()
}

/// The error completes "server `name` …".
pub(super) fn read<'a>(name: &str, entry: &'a Node) -> Result<Entry<'a>, String> {
    let inner = ["command", "transport", "config"].into_iter().filter_map(|key| entry.get(key));
    let mut inner =
        inner.filter(|_| entry.get("command").is_some_and(Node::is_map) || !has_launch(entry));
    let node = inner.find(|node| node.is_map()).unwrap_or(entry);
    let is = |key, word: &str| {
        entry.get(key).and_then(Node::text).is_some_and(|it| it.eq_ignore_ascii_case(word))
    };
    let mut settings = Vec::new();
    leaves("", entry, &mut settings);
    let server = Server {
        name: name.into(),
        client: None,
        project: None,
        line: 0,
        is_enabled: !is("disabled", "true") && !is("enabled", "false"),
        transport: transport(node)?,
        env: pairs(node, &ENV)?,
        cwd: text(node, &["cwd"])?.map(String::from),
        settings,
    };
    Ok(Entry { server, node })
}

fn transport(node: &Node) -> Result<Transport, String> {
    let kind = text(node, &["type"])?;
    let (command, url) = (text(node, &COMMAND)?, text(node, &URL)?);
    match (command, url) {
        (Some(_), Some(_)) if kind.is_none() => {
            Err("has both a command and a URL, and clients differ on which they use; remove one"
                .into())
        }
        (Some(command), _) if url.is_none() || kind == Some("stdio") => {
            let mut command = words(command);
            command.extend(arguments(node)?);
            Ok(Transport::Stdio { command })
        }
        (_, Some(url)) => Ok(Transport::Remote { url: url.into(), headers: headers(node)? }),
        _ if kind.is_some_and(|kind| BUILT_IN.contains(&kind)) => Ok(Transport::BuiltIn),
        // An entry may also only switch off a server that is defined elsewhere.
        _ if node.any(&["uses", "settings", "code"]).is_some()
            || text(node, &["enabled"])? == Some("false")
            || text(node, &["source"])? == Some("extension") =>
        {
            Ok(Transport::Extension)
        }
        _ => Err("has neither a command nor a URL".into()),
    }
}

fn arguments(node: &Node) -> Result<Vec<String>, String> {
    let Some(list) = node.get("args") else { return Ok(Vec::new()) };
    let texts: Option<Vec<_>> =
        list.items().iter().map(|item| item.text().map(String::from)).collect();
    let texts = texts.filter(|_| matches!(list.value, Value::List(_)));
    texts.ok_or_else(|| "has `args` that are not a list of strings".into())
}

fn headers(node: &Node) -> Result<Pairs, String> {
    let mut headers = pairs(node, &HEADERS)?;
    if let Some(options) = node.get("requestOptions") {
        headers.extend(pairs(options, &HEADERS)?);
    }
    let from_env = pairs(node, &["env_http_headers"])?.into_iter();
    headers.extend(from_env.map(|(header, variable)| (header, format!("${{{variable}}}"))));
    let bearer = text(node, &["bearer_token_env_var"])?;
    headers.extend(bearer.map(|name| ("Authorization".into(), format!("Bearer ${{{name}}}"))));
    Ok(headers)
}

fn text<'a>(node: &'a Node, keys: &[&str]) -> Result<Option<&'a str>, String> {
    let Some(member) = node.any(keys) else { return Ok(None) };
    let text =
        member.node.text().ok_or_else(|| format!("has a `{}` that is not a string", member.key))?;
    Ok(Some(text).filter(|text| !text.trim().is_empty()))
}

fn pairs(node: &Node, keys: &[&str]) -> Result<Pairs, String> {
    let Some(map) = node.any(keys) else { return Ok(Vec::new()) };
    let members = map.node.members().iter().filter(|member| !member.node.is_null());
    let pairs: Option<_> =
        members.map(|it| Some((it.key.clone(), it.node.text()?.into()))).collect();
    pairs
        .filter(|_| map.node.is_map())
        .ok_or_else(|| format!("has `{}` that is not a map of strings", map.key))
}

fn leaves(path: &str, node: &Node, found: &mut Pairs) {
    match &node.value {
        Value::Text(text) => found.push((path.into(), text.clone())),
        Value::List(items) => items.iter().for_each(|item| leaves(path, item, found)),
        Value::Map(members) => members.iter().for_each(|member| {
            leaves(format!("{path}.{}", member.key).trim_start_matches('.'), &member.node, found);
        }),
        Value::Null => {}
    }
}

/// A command may have its arguments in the same string, and a path may have spaces.
pub(super) fn words(command: &str) -> Vec<String> {
    let command = command.trim();
    // A backslash here is part of a Windows path.
    let split = |text: &str| {
        shlex::split(&text.replace('\\', r"\\"))
            .unwrap_or_else(|| text.split_whitespace().map(String::from).collect())
    };
    let Some((first, _)) = command.split_once(char::is_whitespace) else {
        return vec![command.into()];
    };
    if first.starts_with(['"', '\'']) || first.contains('=') || !first.contains(['/', '\\']) {
        return split(command);
    }
    let cuts = command.match_indices(' ').take_while(|(at, _)| *at < LONGEST_PROGRAM);
    let mut cuts =
        cuts.filter(|_| !Path::new(command).is_file()).map(|(at, _)| command.split_at(at));
    let found = cuts.find_map(|(program, rest)| {
        let words = [vec![program.to_string()], split(rest)].concat();
        let launch = launcher::parse(&words);
        let has_option = words.get(1).is_some_and(|word| word.starts_with('-') && word.len() > 1);
        (launch.target != Target::Program || launch.guard.is_some() || has_option).then_some(words)
    });
    found.unwrap_or_else(|| vec![command.into()])
}
