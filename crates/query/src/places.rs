//! Which ledgers a reader looks at: homes, and fleets' stores.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use sigilo_core::Home;
use sigilo_core::text::counted;
use sigilo_ledger::{ChainSource, Checkpoint, Context, EventSource, Ledger, Verifier};
use sigilo_ship::fleet::{Address, Branch, Fleet};

use crate::{Error, witness};

/// Each home and each fleet's store, once.
#[derive(Debug)]
pub struct Places {
    pub homes: Vec<Home>,
    pub fleets: Vec<Fleet>,
}

/// Where a ledger is.
#[derive(Debug)]
pub struct Place {
    /// For people.
    pub name: String,
    /// Why a fork in a fleet's store is harmless.
    pub explanation: Option<String>,
}

/// One ledger's history.
#[derive(Debug)]
pub enum Source {
    Home(Box<Ledger>),
    Fleet(Box<Branch>),
}

impl Places {
    /// `named` are folders and postgres:// URLs. `with_own` adds the user's home, and the system service's if it may
    /// be read.
    pub fn find(named: &[PathBuf], with_own: bool, context: &Context) -> Result<Self, Error> {
        let mut homes = Vec::new();
        if with_own {
            let own = context.home()?;
            if let Err(error) = sigilo_ledger::check_signing_key(&own)
                && !context.spool_is_stuck()
            {
                (context.warn)(&error.to_string());
            }
            homes.push(own);
            let system = Home::system();
            match system.path().read_dir().map_err(|error| error.kind()) {
                Ok(_) => homes.push(system),
                Err(ErrorKind::NotFound) => {}
                Err(_) => (context.warn)(&format!(
                    "the system service's ledger in {} is left out; the group sigilo may read it",
                    system.path().display()
                )),
            }
        }
        let mut addresses = Vec::<Address>::new();
        for path in named {
            match url(path) {
                Some(url) => addresses.push(url.parse()?),
                None => homes.push(home_at(path, context.warn)?),
            }
        }
        let mut seen = HashSet::new();
        homes.retain(|home| {
            seen.insert(home.path().canonicalize().unwrap_or_else(|_| home.path().into()))
        });
        let mut seen = HashSet::new();
        addresses.retain(|address| seen.insert(address.to_string()));
        Ok(Self { homes, fleets: addresses.into_iter().map(Fleet::at).collect() })
    }

    /// Those of the homes that have one, then every branch of each fleet.
    pub fn ledgers(&self) -> Result<Vec<Source>, Error> {
        let mut sources = Vec::new();
        for home in &self.homes {
            sources.extend(read_ledger(home)?.map(Source::from));
        }
        sources.extend(self.branches()?.into_iter().map(Box::new).map(Source::Fleet));
        Ok(sources)
    }

    /// One for each ledger. Each checks against `held`, and a home also against what the stores have of it.
    pub fn verifiers(&self, held: &[Checkpoint]) -> Result<Vec<(Place, Verifier)>, Error> {
        // The stores are read first, so that they cannot be ahead of an honest home.
        let branches = self.branches()?;
        let mut verifiers = Vec::new();
        for home in &self.homes {
            if Ledger::was_made_in(home) {
                let held = [held, &witness::for_home(home, &branches)?].concat();
                let place = Place { name: home.path().display().to_string(), explanation: None };
                verifiers.push((place, Ledger::home_verifier(home.clone(), held)));
            }
        }
        for branch in &branches {
            let place = Place { name: branch.place(), explanation: branch.explanation.clone() };
            verifiers.push((place, branch.verifier(witness::for_branch(branch, &branches, held)?)));
        }
        Ok(verifiers)
    }

    pub(crate) fn branches(&self) -> Result<Vec<Branch>, Error> {
        let mut branches = Vec::new();
        for fleet in &self.fleets {
            let unreachable = |error| Error::Unreachable {
                place: fleet.address().to_string(),
                source: Box::new(error),
            };
            branches.extend(fleet.branches().map_err(unreachable)?);
        }
        Ok(branches)
    }
}

impl Source {
    pub fn chain(&self) -> &dyn ChainSource {
        match self {
            Self::Home(ledger) => &**ledger,
            Self::Fleet(branch) => &**branch,
        }
    }

    pub fn home(&self) -> Option<&Home> {
        match self {
            Self::Home(ledger) => Some(ledger.home()),
            Self::Fleet(_) => None,
        }
    }

    /// For people.
    pub fn place(&self) -> String {
        match self {
            Self::Home(ledger) => ledger.home().path().display().to_string(),
            Self::Fleet(branch) => branch.place(),
        }
    }
}

impl From<Ledger> for Source {
    fn from(ledger: Ledger) -> Self {
        Self::Home(Box::new(ledger))
    }
}

/// The sources as a question takes them.
pub fn event_sources(sources: &[Source]) -> Vec<&dyn EventSource> {
    sources.iter().map(|source| source.chain() as &dyn EventSource).collect()
}

/// `None` if the home has no ledger yet.
pub fn read_ledger(home: &Home) -> Result<Option<Ledger>, Error> {
    Ledger::read(home).map_err(|error| Error::Unreachable {
        place: format!("the ledger in {}", home.path().display()),
        source: error.into(),
    })
}

/// Whatever looks like a URL is one, so that a mistyped scheme does not get its password printed as a path.
fn url(path: &Path) -> Option<&str> {
    let has_login = |text: &str| text.split_once('@').is_some_and(|(login, _)| login.contains(':'));
    let is_url =
        |text: &&str| text.contains("://") || text.contains("password=") || has_login(text);
    path.to_str().filter(is_url).filter(|_| !path.exists())
}

fn home_at(path: &Path, warn: fn(&str)) -> Result<Home, Error> {
    // The database's own path does as well as its folder's.
    let home = Home::at(path.parent().filter(|_| path.is_file()).unwrap_or(path));
    let waiting = sigilo_core::spool_files(&home).map_or(0, |files| files.len());
    let remedy = format!("`SIGILO_HOME={} sigilo verify` chains it in", home.path().display());
    match (Ledger::exists_in(&home) || Ledger::was_made_in(&home), waiting) {
        (false, 0) => return Err(Error::NoLedger(path.into())),
        (false, _) => return Err(Error::OnlySpool { path: path.into(), remedy }),
        (true, 0) => {}
        (true, _) => {
            warn(&format!("a spool of {} is not read; {remedy}", counted(waiting as u64, "file")))
        }
    }
    Ok(home)
}
