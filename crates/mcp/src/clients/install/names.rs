//! Gives each server the name that its pins are kept under.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use sigilo_model::launcher::{self, Target};
use sigilo_redact::Redactor;

use crate::clients::{Server, Transport};

const LONGEST: usize = 48;

/// What decides the tools that a server lists.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Identity {
    words: Vec<String>,
    env: Vec<(String, String)>,
    /// A local program may be another one in another folder.
    folder: Option<(Option<PathBuf>, Option<String>)>,
}

/// Names are compared without case, as some file systems compare them.
pub(super) struct Names {
    taken: HashSet<String>,
    given: HashMap<(String, Identity), String>,
    next_number: HashMap<String, usize>,
}

impl Names {
    pub fn new(servers: impl Iterator<Item = Server>) -> Self {
        let (mut taken, mut given) = (HashSet::new(), HashMap::new());
        for server in servers {
            if let Some(name) = server.guard_name() {
                taken.insert(name.to_lowercase());
                given.insert((server.name.clone(), identity(&server)), name);
            }
        }
        Self { taken, given, next_number: HashMap::new() }
    }

    /// Its own name, or else that with `-2`, `-3` and so on.
    pub fn choose(&mut self, server: &Server, redactor: &Redactor) -> String {
        let key = (server.name.clone(), identity(server));
        if let Some(name) = self.given.get(&key) {
            return name.clone();
        }
        let masked = redactor.redact(&server.name);
        let words = masked.split(|it: char| !it.is_alphanumeric() && !"._-".contains(it));
        let stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        let stem: String = stem.trim_start_matches(['-', '.']).chars().take(LONGEST).collect();
        let stem = if stem.is_empty() { "server".into() } else { stem };
        let number = self.next_number.entry(stem.to_lowercase()).or_insert(1);
        let mut name = stem.clone();
        while self.taken.contains(&name.to_lowercase()) {
            *number += 1;
            name = format!("{stem}-{number}");
        }
        self.taken.insert(name.to_lowercase());
        self.given.insert(key, name.clone());
        name
    }
}

fn identity(server: &Server) -> Identity {
    let (words, mut env, is_local) = match server.upstream() {
        Transport::Stdio { command } => {
            let is_local = !matches!(launcher::parse(&command).target, Target::Package(_));
            (command, server.env.clone(), is_local)
        }
        Transport::Remote { url, headers } => {
            let variable =
                |name: &str| server.env.iter().find(|it| it.0 == name).map(|it| it.1.clone());
            let filled = headers
                .into_iter()
                .map(|(name, it)| (name, server.expand(&it, variable).unwrap_or(it)));
            (vec![url], filled.collect(), false)
        }
        _ => Default::default(),
    };
    env.sort();
    Identity { words, env, folder: is_local.then(|| (server.project.clone(), server.cwd.clone())) }
}
