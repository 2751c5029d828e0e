//! The endpoints that each owner is known to use.

mod entry;
mod file;
mod text;

use std::collections::BTreeMap;

pub use entry::{Endpoint, Entry, Service, SyntaxError, Who};
pub use file::{BaselineError, BaselineFile, Draft, LockedBaseline};
use foldhash::HashMap;
use text::Notes;
pub use text::ParseError;

use crate::severity::is_metadata;
use crate::{Host, Owner};

/// Parsed from its text form with `str::parse`, and written with `to_string`.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    entries: BTreeMap<Entry, Notes>,
    /// The comments above the format line, and those after the last entry.
    preamble: Vec<String>,
    postscript: Vec<String>,
    by_host: HashMap<(Owner, Host), Vec<Service>>,
    by_domain: HashMap<(Owner, String), Vec<Service>>,
    has_wildcard_hosts: bool,
}

impl Baseline {
    /// In the order of the file.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = &Entry> {
        self.entries.keys()
    }

    /// The entries that `other` does not list.
    pub fn missing_from(&self, other: &Self) -> impl Iterator<Item = &Entry> {
        self.entries().filter(|entry| !other.entries.contains_key(entry))
    }

    /// False if this very entry was there already.
    pub fn insert(&mut self, entry: Entry) -> bool {
        let is_new = !self.entries.contains_key(&entry);
        if is_new {
            self.index(&entry);
            self.entries.insert(entry, Notes::default());
        }
        is_new
    }

    /// Removes the entries that match, with their comments, and returns them.
    pub fn remove(&mut self, matches: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        let removed = self.entries.extract_if(.., |entry, _| matches(entry));
        let removed = removed.map(|(entry, _)| entry).collect();
        let kept = std::mem::take(&mut self.entries);
        self.by_host.clear();
        self.by_domain.clear();
        kept.keys().for_each(|entry| self.index(entry));
        self.entries = kept;
        removed
    }

    /// Whether some entry allows this one, itself or through a wildcard.
    pub fn covers(&self, entry: &Entry) -> bool {
        let Endpoint { host, service } = &entry.endpoint;
        self.host_services(&entry.owner, host).any(|known| known.covers(*service))
    }

    pub(crate) fn knows_host(&self, owner: &Owner, host: &Host) -> bool {
        self.host_services(owner, host).next().is_some()
    }

    /// What the owner uses anywhere in the host's domain.
    pub(crate) fn domain_services(
        &self,
        owner: &Owner,
        host: &Host,
    ) -> impl Iterator<Item = Service> {
        let keys = spellings(owner).map(|owner| (owner, host.domain().to_owned()));
        keys.filter_map(|key| self.by_domain.get(&key)).flatten().copied()
    }

    fn host_services(&self, owner: &Owner, host: &Host) -> impl Iterator<Item = Service> {
        let wildcards =
            self.has_wildcard_hosts.then_some(host).into_iter().flat_map(wildcards_over);
        std::iter::once(host.clone())
            .chain(wildcards)
            .flat_map(|host| spellings(owner).map(move |owner| (owner, host.clone())))
            .filter_map(|key| self.by_host.get(&key))
            .flatten()
            .copied()
    }

    fn index(&mut self, Entry { owner, endpoint: Endpoint { host, service } }: &Entry) {
        self.has_wildcard_hosts |= host.as_str().starts_with('*');
        self.by_host.entry((owner.clone(), host.clone())).or_default().push(*service);
        let usual = self.by_domain.entry((owner.clone(), host.domain().to_owned())).or_default();
        if !usual.contains(service) {
            usual.push(*service);
        }
    }
}

impl Extend<Entry> for Baseline {
    fn extend<I: IntoIterator<Item = Entry>>(&mut self, entries: I) {
        for entry in entries {
            self.insert(entry);
        }
    }
}

/// Each way in which an entry can refer to this owner.
fn spellings(owner: &Owner) -> impl Iterator<Item = Owner> {
    [(false, false), (true, false), (false, true), (true, true)].into_iter().map(
        |(any_agent, any_server)| Owner {
            agent: if any_agent { Who::any() } else { owner.agent.clone() },
            server: if any_server { Some(Who::any()) } else { owner.server.clone() },
        },
    )
}

/// No wildcard reaches a metadata address: that takes an entry of its own.
fn wildcards_over(host: &Host) -> impl Iterator<Item = Host> {
    let name = if host.address().is_some() { "" } else { host.as_str() };
    let parents = name.match_indices('.').map(|(dot, _)| Some(&name[dot + 1..]));
    parents.chain((!is_metadata(host)).then_some(None)).map(Host::wildcard)
}
