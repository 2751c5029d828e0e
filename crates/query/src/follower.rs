//! Reads ledgers as they grow. A home may get its first meanwhile, and a fleet a new host.

use std::collections::HashMap;

use sigilo_core::causes;
use sigilo_ledger::{
    ChainSource, Error as LedgerError, EventSource, Filter, Ledger, Stored, merged,
};
use sigilo_ship::fleet::Branch;

use crate::{Error, Places, read_ledger};

#[derive(Debug)]
pub struct Follower {
    places: Places,
    /// One for each home, once it has a ledger.
    ledgers: Vec<Option<Ledger>>,
    /// The last position read, by place. `None` before the first round.
    read_through: Option<HashMap<String, u64>>,
    is_cut_off: bool,
    warn: fn(&str),
}

impl Follower {
    pub fn new(places: Places, warn: fn(&str)) -> Self {
        let ledgers = places.homes.iter().map(|_| None).collect();
        Self { places, ledgers, read_through: None, is_cut_off: false, warn }
    }

    /// Shows `visit` what is new since the last call, and returns how many ledgers there are. After the first call it
    /// outlasts a store's outage; one that strikes in the middle of a round has that round's events shown again.
    pub fn read_on<E: From<Error>>(
        &mut self,
        filter: &Filter,
        mut visit: impl FnMut(Result<Stored, LedgerError>) -> Result<(), E>,
    ) -> Result<usize, E> {
        for (home, ledger) in self.places.homes.iter().zip(&mut self.ledgers) {
            if let Some(gone) = ledger.take_if(|ledger| ledger.is_gone()) {
                let place = gone.path().display().to_string();
                self.read_through.as_mut().map(|read| read.remove(&place));
            }
            if ledger.is_none() {
                *ledger = read_ledger(home)?;
            }
        }
        let is_first = self.read_through.is_none();
        let branches = self.places.branches();
        let was_cut_off = std::mem::replace(&mut self.is_cut_off, branches.is_err());
        let branches = match branches {
            Ok(branches) => branches,
            Err(error) if is_first => return Err(error.into()),
            Err(error) => {
                if !was_cut_off {
                    (self.warn)(&format!("{}; trying again", causes(&error)));
                }
                Vec::new()
            }
        };
        match self.round(&branches, filter, &mut visit) {
            Ok(heads) => self.read_through.get_or_insert_default().extend(heads?),
            Err(error @ LedgerError::Remote(_)) if !is_first => {
                (self.warn)(&format!("{}; trying again", causes(&error)))
            }
            Err(error) => return Err(Error::from(error).into()),
        }
        Ok(self.read_through.as_ref().map_or(0, HashMap::len))
    }

    /// Returns how far each was read. The outer error is a store's, and the inner one is `visit`'s.
    fn round<E>(
        &self,
        branches: &[Branch],
        filter: &Filter,
        visit: &mut impl FnMut(Result<Stored, LedgerError>) -> Result<(), E>,
    ) -> Result<Result<Vec<(String, u64)>, E>, LedgerError> {
        let ledgers = self.ledgers.iter().flatten();
        let homes = ledgers.clone().map(|it| (it.path().display().to_string(), it as _, None));
        let fleets = branches.iter().map(|it| (it.place(), it as &dyn EventSource, Some(it)));
        let mut streams = Vec::new();
        let mut heads = Vec::new();
        for (place, source, branch) in homes.chain(fleets) {
            let through = source.head()?;
            match self.read_through.as_ref().map(|all| all.get(&place).copied().unwrap_or(0)) {
                None => streams.push(source.select(filter, through)),
                Some(after) if after >= through => {}
                // A store's copy of a home that is followed too has nothing that the home has not shown.
                Some(_) if branch.map_or(Ok(false), |it| is_copy(it, ledgers.clone()))? => {}
                Some(after) => streams.push(source.arrivals(filter, after, through)),
            }
            heads.push((place, through));
        }
        for stored in merged(streams) {
            if let Err(error @ LedgerError::Remote(_)) = stored {
                return Err(error);
            }
            if let Err(error) = visit(stored) {
                return Ok(Err(error));
            }
        }
        Ok(Ok(heads))
    }
}

fn is_copy<'a>(
    branch: &Branch,
    ledgers: impl Iterator<Item = &'a Ledger>,
) -> Result<bool, LedgerError> {
    let head = branch.head()?;
    for ledger in ledgers.filter(|ledger| ledger.id() == branch.ledger_id()) {
        if ledger.link(head)? == branch.link(head)? {
            return Ok(true);
        }
    }
    Ok(false)
}
