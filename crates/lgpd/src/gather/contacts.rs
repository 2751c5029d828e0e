//! Who reached the destination, and when.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use sigilo_core::Origin;
use sigilo_core::event::{Body, Evidence};

use super::search::{Found, Search};
use super::sighting::{Lead, Sighting, TYPES, find_leads};
use super::target::Target;
use super::timeline::Timeline;
use crate::assessment::{Destination, MOST_LISTED, MomentKind};
use crate::{Error, Trigger, Window};

#[derive(Default)]
pub(super) struct Contacts {
    pub by_owner: HashMap<Origin, Contact>,
    /// The runs of the monitors and proxies that saw them.
    pub witnesses: HashSet<String>,
    pub alerts: Vec<Alert>,
    destinations: BTreeMap<(String, Option<u16>), Sums>,
    /// A capture that was read twice is recorded twice.
    captured: HashSet<String>,
}

pub(super) struct Contact {
    pub first: Timestamp,
    pub last: Timestamp,
    /// The last that a sum accounts for. An alert tells only when a connection began.
    summed: Option<Timestamp>,
    /// Seen in a capture or by a proxy, so that its `machine` may not be the owner's.
    pub is_remote: bool,
}

/// One that has packet evidence.
pub(super) struct Alert {
    pub time: Timestamp,
    pub host: String,
    pub evidence: Evidence,
}

/// Alerts, sums and the policy's decisions each count the same traffic, so the largest is taken.
#[derive(Default)]
struct Sums {
    destination: Destination,
    counts: [u64; 3],
    bytes: [Option<u64>; 3],
    /// By type, run and minute, the connections and bytes that monitors and that proxies saw. The larger counts.
    twins: HashMap<(usize, Option<Arc<str>>, i64), Accounts>,
    addresses: BTreeSet<String>,
    processes: BTreeSet<String>,
}

type Accounts = [[u64; 2]; 2];

impl Contacts {
    pub fn find(
        search: &mut Search<'_>,
        trigger: &Trigger,
        timeline: &mut Timeline,
    ) -> Result<Self, Error> {
        let mut contacts = Self::default();
        let (target, window) = match trigger {
            Trigger::Logs { .. } => return Ok(contacts),
            Trigger::Destination { destination, window } => {
                // A name with a mask in it is no longer a host's, but events have it so too.
                let masked = || Target { host: destination.clone(), port: None };
                (Some(Target::parse(destination).unwrap_or_else(|_| masked())), window)
            }
            Trigger::Alert { window, .. } | Trigger::Window(window) => (None, window),
        };
        let mut leads = HashSet::new();
        if !matches!(trigger, Trigger::Destination { .. }) {
            leads = find_leads(search, trigger, window)?;
        }
        let mut hosts: HashSet<&str> = target.iter().map(|target| &*target.host).collect();
        hosts.extend(
            leads.iter().flat_map(|it| [Some(&*it.host), it.endpoint.as_deref()]).flatten(),
        );
        let takes_all = hosts.len() > 16 || leads.iter().any(|lead| lead.flood.is_some());
        let mut by_name: HashMap<Option<&str>, Vec<&Lead>> = HashMap::new();
        for lead in &leads {
            let names = [Some(&*lead.host), lead.endpoint.as_deref()];
            let names = names.into_iter().flatten().map(Some).chain(lead.flood.map(|_| None));
            names.for_each(|name| by_name.entry(name).or_default().push(lead));
        }
        let may_matter = |found: &Found| {
            Ok(takes_all || hosts.iter().any(|host| found.stored.json.contains(host)))
        };
        search.each_where(&TYPES, window.since, may_matter, |found| {
            let event = found.stored.event()?;
            let Some(seen) = Sighting::of(&event) else { return Ok(false) };
            let belongs = match &target {
                Some(target) => seen.is_of(target) && window.names(&event.origin),
                None => [Some(&*seen.host), seen.endpoint, None]
                    .iter()
                    .flat_map(|name| by_name.get(name).into_iter().flatten())
                    .any(|lead| lead.leads_to(&seen)),
            };
            let belongs = belongs && window.overlaps(seen.since, event.time);
            if belongs {
                contacts.add(&seen, timeline);
            }
            Ok(belongs)
        })?;
        Ok(contacts)
    }

