//! What a remote server's side does with the open replies.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use hyper::{HeaderMap, StatusCode};
use tokio::sync::mpsc::WeakSender;

use super::{Piece, Routes, Table};
use crate::http::sse::Mark;
use crate::http::{Head, Order, Ticket};
use crate::jsonrpc::Id;

/// The tag of a remote server's message.
#[derive(Debug)]
pub struct Relayed {
    pub leg: Arc<Leg>,
    pub mark: Mark,
}

/// A server's reply, alive for as long as any of its messages is still with the guard.
#[derive(Debug)]
pub struct Leg {
    routes: Arc<Routes>,
    pub(super) ticket: Ticket,
    closes: AtomicBool,
}

/// What sends a piece blocks while the client is slow to read.
impl Routes {
    pub fn relay_to(&self, orders: WeakSender<Order>) {
        self.orders.get_or_init(|| orders);
    }

    pub fn note_forwarded(&self, ticket: Ticket) {
        if let Some(reply) = self.table().replies.get_mut(&ticket) {
            (reply.is_forwarded, reply.hold) = (true, reply.pieces.upgrade());
        }
    }

    /// Those of the request `about`, or else the latest.
    pub fn credentials(&self, about: Option<&Id>) -> HeaderMap {
        let table = self.table();
        let reply = about.and_then(|id| table.replies.get(&table.asking(id)?));
        reply.map_or(&table.credentials, |reply| &reply.credentials).clone()
    }

    /// Without a ticket it is the reply to the guard's own request. If that says to sign in or to start again, so must
    /// the replies to the requests that the guard is holding.
    pub fn begin(&self, ticket: Option<Ticket>, head: Head) {
        let is_for_all = matches!(head.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
            || (head.status == StatusCode::NOT_FOUND && !self.is_shared);
        let held = |table: &Table| -> Vec<_> {
            let held = table.replies.iter().filter(|(_, reply)| is_for_all && !reply.is_forwarded);
            held.map(|(ticket, _)| *ticket).collect()
        };
        for ticket in ticket.map_or_else(|| held(&self.table()), |ticket| vec![ticket]) {
            self.send(ticket, Piece::Head(head.clone()));
        }
    }

    /// Nothing more can come for an abandoned reply, so its ids are free again.
    pub fn forget(&self, ticket: Ticket) {
        self.table().abandoned.retain(|(_, abandoned, _)| *abandoned != ticket);
    }

    pub fn mark(&self, ticket: Ticket, mark: Mark) {
        self.send(ticket, Piece::Message { data: Bytes::new(), mark, is_last: false });
    }

    /// Ends a reply that has no request to answer.
    pub fn refuse(&self, ticket: Ticket, error: Bytes) {
        self.send(ticket, Piece::Message { data: error, mark: Mark::default(), is_last: true });
    }
}

impl Leg {
    pub fn new(routes: &Arc<Routes>, ticket: Ticket) -> Arc<Self> {
        Arc::new(Self { routes: Arc::clone(routes), ticket, closes: AtomicBool::new(false) })
    }

    pub fn close_when_dropped(&self) {
        self.closes.store(true, Ordering::Relaxed);
    }
}

impl Drop for Leg {
    /// The reply ends once its senders are gone and its pieces are read.
    fn drop(&mut self) {
        if *self.closes.get_mut() {
            let reply = self.routes.table().replies.remove(&self.ticket);
            let _ = reply.and_then(|reply| reply.hold).map(|pieces| pieces.try_send(Piece::End));
        }
    }
}
