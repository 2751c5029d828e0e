//! The endpoints that each owner is known to use.

mod entry;
mod host;
mod index;
mod owner;
mod parties;
mod text;

use std::collections::BTreeMap;
use std::sync::OnceLock;

pub use entry::{Endpoint, Entry, Service, SyntaxError, Transport};
pub use host::{Host, LONGEST_NAME, parse_address, split_port};
use index::Index;
use jiff::Timestamp;
pub use owner::{LONGEST_OWNER_NAME, Owner, Role, UNNAMED, Who};
use text::Notes;
pub use text::{ParseError, columns};

/// Parsed from its text form with `str::parse`, and written with `to_string`.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    entries: BTreeMap<Entry, Notes>,
    /// The comments above the format line, and those after the last entry.
    preamble: Vec<String>,
    postscript: Vec<String>,
    /// Built on demand, since most copies are only compared and written.
    index: OnceLock<Index>,
}

impl Baseline {
    /// In the order of the file.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = &Entry> {
        self.entries.keys()
    }

    /// The entries that `other` does not list.
    pub fn missing_from(&self, other: &Self) -> impl Iterator<Item = &Entry> {
        let mut theirs = other.entries().peekable();
        self.entries().filter(move |&entry| {
            while theirs.next_if(|&their| their < entry).is_some() {}
            theirs.next_if_eq(&entry).is_none()
        })
    }

    /// False if this very entry was there already.
    pub fn insert(&mut self, entry: Entry) -> bool {
        let is_new = !self.entries.contains_key(&entry);
        if is_new {
            self.index.get_mut().into_iter().for_each(|index| index.add(&entry));
            self.entries.insert(entry, Notes::default());
        }
        is_new
    }

    /// Whether this very entry is there.
    pub fn lists(&self, entry: &Entry) -> bool {
        self.entries.contains_key(entry)
    }

    /// Adds an entry that nobody has looked at yet.
    pub fn learn(&mut self, entry: Entry, first_seen: Timestamp) {
        if self.insert(entry.clone()) {
            self.entries.insert(entry, Notes::learned(first_seen));
        }
    }

    /// `None` unless the entry was learned.
    pub fn first_seen(&self, entry: &Entry) -> Option<Timestamp> {
        self.entries.get(entry)?.first_seen()
    }

    pub fn awaits_review(&self, entry: &Entry) -> bool {
        self.entries.get(entry).is_some_and(Notes::awaits_review)
    }

    pub fn mark_reviewed(&mut self, entry: &Entry) {
        self.entries.get_mut(entry).into_iter().for_each(Notes::mark_reviewed);
    }

    /// Removes the entries that match, with their comments, and returns them.
    pub fn remove(&mut self, matches: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        let removed = self.entries.extract_if(.., |entry, _| matches(entry));
        let removed = removed.map(|(entry, _)| entry).collect();
        self.index.take();
        removed
    }

    /// Whether some entry allows this one, itself or through a wildcard.
    pub fn covers(&self, entry: &Entry) -> bool {
        let Endpoint { host, service } = &entry.endpoint;
        self.index().host_services(&entry.owner, host).any(|known| known.covers(*service))
    }

    /// Whether all that allows this entry is that it was learned, and nobody has looked at it.
    pub fn is_only_learned(&self, entry: &Entry) -> bool {
        let Endpoint { host, service } = &entry.endpoint;
        let mut allowing =
            self.index().host_services(&entry.owner, host).filter(|known| known.covers(*service));
        self.awaits_review(entry) && allowing.nth(1).is_none()
    }

    /// Whether an entry allows this one by its name, and not through a wildcard host.
    pub fn names(&self, Entry { owner, endpoint }: &Entry) -> bool {
        let mut known = self.index().named_services(owner, endpoint.host.clone());
        known.any(|known| known.covers(endpoint.service))
    }

    pub fn knows_host(&self, owner: &Owner, host: &Host) -> bool {
        self.index().host_services(owner, host).next().is_some()
    }

    /// What the owner uses anywhere in the host's domain.
    pub fn domain_services(&self, owner: &Owner, host: &Host) -> impl Iterator<Item = Service> {
        self.index().domain_services(owner, host)
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            self.entries().for_each(|entry| index.add(entry));
            index
        })
    }
}

impl Extend<Entry> for Baseline {
    fn extend<I: IntoIterator<Item = Entry>>(&mut self, entries: I) {
        for entry in entries {
            self.insert(entry);
        }
    }
}
