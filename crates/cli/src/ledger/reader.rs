//! Reads ledgers as they grow. A home may get its first meanwhile, and a fleet a new host.

use std::collections::HashMap;

use sigilo_core::Home;
use sigilo_ledger::{ChainSource, Error, EventSource, Filter, Ledger, Stored, merged};
use sigilo_ship::fleet::{Branch, Fleet};

use super::sources;
use crate::output::note;

pub struct Reader {
    homes: Vec<(Home, Option<Ledger>)>,
    fleets: Vec<Fleet>,
    /// By place. `None` before the first round.
    read_through: Option<HashMap<String, u64>>,
    is_cut_off: bool,
}

impl Reader {
    pub fn new(homes: Vec<Home>, fleets: Vec<Fleet>) -> Self {
        let homes = homes.into_iter().map(|home| (home, None)).collect();
        Self { homes, fleets, read_through: None, is_cut_off: false }
    }

    /// Shows `visit` what is new since the last call, and returns how many ledgers there are. After the first call it
    /// outlasts a store's outage; one that strikes in the middle of a round has that round's events shown again.
    pub fn read_on(
        &mut self,
        filter: &Filter,
        visit: impl FnMut(Result<Stored, Error>) -> anyhow::Result<()>,
    ) -> anyhow::Result<usize> {
        for (home, ledger) in self.homes.iter_mut().filter(|(_, ledger)| ledger.is_none()) {
            *ledger = sources::read(home)?;
        }
        let branches = match sources::branches(&self.fleets) {
            Err(error) if self.read_through.is_some() => {
                if !std::mem::replace(&mut self.is_cut_off, true) {
                    note(format_args!("{error:#}; trying again"));
                }
                Vec::new()
            }
            branches => branches.inspect(|_| self.is_cut_off = false)?,
        };
        match self.round(&branches, filter, visit) {
            Ok(heads) => self.read_through.get_or_insert_default().extend(heads),
            Err(error)
                if self.read_through.is_some()
                    && matches!(error.downcast_ref(), Some(Error::Remote(_))) =>
            {
                note(format_args!("{error:#}; trying again"))
            }
            Err(error) => return Err(error),
        }
        Ok(self.read_through.as_ref().map_or(0, HashMap::len))
    }

    /// Returns how far each was read.
    fn round(
        &self,
        branches: &[Branch],
        filter: &Filter,
        visit: impl FnMut(Result<Stored, Error>) -> anyhow::Result<()>,
    ) -> anyhow::Result<Vec<(String, u64)>> {
        let ledgers = self.homes.iter().filter_map(|(_, ledger)| ledger.as_ref());
        let homes = ledgers.clone().map(|it| (it.path().display().to_string(), it as _, None));
        let fleets = branches.iter().map(|it| (it.place(), it as &dyn EventSource, Some(it)));
        let (mut streams, mut heads) = (Vec::new(), Vec::new());
        for (place, source, branch) in homes.chain(fleets) {
            let through = source.head()?;
            match self.read_through.as_ref().map(|all| all.get(&place).copied().unwrap_or(0)) {
                None => streams.push(source.select(filter, through)),
                Some(after) if after >= through => {}
                // A home shows its events before its shipper gets to them.
                Some(_) if branch.map_or(Ok(false), |it| is_copy(it, ledgers.clone()))? => {}
                Some(after) => streams.push(source.arrivals(filter, after, through)),
            }
            heads.push((place, through));
        }
        merged(streams).try_for_each(visit)?;
        Ok(heads)
    }
}

fn is_copy<'a>(branch: &Branch, ledgers: impl Iterator<Item = &'a Ledger>) -> Result<bool, Error> {
    let head = branch.head()?;
    for ledger in ledgers.filter(|ledger| ledger.id() == branch.ledger_id()) {
        if ledger.link(head)? == branch.link(head)? {
            return Ok(true);
        }
    }
    Ok(false)
}
