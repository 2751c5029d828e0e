//! Finds, for each message to a client, the HTTP reply that it belongs in.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use hyper::{HeaderMap, StatusCode};
use tokio::sync::mpsc::{self, Receiver, Sender, WeakSender};

use crate::guard::{Outlet, Packet};
use crate::http::outline::{self, Outline};
use crate::http::sse::Mark;
use crate::http::{Head, MOST_OPEN, Order, Ticket, credentials};
use crate::jsonrpc::{Id, Kind};

/// Of messages that wait for a stream, or in one.
const MOST_WAITING: usize = 32;
const MOST_WAITING_BYTES: usize = 1 << 20;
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
    ticket: Ticket,
    closes: AtomicBool,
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
    abandoned: VecDeque<(Id, Instant)>,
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

pub struct ToClient(pub Arc<Routes>);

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
        table.abandoned.retain(|(_, since)| since.elapsed() < QUARANTINE);
        let is_taken = table.abandoned.iter().any(|(id, _)| unanswered.contains(id))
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
        if self.is_shared && self.orders.get().is_none() {
            table.abandoned.extend(reply.unanswered.iter().map(|id| (id.clone(), Instant::now())));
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

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// For a remote server's side. What sends a piece blocks while the client is slow to read.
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

    pub fn mark(&self, ticket: Ticket, mark: Mark) {
        self.send(ticket, Piece::Message { data: Bytes::new(), mark, is_last: false });
    }

    /// Ends a reply that has no request to answer.
    pub fn refuse(&self, ticket: Ticket, error: Bytes) {
        self.send(ticket, Piece::Message { data: error, mark: Mark::default(), is_last: true });
    }

    fn send(&self, ticket: Ticket, piece: Piece) {
        let pieces = self.table().replies.get(&ticket).and_then(|reply| reply.pieces.upgrade());
        // A client that has hung up misses it.
        let _ = pieces.map(|pieces| pieces.blocking_send(piece));
    }
}

impl Table {
    fn asking(&self, id: &Id) -> Option<Ticket> {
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
            self.abandoned.retain(|(abandoned, _)| abandoned != id);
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
