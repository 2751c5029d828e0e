//! The packets of flows whose socket may yet be announced.

use std::collections::VecDeque;
use std::time::Duration;

use foldhash::HashMap;

use crate::flow::Key;
use crate::packet::Packet;

const MOST_FLOWS: usize = 7_000;
const MOST_BYTES: usize = 8 << 20;
const MOST_PACKETS_OF_A_FLOW: usize = 64;

#[derive(Default)]
pub(super) struct Holds {
    flows: HashMap<Key, Vec<Held>>,
    /// When each hold began, oldest first. One that has ended stays until it comes up.
    order: VecDeque<(Duration, Key)>,
    bytes: usize,
}

pub(super) struct Held {
    bare: Packet<'static>,
    /// Its two headers, then its payload.
    parts: [Box<[u8]>; 3],
}

impl Holds {
    pub fn has(&self, key: &Key) -> bool {
        self.flows.contains_key(key)
    }

    /// Returns whether the flow can wait for more.
    pub fn push(&mut self, key: Key, packet: &Packet<'_>) -> bool {
        let packets = self.flows.entry(key).or_insert_with(|| {
            self.order.push_back((packet.time, key));
            Vec::new()
        });
        let held = Held::of(packet);
        self.bytes += held.size();
        packets.push(held);
        packets.len() < MOST_PACKETS_OF_A_FLOW
    }

    pub fn take(&mut self, key: &Key) -> Vec<Held> {
        let packets = self.flows.remove(key).unwrap_or_default();
        self.bytes -= packets.iter().map(Held::size).sum::<usize>();
        packets
    }

    /// The oldest flow, if it began by `time` or there are too many.
    pub fn due(&mut self, time: Duration) -> Option<Key> {
        loop {
            let &(began, key) = self.order.front()?;
            if began > time && self.order.len() <= MOST_FLOWS && self.bytes <= MOST_BYTES {
                return None;
            }
            self.order.pop_front();
            if self.flows.get(&key).is_some_and(|packets| packets[0].bare.time == began) {
                return Some(key);
            }
        }
    }
}

impl Held {
    pub fn packet(&self) -> Packet<'_> {
        let [ip, transport, payload] = &self.parts;
        Packet { headers: [ip, transport], payload, ..self.bare }
    }

    fn of(packet: &Packet<'_>) -> Self {
        let Packet { time, source, destination, transport, tcp, length, clipped, .. } = *packet;
        let (headers, payload) = Default::default();
        let bare =
            Packet { time, source, destination, transport, tcp, length, clipped, headers, payload };
        Self { bare, parts: [packet.headers[0], packet.headers[1], packet.payload].map(Box::from) }
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.parts.iter().map(|part| part.len()).sum::<usize>()
    }
}
