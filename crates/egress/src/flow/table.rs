//! The bounded map of flows.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::net::{IpAddr, SocketAddr};

use dashmap::DashMap;
use dashmap::mapref::one::RefMut;
use foldhash::fast::RandomState;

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
        let (low, high) = if from < to { (from, to) } else { (to, from) };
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
    flows: DashMap<Key, Box<Flow>, RandomState>,
    /// Counted here because the map would lock every shard to say.
    len: usize,
    capacity: usize,
}

impl Table {
    pub fn new(capacity: usize) -> Self {
        let flows = DashMap::with_hasher_and_shard_amount(RandomState::default(), 4);
        Self { flows, len: 0, capacity }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn get(&self, key: &Key) -> Option<RefMut<'_, Key, Box<Flow>>> {
        self.flows.get_mut(key)
    }

    /// Returns the flow that had this key, or those that were removed to make room.
    pub fn insert(&mut self, key: Key, flow: Flow) -> Vec<Flow> {
        if let Some(replaced) = self.flows.insert(key, Box::new(flow)) {
            return vec![*replaced];
        }
        self.len += 1;
        if self.len > self.capacity { self.evict(key) } else { Vec::new() }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&mut Flow) -> bool) {
        self.flows.retain(|_, flow| keep(flow));
        self.len = self.flows.len();
    }

    /// Removes an eighth at a time, so that a flood does not cost a scan for every packet.
    fn evict(&mut self, spared: Key) -> Vec<Flow> {
        let others = self.flows.iter().filter(|flow| *flow.key() != spared);
        let mut ranked: Vec<_> = others.map(|flow| (flow.worth(), *flow.key())).collect();
        ranked.sort_unstable_by_key(|(worth, _)| *worth);
        ranked.truncate(self.capacity.div_ceil(8));
        self.len -= ranked.len();
        ranked.iter().filter_map(|(_, key)| self.flows.remove(key)).map(|(_, flow)| *flow).collect()
    }
}

impl fmt::Debug for Table {
    /// Flows hold payload.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Table").field("len", &self.len).finish_non_exhaustive()
    }
}
