//! Decides what is learned and what is novel.

mod alerts;
mod lookups;
mod novel;
mod outlet;
mod probation;
mod quota;
mod search;
mod unconfirmed;
mod unowned;
mod uploads;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use alerts::Alerts;
use jiff::Timestamp;
use lookups::Lookups;
pub use novel::{Digest, Novel};
use probation::Probation;
use search::SearchDomains;
use sigilo_core::WatchConfig;
use sigilo_core::event::AlertReason;
use unconfirmed::Unconfirmed;
use unowned::Unowned;
use uploads::allows_only_fetching;

use crate::agents::{Launched, Sends};
use crate::flow::Sighting;
use crate::reason::reason_for;
use crate::usage::Sent;
use crate::{
    Baseline, Contact, Endpoint, Entry, Event, Host, NamedBy, Owner, Role, Route, Service, Summary,
    SyntaxError, Terms, Transport, Usage, Who,
};

/// In one run. What comes after is reported.
const MOST_LEARNED: u64 = 5_000;
/// Further owners share the collapsed sums of `*`.
const MOST_COLLAPSED_SUMS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Report what the baseline lacks, unless [`Judge::learn_for`] gives new owners time to learn.
    Watch,
    /// Add it to the baseline.
    Learn,
}

/// How an endpoint stands with the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The baseline allows it.
    Known,
    /// It would join the baseline, since its owner is learning.
    Learning,
    /// It would be reported, or has been already.
    Novel(AlertReason),
}

/// Judges contacts against a baseline. A [`Monitor`](crate::Monitor) feeds it from packets, and
/// anything else that knows of connections, such as a proxy, can feed it directly.
///
/// ```
/// use sigilo_egress::{Baseline, Contact, Event, Host, Judge, Mode, NamedBy, Owner};
///
/// let mut judge = Judge::new(Baseline::default(), Mode::Watch);
/// let (now, owner) = (jiff::Timestamp::now(), Owner::from_columns("agent", "server")?);
/// let mut contact = Contact::new(now, owner, "127.0.0.1:50000".parse()?, "192.0.2.1:443".parse()?);
/// contact.host = Host::masked("new.example", |name| name.into());
/// contact.named_by = Some(NamedBy::Proxy);
///
/// let entry = contact.entry();
/// judge.connection(contact);
/// judge.sent(&entry, 700);
/// judge.finish();
/// assert!(judge.events().any(|event| matches!(event, Event::Novel(novel) if novel.bytes_sent == Some(700))));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Judge {
    baseline: Baseline,
    mode: Mode,
    terms: Terms,
    term_length: Duration,
    open_servers: Vec<Who>,
    lookups: Lookups,
    pub(crate) search_domains: SearchDomains,
    probation: Probation,
    unconfirmed: Unconfirmed,
    unowned: Unowned,
    alerts: Alerts,
    learned: u64,
    events: Vec<Event>,
}

impl Judge {
    pub fn new(baseline: Baseline, mode: Mode) -> Self {
        Self {
            baseline,
            mode,
            terms: Terms::default(),
            term_length: Duration::ZERO,
            open_servers: Vec::new(),
            lookups: Lookups::default(),
            search_domains: SearchDomains::new(),
            probation: Probation::default(),
            unconfirmed: Unconfirmed::new(),
            unowned: Unowned::new(),
            alerts: Alerts::new(WatchConfig::default().large_upload_bytes.get()),
            learned: 0,
            events: Vec::new(),
        }
    }

    /// Takes the settings for grading. It fails if an open server's name could be no server's.
    pub fn configure(&mut self, config: &WatchConfig) -> Result<(), SyntaxError> {
        self.open_servers =
            config.open.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
        self.alerts.large_upload = config.large_upload_bytes.get();
        Ok(())
    }

    /// Lets each new agent and server learn. Keeping the [`terms`](Self::terms) is up to the caller.
    pub fn learn_for(&mut self, length: Duration, now: Timestamp) {
        self.term_length = length;
        self.terms.know(&self.baseline, now);
    }

    pub fn terms(&mut self) -> &mut Terms {
        &mut self.terms
    }

    /// A guard or a person has started the owner. Its term begins now, and not when it first connects.
    pub fn launch(&mut self, owner: &Owner, now: Timestamp) {
        self.terms.launch(owner, None, now, self.term_length_for(owner));
    }

    pub fn set_baseline(&mut self, baseline: Baseline) {
        self.baseline = baseline;
        let Self { baseline, terms, alerts, .. } = self;
        alerts.forget_allowed(|entry| {
            baseline.covers(entry) && !allows_only_fetching(baseline, terms, entry)
        });
    }

