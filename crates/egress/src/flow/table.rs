//! The bounded map of flows.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::net::{IpAddr, SocketAddr};

use foldhash::HashMap;

use super::Flow;
use crate::Transport;
use crate::packet::Packet;

/// The same for both directions of a flow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Key {
    addresses: [u128; 2],
    ports: [u16; 2],
    transport: Transport,
}

impl Key {
    pub fn of(packet: &Packet<'_>) -> Self {
        Self::between(packet.source, packet.destination, packet.transport)
    }

    #[inline]
    pub fn between(source: SocketAddr, destination: SocketAddr, transport: Transport) -> Self {
        let end = |socket: SocketAddr| match socket.ip() {
            IpAddr::V4(address) => (address.to_ipv6_mapped().to_bits(), socket.port()),
            IpAddr::V6(address) => (address.to_bits(), socket.port()),
        };
        let (from, to) = (end(source), end(destination));
        // Only requests are read of a ping, so each direction is a flow of its own.
        let (low, high) =
            if from < to || transport == Transport::Icmp { (from, to) } else { (to, from) };
        Self { addresses: [low.0, high.0], ports: [low.1, high.1], transport }
    }
}

impl Hash for Key {
    /// Whole words hash faster than the slices that a derived implementation would write.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u128(self.addresses[0]);
        hasher.write_u128(self.addresses[1]);
        hasher.write_u32(u32::from(self.ports[0]) << 16 | u32::from(self.ports[1]));
    }
}

pub(super) struct Table {
    /// Boxed, since most of a map's slots are empty and a flow is large.
    flows: HashMap<Key, Box<Flow>>,
    capacity: usize,
    inserted: u64,
}

impl Table {
    pub fn new(capacity: usize) -> Self {
        Self { flows: HashMap::default(), capacity, inserted: 0 }
    }

    pub fn len(&self) -> usize {
        self.flows.len()
    }

    pub fn get(&self, key: &Key) -> Option<&Flow> {
        self.flows.get(key).map(Box::as_ref)
    }

    pub fn get_mut(&mut self, key: &Key) -> Option<&mut Flow> {
        self.flows.get_mut(key).map(Box::as_mut)
    }

    /// Hands over the flow that had this key, or those that were removed to make room.
    pub fn insert(&mut self, key: Key, mut flow: Flow, mut displaced: impl FnMut(&mut Flow)) {
        self.inserted += 1;
        flow.serial = self.inserted;
        if let Some(mut replaced) = self.flows.insert(key, Box::new(flow)) {
            return displaced(&mut replaced);
        }
        if self.len() > self.capacity {
            self.evict(displaced);
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&mut Flow) -> bool) {
        self.flows.retain(|_, flow| keep(flow));
    }

    /// Removes an eighth at a time, so that a flood does not cost a scan for every packet. The
    /// newest eighth is spared, since it has had no time to show its worth.
    fn evict(&mut self, mut displaced: impl FnMut(&mut Flow)) {
        let batch = self.capacity.div_ceil(8);
        let older =
            self.flows.iter().filter(|(_, flow)| self.inserted - flow.serial >= batch as u64);
        // Among flows of equal worth the oldest goes first, whatever the map's order.
        let mut ranked: Vec<_> =
            older.map(|(key, flow)| ((flow.worth(), flow.serial), *key)).collect();
        let (least, ..) = ranked.select_nth_unstable_by_key(batch, |(rank, _)| *rank);
        least.sort_unstable_by_key(|(rank, _)| *rank);
        for (_, key) in least {
            if let Some(mut flow) = self.flows.remove(key) {
                displaced(&mut flow);
            }
        }
    }
}

impl fmt::Debug for Table {
    /// Flows hold payload.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Table").field("len", &self.len()).finish_non_exhaustive()
    }
}
