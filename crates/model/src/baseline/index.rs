//! Finds the entries that bear on a host.

use foldhash::HashMap;

use super::{Endpoint, Entry, Service};
use super::{Host, Owner};

#[derive(Clone, Debug, Default)]
pub(super) struct Index {
    by_host: HashMap<(Owner, Host), Vec<Service>>,
    by_domain: HashMap<(Owner, String), Vec<Service>>,
    has_wildcard_hosts: bool,
}

impl Index {
    pub fn add(&mut self, Entry { owner, endpoint: Endpoint { host, service } }: &Entry) {
        self.has_wildcard_hosts |= host.as_str().starts_with('*');
        self.by_host.entry((owner.clone(), host.clone())).or_default().push(*service);
        let usual = self.by_domain.entry((owner.clone(), host.domain().to_owned())).or_default();
        if !usual.contains(service) {
            usual.push(*service);
        }
    }

    pub fn host_services(&self, owner: &Owner, host: &Host) -> impl Iterator<Item = Service> {
        // No wildcard reaches a metadata service: that takes an entry of its own.
        let is_reached = self.has_wildcard_hosts && !host.is_metadata();
        std::iter::once(host.clone())
            .chain(is_reached.then_some(host).into_iter().flat_map(wildcards_over))
            .flat_map(|host| self.named_services(owner, host))
    }

    pub fn named_services(&self, owner: &Owner, host: Host) -> impl Iterator<Item = Service> {
        let keys = owner.spellings().map(move |owner| (owner, host.clone()));
        keys.filter_map(|key| self.by_host.get(&key)).flatten().copied()
    }

    pub fn domain_services(&self, owner: &Owner, host: &Host) -> impl Iterator<Item = Service> {
        let domain = host.domain();
        let keys = owner.spellings().map(move |owner| (owner, domain.to_owned()));
        keys.filter_map(|key| self.by_domain.get(&key)).flatten().copied()
    }
}

fn wildcards_over(host: &Host) -> impl Iterator<Item = Host> {
    let name = if host.address().is_some() { "" } else { host.as_str() };
    let parents = name.match_indices('.').map(|(dot, _)| Some(&name[dot + 1..]));
    parents.chain([None]).map(Host::wildcard)
}
