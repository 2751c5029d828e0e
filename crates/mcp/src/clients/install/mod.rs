//! Puts a config's servers behind the guard, and takes them out again.

mod check;
mod names;
mod storage;
#[cfg(test)]
mod tests;
mod unwrap;
mod wrap;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use check::Change;
use names::Names;
use sigilo_redact::Redactor;
use storage::Backups;

use super::document::Document;
use super::{Config, Places, Problem, Server, Source, Transport, document, read_bytes, sections};

#[derive(Debug)]
pub struct Installer {
    /// Sigilo's absolute path.
    pub program: String,
    /// The agent's name, in place of the client's.
    pub agent: Option<String>,
    /// Remote servers that are known to work without the client's OAuth.
    pub without_oauth: Vec<String>,
    pub is_dry_run: bool,
    pub redactor: Redactor,
    /// Where the backups are kept.
    pub backups: PathBuf,
}

/// What became of one file.
#[derive(Debug)]
pub struct Report {
    pub source: Source,
    pub servers: Vec<(Server, Outcome)>,
    pub problems: Vec<Problem>,
    pub backup: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// With the name that its pins are kept under.
    Wrapped(String),
    Unwrapped,
    Unchanged,
    Skipped(String),
}

impl Installer {
    /// One that writes, and names the running program as the guard.
    pub fn new(home: &sigilo_core::Home, redactor: Redactor) -> std::io::Result<Self> {
        use std::io::Error;
        let program = std::env::current_exe()
            .map_err(|error| Error::other(format!("cannot tell where sigilo is: {error}")))?;
        Ok(Self {
            program: program
                .to_str()
                .ok_or_else(|| Error::other("sigilo's path is not UTF-8; move it"))?
                .into(),
            agent: None,
            without_oauth: Vec::new(),
            is_dry_run: false,
            redactor,
            backups: home.path().join("backups"),
        })
    }

    pub fn install(&self, places: &Places, sources: Vec<Source>) -> Vec<Report> {
        // Pins are shared by every config, so a name that another one uses is taken.
        let earlier = Backups::configs(&self.backups).into_iter().map(Source::named);
        let known = sources.iter().cloned().chain(places.sources(&[] as &[&Path])).chain(earlier);
        let known = known.filter(|source| source.path.is_file()).map(Config::read);
        let mut names = Names::new(known.flat_map(|config| config.servers));
        let install = |source| Report::of(source, |report| self.install_file(report, &mut names));
        sources.into_iter().map(install).collect()
    }

    pub fn uninstall(&self, sources: Vec<Source>) -> Vec<Report> {
        let uninstall = |source| Report::of(source, |report| self.uninstall_file(report));
        sources.into_iter().map(uninstall).collect()
    }

    fn install_file(&self, report: &mut Report, names: &mut Names) -> Result<(), Problem> {
        let path = report.source.path.clone();
        let before = read_bytes(&path)?;
        let document = document(&before, &path)?;
        let (entries, problems) = sections::read(&document, &report.source);
        report.problems = problems;
        let plans = entries.iter().map(|entry| wrap::plan(self, &document, entry, names)).collect();
        let (text, outcomes) = check::apply(&document, &report.source, &entries, plans)?;
        if text != document.text && !self.is_dry_run {
            let after = storage::encode_like(&before, &text);
            report.backup = Some(Backups::of(&self.backups, &path).save(&before, &after)?);
            storage::replace(&path, &before, &after)?;
        }
        report.servers = entries.into_iter().map(|entry| entry.server).zip(outcomes).collect();
        Ok(())
    }

    fn uninstall_file(&self, report: &mut Report) -> Result<(), Problem> {
        let (source, path) = (&report.source, &report.source.path);
        let (before, backups) = (read_bytes(path)?, Backups::of(&self.backups, path));
        let rewound = backups.rewind(&before);
        let earlier: Vec<Document> =
            backups.all().filter_map(|bytes| document(&bytes, path).ok()).collect();
        let earlier = unwrap::Earlier::new(&earlier, source);
        let document = document(&rewound, path)?;
        let (entries, problems) = sections::read(&document, source);
        let plans = entries.iter().map(|entry| unwrap::plan(&document, entry, &earlier)).collect();
        let (text, mut outcomes) = check::apply(&document, source, &entries, plans)?;
        let after = storage::encode_like(&rewound, &text);
        if after != before && !self.is_dry_run {
            storage::replace(path, &before, &after)?;
        }
        let is_whole =
            problems.is_empty() && !outcomes.iter().any(|it| matches!(it, Outcome::Skipped(_)));
        if is_whole && !self.is_dry_run {
            backups.discard()?;
        }
        let was = Config::parse(source.clone(), &before).servers;
        let guarded: HashSet<_> =
            was.iter().filter(|it| it.is_guarded()).map(unwrap::key).collect();
        for (entry, outcome) in entries.iter().zip(&mut outcomes) {
            if !entry.server.is_guarded() && guarded.contains(&unwrap::key(&entry.server)) {
                *outcome = Outcome::Unwrapped;
            }
        }
        report.servers = entries.into_iter().map(|entry| entry.server).zip(outcomes).collect();
        report.problems = problems;
        Ok(())
    }
}

impl Report {
    fn of(source: Source, edit: impl FnOnce(&mut Self) -> Result<(), Problem>) -> Self {
        let is_file =
            source.path != Path::new("-") && (source.path.is_file() || !source.path.exists());
        let mut report = Self { source, servers: Vec::new(), problems: Vec::new(), backup: None };
        let done =
            if is_file { edit(&mut report) } else { Err(Problem::new("it is not a regular file")) };
        report.problems.extend(done.err());
        report
    }
}

/// What to do to an entry, or else why nothing is done.
type Plan = Result<Change, Outcome>;

fn skip<T>(why: &str) -> Result<T, Outcome> {
    Err(Outcome::Skipped(why.into()))
}

fn command_of(server: &Server) -> &[String] {
    if let Transport::Stdio { command } = &server.transport { command } else { &[] }
}
