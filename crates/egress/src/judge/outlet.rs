//! Holds alerts until they are complete: one for its bytes, a flood or a digest for its count.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::quota::Kind;
use super::{Digest, Novel};
use crate::{Entry, Event, Owner};

/// Long enough for a short request to be sent whole.
const WAIT_FOR_BYTES: SignedDuration = SignedDuration::from_secs(1);
/// A flood is over after a pause this long.
const PAUSE: SignedDuration = SignedDuration::from_secs(30);
/// Further owners share the floods of `*`.
const MOST_FLOODS: usize = 100;
const EXAMPLES: usize = 10;

#[derive(Debug, Default)]
pub(super) struct Outlet {
    /// Each with its place in line.
    single: HashMap<Entry, (u64, Novel)>,
    /// Alerts that waited no longer, since their address was then given another name.
    displaced: Vec<(u64, Novel)>,
    /// Each with its place in line and the time of its latest endpoint.
    floods: HashMap<Kind, (u64, Novel, Timestamp)>,
    digests: BTreeMap<Owner, Digest>,
    places: u64,
}

impl Outlet {
    /// Replaces what is still held about the same entry.
    pub fn add(&mut self, entry: Entry, novel: Novel) {
        self.places += 1;
        let host = novel.contact.host.clone();
        let earlier = self.single.insert(entry, (self.places, novel));
        self.displaced.extend(earlier.filter(|(_, earlier)| earlier.contact.host != host));
    }

    pub fn add_to_flood(&mut self, mut novel: Novel) {
        let mut kind = Kind::of(&novel);
        if self.floods.len() >= MOST_FLOODS && !self.floods.contains_key(&kind) {
            kind.owner = Owner::any();
            (novel.contact.owner, novel.contact.process) = (Owner::any(), None);
        }
        self.places += 1;
        let (time, endpoint) = (novel.contact.time, novel.endpoint.clone());
        let first = (self.places, Novel { bytes_sent: None, ..novel }, time);
        let (_, flood, latest) = self.floods.entry(kind).or_insert(first);
        *latest = time.max(*latest);
        *flood.count.get_or_insert(0) += 1;
        if flood.examples.len() < EXAMPLES {
            flood.examples.push(endpoint);
        }
    }

    pub fn count_bytes(&mut self, entry: &Entry, bytes: u64) {
        if let Some((_, novel)) = self.single.get_mut(entry) {
            novel.count_bytes(bytes);
        }
    }

    pub fn release_due(&mut self, now: Timestamp, events: &mut Vec<Event>) {
        // In either direction, so that a clock set back holds nothing up.
        self.release(|since, wait| now.duration_since(since).abs() >= wait, events);
    }

    pub fn release_all(&mut self, events: &mut Vec<Event>) {
        self.release(|_, _| true, events);
        events.extend(std::mem::take(&mut self.digests).into_values().map(Event::Digest));
    }

    fn release(
        &mut self,
        has_waited: impl Fn(Timestamp, SignedDuration) -> bool,
        events: &mut Vec<Event>,
    ) {
        let single =
            self.single.extract_if(|_, (_, novel)| has_waited(novel.contact.time, WAIT_FOR_BYTES));
        let floods = self.floods.extract_if(|_, (.., latest)| has_waited(*latest, PAUSE));
        let floods = floods.map(|(_, (place, flood, _))| (place, flood));
        let single = single.map(|(_, placed)| placed).chain(self.displaced.drain(..));
        let due: BTreeMap<_, _> = single.chain(floods).collect();
        for novel in due.into_values() {
            if novel.digest {
                self.add_to_digest(&novel);
            }
            events.push(Event::Novel(novel));
        }
    }

    fn add_to_digest(&mut self, novel: &Novel) {
        let (owner, time) = (&novel.contact.owner, novel.contact.time);
        let digest = self.digests.entry(owner.clone()).or_insert_with(|| Digest {
            time,
            since: time,
            owner: owner.clone(),
            count: 0,
            examples: Vec::new(),
        });
        (digest.since, digest.time) = (digest.since.min(time), digest.time.max(time));
        digest.count += novel.count.unwrap_or(1);
        if digest.examples.len() < EXAMPLES {
            digest.examples.push(novel.endpoint.clone());
        }
    }
}
