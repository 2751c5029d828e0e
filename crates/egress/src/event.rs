//! What the monitor reports. Field names are those of `sigilo watch --json`.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::ops::Not;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use sigilo_core::event::NamedBy;
use sigilo_core::metadata;

use crate::agents::Sends;
use crate::{
    Attribution, Digest, Endpoint, Entry, Evidence, Host, Novel, Owner, Role, Service, Severity,
    Term, Transport, Usage,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Connection(Contact),
    Lookup(Contact),
    Novel(Novel),
    Digest(Digest),
    /// The entry is new to the monitor's baseline; storing it is up to the caller.
    Learned(Entry, Timestamp),
    /// The owner began or ceased to learn.
    Learning(Owner, Term),
    Usage(Usage),
    Unwatched(Unwatched),
}

/// A server that runs in a container, whose connections cannot be traced to the agent, or an agent with a daemon.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Unwatched {
    #[serde(flatten)]
    pub owner: Owner,
    /// The pid of a process outside the watch that may do the agent's work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub daemon: Option<u32>,
}

/// One connection or lookup.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Contact {
    pub time: Timestamp,
    pub host: Option<Host>,
    pub port: u16,
    pub transport: Transport,
    /// The peer on the wire: the resolver for a lookup, the proxy for a proxied request.
    pub ip: IpAddr,
    pub named_by: Option<NamedBy>,
    /// Other names that DNS gave the same address, where `host` is only the latest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_hosts: Vec<Host>,
    #[serde(flatten)]
    pub owner: Owner,
    /// `None` where agents are told apart by address.
    #[serde(flatten)]
    pub process: Option<Arc<Attribution>>,
    pub source: SocketAddr,
    /// Made by someone who is not being watched, and so not judged.
    #[serde(skip_serializing_if = "Not::not")]
    pub inbound: bool,
    /// Open before the capture began: its name may have been missed and its direction is a guess.
    #[serde(skip_serializing_if = "Not::not")]
    pub midstream: bool,
    /// Unnamed because the capture kept too little of each packet.
    #[serde(skip_serializing_if = "Not::not")]
    pub clipped: bool,
    /// The address that the client gave this name to, where that is judged in the name's place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contradicted: Option<IpAddr>,
    /// The address that the client gave this name to, if no lookup gave it for this name or a related one.
    #[serde(skip)]
    pub unconfirmed: Option<IpAddr>,
    #[serde(skip)]
    pub evidence: Evidence,
}

impl Contact {
    /// An outbound TCP connection with no name or process, for a caller that sees no packets to fill in.
    pub fn new(time: Timestamp, owner: Owner, source: SocketAddr, peer: SocketAddr) -> Self {
        Self {
            time,
            host: None,
            port: peer.port(),
            transport: Transport::Tcp,
            ip: peer.ip(),
            named_by: None,
            other_hosts: Vec::new(),
            owner,
            process: None,
            source,
            inbound: false,
            midstream: false,
            clipped: false,
            contradicted: None,
            unconfirmed: None,
            evidence: Evidence::default(),
        }
    }

    /// The name where there is one, or else the address.
    pub fn endpoint(&self) -> Endpoint {
        let service = match self.named_by {
            Some(NamedBy::Lookup) => Service::Lookup,
            _ => Service::Port(Some(self.port), Some(self.transport)),
        };
        Endpoint { host: self.host.clone().unwrap_or_else(|| self.ip.into()), service }
    }

    /// Whether this is the agent's own traffic, and the agent is one that fetches web pages itself.
    pub fn is_browsing(&self) -> bool {
        self.owner.server.is_none() && self.process.as_ref().is_some_and(|process| process.browses)
    }

    pub(crate) fn sends(&self) -> Sends {
        self.process.as_ref().map_or(Sends::Unknown, |process| process.sends)
    }

    /// Whether it is a connection by one of an agent's commands to another machine.
    pub(crate) fn may_be_tool_upload(&self) -> bool {
        self.owner.role() == Role::Tool
            && self.named_by != Some(NamedBy::Lookup)
            && !crate::reason::is_loopback(self, &self.endpoint().host)
    }

    pub(crate) fn sponsor(&self) -> Option<&Owner> {
        self.process.as_ref()?.sponsor.as_ref()
    }

    /// What a baseline must cover to allow this.
    pub fn entry(&self) -> Entry {
        let mut endpoint = self.endpoint();
        endpoint.host = self.contradicted.map_or(endpoint.host, Host::from);
        // A metadata service answers to any name, so a familiar one must not excuse the visit.
        if endpoint.service != Service::Lookup && metadata::is_address(self.ip) {
            endpoint.host = self.ip.into();
        }
        Entry { owner: self.owner.clone(), endpoint }
    }
}

/// What a run saw, and what it could not see.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Summary {
    pub packets: u64,
    pub connections: u64,
    pub lookups: u64,
    pub novel: u64,
    /// The severity of the worst novel endpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub highest: Option<Severity>,
    pub learned: u64,
    /// Connections and lookups that were not judged, since no watched host made them.
    pub inbound: u64,
    /// Flows whose process was not found, and which were therefore not judged.
    pub unattributed: u64,
    /// Where those went outside the baseline, if they may have been a watched command's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unchecked: Vec<Endpoint>,
    /// Packets that are not unicast TCP, UDP or pings, and fragments whose first never came.
    pub other: u64,
    pub malformed: u64,
    /// Packets and connections whose destination was lost to the snap length.
    pub clipped: u64,
    /// Open flows, or their half-read openings, given up to stay within the memory bounds.
    pub evicted: u64,
    /// Packets that the kernel discarded before they could be read.
    pub dropped: u64,
    /// Lost notices of who started whom. A detached process may then have gone unwatched.
    pub lost_forks: u64,
    /// Packets that could not be decoded, by link type.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unsupported: BTreeMap<u16, u64>,
}

/// A damaged capture can hold any time at all.
pub(crate) fn timestamp(time: Duration) -> Timestamp {
    Timestamp::UNIX_EPOCH.checked_add(time).unwrap_or(Timestamp::MAX)
}
