//! How worrying a novel endpoint is, and why.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde::Serialize;

use crate::{Baseline, Contact, Entry, Host, Service};

/// Where clouds hand out a machine's credentials.
const METADATA_ADDRESSES: [IpAddr; 7] = [
    IpAddr::V4(Ipv4Addr::new(169, 254, 169, 254)),
    IpAddr::V4(Ipv4Addr::new(169, 254, 170, 2)),
    IpAddr::V4(Ipv4Addr::new(169, 254, 170, 23)),
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Low,
    Medium,
    High,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

impl Serialize for Severity {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Metadata,
    DataInName,
    NewDomain,
    BareAddress,
    NewPort,
    Sibling,
    Loopback,
    Midstream,
}

impl Reason {
    /// `entry` is what the baseline lacks for `contact`.
    pub(crate) fn of(contact: &Contact, entry: &Entry, baseline: &Baseline) -> Self {
        let host = &entry.endpoint.host;
        let address = host.address();
        match entry.endpoint.service {
            _ if is_metadata(host) => Self::Metadata,
            _ if host.is_masked() => Self::DataInName,
            _ if is_loopback(contact, host) => Self::Loopback,
            _ if contact.midstream && address.is_some() => Self::Midstream,
            Service::Port(..) if baseline.knows_host(&entry.owner, host) => Self::NewPort,
            _ if address.is_some() => Self::BareAddress,
            service => {
                let mut usual = baseline.domain_services(&entry.owner, host).peekable();
                if usual.peek().is_none() {
                    Self::NewDomain
                } else if usual.any(|usual| usual.covers(service)) {
                    Self::Sibling
                } else {
                    Self::NewPort
                }
            }
        }
    }

    pub fn severity(self) -> Severity {
        match self {
            Self::Metadata | Self::DataInName | Self::NewDomain | Self::BareAddress => {
                Severity::High
            }
            Self::NewPort => Severity::Medium,
            Self::Sibling | Self::Loopback | Self::Midstream => Severity::Low,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Metadata => "metadata",
            Self::DataInName => "data_in_name",
            Self::NewDomain => "new_domain",
            Self::BareAddress => "bare_address",
            Self::NewPort => "new_port",
            Self::Sibling => "sibling",
            Self::Loopback => "loopback",
            Self::Midstream => "midstream",
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Metadata => "cloud metadata service",
            Self::DataInName => "personal data or a secret in the name",
            Self::NewDomain => "new domain",
            Self::BareAddress => "address with no name",
            Self::NewPort => "new port",
            Self::Sibling => "new name in a known domain",
            Self::Loopback => "service on the same machine",
            Self::Midstream => "open before the capture began",
        }
    }
}

impl Serialize for Reason {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

pub(crate) fn is_metadata_address(address: IpAddr) -> bool {
    METADATA_ADDRESSES.contains(&address.to_canonical())
}

pub(crate) fn is_metadata(host: &Host) -> bool {
    host.address().is_some_and(is_metadata_address)
}

fn is_loopback(contact: &Contact, host: &Host) -> bool {
    let is_local =
        host.as_str() == "localhost" || host.address().is_some_and(|ip| ip.is_loopback());
    is_local && contact.ip.is_loopback()
}
