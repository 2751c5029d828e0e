//! Groups packets into flows, and reports each flow once its name is settled.

mod claims;
mod meter;
mod reporter;
mod state;
mod table;

use std::time::Duration;

pub(crate) use reporter::{Reporter, Sighting};
use state::Flow;
pub(crate) use table::Key;
use table::Table;

use crate::Transport;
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
        if let Some(mut flow) = self.table.get(&key)
            && !flow.is_replaced_by(packet)
            && reporter.speaks_for(&flow.sender)
        {
            return advance(&mut flow, packet, &mut self.held_bytes, reporter);
        }
        let Some(mut flow) = Flow::open(packet, reporter) else { return };
        advance(&mut flow, packet, &mut self.held_bytes, reporter);
        for mut displaced in self.table.insert(key, flow) {
            let was_reused = displaced.has_ends_of(packet);
            reporter.summary.evicted += u64::from(!was_reused && !displaced.is_closed());
            self.held_bytes -= displaced.held();
            reporter.speak_for(&displaced.sender);
            displaced.settle(reporter);
            displaced.hand_in(reporter);
        }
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

/// False for anything on the DNS port that is not DNS: that is a flow like any other.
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
        }
        None if packet.clipped => reporter.summary.clipped += 1,
        // A refusal need not repeat the question.
        _ => return is_response && resolver.port() == dns::PORT,
    }
    true
}
