//! Turns what flows and DNS messages reveal into masked, attributed contacts.

use std::net::SocketAddr;
use std::time::Duration;

use jiff::Timestamp;

use crate::event::timestamp;
use crate::host::{Hosts, Mask, split_port};
use crate::naming::dns::Message;
use crate::naming::{Asked, Claim, Resolutions};
use crate::packet::Packet;
use crate::usage::{Amount, Route, Sums};
use crate::{Contact, Evidence, Host, NamedBy, Summary, Transport, Vantage};

#[derive(Debug)]
pub(crate) enum Sighting {
    Connection(Contact),
    Lookup { contact: Contact, is_derived: bool },
}

impl Sighting {
    pub(super) fn order(&self) -> (Timestamp, SocketAddr, SocketAddr) {
        let (Self::Connection(contact) | Self::Lookup { contact, .. }) = self;
        (contact.time, contact.source, SocketAddr::new(contact.ip, contact.port))
    }
}

/// What every flow shares.
#[derive(Debug)]
pub(crate) struct Reporter {
    pub vantage: Vantage,
    pub summary: Summary,
    pub sightings: Vec<Sighting>,
    pub sums: Sums,
    pub(super) resolutions: Resolutions,
    hosts: Hosts,
}

impl Reporter {
    pub fn new(vantage: Vantage, mask: Mask) -> Self {
        Self {
            vantage,
            summary: Summary::default(),
            sightings: Vec::new(),
            sums: Sums::default(),
            resolutions: Resolutions::new(),
            hosts: Hosts::new(mask),
        }
    }

    pub(super) fn lookup(
        &mut self,
        message: &Message<'_>,
        ends: (SocketAddr, SocketAddr),
        packet: &Packet<'_>,
    ) {
        let Packet { transport, time, .. } = *packet;
        let asked = self.resolutions.observe(message, ends, time, &mut self.hosts);
        if let Some(Asked { host, is_derived }) = asked {
            let mut contact = self.contact(ends, transport, time, Some((host, NamedBy::Lookup)));
            contact.evidence = Evidence::of(packet);
            self.summary.lookups += 1;
            self.summary.inbound += u64::from(contact.inbound);
            if !contact.inbound && !is_derived {
                self.sums.add(&Route::from(&contact), Amount::contact(time));
            }
            self.sightings.push(Sighting::Lookup { contact, is_derived });
        }
    }

    /// Returns where the flow's bytes count, unless it is inbound.
    pub(super) fn connection(&mut self, contact: Contact, time: Duration) -> Option<Route> {
        self.summary.connections += 1;
        self.summary.inbound += u64::from(contact.inbound);
        self.summary.clipped += u64::from(contact.clipped && !contact.inbound);
        let route = (!contact.inbound).then(|| Route::from(&contact));
        self.sightings.push(Sighting::Connection(contact));
        route.inspect(|route| self.sums.add(route, Amount::contact(time)))
    }

    /// An address is no name, unless it is a proxy's target and so all there is to go by.
    pub(super) fn claimed_host(&mut self, claim: &Claim) -> Option<Host> {
        let text = String::from_utf8_lossy(&claim.name);
        let name = match split_port(&text) {
            (name, Some(port)) if port.is_empty() || port.parse::<u16>().is_ok() => name,
            _ => &text,
        };
        let host = self.hosts.get(name.as_bytes())?;
        (claim.by == NamedBy::Proxy || host.address().is_none()).then_some(host)
    }

    pub(super) fn contact(
        &self,
        (client, server): (SocketAddr, SocketAddr),
        transport: Transport,
        time: Duration,
        name: Option<(Host, NamedBy)>,
    ) -> Contact {
        let resolved = self.resolutions.has_resolved(client.ip(), server.ip());
        let inbound = self.vantage.is_inbound(client.ip(), server.ip(), resolved);
        let (host, named_by) = name.unzip();
        Contact {
            time: timestamp(time),
            host,
            port: server.port(),
            transport,
            ip: server.ip(),
            named_by,
            owner: self.vantage.owner(client.ip(), inbound),
            process: None,
            source: client,
            inbound,
            midstream: false,
            clipped: false,
            contradicted: None,
            evidence: Evidence::default(),
        }
    }
}
