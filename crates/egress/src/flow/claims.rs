//! What a flow makes of the names that its client gives.

use std::net::IpAddr;

use super::Reporter;
use super::state::{Flow, Reader};
use crate::NamedBy;
use crate::naming::{Claim, Handshakes, Opening};
use crate::packet::Packet;

/// What a proxy was asked to open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tunnel {
    None,
    /// The target stands, whatever is said inside.
    ToName,
    /// The hello or request inside may give the target a name.
    ToAddress(IpAddr),
}

impl Flow {
    pub(super) fn read_opening(&mut self, packet: &Packet<'_>, reporter: &mut Reporter) {
        if packet.source != self.client {
            if !self.is_midstream || !Opening::begins(packet.payload) {
                return;
            }
            self.turn_round(packet, reporter);
            self.reader = Reader::Opening(Box::default());
        }
        let Reader::Opening(opening) = &mut self.reader else { return };
        let claims = opening.read(packet.tcp.sequence, packet.payload);
        self.is_clipped |= packet.clipped && opening.is_midway();
        for claim in claims {
            if claim.by == NamedBy::Sni {
                self.reader = Reader::Done;
            }
            self.believe(&claim, packet, reporter);
        }
    }

    /// Every datagram is looked at, since one socket may open a connection to another name later.
    pub(super) fn read_datagram(&mut self, packet: &Packet<'_>, reporter: &mut Reporter) {
        let is_clients = packet.source == self.client;
        let Reader::Quic(handshakes) = &mut self.reader else { return };
        if !Handshakes::may_begin(packet.payload) {
            if (is_clients || self.is_midstream) && handshakes.held() == 0 {
                self.settle(reporter);
            }
            return;
        }
        if !is_clients && !self.is_midstream {
            return;
        }
        self.is_clipped |= packet.clipped && Handshakes::has_known_version(packet.payload);
        for claim in handshakes.read(packet.payload) {
            if packet.source != self.client {
                self.turn_round(packet, reporter);
            }
            self.believe(&claim, packet, reporter);
        }
    }

    /// Only a client sends a hello or a request, so the guess at the direction was wrong.
    fn turn_round(&mut self, packet: &Packet<'_>, reporter: &mut Reporter) {
        (self.client, self.server) = (self.server, self.client);
        self.name = reporter.resolutions.name(self.client.ip(), self.server.ip(), packet.time);
        self.meter = Default::default();
    }

    fn believe(&mut self, claim: &Claim, packet: &Packet<'_>, reporter: &mut Reporter) {
        self.meter.has_body |= claim.has_body;
        // Joined midway, the peer may be a proxy. A later request only reuses the connection.
        let saw_start = !std::mem::take(&mut self.is_midstream);
        let is_first = !std::mem::replace(&mut self.has_claimed, true) && saw_start;
        let Some(host) = reporter.claimed_host(claim) else { return self.settle(reporter) };
        let (port, dialled) = match (claim.port, self.tunnel) {
            (Some(port), _) => (Some(port), None),
            (None, Tunnel::ToName) => return,
            (None, Tunnel::ToAddress(target)) => (self.target_port, Some(target)),
            (None, Tunnel::None) => (None, is_first.then_some(self.server.ip())),
        };
        let mut name = (host, claim.by);
        let mut may_be_named_inside = false;
        if claim.port.is_some() {
            // A metadata service answers to any name, so none may stand in for its address.
            let address =
                name.0.address().filter(|address| !sigilo_core::metadata::is_address(*address));
            let tunnel = match address {
                _ if !claim.is_tunnel => Tunnel::None,
                Some(address) => Tunnel::ToAddress(address),
                None => Tunnel::ToName,
            };
            if matches!(self.tunnel, Tunnel::ToAddress(_))
                && (self.tunnel, self.target_port) != (tunnel, port)
            {
                self.settle(reporter);
            }
            self.tunnel = tunnel;
            if let Tunnel::ToAddress(target) = tunnel {
                let resolved = reporter.resolutions.name(self.client.ip(), target, packet.time);
                name = resolved.unwrap_or(name);
                may_be_named_inside = !self.is_reported;
            }
        }
        let is_same = self.name.as_ref().is_some_and(|(known, _)| *known == name.0);
        if self.is_reported && is_same && self.target_port == port {
            return;
        }
        let time = if self.is_reported { packet.time } else { self.started };
        let contradicted = dialled.filter(|&address| {
            let ends = (self.client.ip(), address);
            reporter.resolutions.contradict(&name.0, ends, time, claim.may_be_outer)
        });
        self.unconfirmed = dialled.filter(|&address| {
            contradicted.is_none()
                && !reporter.resolutions.was_given(&name.0, address)
                && reporter.earlier_name((self.client, self.server)) != Some(&name.0)
        });
        (self.name, self.target_port) = (Some(name), port);
        if self.trail.is_empty() {
            self.trail.add(packet);
        }
        if !may_be_named_inside {
            self.report(time, contradicted, reporter);
        }
    }
}
