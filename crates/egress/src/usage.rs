//! Sums connections and bytes by endpoint and interval, in bounded memory.

use std::hash::BuildHasher;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use jiff::Timestamp;

use crate::AttributedBy;
use crate::event::timestamp;
use crate::{Attribution, Contact, Entry, Host, NamedBy};

/// Intervals are the clock's minutes, so that the sums of different machines line up.
pub const INTERVAL: Duration = Duration::from_secs(60);
/// A request for something seldom takes this many bytes.
pub(crate) const SMALLEST_UPLOAD: u32 = 2 << 10;
/// Beyond this, the sums are given out early, and the rest of their interval follows in others.
const MOST_SUMS: usize = 3_500;

/// What one run of one owner sent to one endpoint within one interval.
#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    /// As the first of the connections took it.
    pub route: Route,
    pub first: Timestamp,
    pub last: Timestamp,
    /// Connections opened, or lookups made.
    pub count: u64,
    pub bytes_sent: u64,
    /// Whether all of it came from the route's process.
    pub is_one_process: bool,
}

/// Who sent to which endpoint, and how that showed on the wire.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub entry: Entry,
    pub host: Option<Host>,
    pub ip: IpAddr,
    pub named_by: Option<NamedBy>,
    pub other_hosts: Vec<Host>,
    /// See [`Contact::unconfirmed`].
    pub unconfirmed: Option<IpAddr>,
    pub process: Option<Arc<Attribution>>,
}

impl From<&Contact> for Route {
    fn from(contact: &Contact) -> Self {
        let Contact { ip, named_by, unconfirmed, .. } = *contact;
        Self {
            entry: contact.entry(),
            host: contact.host.clone(),
            ip,
            named_by,
            other_hosts: contact.other_hosts.clone(),
            unconfirmed,
            process: contact.process.clone(),
        }
    }
}

/// Bytes that went to an endpoint.
#[derive(Debug)]
pub(crate) struct Sent {
    pub entry: Entry,
    pub unconfirmed: Option<IpAddr>,
    pub bytes: u64,
    /// They were more than a request for something.
    pub is_upload: bool,
}

/// Activity within one interval.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Amount {
    first: Duration,
    last: Duration,
    count: u64,
    bytes: u64,
    pub is_upload: bool,
}

impl Amount {
    pub fn contact(time: Duration) -> Self {
        Self { first: time, last: time, count: 1, bytes: 0, is_upload: false }
    }

    pub fn bytes(time: Duration, bytes: u64) -> Self {
        Self { first: time, last: time, count: 0, bytes, is_upload: false }
    }

    pub fn interval(&self) -> u64 {
        interval_of(self.first)
    }

    pub fn add(&mut self, other: Self) {
        (self.first, self.last) = (self.first.min(other.first), self.last.max(other.last));
        self.count += other.count;
        self.bytes += other.bytes;
        self.is_upload |= other.is_upload;
    }
}

#[derive(Debug)]
struct Sum {
    route: Route,
    amount: Amount,
    is_one_process: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Sums {
    /// By [`heading`], which borrows, so that adding to a sum copies nothing.
    open: HashTable<Sum>,
    hasher: RandomState,
    pub closed: Vec<Usage>,
    /// The bytes added since the judge last took them.
    pub sent: Vec<Sent>,
}

impl Sums {
    pub fn add(&mut self, route: &Route, amount: Amount) {
        if amount.bytes > 0 {
            let (entry, Amount { bytes, is_upload, .. }) = (route.entry.clone(), amount);
            self.sent.push(Sent { entry, unconfirmed: route.unconfirmed, bytes, is_upload });
        }
        if self.open.len() >= MOST_SUMS {
            self.close_before(u64::MAX);
        }
        let wanted = heading(route, &amount);
        let is_wanted = |sum: &Sum| heading(&sum.route, &sum.amount) == wanted;
        let hash = |sum: &Sum| self.hasher.hash_one(heading(&sum.route, &sum.amount));
        self.open
            .entry(self.hasher.hash_one(wanted), is_wanted, hash)
            .and_modify(|sum| {
                sum.amount.add(amount);
                if sum.route.other_hosts.is_empty() {
                    sum.route.other_hosts.clone_from(&route.other_hosts);
                }
                sum.is_one_process &= sum.route.process == route.process;
            })
            .or_insert_with(|| Sum { route: route.clone(), amount, is_one_process: true });
    }

    pub fn close_before(&mut self, interval: u64) {
        let first_new = self.closed.len();
        let ended = self.open.extract_if(|sum| sum.amount.interval() < interval);
        self.closed.extend(ended.map(|Sum { route, amount, is_one_process }| Usage {
            route,
            first: timestamp(amount.first),
            last: timestamp(amount.last),
            count: amount.count,
            bytes_sent: amount.bytes,
            is_one_process,
        }));
        self.closed[first_new..].sort_unstable_by_key(|usage| usage.last);
    }
}

/// The run, the container, the method that found them, and whether it is a guard's proxy.
type Launch<'a> = (Option<&'a str>, Option<&'a str>, AttributedBy, bool);

/// What sums are kept apart by; the number is the interval.
fn heading<'a>(route: &'a Route, amount: &Amount) -> (u64, &'a Entry, Option<Launch<'a>>) {
    let process = route.process.as_ref();
    let launch = process
        .map(|it| (it.run.as_deref(), it.container.as_deref(), it.attributed_by, it.is_proxy));
    (amount.interval(), &route.entry, launch)
}

pub(crate) fn interval_of(time: Duration) -> u64 {
    time.as_secs() / INTERVAL.as_secs()
}
