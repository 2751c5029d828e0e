//! Flows that may be a watched command's or anybody's. They are not reported as its own, but if one is outside the
//! baseline, the command is not known to be clean.

use std::collections::BTreeSet;

use crate::recent::Recent;
use crate::{Baseline, Contact, Endpoint, Entry, Host, Owner, Service, Who};

const MOST_OWNERS: usize = 100;
const MOST_ENDPOINTS: usize = 1_000;
/// Every program's lookups are too brief to trace. So many names in one domain may be carrying data.
const MANY_NAMES: usize = 20;

#[derive(Debug)]
pub(super) struct Unowned {
    /// Whose they could be.
    owners: BTreeSet<Owner>,
    endpoints: Vec<Endpoint>,
    /// By domain.
    looked_up: Recent<String, BTreeSet<Host>>,
}

impl Unowned {
    pub fn new() -> Self {
        Self { owners: BTreeSet::new(), endpoints: Vec::new(), looked_up: Recent::new(448) }
    }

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
            && (endpoint.service != Service::Lookup || self.is_suspect(&endpoint.host))
        {
            self.endpoints.push(endpoint);
        }
    }

    /// Those that have not been allowed since.
    pub fn unchecked(&self, baseline: &Baseline) -> Vec<Endpoint> {
        self.endpoints.iter().filter(|it| !self.is_allowed(it, baseline)).cloned().collect()
    }

    fn is_suspect(&mut self, name: &Host) -> bool {
        let domain = name.domain().to_owned();
        let mut names = self.looked_up.remove(&domain).unwrap_or_default();
        let is_one_too_many =
            names.len() < MANY_NAMES && names.insert(name.clone()) && names.len() == MANY_NAMES;
        self.looked_up.insert(domain, names);
        is_one_too_many || name.is_masked()
    }

    fn is_allowed(&self, endpoint: &Endpoint, baseline: &Baseline) -> bool {
        let entry = |owner: &Owner| Entry { owner: owner.clone(), endpoint: endpoint.clone() };
        self.owners.iter().any(|owner| baseline.covers(&entry(owner)))
    }
}
