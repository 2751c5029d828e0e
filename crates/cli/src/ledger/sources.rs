//! Which ledgers a reader looks at: homes, and fleets' stores.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail};
use sigilo_core::Home;
use sigilo_ledger::{ChainSource, Ledger};
use sigilo_ship::fleet::{Address, Branch, Fleet};

use crate::Context;
use crate::output::{counted, note};

#[derive(clap::Args)]
pub struct Sources {
    /// Also read this home, or the fleet's store at this postgres:// URL; may be repeated
    #[arg(long, value_name = "HOME|URL")]
    from: Vec<PathBuf>,
    /// Read only what --from names, and not your own home or the system service's
    #[arg(long, requires = "from")]
    pub(super) only: bool,
}

/// One ledger's history.
pub enum Source {
    Home(Box<Ledger>),
    Fleet(Box<Branch>),
}

impl Sources {
    /// Those of the homes that have one, then every branch of each fleet.
    pub fn ledgers(&self, context: &Context) -> anyhow::Result<Vec<Source>> {
        let mut sources = Vec::new();
        for home in self.homes(context)? {
            sources.extend(read(&home)?.map(Source::from));
        }
        sources.extend(branches(&self.fleets()?)?.into_iter().map(Box::new).map(Source::Fleet));
        Ok(sources)
    }

    /// Each home once: the user's own, the system service's if it may be read, and those asked for.
    pub(super) fn homes(&self, context: &Context) -> anyhow::Result<Vec<Home>> {
        let mut homes = Vec::new();
        if !self.only {
            homes.push(context.home()?);
            let system = Home::system();
            match system.path().read_dir().map_err(|error| error.kind()) {
                Ok(_) => homes.push(system),
                Err(ErrorKind::NotFound) => {}
                Err(_) => note(format_args!(
                    "the system service's ledger in {} is left out; the group sigilo may read it",
                    system.path().display()
                )),
            }
        }
        for path in self.from.iter().filter(|path| url(path).is_none()) {
            homes.push(home_at(path)?);
        }
        let mut seen = HashSet::new();
        homes.retain(|home| {
            seen.insert(home.path().canonicalize().unwrap_or_else(|_| home.path().into()))
        });
        Ok(homes)
    }

    pub(super) fn fleets(&self) -> anyhow::Result<Vec<Fleet>> {
        let urls = self.from.iter().filter_map(|path| url(path));
        let mut addresses = urls.map(str::parse).collect::<Result<Vec<Address>, _>>()?;
        let mut seen = HashSet::new();
        addresses.retain(|address| seen.insert(address.to_string()));
        Ok(addresses.into_iter().map(Fleet::at).collect())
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

/// `None` if the home has no ledger yet.
pub(super) fn read(home: &Home) -> anyhow::Result<Option<Ledger>> {
    Ledger::read(home)
        .with_context(|| format!("cannot read the ledger in {}", home.path().display()))
}

pub(super) fn branches(fleets: &[Fleet]) -> anyhow::Result<Vec<Branch>> {
    let mut branches = Vec::new();
    for fleet in fleets {
        branches
            .extend(fleet.branches().with_context(|| format!("cannot read {}", fleet.address()))?);
    }
    Ok(branches)
}

/// Whatever looks like a URL is one, so that a mistyped scheme does not get its password printed as a path.
fn url(path: &Path) -> Option<&str> {
    let has_login = |text: &str| text.split_once('@').is_some_and(|(login, _)| login.contains(':'));
    let is_url =
        |text: &&str| text.contains("://") || text.contains("password=") || has_login(text);
    path.to_str().filter(is_url).filter(|_| !path.exists())
}

fn home_at(path: &Path) -> anyhow::Result<Home> {
    // The database's own path does as well as its folder's.
    let home = Home::at(path.parent().filter(|_| path.is_file()).unwrap_or(path));
    let waiting = sigilo_core::spool_files(&home).map_or(0, |files| files.len());
    let remedy = format!("`SIGILO_HOME={} sigilo verify` chains it in", home.path().display());
    match (Ledger::exists_in(&home), waiting) {
        (false, 0) => bail!("{} holds no ledger that you may read", path.display()),
        (false, _) => bail!("{} holds only a spool; {remedy}", path.display()),
        (true, 0) => {}
        (true, _) => note(format_args!(
            "a spool of {} is not read; {remedy}",
            counted(waiting as u64, "file")
        )),
    }
    Ok(home)
}
