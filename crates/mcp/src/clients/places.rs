//! Where the clients keep their configs.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs, io};

use glob::Pattern;
use serde::Deserialize;

const VARIABLES: [&str; 4] = ["XDG_CONFIG_HOME", "APPDATA", "CODEX_HOME", "CLAUDE_CONFIG_DIR"];
const SETTINGS_FOLDERS: [&str; 3] = [".config", "Library/Application Support", "AppData/Roaming"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Client {
    pub name: String,
    pub sections: Vec<String>,
    paths: Vec<String>,
}

pub(super) static CLIENTS: LazyLock<Vec<Client>> = LazyLock::new(|| {
    let file: Result<HashMap<String, Vec<Client>>, _> = toml::from_str(sigilo_patterns::CLIENTS);
    file.expect("the built-in clients are valid").into_values().flatten().collect()
});

/// The folders that discovery starts from.
#[derive(Clone, Debug, Default)]
pub struct Places {
    pub home: Option<PathBuf>,
    /// The working directory, and the root of the repository that it is in.
    pub projects: Vec<PathBuf>,
    pub system: PathBuf,
    /// Variables that move a client's folder.
    pub variables: HashMap<&'static str, PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub path: PathBuf,
    /// As patterns/clients.toml spells it, if the path tells.
    pub client: Option<&'static str>,
    /// The folder of the project that the file belongs to.
    pub project: Option<PathBuf>,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    User,
    Project,
    System,
    /// The user gave its name.
    Named,
}

impl Places {
    /// `$SIGILO_SYSTEM_ROOT` stands in for `/`.
    pub fn from_env() -> io::Result<Self> {
        let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let here = env::current_dir()?;
        let repository = here.ancestors().find(|folder| folder.join(".git").exists());
        let repository = repository.map(PathBuf::from);
        Ok(Self {
            home: env::home_dir(),
            projects: [here].into_iter().chain(repository).collect(),
            system: path("SIGILO_SYSTEM_ROOT").unwrap_or_else(|| "/".into()),
            variables: VARIABLES.iter().filter_map(|&name| Some((name, path(name)?))).collect(),
        })
    }

    /// The named files, or else every config that is found. A file that has two names comes once.
    pub fn sources(&self, files: &[impl AsRef<Path>]) -> Vec<Source> {
        let mut sources = match files {
            [] => self.discover(),
            _ => files.iter().map(|file| self.named(file.as_ref())).collect(),
        };
        let mut seen = HashSet::new();
        sources.retain(|source| seen.insert(real(&source.path)));
        sources
    }

    fn named(&self, path: &Path) -> Source {
        let (source, target) = (Source::named(path), real(path));
        match self.discover().into_iter().find(|found| real(&found.path) == target) {
            Some(found) => Source { client: found.client, project: found.project, ..source },
            None => source,
        }
    }

    fn discover(&self) -> Vec<Source> {
        let mut sources = Vec::new();
        for (client, start, rest) in templates() {
            let (scope, folders) = self.folders(start);
            for folder in folders {
                sources.extend(expand(&folder, rest).into_iter().map(|path| Source {
                    path,
                    client: Some(client),
                    project: (scope == Scope::Project).then(|| folder.clone()),
                    scope,
                }));
            }
        }
        sources
    }

    fn folders(&self, start: &str) -> (Scope, Vec<PathBuf>) {
        let variable = |name: &str| self.variables.get(name).cloned();
        match start {
            "" => (Scope::System, vec![self.system.clone()]),
            "." => (Scope::Project, self.projects.clone()),
            "~" => (Scope::User, self.home.iter().cloned().collect()),
            "$CONFIG" => {
                let usual =
                    self.home.iter().flat_map(|home| SETTINGS_FOLDERS.map(|it| home.join(it)));
                let moved = ["XDG_CONFIG_HOME", "APPDATA"].into_iter().filter_map(variable);
                (Scope::User, usual.chain(moved).collect())
            }
            name => (Scope::User, variable(name.trim_start_matches('$')).into_iter().collect()),
        }
    }
}

impl Source {
    /// The end of the path may tell whose file it is.
    pub fn named(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let whole = std::path::absolute(&path).unwrap_or_else(|_| path.clone());
        let fits = |rest: &str| {
            Pattern::new(&format!("**/{rest}")).is_ok_and(|it| it.matches_path(&whole))
        };
        let known = templates().filter(|(_, start, rest)| {
            let name = rest.rsplit('/').next().unwrap_or(rest);
            let is_telling = name.contains('_') || name.starts_with("managed-");
            (!start.starts_with('$') || *start == "$CONFIG")
                && (fits(rest) || (is_telling && fits(name)))
        });
        let known = known.max_by_key(|(_, start, _)| *start == ".");
        let project = known.filter(|(_, start, _)| *start == ".");
        let project = project.and_then(|(.., rest)| whole.ancestors().nth(rest.split('/').count()));
        let project = project.map(PathBuf::from);
        Self { path, client: known.map(|(client, ..)| client), project, scope: Scope::Named }
    }
}

/// Each client's name, with the start and the rest of each of its paths.
fn templates() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    CLIENTS.iter().flat_map(|client| {
        let paths = client.paths.iter().filter_map(|path| path.split_once('/'));
        paths.map(|(start, rest)| (client.name.as_str(), start, rest))
    })
}

/// What cannot be looked at is kept, so that reading it says why.
fn expand(folder: &Path, rest: &str) -> Vec<PathBuf> {
    let mut paths = vec![folder.to_path_buf()];
    for part in rest.split('/') {
        let pattern = Pattern::new(part).ok().filter(|_| part.contains(['*', '[']));
        let step =
            |folder: &PathBuf| match (&pattern, pattern.as_ref().map(|_| fs::read_dir(folder))) {
                (Some(pattern), Some(Ok(listing))) => {
                    let names = listing.flatten().map(|entry| entry.file_name());
                    let names = names.filter(|name| pattern.matches(&name.to_string_lossy()));
                    names.map(|name| folder.join(name)).collect()
                }
                _ => vec![folder.join(part)],
            };
        paths = paths.iter().flat_map(step).collect();
    }
    paths.retain(|path| match fs::metadata(path) {
        Ok(metadata) => metadata.is_file(),
        Err(error) => {
            !matches!(error.kind(), NotFound | NotADirectory | io::ErrorKind::InvalidFilename)
        }
    });
    paths.sort();
    paths
}

pub(super) fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.into())
}
