//! Why a novel endpoint is worth an alert.

use sigilo_core::event::AlertReason;

use crate::{Baseline, Contact, Entry, Host, Service};

/// `entry` is what the baseline lacks for `contact`.
pub(crate) fn reason_for(contact: &Contact, entry: &Entry, baseline: &Baseline) -> AlertReason {
    let host = &entry.endpoint.host;
    let address = host.address();
    match entry.endpoint.service {
        _ if host.is_metadata() => AlertReason::Metadata,
        _ if contact.contradicted.is_some() && contact.unconfirmed.is_some() => {
            AlertReason::NoLookup
        }
        _ if contact.contradicted.is_some() => AlertReason::DnsMismatch,
        _ if host.is_masked() => AlertReason::DataInName,
        _ if is_loopback(contact, host) => AlertReason::Loopback,
        _ if contact.midstream && address.is_some() => AlertReason::Midstream,
        Service::Port(..) if baseline.knows_host(&entry.owner, host) => AlertReason::NewPort,
        _ if address.is_some() => AlertReason::BareAddress,
        Service::Lookup | Service::Port(Some(443), _) if host.is_well_known() => {
            AlertReason::WellKnown
        }
        service => {
            let mut usual = baseline.domain_services(&entry.owner, host).peekable();
            if usual.peek().is_none() {
                AlertReason::NewDomain
            } else if usual.any(|usual| usual.covers(service)) {
                AlertReason::Sibling
            } else {
                AlertReason::NewPort
            }
        }
    }
}

pub(crate) fn is_loopback(contact: &Contact, host: &Host) -> bool {
    let is_local =
        host.as_str() == "localhost" || host.address().is_some_and(|ip| ip.is_loopback());
    is_local && contact.ip.is_loopback()
}
