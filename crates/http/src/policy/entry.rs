//! Reads the entries of a list: domains, address ranges and ports.

use std::collections::HashSet;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::{IpNet, Ipv4Net};
use url::Host;

use super::destination::{is_well_formed, without_final_dot};

pub(super) type Problem = &'static str;

const HOST: Problem = "write a domain, an address or a range, such as example.com, *.example.com \
    or 10.20.0.0/16, with no scheme, port or path";

#[derive(Clone, Debug, Default)]
pub(super) struct Hosts {
    names: HashSet<String>,
    /// Domains, for what lies under them.
    parents: HashSet<String>,
    pub ranges: Vec<IpNet>,
}

pub(super) enum HostEntry {
    /// `example.com` is the name itself, `*.example.com` what is under it, and `.example.com` both.
    Domain {
        name: String,
        itself: bool,
        under: bool,
    },
    Range(IpNet),
}

impl Hosts {
    pub fn add(&mut self, entry: HostEntry) {
        match entry {
            HostEntry::Range(range) => self.ranges.push(range),
            HostEntry::Domain { name, itself, under } => {
                self.parents.extend(under.then(|| name.clone()));
                self.names.extend(itself.then_some(name));
            }
        }
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.names.contains(name) || self.has_ancestor_of(name)
    }

    pub fn has_address(&self, address: IpAddr) -> bool {
        self.ranges.iter().any(|range| range.contains(&address))
    }

    /// Whether some destination could match both this list and `entry`.
    pub fn meets(&self, entry: &HostEntry) -> bool {
        let has_domains = !self.names.is_empty() || !self.parents.is_empty();
        match entry {
            HostEntry::Range(range) => has_domains || overlaps(&self.ranges, range),
            HostEntry::Domain { name, itself, under } => {
                let suffix = format!(".{name}");
                let mut listed = self.names.iter().chain(&self.parents);
                !self.ranges.is_empty()
                    || self.has_ancestor_of(name)
                    || *itself && self.names.contains(name)
                    || *under && self.parents.contains(name)
                    || *under && listed.any(|listed| listed.ends_with(&suffix))
            }
        }
    }

    fn has_ancestor_of(&self, name: &str) -> bool {
        !self.parents.is_empty()
            && name.match_indices('.').any(|(dot, _)| self.parents.contains(&name[dot + 1..]))
    }
}

pub(super) fn overlaps(ranges: &[IpNet], range: &IpNet) -> bool {
    ranges.iter().any(|other| other.contains(range) || range.contains(other))
}

pub(super) fn host(text: &str) -> Result<HostEntry, Problem> {
    if let Some(range) = as_range(text) {
        return range.map(HostEntry::Range);
    }
    let (name, itself, under) = match (text.strip_prefix("*."), text.strip_prefix('.')) {
        (Some(name), _) => (name, false, true),
        (_, Some(name)) => (name, true, true),
        _ => (text, true, false),
    };
    // An address in octal, or cut short as `10.20`, is a slip.
    let Ok(Host::Domain(name)) = Host::parse(name) else { return Err(HOST) };
    let name = Some(without_final_dot(&name)).filter(|name| is_well_formed(name)).ok_or(HOST)?;
    Ok(HostEntry::Domain { name: name.into(), itself, under })
}

pub(super) fn range(text: &str) -> Result<IpNet, Problem> {
    as_range(text).unwrap_or(Err("write an address or a range, such as 10.20.0.0/16, not a name"))
}

pub(super) fn ports(text: &str) -> Result<RangeInclusive<u16>, Problem> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("write a port from 1 to 65535, or a range such as \"8000-8099\""),
    }
}

fn as_range(text: &str) -> Option<Result<IpNet, Problem>> {
    let (address, length) = text.split_once('/').map_or((text, None), |(a, b)| (a, Some(b)));
    let unbracketed = address.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let address: IpAddr = unbracketed.unwrap_or(address).parse().ok()?;
    let range = match length {
        Some(length) => IpNet::new(address, length.parse().ok()?).ok()?,
        None => address.into(),
    };
    if range != range.trunc() {
        return Some(Err("the address is not the first of its range: write either the first, or \
            the address alone"));
    }
    Some(Ok(match (address, address.to_canonical()) {
        (IpAddr::V6(_), IpAddr::V4(mapped)) => {
            Ipv4Net::new(mapped, range.prefix_len().checked_sub(96)?).ok()?.into()
        }
        _ => range,
    }))
}
