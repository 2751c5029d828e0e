//! Which servers to probe, and the way to each.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::process::Command;

use sigilo_core::{McpConfig, McpServer, causes};
use sigilo_redact::Redactor;

use crate::clients::{self, Config, Scope, Server, Transport};
use crate::http::Target;
use crate::pins::{self, Reach, Store};

/// How a server is reached.
pub(super) enum Way {
    Command(Box<Command>),
    Url(Target),
}

/// The error says why a server cannot be probed. It may quote a secret, so it is masked before it is shown.
pub(super) type Attempt<T> = Result<T, String>;

/// The servers to probe.
pub struct Plan {
    pub(super) ways: BTreeMap<String, Attempt<Way>>,
    /// Entries of client configs that are not probed: the name, the file and why.
    pub left_out: Vec<(String, PathBuf, &'static str)>,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.ways.is_empty()
    }

    /// Keeps only these servers. One that nothing knows of will be reported as failed.
    pub fn narrow_to(&mut self, names: &[String]) {
        self.retain(names);
        for name in names {
            let unknown =
                "no server has this name in sigilo.toml, a client's config or the guard's memory";
            self.ways.entry(name.clone()).or_insert_with(|| Err(unknown.into()));
        }
    }

    /// Keeps only the servers that these configs list.
    pub fn narrow_to_configs(&mut self, configs: &[Config]) {
        let servers = configs.iter().flat_map(|config| &config.servers);
        self.retain(&servers.map(name_of).collect::<Vec<_>>());
    }

    fn retain(&mut self, names: &[String]) {
        self.ways.retain(|name, _| names.contains(name));
        self.left_out.retain(|(name, ..)| names.contains(name));
    }
}

impl std::fmt::Debug for Plan {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_set().entries(self.ways.keys()).finish()
    }
}

/// A name is looked up in sigilo.toml, then among the guarded servers of the client configs, then in what the guard
/// remembers, and last among the unguarded.
pub fn plan(
    mcp: &McpConfig,
    configs: &[Config],
    store: &Store,
    redactor: &Redactor,
) -> Result<Plan, pins::Error> {
    let mut plan = Plan { ways: BTreeMap::new(), left_out: Vec::new() };
    for (name, table) in &mcp.servers {
        if table.url.is_some() || !table.command.is_empty() {
            plan.ways.insert(name.clone(), configured(table));
        }
    }
    let mut remembered = BTreeMap::new();
    for name in store.servers()? {
        match store.seen(&name) {
            Ok(seen) => drop(remembered.insert(name, seen.reach)),
            Err(error) => drop(plan.ways.insert(name, Err(causes(&error)))),
        }
    }
    let entries = configs
        .iter()
        .flat_map(|config| config.servers.iter().map(move |server| (&config.source, server)));
    let mut entries: Vec<_> = entries
        .filter(|(_, server)| server.is_enabled && server.transport != Transport::BuiltIn)
        .map(|(source, server)| {
            let name = name_of(server);
            let reach = remembered.get(&name).and_then(Option::as_ref);
            let is_familiar = reach.is_some_and(|reach| has_run(server, reach, redactor));
            (name, source, server, reach.is_some(), is_familiar)
        })
        .collect();
    entries.sort_by_key(|(_, _, server, _, is_familiar)| (!server.is_guarded(), !is_familiar));
    let mut chosen = BTreeMap::new();
    for (name, source, server, is_remembered, is_familiar) in entries {
        let rival = chosen.get(&name);
        let reason = if rival == Some(&server.upstream()) {
            continue;
        } else if rival.is_some() {
            "another server has the same name"
        } else if plan.ways.contains_key(&name) {
            continue;
        } else if source.scope == Scope::Project && !is_familiar {
            "a project's config is run only when it is given with --file"
        } else if is_remembered && !is_familiar && !server.is_guarded() {
            "a guard uses the same name for another server"
        } else if server.transport == Transport::Extension {
            "its config does not say what runs"
        } else {
            plan.ways.insert(name.clone(), listed(server));
            chosen.insert(name, server.upstream());
            continue;
        };
        plan.left_out.push((name, source.path.clone(), reason));
    }
    for (name, reach) in remembered {
        let table = mcp.servers.get(&name).cloned().unwrap_or_default();
        plan.ways.entry(name).or_insert_with(|| recalled(reach, table));
    }
    Ok(plan)
}

fn name_of(server: &Server) -> String {
    server.guard_name().unwrap_or_else(|| server.name.clone())
}

