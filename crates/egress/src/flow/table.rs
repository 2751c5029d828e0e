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
    inserted: u64,
}

impl Table {
    pub fn new(capacity: usize) -> Self {
        let flows = DashMap::with_hasher_and_shard_amount(RandomState::default(), 4);
        Self { flows, len: 0, capacity, inserted: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn get(&self, key: &Key) -> Option<RefMut<'_, Key, Box<Flow>>> {
        self.flows.get_mut(key)
    }

    /// Hands over the flow that had this key, or those that were removed to make room.
    pub fn insert(&mut self, key: Key, mut flow: Flow, mut displaced: impl FnMut(&mut Flow)) {
        self.inserted += 1;
        flow.serial = self.inserted;
        if let Some(mut replaced) = self.flows.insert(key, Box::new(flow)) {
            return displaced(&mut replaced);
        }
        self.len += 1;
        if self.len > self.capacity {
            self.evict(displaced);
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&mut Flow) -> bool) {
        self.flows.retain(|_, flow| keep(flow));
        self.len = self.flows.len();
    }

    /// Removes an eighth at a time, so that a flood does not cost a scan for every packet. The
    /// newest eighth is spared, since it has had no time to show its worth.
    fn evict(&mut self, mut displaced: impl FnMut(&mut Flow)) {
        let batch = self.capacity.div_ceil(8);
        let (mut ranked, mut keys) = (Vec::with_capacity(self.len), Vec::with_capacity(self.len));
        // The map's iterator would count a reference for each flow.
        self.flows.retain(|key, flow| {
            if self.inserted - flow.serial >= batch as u64 {
                ranked.push((flow.worth(), keys.len()));
                keys.push(*key);
            }
            true
        });
        let (least, ..) = ranked.select_nth_unstable(batch);
        least.sort_unstable();
        self.len -= batch;
        let removed = least.iter().filter_map(|&(_, at)| self.flows.remove(&keys[at]));
        removed.for_each(|(_, mut flow)| displaced(&mut flow));
    }
}

impl fmt::Debug for Table {
    /// Flows hold payload.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Table").field("len", &self.len).finish_non_exhaustive()
    }
}