    /// What [`connection`](Self::connection) would make of an outbound contact. It changes nothing, so it can be asked
    /// before the connection is made.
    pub fn verdict(&self, contact: &Contact) -> Verdict {
        let entry = contact.entry();
        if self.baseline.covers(&entry) {
            Verdict::Known
        } else if !self.alerts.has_settled(&entry) && self.may_learn(&entry, contact) {
            Verdict::Learning
        } else {
            Verdict::Novel(reason_for(contact, &entry, &self.baseline))
        }
    }

    pub fn connection(&mut self, contact: Contact) {
        self.events.push(Event::Connection(contact.clone()));
        if !contact.inbound {
            self.meet(&contact);
            // One machine may look a name up from one address and connect from another. Learning
            // keeps both; watching does not raise two alerts for them.
            let speaks_for_all = self.mode == Mode::Watch && contact.owner.is_machine();
            // A contradicted contact is judged by its address, so its name must answer for itself.
            if contact.contradicted.is_none() {
                self.lookups.stop_waiting(&contact, speaks_for_all);
            }
            self.unconfirmed.follow(&contact);
            self.decide(contact);
        }
    }

    /// Counts bytes sent on a connection whose [`Contact::entry`] this is.
    pub fn sent(&mut self, entry: &Entry, bytes: u64) {
        self.weigh(Sent { entry: entry.clone(), unconfirmed: None, bytes, is_upload: false });
    }

    /// Tells the time, a few times a second, so that alerts come out and terms end.
    pub fn tick(&mut self, now: Timestamp) {
        self.end_probation(now);
        self.terms.advance(now);
        self.alerts.advance(now, &mut self.events);
    }

    /// Turns sums into events. Those of a flood's endpoints are added up under the host `*`.
    pub fn sum_up(&mut self, sums: impl IntoIterator<Item = Usage>) {
        let mut collapsed = BTreeMap::<_, Usage>::new();
        for mut usage in sums {
            if self.stands_alone(&usage) {
                self.events.push(Event::Usage(usage));
                continue;
            }
            let Route { entry, host, named_by, other_hosts, process, .. } = &mut usage.route;
            other_hosts.clear();
            let service = match entry.endpoint.service {
                Service::Lookup => Service::Lookup,
                Service::Port(..) => Service::Port(None, None),
            };
            entry.endpoint = Endpoint { host: Host::wildcard(None), service };
            (*host, *named_by, *process) = (None, None, None);
            if collapsed.len() >= MOST_COLLAPSED_SUMS && !collapsed.contains_key(entry) {
                entry.owner = Owner::any();
            }
            let empty = || Usage { count: 0, bytes_sent: 0, ..usage.clone() };
            let sum = collapsed.entry(usage.route.entry.clone()).or_insert_with(empty);
            (sum.first, sum.last) = (sum.first.min(usage.first), sum.last.max(usage.last));
            sum.count += usage.count;
            sum.bytes_sent += usage.bytes_sent;
        }
        self.events.extend(collapsed.into_values().map(Event::Usage));
    }

    /// Gives out everything that is still held.
    pub fn finish(&mut self) {
        self.release_until(Timestamp::MAX);
        self.end_probation(Timestamp::MAX);
        self.alerts.end_period(&mut self.events);
    }

    /// Takes the events so far. They pile up until this is called.
    pub fn events(&mut self) -> impl Iterator<Item = Event> {
        let changes = self.terms.take_changes().into_iter();
        changes.map(|(owner, term)| Event::Learning(owner, term)).chain(self.events.drain(..))
    }

    /// Adds the judge's own counts.
    pub fn summary(&self, rest: Summary) -> Summary {
        let Alerts { count, highest, .. } = self.alerts;
        let unchecked = self.unowned.unchecked(&self.baseline);
        Summary { novel: count, highest, learned: self.learned, unchecked, ..rest }
    }

    pub(crate) fn note_launch(
        &mut self,
        Launched { owner, sponsor, code }: Launched,
        now: Timestamp,
    ) {
        self.unowned.note_owner(&owner);
        self.terms.launch(&owner, sponsor.as_ref(), now, self.term_length_for(&owner));
        if let Some(code) = code {
            self.terms.check_code(&owner, &code.step, now, || code.digest());
        }
    }

    pub(crate) fn consider(&mut self, sighting: Sighting) {
        match sighting {
            Sighting::Connection(contact) => self.connection(contact),
            Sighting::Unowned(contact) => {
                if !contact.inbound && !self.is_search_form(&contact) {
                    self.unowned.add(&contact, &self.baseline);
                }
            }
            Sighting::Lookup { contact, is_derived } => {
                self.events.push(Event::Lookup(contact.clone()));
                if !contact.inbound && !is_derived && !self.baseline.covers(&contact.entry()) {
                    self.meet(&contact);
                    self.lookups.hold(contact);
                    self.release_until(Timestamp::MIN);
                }
            }
        }
    }

    /// Judges the lookups made up to `time` that no connection has followed.
    pub(crate) fn release_until(&mut self, time: Timestamp) {
        while let Some(lookup) = self.lookups.next_due(time) {
            if !self.is_search_form(&lookup) {
                self.decide(lookup);
            }
        }
    }

