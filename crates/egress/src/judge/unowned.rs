//! Flows that may be a watched command's or anybody's. They are not reported as its own, but if one is outside the
//! baseline, the command is not known to be clean.

use std::collections::BTreeSet;

use crate::{Baseline, Contact, Endpoint, Entry, Owner, Who};

const MOST_OWNERS: usize = 100;
const MOST_ENDPOINTS: usize = 1_000;

#[derive(Debug, Default)]
pub(super) struct Unowned {
    /// Whose they could be.
    owners: BTreeSet<Owner>,
    endpoints: Vec<Endpoint>,
}

impl Unowned {
    pub fn note_owner(&mut self, owner: &Owner) {
        if self.owners.len() < MOST_OWNERS && !self.owners.contains(owner) {
            self.owners
                .extend([owner.clone(), Owner { server: Some(Who::tools()), ..owner.clone() }]);
        }
    }

    pub fn add(&mut self, contact: &Contact, baseline: &Baseline) {
        let Entry { owner, endpoint } = contact.entry();
        self.note_owner(&owner);
        if self.endpoints.len() < MOST_ENDPOINTS
            && !self.endpoints.contains(&endpoint)
            && !self.is_allowed(&endpoint, baseline)
        {
            self.endpoints.push(endpoint);
        }
    }

    /// Those that have not been allowed since.
    pub fn unchecked(&self, baseline: &Baseline) -> Vec<Endpoint> {
        self.endpoints.iter().filter(|it| !self.is_allowed(it, baseline)).cloned().collect()
    }

    fn is_allowed(&self, endpoint: &Endpoint, baseline: &Baseline) -> bool {
        let entry = |owner: &Owner| Entry { owner: owner.clone(), endpoint: endpoint.clone() };
        self.owners.iter().any(|owner| baseline.covers(&entry(owner)))
    }
}
