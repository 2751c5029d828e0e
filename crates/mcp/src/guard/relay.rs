//! Joins any client transport to any server transport through a [`Session`].
//!
//! A thread that brings a message writes it to the other side itself, which is fastest and slows a sender to its
//! reader's pace. What goes back to the side that it reads from is left to another thread, or two full pipes would
//! wait on each other.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, Weak};
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use bytes::Bytes;

use super::{Guard, Packet, Session, Side, Tag, lock};
use crate::jsonrpc::Id;

const TICK: Duration = Duration::from_millis(100);
/// With this much unwritten, a thread that adds to it waits.
const MOST_QUEUED: usize = 4 << 20;

/// The way to one side. It is called by one thread at a time, in order, and may block.
pub trait Outlet: Send + Sync + 'static {
    /// It must not wait for the answer. If it fails, the packet's requests are answered with the error.
    fn send(&self, packet: &Packet) -> io::Result<()>;

    /// The other side has ended, and nothing more will be sent. A server's outlet lets the answers that are still
    /// due arrive, then calls [`Inbox::end`].
    fn close(&self);
}

/// A server transport.
pub trait Upstream: Send + Sync + 'static {
    /// Opens one session. What the server sends goes to `inbox`.
    fn connect(&self, inbox: Inbox) -> io::Result<Box<dyn Outlet>>;
}

/// What a client transport is given, to open a session for each of its clients.
#[derive(Clone)]
pub struct Relays {
    guard: Arc<Guard>,
    upstream: Arc<dyn Upstream>,
    relays: Arc<Mutex<Vec<Weak<Relay>>>>,
}

/// Where a transport puts what one side sends. Its methods may block while the other side is slow to read.
#[derive(Clone)]
pub struct Inbox {
    relay: Arc<Relay>,
    from: Side,
}

struct Relay {
    state: Mutex<State>,
    has_room: Condvar,
    context: Tag,
    outlets: [OnceLock<Socket>; 2],
}

/// Emptied once closed, since an outlet may hold an inbox.
type Socket = Mutex<Option<Box<dyn Outlet>>>;

struct State {
    session: Session,
    lanes: [Lane; 2],
}

#[derive(Default)]
struct Lane {
    queue: VecDeque<Packet>,
    bytes: usize,
    has_writer: bool,
    is_closing: bool,
}

impl Relays {
    pub fn new(guard: Arc<Guard>, upstream: Arc<dyn Upstream>) -> io::Result<Self> {
        let relays = Arc::<Mutex<Vec<Weak<Relay>>>>::default();
        let ticked = Arc::downgrade(&relays);
        thread::Builder::new().name("sigilo-tick".into()).spawn(move || {
            while let Some(relays) = ticked.upgrade() {
                lock(&relays).retain(|relay| relay.strong_count() > 0);
                let relays: Vec<_> = lock(&relays).iter().filter_map(Weak::upgrade).collect();
                for relay in relays {
                    relay.step(None, |session| session.tick(Instant::now()));
                }
                thread::sleep(TICK);
            }
        })?;
        Ok(Self { guard, upstream, relays })
    }

    /// Connects to the server. What the client sends goes to the inbox, which must be [ended](Inbox::end).
    pub fn open(&self, client: Box<dyn Outlet>) -> io::Result<Inbox> {
        self.open_with(client, None)
    }

    /// The server's transport finds `context` in [its inbox](Inbox::context).
    pub fn open_with(&self, client: Box<dyn Outlet>, context: Tag) -> io::Result<Inbox> {
        let session = Session::new(Arc::clone(&self.guard));
        let relay = Arc::new(Relay {
            state: Mutex::new(State { session, lanes: Default::default() }),
            has_room: Condvar::new(),
            context,
            outlets: [OnceLock::from(Mutex::new(Some(client))), OnceLock::new()],
        });
        let server = self.upstream.connect(Inbox { relay: Arc::clone(&relay), from: Side::Server });
        let (server, outcome) = server.map_or_else(|e| (None, Err(e)), |s| (Some(s), Ok(())));
        relay.outlets[Side::Server as usize].get_or_init(|| Mutex::new(server));
        lock(&self.relays).push(Arc::downgrade(&relay));
        outcome.map(|()| Inbox { relay, from: Side::Client })
    }
}

