//! Lookups of unknown names. Each waits for its connection, which says more.

use std::collections::VecDeque;

use foldhash::HashMap;
use jiff::Timestamp;

use crate::{Contact, Host, Owner};

/// Beyond this, the oldest lookup is judged without waiting.
const MOST_HELD: usize = 4_000;

#[derive(Debug, Default)]
pub(super) struct Lookups {
    /// Oldest first.
    held: VecDeque<Contact>,
    /// For each held name, whose lookups no connection has followed yet.
    waiting: HashMap<Host, Vec<Owner>>,
}

impl Lookups {
    pub fn hold(&mut self, lookup: Contact) {
        let owners = self.waiting.entry(lookup.endpoint().host).or_default();
        if !owners.contains(&lookup.owner) {
            owners.push(lookup.owner.clone());
            self.held.push_back(lookup);
        }
    }

    pub fn has_waiting(&self, host: &Host, owner: &Owner) -> bool {
        self.waiting.get(host).is_some_and(|owners| owners.contains(owner))
    }

    /// The next lookup that no connection followed, if it was made by `time` or there is no room for it.
    pub fn next_due(&mut self, time: Timestamp) -> Option<Contact> {
        loop {
            let is_full = self.held.len() > MOST_HELD;
            let lookup = self.held.pop_front_if(|lookup| is_full || lookup.time <= time)?;
            if self.stop_waiting(&lookup, false) {
                return Some(lookup);
            }
        }
    }

    /// Returns whether the contact's owner was waiting on its name. If not, and it `speaks_for_all`,
    /// nobody waits any longer.
    pub fn stop_waiting(&mut self, contact: &Contact, speaks_for_all: bool) -> bool {
        let Some(host) = &contact.host else { return false };
        let Some(owners) = self.waiting.get_mut(host) else { return false };
        let position = owners.iter().position(|owner| *owner == contact.owner);
        position.map(|position| owners.swap_remove(position));
        if owners.is_empty() || (speaks_for_all && position.is_none()) {
            self.waiting.remove(host);
        }
        position.is_some()
    }
}
