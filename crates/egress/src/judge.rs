//! Decides what is novel, and says so once.

use std::collections::VecDeque;

use foldhash::HashMap;
use jiff::Timestamp;

use crate::flow::Sighting;
use crate::recent::Recent;
use crate::severity::is_metadata;
use crate::{Baseline, Contact, Entry, Event, Host, Novel, Owner, Reason, Service};

/// Beyond this, the oldest lookup is judged without waiting for its connection.
const MOST_HELD_LOOKUPS: usize = 10_000;
/// Beyond this, an alert that was raised long ago may be raised again.
const ALERTS_REMEMBERED: usize = 28_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Report what the baseline lacks.
    Watch,
    /// Add it to the baseline.
    Learn,
}

#[derive(Debug)]
pub(crate) struct Judge {
    baseline: Baseline,
    pub events: Vec<Event>,
    pub novel: u64,
    pub learned: u64,
    mode: Mode,
    /// Lookups of unknown names, oldest first. Each waits for its connection, which says more.
    held: VecDeque<Contact>,
    /// For each held name, whose lookups no connection has followed yet.
    waiting: HashMap<Host, Vec<Owner>>,
    reported: Recent<Entry, ()>,
    /// For each reported name, the owner whose alert was for the lookup alone.
    reported_names: Recent<Host, Option<Owner>>,
}

impl Judge {
    pub fn new(baseline: Baseline, mode: Mode) -> Self {
        Self {
            baseline,
            events: Vec::new(),
            novel: 0,
            learned: 0,
            mode,
            held: VecDeque::new(),
            waiting: HashMap::default(),
            reported: Recent::new(ALERTS_REMEMBERED),
            reported_names: Recent::new(ALERTS_REMEMBERED),
        }
    }

    /// An endpoint that was accepted after its alert is reported afresh if it is ever forgotten.
    pub fn set_baseline(&mut self, baseline: Baseline) {
        for entry in self.reported.remove_if(|entry| baseline.covers(entry)) {
            self.reported_names.remove(&entry.endpoint.host);
        }
        self.baseline = baseline;
    }

    pub fn consider(&mut self, sighting: Sighting) {
        match sighting {
            Sighting::Connection(contact) => {
                self.events.push(Event::Connection(contact.clone()));
                if !contact.inbound {
                    self.stop_waiting(&contact);
                    self.decide(contact);
                }
            }
            Sighting::Lookup { contact, is_derived } => {
                self.events.push(Event::Lookup(contact.clone()));
                if !contact.inbound && !is_derived {
                    self.hold(contact);
                }
            }
        }
    }

    /// Judges the lookups made up to `time` that no connection has followed.
    pub fn release_until(&mut self, time: Timestamp) {
        while self.held.front().is_some_and(|lookup| lookup.time <= time) {
            self.release_oldest();
        }
    }

    fn hold(&mut self, lookup: Contact) {
        let entry = lookup.entry();
        if self.baseline.covers(&entry) {
            return;
        }
        let owners = self.waiting.entry(entry.endpoint.host).or_default();
        if !owners.contains(&entry.owner) {
            owners.push(entry.owner);
            self.held.push_back(lookup);
        }
        if self.held.len() > MOST_HELD_LOOKUPS {
            self.release_oldest();
        }
    }

    fn release_oldest(&mut self) {
        if let Some(lookup) = self.held.pop_front()
            && self.stop_waiting(&lookup)
        {
            self.decide(lookup);
        }
    }

    /// Returns whether the contact's owner was waiting on its name.
    fn stop_waiting(&mut self, contact: &Contact) -> bool {
        let Some(host) = &contact.host else { return false };
        let Some(owners) = self.waiting.get_mut(host) else { return false };
        let position = owners.iter().position(|owner| *owner == contact.owner);
        position.map(|position| owners.swap_remove(position));
        // One machine may look a name up from one address and connect from another. Learning
        // keeps both; watching does not raise two alerts for them.
        let speaks_for_all = self.mode == Mode::Watch && position.is_none();
        if owners.is_empty() || (speaks_for_all && contact.endpoint().service != Service::Lookup) {
            self.waiting.remove(host);
        }
        position.is_some()
    }

    fn decide(&mut self, contact: Contact) {
        let entry = contact.entry();
        if self.baseline.covers(&entry) {
            return;
        }
        if self.mode == Mode::Learn && !is_metadata(&entry.endpoint.host) {
            // A clipped flow had a name, and its address would be the wrong thing to learn.
            if !contact.clipped {
                self.baseline.insert(entry.clone());
                self.learned += 1;
                self.events.push(Event::Learned(entry));
            }
        } else if self.is_first_report(&entry) {
            let reason = Reason::of(&contact, &entry, &self.baseline);
            let (severity, endpoint) = (reason.severity(), entry.endpoint);
            self.novel += 1;
            self.events.push(Event::Novel(Novel { contact, severity, reason, endpoint }));
        }
    }

    /// A name's lookups and its first connection share one alert, whichever comes first.
    fn is_first_report(&mut self, entry: &Entry) -> bool {
        if self.reported.insert(entry.clone(), ()).is_some() {
            return false;
        }
        let host = entry.endpoint.host.clone();
        if entry.endpoint.service != Service::Lookup {
            return self.reported_names.insert(host, None).flatten().as_ref() != Some(&entry.owner);
        }
        self.reported_names.get(&host).is_none()
            && self.reported_names.insert(host, Some(entry.owner.clone())).is_none()
    }
}