    /// Whether the lookup only adds a search domain to a name that is allowed, told of, or about to be judged.
    fn is_search_form(&mut self, lookup: &Contact) -> bool {
        let Contact { owner, host: Some(host), named_by: Some(NamedBy::Lookup), .. } = lookup
        else {
            return false;
        };
        self.search_domains.explain(owner, host, |name| {
            let is_waiting = self.lookups.has_waiting(&name, owner);
            let entry = Entry {
                owner: owner.clone(),
                endpoint: Endpoint { host: name, service: Service::Lookup },
            };
            is_waiting || self.baseline.covers(&entry) || self.alerts.has_named(&entry)
        })
    }

    fn meet(&mut self, contact: &Contact) {
        let length = self.term_length_for(&contact.owner);
        if !length.is_zero() {
            self.terms.meet(&contact.owner, contact.sponsor(), contact.time, length);
        }
    }

    /// A whole machine is no agent, and learns only when told to.
    fn term_length_for(&self, owner: &Owner) -> Duration {
        if owner.is_machine() { Duration::ZERO } else { self.term_length }
    }

    fn decide(&mut self, contact: Contact) {
        let entry = contact.entry();
        if let Some(name) = contact.contradicted.and(contact.host.as_ref()) {
            self.alerts.note_false_name(&entry, name);
        }
        if self.baseline.covers(&entry) {
            return self.watch_for_upload(entry, contact);
        }
        if self.alerts.is_settled(&entry) {
            return;
        }
        let may_upload = self.mode == Mode::Watch && contact.may_be_tool_upload();
        let may_wait = self.probation.has_room()
            && contact.sends() != Sends::Data
            && contact.contradicted.is_none();
        match self.may_learn(&entry, &contact) {
            true if !may_upload => self.learn(entry, &contact),
            true if may_wait => self.probation.hold(entry, contact),
            _ => self.raise(entry, contact),
        }
    }

    fn learn(&mut self, entry: Entry, contact: &Contact) {
        if self.mode == Mode::Watch {
            self.terms.count(&entry.owner, contact.time);
        }
        if !contact.clipped {
            // A clipped flow had a name, and its address would be the wrong thing to learn.
            self.baseline.learn(entry.clone(), contact.time);
            self.learned += 1;
            self.events.push(Event::Learned(entry, contact.time));
        }
    }

    fn may_learn(&self, Entry { owner, endpoint }: &Entry, contact: &Contact) -> bool {
        self.learned < MOST_LEARNED
            && (contact.contradicted.is_none() || contact.unconfirmed.is_some())
            && !endpoint.host.is_metadata()
            && match self.mode {
                Mode::Learn => !self.terms.is_barred(owner),
                // Nobody asked for this learning, so it takes in nothing that is suspect in itself.
                Mode::Watch => {
                    !endpoint.host.is_masked()
                        && self.terms.admits(
                            owner,
                            contact.sponsor(),
                            contact.time,
                            self.term_length_for(owner),
                        )
                }
            }
    }

    fn raise(&mut self, entry: Entry, contact: Contact) {
        let is_open = contact.is_browsing()
            || contact.owner.role() == Role::Tool
            || contact.owner.server.as_ref().is_some_and(|name| self.open_servers.contains(name));
        let reason = reason_for(&contact, &entry, &self.baseline);
        let novel = Novel::new(contact, entry.endpoint.clone(), reason, is_open);
        self.alerts.raise(entry, novel, &mut self.events);
    }

    fn stands_alone(&mut self, usage: &Usage) -> bool {
        let entry = &usage.route.entry;
        let is_allowed = self.baseline.covers(entry);
        let is_large = usage.bytes_sent >= self.alerts.large_upload;
        if is_large && !is_allowed && !self.alerts.is_settled(entry) {
            // A flood has pushed this connection out of memory, and must not hide its upload.
            self.raise(entry.clone(), contact_of(usage));
            self.alerts.count_bytes(entry, usage.bytes_sent, false);
        }
        is_large
            || self.baseline.names(entry)
            || self.alerts.has_named(entry)
            || self.alerts.quota.grant_sum(is_allowed)
    }
}

/// As much of a connection as its sum tells.
fn contact_of(Usage { route, first, .. }: &Usage) -> Contact {
    let Entry { owner, endpoint } = &route.entry;
    let peer = SocketAddr::new(route.ip, endpoint.service.port().unwrap_or(0));
    let transport = match endpoint.service {
        Service::Port(_, Some(transport)) => transport,
        _ => Transport::Tcp,
    };
    let unnamed = Contact::new(*first, owner.clone(), (Ipv4Addr::UNSPECIFIED, 0).into(), peer);
    let Route { host, named_by, process, .. } = route.clone();
    Contact { host, named_by, process, transport, ..unnamed }
}