impl Inbox {
    /// What the client's transport opened the session with.
    pub fn context(&self) -> Tag {
        self.relay.context.clone()
    }

    /// One message or batch. Of one that is over [the limit](crate::jsonrpc::MOST_BYTES), any start that is also
    /// over it will do.
    pub fn deliver(&self, bytes: Bytes, tag: Tag) {
        self.relay.step(Some(self.from), |session| {
            session.receive(self.from, bytes, tag, Instant::now())
        });
    }

    /// This side will not answer the request `id`. If that is still open, whoever waits is told `reason`.
    pub fn fail(&self, id: &Id, reason: &str) {
        self.relay
            .step(Some(self.from), |session| session.fail(self.from, id, reason, Instant::now()));
    }

    /// This side has nothing more to send.
    pub fn end(&self) {
        self.relay.step(Some(self.from), |session| session.end(self.from, Instant::now()));
    }

    /// Whether this side owes an answer.
    pub fn is_awaited(&self) -> bool {
        lock(&self.relay.state).session.awaits(self.from)
    }
}

impl Relay {
    fn step(self: &Arc<Self>, from: Option<Side>, act: impl FnOnce(&mut Session) -> Vec<Packet>) {
        let mut state = lock(&self.state);
        let packets = act(&mut state.session);
        let goes_back = packets.iter().any(|packet| Some(packet.to) == from);
        for packet in packets {
            let lane = &mut state.lanes[packet.to as usize];
            if !lane.is_closing {
                lane.bytes += packet.bytes.len();
                lane.queue.push_back(packet);
            }
        }
        let mut own = None;
        for to in [Side::Client, Side::Server] {
            let is_done = state.session.is_done_with(to);
            let lane = &mut state.lanes[to as usize];
            let has_work = !lane.queue.is_empty() || is_done != lane.is_closing;
            lane.is_closing = is_done;
            if has_work && !std::mem::replace(&mut lane.has_writer, true) {
                let relay = Arc::clone(self);
                let write = move || relay.write(to, lock(&relay.state));
                if from == Some(to.other()) {
                    own = Some(to);
                } else if thread::Builder::new().spawn(write).is_err() {
                    // The next tick tries again.
                    (lane.has_writer, lane.is_closing) = (false, false);
                }
            }
        }
        let Some(from) = from else { return };
        if let Some(to) = own {
            self.write(to, state);
            state = lock(&self.state);
        }
        let is_full = |state: &mut State| {
            let is_full = |to: Side, most| state.lanes[to as usize].bytes > most;
            // A large request that was held must not stop the reading of its server's output.
            let most_back = crate::jsonrpc::MOST_BYTES * 2;
            is_full(from.other(), MOST_QUEUED) || (goes_back && is_full(from, most_back))
        };
        drop(self.has_room.wait_while(state, is_full));
    }

    fn write<'a>(self: &'a Arc<Self>, to: Side, mut state: MutexGuard<'a, State>) {
        while let Some(packet) = state.lanes[to as usize].queue.pop_front() {
            let was_full = state.lanes[to as usize].bytes > MOST_QUEUED;
            state.lanes[to as usize].bytes -= packet.bytes.len();
            drop(state);
            // A notification is a system call, even when nobody waits.
            if was_full {
                self.has_room.notify_all();
            }
            let outlet = self.outlets[to as usize].wait();
            let sent = lock(outlet).as_ref().map_or(Ok(()), |outlet| outlet.send(&packet));
            if let Err(error) = sent {
                let reason = error.to_string();
                packet.asks().for_each(|id| {
                    self.step(None, |session| session.fail(to, id, &reason, Instant::now()))
                });
            }
            state = lock(&self.state);
        }
        let lane = &mut state.lanes[to as usize];
        lane.has_writer = false;
        if lane.is_closing {
            drop(state);
            let outlet = lock(self.outlets[to as usize].wait()).take();
            outlet.inspect(|outlet| outlet.close());
        }
    }
}

impl fmt::Debug for Relays {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Relays").finish_non_exhaustive()
    }
}

impl fmt::Debug for Inbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Inbox").field("from", &self.from).finish_non_exhaustive()
    }
}
