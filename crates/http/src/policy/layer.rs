//! One set of lists, ready to judge with.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::IpNet;
use sigilo_core::metadata;

use super::class::{Class, arrivals};
use super::entry::{self, HostEntry, Hosts, Problem, overlaps};
use super::lists::{Entry, Lists, PolicyError};
use super::{Destination, Refusal};

const METADATA: Problem = "this is a cloud's metadata service, which no setting allows";
const WIDENS: Problem = "a tool can only narrow the shared lists, which leave this out; add it \
    there, or set `dangerous_replace = true` for the tool";

/// A list that is `None` has no say.
#[derive(Clone, Debug, Default)]
pub(super) struct Layer {
    allow: Option<Hosts>,
    deny: Hosts,
    opened: Option<Vec<IpNet>>,
    ports: Option<Vec<RangeInclusive<u16>>>,
    deny_ports: Vec<RangeInclusive<u16>>,
    pub report_only: bool,
}

impl Layer {
    pub fn shared(lists: &Lists) -> Result<Self, PolicyError> {
        let mut layer = Self::read(lists, &Self::default())?;
        layer.opened = Some(layer.all_opened());
        layer.ports.get_or_insert_with(|| vec![443..=443, 80..=80]);
        Ok(layer)
    }

    /// What is left of the shared layer for this tool, and the tool's own.
    pub fn of_tool(lists: &Lists, shared: &Self) -> Result<[Self; 2], PolicyError> {
        let mut shared = shared.clone();
        let mut own = match lists.replace {
            true => Self::read(lists, &Self::default())?,
            false => Self::read(lists, &shared)?,
        };
        own.report_only = lists.report_only.unwrap_or(shared.report_only);
        if lists.replace {
            let mut opened = own.all_opened();
            if own.opened.take().is_none() {
                opened.extend(shared.opened.iter().flatten());
            }
            shared.opened = Some(opened);
            shared.allow.take_if(|_| own.allow.is_some());
            shared.ports.take_if(|_| own.ports.is_some());
        } else if own.opened.is_some() {
            own.opened = Some(own.all_opened());
        }
        Ok([shared, own])
    }

    /// Whether an address that is not public may be reached.
    pub fn opens(&self, address: IpAddr) -> bool {
        self.opened.as_ref().is_none_or(|opened| opened.iter().any(|net| net.contains(&address)))
    }

    /// With no `addresses`, it refuses only what no answer could change.
    pub fn check(&self, destination: &Destination, addresses: &[IpAddr]) -> Result<(), Refusal> {
        let is_named_in = |hosts: &Hosts| destination.name().is_some_and(|n| hosts.has_name(n));
        let reached = || addresses.iter().copied().flat_map(arrivals);
        let mut spellings = addresses.iter().copied().chain(reached());
        if is_named_in(&self.deny) || spellings.any(|address| self.deny.has_address(address)) {
            return Err(Refusal::Denied);
        }
        if let Some(allow) = self.allow.as_ref().filter(|allow| !is_named_in(allow))
            && (allow.ranges.is_empty() || !reached().all(|address| allow.has_address(address)))
        {
            return Err(Refusal::NotAllowed);
        }
        let Some(port) = destination.port else { return Ok(()) };
        let has_port = |ports: &[RangeInclusive<u16>]| ports.iter().any(|p| p.contains(&port));
        match self.ports.as_deref().is_none_or(has_port) && !has_port(&self.deny_ports) {
            true => Ok(()),
            false => Err(Refusal::Port(port)),
        }
    }

    /// An entry that `outer` would never let take effect is an error.
    fn read(lists: &Lists, outer: &Self) -> Result<Self, PolicyError> {
        let allowed = |text: &str| outer.admit_host(entry::host(text)?);
        let opened = |text: &str| outer.admit_private(entry::range(text)?);
        let ports = |text: &str| outer.admit_ports(entry::ports(text)?);
        let denied = |text: &str| match entry::host(text)? {
            HostEntry::Domain { name, itself, .. } => {
                Ok(HostEntry::Domain { name, itself, under: true })
            }
            range => Ok(range),
        };
        Ok(Self {
            allow: lists.allow.as_ref().map(|list| each(list, allowed).map(hosts)).transpose()?,
            deny: hosts(each(&lists.deny, denied)?),
            opened: lists.allow_private.as_ref().map(|list| each(list, opened)).transpose()?,
            ports: lists.ports.as_ref().map(|list| each(list, ports)).transpose()?,
            deny_ports: each(&lists.deny_ports, entry::ports)?,
            report_only: lists.report_only.unwrap_or(false),
        })
    }

    /// Naming a private range in `allow` opens it. A wider range, such as `0.0.0.0/0`, opens nothing.
    fn all_opened(&self) -> Vec<IpNet> {
        let named = self.allow.iter().flat_map(|allow| &allow.ranges).filter(|r| Class::covers(r));
        named.chain(self.opened.iter().flatten()).copied().collect()
    }

    fn admit_host(&self, entry: HostEntry) -> Result<HostEntry, Problem> {
        match &entry {
            HostEntry::Domain { name, under: false, .. } if metadata::is_name(name) => {
                return Err(METADATA);
            }
            HostEntry::Range(range) if is_metadata(range) => return Err(METADATA),
            HostEntry::Range(range) if Class::covers(range) => _ = self.admit_private(*range)?,
            _ => {}
        }
        let is_met = self.allow.as_ref().is_none_or(|allow| allow.meets(&entry));
        (is_met || self.report_only).then_some(entry).ok_or(WIDENS)
    }

    fn admit_private(&self, range: IpNet) -> Result<IpNet, Problem> {
        if is_metadata(&range) {
            return Err(METADATA);
        }
        let is_met = self.opened.as_ref().is_none_or(|opened| overlaps(opened, &range));
        is_met.then_some(range).ok_or(WIDENS)
    }

    fn admit_ports(&self, ports: RangeInclusive<u16>) -> Result<RangeInclusive<u16>, Problem> {
        let meets =
            |ours: &RangeInclusive<u16>| ours.start() <= ports.end() && ports.start() <= ours.end();
        let is_met = self.ports.as_ref().is_none_or(|ours| ours.iter().any(meets));
        (is_met || self.report_only).then_some(ports).ok_or(WIDENS)
    }
}

fn is_metadata(range: &IpNet) -> bool {
    range.prefix_len() == range.max_prefix_len() && metadata::is_address(range.addr())
}

fn each<T>(
    entries: &[Entry],
    parse: impl Fn(&str) -> Result<T, Problem>,
) -> Result<Vec<T>, PolicyError> {
    entries.iter().map(|entry| entry.read(&parse)).collect()
}

fn hosts(entries: Vec<HostEntry>) -> Hosts {
    let mut hosts = Hosts::default();
    entries.into_iter().for_each(|entry| hosts.add(entry));
    hosts
}
