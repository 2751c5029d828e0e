//! Turns what flows and DNS messages reveal into masked, attributed contacts.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use sigilo_model::baseline::split_port;

use crate::AttributedBy;
use crate::agents::Sender;
use crate::event::timestamp;
use crate::hosts::{Hosts, Mask};
use crate::naming::dns::Message;
use crate::naming::{Asked, Claim, Resolutions};
use crate::packet::Packet;
use crate::recent::Recent;
use crate::usage::{Amount, Route, Sums};
use crate::{Contact, Evidence, Host, NamedBy, Owner, Scope, Summary, Transport, Vantage};

#[derive(Debug)]
pub(crate) enum Sighting {
    Connection(Contact),
    Lookup {
        contact: Contact,
        is_derived: bool,
    },
    /// A connection or lookup whose process was not found.
    Unowned(Contact),
}

impl Sighting {
    pub(super) fn order(&self) -> (Timestamp, SocketAddr, SocketAddr) {
        let (Self::Connection(contact) | Self::Lookup { contact, .. } | Self::Unowned(contact)) =
            self;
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
    pub resolutions: Resolutions,
    /// What an earlier watch called each peer. Connections to it may still be open, and its lookup cached.
    pub earlier: Recent<(Owner, SocketAddr), Host>,
    /// The process whose flow is being read.
    pub(super) sender: Option<Arc<Sender>>,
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
            earlier: Recent::new(7_000),
            sender: None,
            hosts: Hosts::new(mask),
        }
    }

    pub fn speak_for(&mut self, sender: &Option<Arc<Sender>>) {
        self.sender.clone_from(sender);
        self.resolutions.owner = sender.as_ref().map(|sender| sender.owner.clone());
    }

    /// Keeps what another process was told by DNS, and reports nothing.
    pub fn overhear(&mut self, answer: &Packet<'_>) {
        self.speak_for(&None);
        if let Some(message) = Message::parse(answer.payload) {
            self.resolutions.overhear(
                &message,
                answer.destination.ip(),
                answer.time,
                &mut self.hosts,
            );
        }
    }

    /// Counts the flow that this packet begins, unless it comes from outside.
    pub fn unattributed(&mut self, first: &Packet<'_>) {
        let (from, to) = (first.source.ip(), first.destination.ip());
        self.summary.unattributed += u64::from(!self.vantage.is_inbound(from, to, false));
    }

    pub(super) fn earlier_name(&self, (client, server): (SocketAddr, SocketAddr)) -> Option<&Host> {
        let owner = self
            .resolutions
            .owner
            .clone()
            .unwrap_or_else(|| self.vantage.owner(client.ip(), false));
        self.earlier.get(&(owner, server))
    }

    fn is_unowned(&self) -> bool {
        self.sender.is_none() && self.vantage.scope != Scope::Addresses
    }

    /// Whether a flow's sender is the process that sent the present packet.
    pub(super) fn speaks_for(&self, sender: &Option<Arc<Sender>>) -> bool {
        let both = self.sender.as_ref().zip(sender.as_ref());
        both.is_none_or(|(one, other)| {
            one.process.pid == other.process.pid && one.owner == other.owner
        })
    }

    /// The hooks announce only sockets that began their flow. Other methods also find those that reply.
    pub(super) fn is_known_client(&self, socket: SocketAddr) -> bool {
        let sender = self.sender.as_ref();
        sender.is_some_and(|sender| {
            sender.source == socket && sender.process.attributed_by == AttributedBy::Ebpf
        })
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
            if self.is_unowned() {
                self.sightings.extend((!is_derived).then_some(Sighting::Unowned(contact)));
                return;
            }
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
        if self.is_unowned() {
            self.sightings.push(Sighting::Unowned(contact));
            return None;
        }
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
        let (inbound, owner) = match &self.sender {
            Some(sender) => (sender.source != client, sender.owner.clone()),
            None => {
                let resolved = self.resolutions.has_resolved(client.ip(), server.ip());
                let inbound = self.vantage.is_inbound(client.ip(), server.ip(), resolved);
                (inbound, self.vantage.owner(client.ip(), inbound))
            }
        };
        let (host, named_by) = name.unzip();
        let process = self.sender.as_ref().map(|sender| sender.process.clone());
        Contact {
            host,
            transport,
            named_by,
            process,
            inbound,
            ..Contact::new(timestamp(time), owner, client, server)
        }
    }
}
