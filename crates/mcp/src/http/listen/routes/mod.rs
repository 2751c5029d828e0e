//! The HTTP replies that are open in one session.

mod delivery;
mod relay;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use hyper::HeaderMap;
use tokio::sync::mpsc::{self, Receiver, Sender, WeakSender};

use crate::http::outline::{self, Outline};
use crate::http::sse::Mark;
use crate::http::{Head, MOST_OPEN, Order, Ticket, credentials};
use crate::jsonrpc::Id;
pub use delivery::ToClient;
pub use relay::{Leg, Relayed};

/// Of messages that wait for a stream, or in one.
const MOST_WAITING: usize = 32;
/// How long the id of an abandoned request stays taken, so that a late answer cannot reach another client.
const QUARANTINE: Duration = Duration::from_secs(15 * 60);

/// The tag of a client's message.
#[derive(Debug)]
pub struct Posted {
    pub ticket: Ticket,
    pub headers: HeaderMap,
    /// A notification has been dealt with once this is dropped, unless it was forwarded.
    pub _reply: Sender<Piece>,
}

#[derive(Debug)]
pub enum Piece {
    Head(Head),
    Message { data: Bytes, mark: Mark, is_last: bool },
    End,
}

/// Those of one session.
#[derive(Debug)]
pub struct Routes {
    /// Several clients take turns in it, so none gets a message that is not known to be its own.
    is_shared: bool,
    orders: OnceLock<WeakSender<Order>>,
    table: Mutex<Table>,
}

#[derive(Debug, Default)]
struct Table {
    replies: BTreeMap<Ticket, Reply>,
    next: Ticket,
    abandoned: VecDeque<(Id, Ticket, Instant)>,
    backlog: VecDeque<Bytes>,
    credentials: HeaderMap,
    last_used: Option<Instant>,
    is_closed: bool,
}

#[derive(Debug)]
struct Reply {
    pieces: WeakSender<Piece>,
    /// Keeps it open: it has requests, is a stream, or awaits a remote server's word.
    hold: Option<Sender<Piece>>,
    unanswered: Vec<Id>,
    progress: Vec<Id>,
    credentials: HeaderMap,
    is_listening: bool,
    is_forwarded: bool,
}

#[derive(Debug, PartialEq)]
pub enum Refusal {
    IdInUse,
    Full,
}

impl Routes {
    pub fn new(is_shared: bool) -> Self {
        let table = Table { last_used: Some(Instant::now()), ..Table::default() };
        Self { is_shared, orders: OnceLock::new(), table: Mutex::new(table) }
    }

    /// Makes room for the reply to a POST of these messages, or to a GET if there are none.
    pub fn open(
        &self,
        outlines: &[Outline],
        headers: HeaderMap,
    ) -> Result<(Posted, Receiver<Piece>), Refusal> {
        let unanswered = outline::request_ids(outlines);
        let requests = outlines.iter().filter(|outline| outline.request_id().is_some());
        let progress: Vec<_> = requests.filter_map(|outline| outline.progress.clone()).collect();
        let is_listening = outlines.is_empty();
        let mut table = self.table();
        table.abandoned.retain(|(.., since)| since.elapsed() < QUARANTINE);
        let is_taken = table.abandoned.iter().any(|(id, ..)| unanswered.contains(id))
            || table.replies.values().any(|reply| {
                reply.unanswered.iter().any(|id| unanswered.contains(id))
                    || (self.is_shared
                        && reply.progress.iter().any(|token| progress.contains(token)))
            });
        let is_long = is_listening || !unanswered.is_empty();
        let most = if is_long { MOST_OPEN } else { 2 * MOST_OPEN };
        match (is_taken, table.is_closed || table.replies.len() + table.abandoned.len() >= most) {
            (true, _) => return Err(Refusal::IdInUse),
            (_, true) => return Err(Refusal::Full),
            _ => {}
        }
        let (sender, pieces) = mpsc::channel(MOST_WAITING + 1);
        for data in if is_listening { std::mem::take(&mut table.backlog) } else { VecDeque::new() }
        {
            let _ = sender.try_send(Piece::Message { data, mark: Mark::default(), is_last: false });
        }
        table.credentials = credentials(&headers);
        let reply = Reply {
            pieces: sender.downgrade(),
            hold: is_long.then(|| sender.clone()),
            unanswered,
            progress,
            credentials: table.credentials.clone(),
            is_listening,
            is_forwarded: is_listening,
        };
        table.next += 1;
        let ticket = table.next;
        table.replies.insert(ticket, reply);
        Ok((Posted { ticket, headers, _reply: sender }, pieces))
    }

    /// Forgets a reply. Returns the requests that it leaves unanswered, or `None` if nothing was still to come.
    pub fn release(&self, ticket: Ticket) -> Option<Vec<Id>> {
        let mut table = self.table();
        table.last_used = Some(Instant::now());
        let reply = table.replies.remove(&ticket)?;
        if self.is_shared {
            table
                .abandoned
                .extend(reply.unanswered.iter().map(|id| (id.clone(), ticket, Instant::now())));
        }
        (reply.is_listening || !reply.unanswered.is_empty()).then_some(reply.unanswered)
    }

    /// The client has withdrawn a request, so no answer will end its reply.
    pub fn cancel(&self, id: &Id) {
        let mut table = self.table();
        let reply =
            table.replies.values_mut().find(|reply| reply.unanswered == std::slice::from_ref(id));
        if let Some(pieces) = reply.and_then(|reply| reply.hold.take()) {
            let _ = pieces.try_send(Piece::End);
        }
    }

    pub fn close(&self) {
        let mut table = self.table();
        table.is_closed = true;
        for pieces in
            std::mem::take(&mut table.replies).into_values().filter_map(|reply| reply.hold)
        {
            let _ = pieces.try_send(Piece::End);
        }
    }

    pub fn is_closed(&self) -> bool {
        self.table().is_closed
    }

    /// `None` while a reply is open.
    pub fn idle_time(&self) -> Option<Duration> {
        let table = self.table();
        table.last_used.filter(|_| table.replies.is_empty()).map(|since| since.elapsed())
    }

    /// `None` unless the server is remote.
    pub fn orders(&self) -> Option<Sender<Order>> {
        self.orders.get()?.upgrade()
    }

    fn send(&self, ticket: Ticket, piece: Piece) {
        let pieces = self.table().replies.get(&ticket).and_then(|reply| reply.pieces.upgrade());
        // A client that has hung up misses it.
        let _ = pieces.map(|pieces| pieces.blocking_send(piece));
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