    /// In the order that they were first reached.
    pub fn destinations(&self) -> Vec<Destination> {
        let listed = |names: &BTreeSet<String>| names.iter().take(MOST_LISTED).cloned().collect();
        let mut destinations: Vec<_> = (self.destinations.values())
            .map(|sums| Destination {
                connections: sums.counts.into_iter().max().unwrap_or(0),
                bytes_sent: sums.bytes.into_iter().max().flatten(),
                addresses: listed(&sums.addresses),
                processes: listed(&sums.processes),
                ..sums.destination.clone()
            })
            .collect();
        destinations.sort_by_key(|destination| destination.first);
        destinations
    }

    fn add(&mut self, seen: &Sighting<'_>, timeline: &mut Timeline) {
        let &Sighting { event, kind, since, count, .. } = seen;
        let (time, host, port) = (event.time, seen.host.clone(), seen.port);
        if let Some(capture) = seen.witness.and_then(|witness| witness.capture.as_ref()) {
            let mark =
                format!("{capture} {kind} {since} {time} {host} {port:?} {:?}", event.origin);
            if !self.captured.insert(mark) {
                return;
            }
        }
        let moment = match (&event.body, seen.is_refused) {
            (Body::Novel(_), _) => MomentKind::Alert,
            (_, true) => MomentKind::ConnectionsRefused,
            _ => MomentKind::Connections,
        };
        timeline.add(moment, &event.origin, Some(&host), (since, time), count);
        if let Body::Novel(novel) = &event.body
            && let Some(evidence) = novel.evidence.clone()
        {
            self.alerts.push(Alert { time, host: host.clone(), evidence });
        }
        let sums = self.destinations.entry((host.clone(), port)).or_insert_with(|| Sums {
            destination: Destination { host, port, first: since, last: time, ..Default::default() },
            ..Sums::default()
        });
        let destination = &mut sums.destination;
        (destination.first, destination.last) =
            (destination.first.min(since), destination.last.max(time));
        if seen.is_refused {
            destination.refused = destination.refused.saturating_add(count);
            return;
        }
        let twins =
            sums.twins.entry((kind, event.origin.run.clone(), time.as_second() / 60)).or_default();
        let [count, bytes] = [(0, count), (1, seen.bytes.unwrap_or(0))].map(|(measure, more)| {
            let accounts = &mut twins[measure];
            let (before, own) =
                (accounts[0].max(accounts[1]), &mut accounts[usize::from(seen.is_proxys)]);
            *own = own.saturating_add(more);
            own.saturating_sub(before)
        });
        sums.counts[kind] = sums.counts[kind].saturating_add(count);
        if seen.bytes.is_some() {
            sums.bytes[kind] = Some(bytes.saturating_add(sums.bytes[kind].unwrap_or(0)));
        }
        sums.addresses.extend(seen.ip.map(|ip| ip.to_string()));
        sums.processes.extend(seen.process.map(String::from));
        self.witnesses.extend(seen.witness.and_then(|witness| witness.watch.clone()));
        let blank = Contact { first: since, last: time, summed: None, is_remote: false };
        let contact = self.by_owner.entry(event.origin.clone()).or_insert(blank);
        (contact.first, contact.last) = (contact.first.min(since), contact.last.max(time));
        contact.summed = contact.summed.max((moment != MomentKind::Alert).then_some(time));
        contact.is_remote |= seen.is_remote;
    }
}

impl Contact {
    /// The latest that it may have sent. Sums are written after each minute, so a missing one hides up to that much.
    pub fn cutoff(&self) -> Timestamp {
        match self.summed >= Some(self.last) {
            true => self.last,
            false => self.last.saturating_add(SignedDuration::from_mins(1)).unwrap_or(self.last),
        }
    }
}

impl Window {
    pub(super) fn names(&self, origin: &Origin) -> bool {
        let fits = |wanted: &Option<String>, name: Option<&str>| {
            wanted.as_deref().is_none_or(|wanted| name == Some(wanted))
        };
        fits(&self.agent, origin.agent.as_deref()) && fits(&self.server, origin.server.as_deref())
    }

    pub(super) fn overlaps(&self, first: Timestamp, last: Timestamp) -> bool {
        self.since.is_none_or(|since| last >= since) && self.until.is_none_or(|until| first < until)
    }
}
