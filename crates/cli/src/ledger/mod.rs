//! The commands that read and look after the ledger.

pub mod bundle;
mod describe;
pub mod events;
pub mod ingest;
pub mod moment;
pub mod prune;
mod subject;
pub mod verify;

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context as _, bail};
use jiff::Timestamp;
use sigilo_core::Home;
use sigilo_ledger::Ledger;

use crate::Context;
use crate::output::{counted, note};

/// Which times a reader looks at.
#[derive(clap::Args)]
pub struct Period {
    /// From this date, time or age: 2027-01-31, 2027-01-31T14:00, 30d
    #[arg(long, value_name = "WHEN", value_parser = moment::start)]
    pub since: Option<Timestamp>,
    /// Up to this time or age, or through this date
    #[arg(long, value_name = "WHEN", value_parser = moment::end)]
    pub until: Option<Timestamp>,
}

/// Which ledgers a reader looks at.
#[derive(clap::Args)]
pub struct Sources {
    /// Also read this home; may be repeated
    #[arg(long, value_name = "HOME")]
    from: Vec<PathBuf>,
    /// Read only the homes given with --from, and not your own or the system service's
    #[arg(long, requires = "from")]
    only: bool,
}

impl Sources {
    /// Those of the homes that have one.
    pub fn ledgers(&self, context: &Context) -> anyhow::Result<Vec<Ledger>> {
        self.homes(context)?.iter().filter_map(|home| read(home).transpose()).collect()
    }

    /// Each home once: the user's own, the system service's if it may be read, and those asked for.
    fn homes(&self, context: &Context) -> anyhow::Result<Vec<Home>> {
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
        for path in &self.from {
            // The database's own path does as well as its folder's.
            let home = Home::at(path.parent().filter(|_| path.is_file()).unwrap_or(path));
            let waiting = sigilo_core::spool_files(&home).map_or(0, |files| files.len());
            let remedy =
                format!("`SIGILO_HOME={} sigilo verify` chains it in", home.path().display());
            match (Ledger::exists_in(&home), waiting) {
                (false, 0) => bail!("{} holds no ledger that you may read", path.display()),
                (false, _) => bail!("{} holds only a spool; {remedy}", path.display()),
                (true, 0) => {}
                (true, _) => note(format_args!(
                    "a spool of {} is not read; {remedy}",
                    counted(waiting as u64, "file")
                )),
            }
            homes.push(home);
        }
        let mut seen = std::collections::HashSet::new();
        homes.retain(|home| {
            seen.insert(home.path().canonicalize().unwrap_or_else(|_| home.path().into()))
        });
        Ok(homes)
    }
}

/// `None` if the home has no ledger yet.
fn read(home: &Home) -> anyhow::Result<Option<Ledger>> {
    Ledger::read(home)
        .with_context(|| format!("cannot read the ledger in {}", home.path().display()))
}
