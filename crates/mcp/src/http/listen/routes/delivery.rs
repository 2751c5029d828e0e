//! Finds, for each message to a client, the HTTP reply that it belongs in.

use std::io;
use std::sync::Arc;

use bytes::Bytes;

use super::{MOST_WAITING, Piece, Relayed, Reply, Routes, Table};
use crate::guard::{Outlet, Packet};
use crate::http::Ticket;
use crate::http::outline::Outline;
use crate::jsonrpc::{Id, Kind};

const MOST_WAITING_BYTES: usize = 1 << 20;

pub struct ToClient(pub Arc<Routes>);

impl Table {
    pub(super) fn asking(&self, id: &Id) -> Option<Ticket> {
        self.newest(|reply| reply.unanswered.contains(id))
    }

    fn newest(&self, fits: impl Fn(&Reply) -> bool) -> Option<Ticket> {
        let mut open = self.replies.iter().rev().filter(|(_, reply)| reply.hold.is_some());
        open.find(|(_, reply)| fits(reply)).map(|(ticket, _)| *ticket)
    }

    /// Returns the reply that the packet answers, and whether that is all of it.
    fn settle(&mut self, packet: &Packet) -> Option<(Ticket, bool)> {
        let mut settled = None;
        for id in packet.answers() {
            self.abandoned.retain(|(abandoned, ..)| abandoned != id);
            let id = Some(id.clone()).filter(|id| self.asking(id).is_some()).or_else(|| id.twin());
            let Some((ticket, id)) = id.and_then(|id| Some((self.asking(&id)?, id))) else {
                continue;
            };
            let reply = self.replies.get_mut(&ticket)?;
            reply.unanswered.retain(|unanswered| *unanswered != id);
            settled = Some((ticket, reply.unanswered.is_empty()));
        }
        settled
    }

    /// For a message that came on no stream of its own, as all of a command's do.
    fn guess(&self, bytes: &[u8], is_shared: bool) -> Option<Ticket> {
        let outline = Outline::all(bytes).ok()?.pop()?;
        let asking = || self.newest(|reply| !reply.unanswered.is_empty());
        let listening = || self.newest(|reply| reply.is_listening);
        match &outline {
            Outline { subscription: Some(id), .. } => self.asking(id),
            Outline { progress: Some(token), kind: Kind::Notification { .. }, .. } => {
                self.newest(|reply| reply.progress.contains(token)).or_else(listening)
            }
            _ if is_shared => asking().filter(|_| self.replies.len() == 1),
            _ if outline.request_id().is_some() || outline.is("notifications/message") => {
                asking().or_else(listening)
            }
            _ => listening(),
        }
    }
}

impl Outlet for ToClient {
    fn send(&self, packet: &Packet) -> io::Result<()> {
        let routes = &self.0;
        let relayed = packet.tag.as_ref().and_then(|tag| tag.downcast_ref::<Relayed>());
        let came_on = relayed.map(|relayed| relayed.leg.ticket);
        let is_answer = packet.kinds.iter().any(|kind| matches!(kind, Kind::Response { .. }));
        let mut table = routes.table();
        let route = table.settle(packet).or_else(|| {
            let ticket = (came_on.filter(|ticket| table.replies.contains_key(ticket)))
                .or_else(|| table.asking(packet.about.as_ref()?))
                .or_else(|| {
                    (!is_answer && came_on.is_none())
                        .then(|| table.guess(&packet.bytes, routes.is_shared))?
                });
            Some((ticket?, false))
        });
        let Some((ticket, is_last)) = route else {
            let bytes = table.backlog.iter().map(Bytes::len).sum::<usize>() + packet.bytes.len();
            if routes.is_shared
                || is_answer
                || table.backlog.len() >= MOST_WAITING
                || bytes > MOST_WAITING_BYTES
            {
                return Err(io::Error::other("the client has no stream open"));
            }
            if came_on.is_none() {
                table.backlog.push_back(packet.bytes.clone());
            }
            return Ok(());
        };
        drop(table);
        let mark = relayed.filter(|_| came_on == Some(ticket)).map(|relayed| relayed.mark.clone());
        routes.send(
            ticket,
            Piece::Message { data: packet.bytes.clone(), mark: mark.unwrap_or_default(), is_last },
        );
        Ok(())
    }

    fn close(&self) {
        self.0.close();
    }
}
