//! Reads the sources and an incident's earlier copies as one, and remembers which events were chosen.

use std::collections::HashSet;

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use sigilo_core::event::EventType;
use sigilo_core::{Home, Origin};
use sigilo_ledger::{Filter, Stored, Unreadable};

use super::Searched;
use super::earlier::Earlier;
use crate::{Error, Incident};

pub(super) struct Search<'a> {
    pub sources: &'a [Searched<'a>],
    /// What arrives during the search is left for the next.
    pub heads: Vec<u64>,
    /// For each source, the positions to copy.
    pub chosen: Vec<Vec<u64>>,
    /// For each source, what had to be passed over.
    pub unreadable: Vec<Unreadable>,
    earlier: Option<Earlier<'a>>,
    /// Of the chosen events. The same one may be in a copy, a ledger and a ledger that ingested it.
    fingerprints: HashSet<[u8; 16]>,
}

pub(super) struct Found {
    pub stored: Stored,
    /// `None` for an earlier copy.
    pub source: Option<usize>,
}

impl<'a> Search<'a> {
    pub fn new(
        sources: &'a [Searched<'a>],
        earlier: Option<(&'a Home, &'a Incident)>,
    ) -> Result<Self, Error> {
        let heads = sources.iter().map(|source| source.chain.head()).collect::<Result<_, _>>()?;
        let earlier = earlier.map(|(home, incident)| Earlier::read(home, incident)).transpose()?;
        let chosen = vec![Vec::new(); sources.len()];
        let unreadable = vec![Unreadable::default(); sources.len()];
        Ok(Self { sources, heads, chosen, unreadable, earlier, fingerprints: HashSet::new() })
    }

    /// Shows `visit` the events of these types, in no set order, and chooses those for which it says `true`.
    pub fn each(
        &mut self,
        types: &[EventType],
        since: Option<Timestamp>,
        mut visit: impl FnMut(&Found) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        self.each_where(types, since, |_| Ok(true), |found| visit(found))
    }

    /// Like [`each`](Self::each), after a first test that spares most events the cost of being read whole.
    pub fn each_where(
        &mut self,
        types: &[EventType],
        since: Option<Timestamp>,
        mut may_matter: impl FnMut(&Found) -> Result<bool, Error>,
        mut visit: impl FnMut(&Found) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let Self { sources, heads, chosen, unreadable, earlier, fingerprints } = self;
        let mut offer = |found: Found| {
            if may_matter(&found)? {
                let mut fingerprint = [0; 16];
                fingerprint.copy_from_slice(&Sha256::digest(&found.stored.json)[..16]);
                if !fingerprints.contains(&fingerprint) && visit(&found)? {
                    fingerprints.insert(fingerprint);
                    found.source.inspect(|&source| chosen[source].push(found.stored.position));
                }
            }
            Ok::<_, Error>(())
        };
        if let Some(earlier) = earlier {
            earlier.each(types, |stored| match since.is_none_or(|since| stored.time >= since) {
                true => offer(Found { stored, source: None }),
                false => Ok(()),
            })?;
        }
        for (index, source) in sources.iter().enumerate() {
            for &kind in types {
                let filter = Filter { since, types: vec![kind], ..Filter::default() };
                for stored in source.chain.select(&filter, heads[index]) {
                    let found = stored.map(|stored| Found { stored, source: Some(index) });
                    match found.map_err(Error::from).and_then(&mut offer) {
                        Err(Error::Ledger(error)) => {
                            _ = unreadable[index].pass_over::<()>(Err(error))?
                        }
                        offered => offered?,
                    }
                }
            }
        }
        Ok(())
    }
}

impl Found {
    pub fn origin(&self) -> Result<Origin, Error> {
        let position = self.stored.position;
        Ok(serde_json::from_str(&self.stored.json)
            .map_err(|_| sigilo_ledger::Error::BadEvent { position })?)
    }
}
