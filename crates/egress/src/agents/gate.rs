//! Lets through the packets of watched processes, each with its sender, and no others.

use std::fmt;
use std::hash::BuildHasher;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use foldhash::fast::FixedState;

use super::holds::{Held, Holds};
use super::sockets::{Socket, Sockets};
use super::{Family, Sender};
use crate::AttributedBy;
use crate::flow::{Key, Reporter, Tracker};
use crate::naming::dns;
use crate::packet::Packet;
use crate::process::Opened;
use crate::recent::Recent;
use crate::{Scope, Transport};

/// How long a flow waits for its socket to be announced.
const WAIT: Duration = Duration::from_secs(1);
/// A socket announced this shortly before a packet is believed without that wait.
const AT_ONCE: Duration = Duration::from_millis(20);
/// Finding the next hop can hold a first packet back this long.
const LONGEST_DELAY: Duration = Duration::from_secs(3);
/// After this, the ports of a socket that was only looked up may be another's.
const UDP_PAUSE: Duration = Duration::from_secs(1);
const UDP_IDLE: Duration = Duration::from_secs(180);

pub(crate) struct Gate {
    pub family: Family,
    sockets: Sockets,
    holds: Holds,
    /// Apart, so that the rest of a busy machine cannot push out the agents' flows.
    watched: Recent<Key, Track>,
    others: Recent<Key, Track>,
    /// By what address translation leaves alone, where and when each flow began.
    beginnings: Recent<u64, (IpAddr, Duration)>,
}

struct Track {
    /// `None` if only the flow's middle was seen, and no socket.
    client: Option<SocketAddr>,
    first_byte: Option<u32>,
    last_seen: Duration,
    /// `None` if no socket was found.
    method: Option<AttributedBy>,
    sender: Option<Arc<Sender>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Patience {
    MayWait,
    /// `is_last`: no later connection between these ports was seen.
    Spent {
        is_last: bool,
    },
}

/// Where admitted packets go.
type Onward<'a> = (&'a mut Tracker, &'a mut Reporter);

impl Gate {
    pub fn new(family: Family) -> Self {
        Self {
            family,
            sockets: Sockets::new(),
            holds: Holds::default(),
            watched: Recent::new(28_000),
            others: Recent::new(28_000),
            beginnings: Recent::new(7_000),
        }
    }

    pub fn attribute(&mut self, opened: &Opened, onward: &mut Onward<'_>) {
        self.sockets.add(opened, self.family.sender(opened));
        let key = Key::between(opened.source, opened.destination, opened.transport);
        self.replay(key, Patience::MayWait, onward);
    }

    pub fn observe(&mut self, packet: &Packet<'_>, onward: &mut Onward<'_>) {
        let key = Key::of(packet);
        if !self.admit(key, packet, Patience::MayWait, onward) && is_answer(packet) {
            onward.1.overhear(packet);
        }
        self.give_up_on(Duration::ZERO, onward);
    }

    pub fn sweep(&mut self, now: Duration, onward: &mut Onward<'_>) {
        self.give_up_on(now.saturating_sub(WAIT), onward);
    }

    fn give_up_on(&mut self, began: Duration, onward: &mut Onward<'_>) {
        while let Some(key) = self.holds.due(began) {
            self.replay(key, Patience::Spent { is_last: true }, onward);
        }
    }

    fn replay(&mut self, key: Key, mut patience: Patience, onward: &mut Onward<'_>) {
        let held = self.holds.take(&key);
        if let (Patience::Spent { is_last }, Some(first)) = (&mut patience, held.first()) {
            let mut openings = held.iter().filter_map(|held| first_byte(&held.packet()));
            *is_last = openings.all(|other| Some(other) == first_byte(&first.packet()));
        }
        for packet in held.iter().map(Held::packet) {
            self.admit(key, &packet, std::mem::replace(&mut patience, Patience::MayWait), onward);
        }
    }

