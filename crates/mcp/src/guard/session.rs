//! One client's conversation with the server.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;

use super::{Guard, Packet, Side, Tag};
use crate::jsonrpc::{self, Id, Json, Kind, Message};

#[derive(Debug)]
pub struct Session {
    has_ended: [bool; 2],
}

impl Session {
    pub fn new(_: Arc<Guard>) -> Self {
        Self { has_ended: [false; 2] }
    }

    pub fn receive(&mut self, from: Side, bytes: Bytes, tag: Tag, _: Instant) -> Vec<Packet> {
        let Ok(json) = Json::parse(&bytes) else { return Vec::new() };
        let parts = json.elements().map_or_else(|| vec![json], Iterator::collect);
        let kinds = parts.into_iter().flat_map(Message::of).map(|message| message.kind).collect();
        vec![Packet { to: from.other(), bytes, kinds, tag, about: None }]
    }

    pub fn tick(&mut self, _: Instant) -> Vec<Packet> {
        Vec::new()
    }

    pub fn fail(&mut self, side: Side, id: &Id, reason: &str) -> Vec<Packet> {
        let bytes = jsonrpc::error(Some(id), jsonrpc::INTERNAL_ERROR, reason);
        let kinds = vec![Kind::Response { id: Some(id.clone()) }];
        vec![Packet { to: side.other(), bytes, kinds, tag: None, about: None }]
    }

    pub fn end(&mut self, side: Side) -> Vec<Packet> {
        self.has_ended[side as usize] = true;
        Vec::new()
    }

    /// Whether nothing more will be sent to `side`.
    pub fn is_done_with(&self, side: Side) -> bool {
        self.has_ended[side.other() as usize] || self.has_ended[Side::Server as usize]
    }
}
