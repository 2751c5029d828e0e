//! What a session hands to the transports.

use std::any::Any;
use std::sync::Arc;

use bytes::Bytes;

use crate::jsonrpc::{Id, Kind};

/// Whatever a transport wants kept with a message, such as its HTTP headers. The guard never looks inside.
pub type Tag = Option<Arc<dyn Any + Send + Sync>>;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Side {
    Client,
    Server,
}

/// One message or batch, with no line end.
#[derive(Clone, Debug)]
pub struct Packet {
    pub to: Side,
    pub bytes: Bytes,
    /// One for each message in it.
    pub kinds: Vec<Kind>,
    /// What came with it, however long it was held. The guard's own messages have none.
    pub tag: Tag,
    /// The client's request that made the guard send this request or notification of its own.
    pub about: Option<Id>,
}

impl Side {
    pub fn other(self) -> Self {
        if self == Self::Client { Self::Server } else { Self::Client }
    }
}

impl Packet {
    /// The requests that it answers.
    pub fn answers(&self) -> impl Iterator<Item = &Id> {
        self.kinds.iter().filter_map(|kind| match kind {
            Kind::Response { id } => id.as_ref(),
            _ => None,
        })
    }

    /// The requests that it makes.
    pub fn asks(&self) -> impl Iterator<Item = &Id> {
        self.kinds.iter().filter_map(Kind::request_id)
    }
}