    /// Returns whether the packet was passed on.
    fn admit(
        &mut self,
        key: Key,
        packet: &Packet<'_>,
        patience: Patience,
        onward: &mut Onward<'_>,
    ) -> bool {
        if self.holds.has(&key) {
            return self.hold(key, packet, onward);
        }
        let known = self.watched.remove(&key).or_else(|| self.others.remove(&key));
        // These tables forget by age alone, while the tracker keeps an idle connection.
        let known = known.or_else(|| Some(Track::resumed(onward.0.owner_of(&key)?, packet)));
        let known = known.filter(|track| track.goes_on_with(packet));
        let may_be_client = !is_answer(packet)
            && known
                .as_ref()
                .and_then(|track| track.client)
                .is_none_or(|client| client == packet.source);
        let socket = may_be_client.then(|| self.claim(packet, known.is_some(), patience)).flatten();
        let is_new = known.is_none();
        let mut track = match (socket, known) {
            (Some(Socket { method, sender, .. }), known) => Track {
                client: Some(packet.source),
                first_byte: known.map_or(first_byte(packet), |track| track.first_byte),
                last_seen: packet.time,
                method: Some(method),
                sender,
            },
            (None, Some(track)) => track,
            (None, None) if !begins_a_flow(packet) => return false,
            (None, None) if patience == Patience::MayWait => return self.hold(key, packet, onward),
            (None, None) => Track::unowned(packet),
        };
        if is_new && !self.is_copy(packet) && track.method.is_none() {
            onward.1.unattributed(packet);
        }
        track.last_seen = packet.time;
        let is_watched = track.sender.is_some();
        // A command must not pass for clean because its socket was not found.
        let may_be_commands =
            track.method.is_none() && matches!(onward.1.vantage.scope, Scope::Command { .. });
        if is_watched || may_be_commands {
            onward.1.speak_for(&track.sender);
            onward.0.observe(packet, onward.1);
        }
        if is_watched { &mut self.watched } else { &mut self.others }.insert(key, track);
        is_watched || may_be_commands
    }

    fn hold(&mut self, key: Key, packet: &Packet<'_>, onward: &mut Onward<'_>) -> bool {
        if !self.holds.push(key, packet) {
            self.replay(key, Patience::Spent { is_last: true }, onward);
        }
        false
    }

    fn claim(&mut self, packet: &Packet<'_>, is_known: bool, patience: Patience) -> Option<Socket> {
        let (time, sockets) = (packet.time, &mut self.sockets);
        let before = |span| time.saturating_sub(span)..=time;
        let prompt = sockets.claim(packet, before(AT_ONCE));
        match patience {
            _ if prompt.is_some() || is_known => prompt,
            // A connection that was open at the start may be silent for hours.
            _ if packet.transport == Transport::Tcp
                && !packet.tcp.syn
                && patience == Patience::MayWait =>
            {
                sockets.claim(packet, before(Duration::MAX))
            }
            Patience::MayWait => None,
            Patience::Spent { is_last } => {
                let end = if is_last { time.saturating_add(WAIT) } else { time };
                sockets.claim(packet, time.saturating_sub(LONGEST_DELAY)..=end)
            }
        }
    }

    /// Whether this is a flow's first packet again, after a forwarder changed its source.
    fn is_copy(&mut self, packet: &Packet<'_>) -> bool {
        let unchanged = (packet.tcp.sequence, packet.destination.port(), packet.payload);
        let here = (packet.source.ip(), packet.time);
        let earlier = self.beginnings.insert(FixedState::default().hash_one(unchanged), here);
        earlier.is_some_and(|(source, time)| source != here.0 && time.abs_diff(here.1) <= AT_ONCE)
    }
}

impl Track {
    fn resumed((sender, first_byte): (Arc<Sender>, Option<u32>), packet: &Packet<'_>) -> Self {
        Self {
            client: Some(sender.source),
            first_byte,
            last_seen: packet.time,
            method: Some(sender.process.attributed_by),
            sender: Some(sender),
        }
    }

    fn unowned(packet: &Packet<'_>) -> Self {
        let is_clients = first_byte(packet).is_some() || packet.destination.port() == dns::PORT;
        Self {
            client: is_clients.then_some(packet.source),
            first_byte: first_byte(packet),
            last_seen: packet.time,
            method: None,
            sender: None,
        }
    }

    fn goes_on_with(&self, packet: &Packet<'_>) -> bool {
        match packet.transport {
            Transport::Tcp => first_byte(packet).is_none_or(|byte| Some(byte) == self.first_byte),
            Transport::Udp | Transport::Icmp => {
                let pause = packet.time.saturating_sub(self.last_seen);
                match self.method {
                    Some(AttributedBy::SockDiag) => {
                        pause < UDP_PAUSE || self.client != Some(packet.source)
                    }
                    Some(_) => true,
                    None => pause < UDP_IDLE,
                }
            }
        }
    }
}

/// Of a connection that this packet opens.
fn first_byte(packet: &Packet<'_>) -> Option<u32> {
    (packet.tcp.syn && !packet.tcp.ack).then_some(packet.tcp.sequence)
}

fn begins_a_flow(packet: &Packet<'_>) -> bool {
    match packet.transport {
        Transport::Tcp => first_byte(packet).is_some() || packet.has_data(),
        Transport::Udp | Transport::Icmp => !is_answer(packet),
    }
}

fn is_answer(packet: &Packet<'_>) -> bool {
    packet.transport == Transport::Udp
        && packet.source.port() == dns::PORT
        && dns::is_response(packet.payload)
}

impl fmt::Debug for Gate {
    /// It holds payload.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Gate").finish_non_exhaustive()
    }
}
