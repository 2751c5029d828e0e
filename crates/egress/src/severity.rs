//! How worrying a novel endpoint is, and why.

use serde::Serialize;
pub use sigilo_core::Severity;
use sigilo_core::metadata;

use crate::{Baseline, Contact, Entry, Host, Service};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    Metadata,
    DnsMismatch,
    DataInName,
    NewDomain,
    BareAddress,
    LargeUpload,
    NewPort,
    WellKnown,
    Browsing,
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
            _ if contact.contradicted.is_some() => Self::DnsMismatch,
            _ if host.is_masked() => Self::DataInName,
            _ if is_loopback(contact, host) => Self::Loopback,
            _ if contact.midstream && address.is_some() => Self::Midstream,
            Service::Port(..) if baseline.knows_host(&entry.owner, host) => Self::NewPort,
            _ if address.is_some() => Self::BareAddress,
            Service::Lookup | Service::Port(Some(443), _) if host.is_well_known() => {
                Self::WellKnown
            }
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
            Self::DnsMismatch | Self::LargeUpload => Severity::High,
            Self::NewPort => Severity::Medium,
            Self::WellKnown | Self::Browsing => Severity::Low,
            Self::Sibling | Self::Loopback | Self::Midstream => Severity::Low,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Metadata => "metadata",
            Self::DnsMismatch => "dns_mismatch",
            Self::DataInName => "data_in_name",
            Self::NewDomain => "new_domain",
            Self::BareAddress => "bare_address",
            Self::LargeUpload => "large_upload",
            Self::NewPort => "new_port",
            Self::WellKnown => "well_known",
            Self::Browsing => "browsing",
            Self::Sibling => "sibling",
            Self::Loopback => "loopback",
            Self::Midstream => "midstream",
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Metadata => "cloud metadata service",
            Self::DnsMismatch => "DNS gave that name other addresses",
            Self::DataInName => "personal data or a secret in the name",
            Self::NewDomain => "new domain",
            Self::BareAddress => "address with no name",
            Self::LargeUpload => "large upload to a new destination",
            Self::NewPort => "new port",
            Self::WellKnown => "well-known cloud API",
            Self::Browsing => "new site",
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

pub(crate) fn is_metadata(host: &Host) -> bool {
    host.address().map_or_else(|| metadata::is_name(host.as_str()), metadata::is_address)
}

fn is_loopback(contact: &Contact, host: &Host) -> bool {
    let is_local =
        host.as_str() == "localhost" || host.address().is_some_and(|ip| ip.is_loopback());
    is_local && contact.ip.is_loopback()
}
