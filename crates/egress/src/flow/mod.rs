//! Groups packets into flows, and reports each flow once its name is settled.

mod claims;
mod meter;
mod reporter;
mod state;
mod table;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use reporter::{Reporter, Sighting};
use state::Flow;
pub(crate) use table::Key;
use table::Table;

use crate::Transport;
use crate::agents::Sender;
use crate::naming::dns::{self, Message};
use crate::packet::Packet;

/// With the other tables full too, this keeps a flood under 50 MB.
const MOST_FLOWS: usize = 7_000;
/// For all the half-read hellos, requests and DNS messages together.
const MOST_HELD_BYTES: usize = 16 << 20;

#[derive(Debug)]
pub(crate) struct Tracker {
    table: Table,
    held_bytes: usize,
}

impl Tracker {
    pub fn new() -> Self {
        Self { table: Table::new(MOST_FLOWS), held_bytes: 0 }
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn observe(&mut self, packet: &Packet<'_>, reporter: &mut Reporter) {
        if packet.transport == Transport::Udp && read_as_dns(packet, reporter) {
            return;
        }
        let key = Key::of(packet);
        if let Some(flow) = self.table.get_mut(&key)
            && !flow.is_replaced_by(packet)
            && reporter.speaks_for(&flow.sender)
        {
            return advance(flow, packet, &mut self.held_bytes, reporter);
        }
        let Some(mut flow) = Flow::open(packet, reporter) else { return };
        advance(&mut flow, packet, &mut self.held_bytes, reporter);
        self.table.insert(key, flow, |displaced| {
            let was_reused = displaced.has_ends_of(packet);
            reporter.summary.evicted += u64::from(!was_reused && displaced.may_send());
            self.held_bytes -= displaced.held();
            reporter.speak_for(&displaced.sender);
            displaced.settle(reporter);
            displaced.hand_in(reporter);
        });
    }

    /// The sender of an open TCP connection, and the sequence number of its first byte.
    pub fn owner_of(&self, key: &Key) -> Option<(Arc<Sender>, Option<u32>)> {
        let flow = self.table.get(key).filter(|flow| flow.is_established())?;
        Some((flow.sender.clone()?, flow.first_byte))
    }

    /// Reports the flows that have gone `patience` without a name, and forgets the idle ones.
    pub fn sweep(&mut self, now: Duration, patience: Duration, reporter: &mut Reporter) {
        let first_new = reporter.sightings.len();
        self.table.retain(|flow| {
            let is_expired = flow.is_expired(now);
            if is_expired || flow.age(now) >= patience {
                reporter.speak_for(&flow.sender);
                flow.settle(reporter);
            }
            flow.hand_in(reporter);
            self.held_bytes -= if is_expired { flow.held() } else { 0 };
            !is_expired
        });
        // The table's order is random, and output should not be.
        reporter.sightings[first_new..].sort_by_key(Sighting::order);
    }
}

fn advance(flow: &mut Flow, packet: &Packet<'_>, held_bytes: &mut usize, reporter: &mut Reporter) {
    let elsewhere = *held_bytes - flow.held();
    flow.observe(packet, reporter);
    if elsewhere + flow.held() > MOST_HELD_BYTES {
        reporter.summary.evicted += 1;
        flow.stop_reading(reporter);
    }
    *held_bytes = elsewhere + flow.held();
}

/// False for anything on the DNS port that is not DNS, or is more than a question: that is a flow like any other.
fn read_as_dns(packet: &Packet<'_>, reporter: &mut Reporter) -> bool {
    let (from, to) = (packet.source, packet.destination);
    if from.port() != dns::PORT && to.port() != dns::PORT {
        return false;
    }
    let is_response = dns::is_response(packet.payload);
    let (client, resolver) = if is_response { (to, from) } else { (from, to) };
    match Message::parse(packet.payload) {
        Some(message) if resolver.port() == dns::PORT => {
            reporter.lookup(&message, (client, resolver), packet);
            let ends = (client.ip(), resolver.ip());
            return !reporter.resolutions.carries_data(&message, ends, packet.length as usize);
        }
        None if packet.clipped => reporter.summary.clipped += 1,
        // A refusal need not repeat the question.
        _ => return is_response && resolver.port() == dns::PORT,
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Vantage;
    use crate::synthetic::{ACK, QuicClient, Side, Traffic, client_hello};

    #[test]
    fn damaged_and_shuffled_packets_keep_the_tables_bounded_and_their_count_true() {
        let mut random = fastrand::Rng::with_seed(21);
        let mut tracker = Tracker { table: Table::new(40), held_bytes: 0 };
        let mut reporter = Reporter::new(Vantage::default(), Box::new(|name| name.into()));
        let (mut traffic, hello) = (Traffic::default(), client_hello("a.example"));
        let request = b"POST / HTTP/1.1\r\nHost: a.example\r\nContent-Length: 9\r\n\r\n";
        let mut most_held = 0;
        for _ in 0..400 {
            for (port, message) in [(443, &hello[..]), (80, request), (53, &hello)] {
                let mut session = traffic.connect("192.0.2.1", port);
                for part in message.chunks(random.usize(20..700)) {
                    traffic.segment(&mut session, Side::Client, ACK, part);
                }
            }
            let [client, server] = traffic.session("192.0.2.1", 443).ends;
            for initial in QuicClient::new(1, b"12345678").hello(&hello) {
                traffic.datagram(client, server, &initial);
            }
            random.shuffle(&mut traffic.packets);
            for (_, frame) in &mut traffic.packets {
                let at = random.usize(..4 * frame.len());
                frame.get_mut(at).into_iter().for_each(|byte| *byte = random.u8(..));
            }
            for packet in traffic.frames().filter_map(|frame| Packet::decode(&frame).ok()) {
                tracker.observe(&packet, &mut reporter);
            }
            traffic.packets.clear();
            let (counted, mut held) = (tracker.len(), 0);
            tracker.table.retain(|flow| {
                held += flow.held();
                true
            });
            assert_eq!((counted, tracker.held_bytes), (tracker.len(), held));
            assert!(counted <= 40);
            most_held = most_held.max(held);
        }
        tracker.sweep(Duration::MAX, Duration::ZERO, &mut reporter);
        assert!(most_held > 0 && (tracker.len(), tracker.held_bytes) == (0, 0));
    }
}