fn configured(table: &McpServer) -> Attempt<Way> {
    let expand = |text: &str| clients::expand(text, variable).map_err(unset);
    match &table.url {
        Some(url) => remote(url, &table.headers, variable),
        None => command(&table.command, &table.env, None, expand),
    }
}

fn listed(server: &Server) -> Attempt<Way> {
    // A guard is started with the entry's variables, and reads its headers from them.
    let own = |name: &str| {
        server
            .env
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| server.expand(value, variable).ok())
    };
    let expand = |text: &str| server.expand(text, variable).map_err(unset);
    match server.upstream() {
        Transport::Remote { url, headers } => {
            remote(&url, &headers.into_iter().collect(), |name| {
                own(name).unwrap_or_else(|| variable(name))
            })
        }
        Transport::Stdio { command: words } => {
            let mut directory = server.project.clone();
            if let Some(cwd) = &server.cwd {
                directory.get_or_insert_default().push(expand(cwd)?);
            }
            command(&words, &server.env.iter().cloned().collect(), directory, expand)
        }
        Transport::BuiltIn | Transport::Extension => {
            Err("its config does not say what runs".into())
        }
    }
}

fn recalled(reach: Option<Reach>, table: McpServer) -> Attempt<Way> {
    let remedy = "in its [mcp.server] table of sigilo.toml";
    match reach
        .ok_or_else(|| format!("the way to it is unknown; give `command` or `url` {remedy}"))?
    {
        Reach::Command { is_masked: true, .. } => {
            Err(format!("its command holds a secret, which was not kept; give `command` {remedy}"))
        }
        Reach::Url { is_masked: true, .. } => {
            Err(format!("its URL may hold a secret, which was not kept; give `url` {remedy}"))
        }
        Reach::Url { headers, .. } if !headers.is_empty() && table.headers.is_empty() => {
            Err(format!("the values of its headers were not kept; give `headers` {remedy}"))
        }
        Reach::Url { url, .. } => remote(&url, &table.headers, variable),
        Reach::Command { words, directory, .. } => {
            let expand = |(key, value): (&String, &String)| {
                Ok((key.clone(), clients::expand(value, variable).map_err(unset)?))
            };
            let env = table.env.iter().map(expand).collect::<Attempt<_>>()?;
            command(&words, &env, directory, |word| Ok(word.into()))
        }
    }
}

/// Whether a guard has run this very entry, which shows that the user trusts it.
fn has_run(server: &Server, reach: &Reach, redactor: &Redactor) -> bool {
    let expand = |word: &String| server.expand(word, variable).unwrap_or_else(|_| word.clone());
    match (server.upstream(), reach) {
        (Transport::Stdio { command }, Reach::Command { words, directory, .. }) => {
            let own = Reach::command(&command.iter().map(expand).collect::<Vec<_>>(), redactor);
            matches!(&own, Reach::Command { words: own, .. } if own == words)
                && server.project.as_ref().is_none_or(|project| Some(project) == directory.as_ref())
        }
        (Transport::Remote { url: own, headers: own_headers }, Reach::Url { url, headers, .. }) => {
            matches!(&Reach::url(&own, [""; 0], redactor), Reach::Url { url: own, .. } if own == url)
                && own_headers
                    .iter()
                    .all(|(own, _)| headers.iter().any(|name| name.eq_ignore_ascii_case(own)))
        }
        _ => false,
    }
}

fn remote(
    url: &str,
    headers: &BTreeMap<String, String>,
    variable: impl Fn(&str) -> Option<String>,
) -> Attempt<Way> {
    let headers = headers.iter().map(|(name, value)| format!("{name}: {value}"));
    Ok(Way::Url(Target::new(url, headers, variable).map_err(|error| causes(&error))?))
}

fn command(
    words: &[String],
    env: &BTreeMap<String, String>,
    directory: Option<PathBuf>,
    expand: impl Fn(&str) -> Attempt<String>,
) -> Attempt<Way> {
    let (program, arguments) = words.split_first().ok_or("its command is empty")?;
    let mut command = Command::new(expand(program)?);
    for argument in arguments {
        command.arg(expand(argument)?);
    }
    for (key, value) in env {
        command.env(key, expand(value)?);
    }
    if let Some(directory) = directory {
        command.current_dir(directory);
    }
    Ok(Way::Command(command.into()))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok()
}

fn unset(name: String) -> String {
    format!("it needs ${{{name}}}, which is not set")
}
