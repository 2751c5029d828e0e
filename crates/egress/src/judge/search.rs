//! A resolver tries a name under each of its search domains first, as in `api.example.svc.cluster.local`. Those lookups
//! say nothing that the name's own does not.

use crate::naming::ResolverFiles;
use crate::recent::Recent;
use crate::{Host, Owner};

/// As many as Kubernetes allows. Past that, the suffixes may be what carries data out.
const MOST_DOMAINS: usize = 32;
const MOST_OWNERS: usize = 1_000;

#[derive(Debug)]
pub(crate) struct SearchDomains {
    pub files: ResolverFiles,
    used: Recent<Owner, Vec<Box<str>>>,
}

impl SearchDomains {
    pub fn new() -> Self {
        Self { files: ResolverFiles::default(), used: Recent::new(MOST_OWNERS) }
    }

    /// Whether `host` is a name that `is_accounted_for`, with one of the owner's search domains after it.
    pub fn explain(
        &mut self,
        owner: &Owner,
        host: &Host,
        is_accounted_for: impl Fn(Host) -> bool,
    ) -> bool {
        let text = host.as_str();
        let mut splits = text.rmatch_indices('.').map(|(at, _)| (&text[..at], &text[at + 1..]));
        let found = splits.find(|(name, domain)| {
            self.files.is_search_domain(domain) && Host::new(name).is_some_and(&is_accounted_for)
        });
        let Some((_, domain)) = found.filter(|_| !host.is_masked() && !host.is_metadata()) else {
            return false;
        };
        let mut domains = self.used.remove(owner).unwrap_or_default();
        let is_known = domains.iter().any(|known| **known == *domain);
        let has_room = domains.len() < MOST_DOMAINS;
        if !is_known && has_room {
            domains.push(domain.into());
        }
        self.used.insert(owner.clone(), domains);
        is_known || has_room
    }
}
