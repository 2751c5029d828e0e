//! Sends decisions to the ledger, masked and summed, from a thread of its own.

use std::hash::BuildHasher;
use std::net::IpAddr;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{fmt, io};

use dashmap::DashMap;
use jiff::Timestamp;
use sigilo_core::event::{Body, Decision, Event, Outbound, OutboundVia};
use sigilo_core::text::shortened;
use sigilo_core::{Lost, Origin, Outbox};
use sigilo_redact::Redactor;

use crate::mask::{masked_dotted, masked_url};
use crate::{Destination, Refusal, Verdict};

/// The first decision of a kind is sent at once, since clients kill their servers. Its repeats are summed this long.
const INTERVAL: Duration = Duration::from_secs(10);
/// Kinds in one interval, for allowed requests and again for the others. The rest are counted without a destination.
const MOST_KINDS: usize = 256;
/// In bytes. A longer URL or tool's name is left out.
const LONGEST_TEXT: usize = 16 << 10;

/// One request, and what the policy made of it.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    /// The tool whose lists applied, if any.
    pub tool: Option<&'a str>,
    /// As it was asked for, or `host:port` for a tunnel. The recorder masks it.
    pub url: &'a str,
    /// `None` if the URL has none.
    pub destination: Option<&'a Destination>,
    /// The address that was dialled.
    pub ip: Option<IpAddr>,
    /// What the policy decided.
    pub verdict: &'a Verdict,
}

/// Clones share one thread. Dropping the last stores what is waiting.
#[derive(Clone, Debug)]
pub struct Recorder(Arc<Running>);

#[derive(Debug)]
struct Running {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    outbox: Option<Arc<Outbox>>,
    observer: Box<dyn Fn(&Event) + Send + Sync>,
    origin: Origin,
    redactor: Redactor,
    via: OutboundVia,
    /// By a keyed hash of what makes a kind, so that a repeat allocates nothing and waits for no other kind. Entries
    /// come and go only under `state`.
    sums: DashMap<u64, Sum, foldhash::quality::RandomState>,
    state: Mutex<State>,
    wake: Condvar,
    /// Held from taking sums until they are in the outbox, so that a flush misses none.
    sending: Mutex<()>,
}

#[derive(Default)]
struct State {
    /// How many kinds there are of refusals, and of allowed requests.
    kinds: [usize; 2],
    has_news: bool,
    is_finished: bool,
}

/// Not masked yet.
#[derive(Clone)]
struct Sum {
    outbound: Outbound,
    last: Timestamp,
    is_new: bool,
}

impl Recorder {
    /// The outbox may be shared with others, in an `Arc`.
    pub fn start(
        outbox: impl Into<Arc<Outbox>>,
        origin: Origin,
        redactor: Redactor,
        via: OutboundVia,
    ) -> io::Result<Self> {
        Self::start_observed(Some(outbox.into()), |_| (), origin, redactor, via)
    }

    /// Also shows `observer` each event, on the recorder's thread. Without an outbox, nothing is stored.
    pub fn start_observed(
        outbox: Option<Arc<Outbox>>,
        observer: impl Fn(&Event) + Send + Sync + 'static,
        origin: Origin,
        redactor: Redactor,
        via: OutboundVia,
    ) -> io::Result<Self> {
        let (sums, state, wake, sending) = Default::default();
        let observer = Box::new(observer);
        let shared = Arc::new(Shared {
            outbox,
            observer,
            origin,
            redactor,
            via,
            sums,
            state,
            wake,
            sending,
        });
        let sender = Arc::clone(&shared);
        let thread = thread::Builder::new().name("sigilo-outbound".into());
        let thread = Some(thread.spawn(move || sender.send_until_finished())?);
        Ok(Self(Arc::new(Running { shared, thread })))
    }

    /// Never waits for the disk.
    pub fn record(&self, attempt: Attempt<'_>) {
        let Attempt { tool, url, destination, ip, verdict } = attempt;
        let (shared, now) = (&self.0.shared, Timestamp::now());
        let (decision, reason) = (verdict.decision(), verdict.refusal().map(Refusal::reason));
        let is_allowed = decision == Decision::Allowed;
        let outcome = (verdict.is_refused(), reason);

        let hasher = shared.sums.hasher();
        let mut key = hasher.hash_one((outcome, tool, destination, (!is_allowed).then_some(url)));
        if let Some(mut sum) = shared.sums.get_mut(&key) {
            return sum.count(now);
        }
        let state = &mut *shared.lock();
        let kinds = &mut state.kinds[usize::from(is_allowed)];
        let is_flood = *kinds >= MOST_KINDS && !shared.sums.contains_key(&key);
        if is_flood {
            key = hasher.hash_one(outcome);
        }
        let mut sum = shared.sums.entry(key).or_insert_with(|| {
            *kinds += 1;
            state.has_news = true;
            shared.wake.notify_one();
            let kept = |text: &&str| !is_flood && text.len() <= LONGEST_TEXT;
            let destination = destination.filter(|_| !is_flood);
            let outbound = Outbound {
                via: shared.via.into(),
                decision: decision.into(),
                reason: reason.map(Into::into),
                tool: tool.filter(kept).map(String::from),
                url: Some(url).filter(kept).map(String::from),
                host: destination.map(Destination::host_text),
                port: destination.map(Destination::port),
                ip: ip.or_else(|| verdict.refusal()?.address()).filter(|_| !is_flood),
                since: now,
                count: 0,
            };
            Sum { outbound, last: now, is_new: true }
        });
        sum.count(now);
    }

    /// Waits until everything recorded so far is stored.
    pub fn flush(&self) -> Result<(), Lost> {
        self.0.shared.send(Which::All);
        self.0.shared.outbox.as_deref().map_or(Ok(()), Outbox::flush)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Which {
    New,
    All,
}

impl Shared {
    fn send_until_finished(&self) {
        let mut started = Instant::now();
        loop {
            let left = INTERVAL.saturating_sub(started.elapsed());
            let is_calm = |state: &mut State| !state.has_news && !state.is_finished;
            let waited = self.wake.wait_timeout_while(self.lock(), left, is_calm);
            let is_finished = { waited }.unwrap_or_else(PoisonError::into_inner).0.is_finished;
            if is_finished {
                return self.send(Which::All);
            } else if started.elapsed() >= INTERVAL {
                started = Instant::now();
                self.send(Which::All);
            } else {
                self.send(Which::New);
            }
        }
    }

    fn send(&self, which: Which) {
        let _sending = self.sending.lock();
        let mut due = self.take(which);
        due.sort_by_key(|sum| sum.last);
        for Sum { mut outbound, last, .. } in due {
            let masked = |text: String| shortened(&masked_dotted(&self.redactor, &text), 256);
            outbound.url = outbound.url.map(|url| masked_url(&self.redactor, &url));
            (outbound.tool, outbound.host) = (outbound.tool.map(masked), outbound.host.map(masked));
            outbound.ip = outbound.ip.and_then(|ip| masked(ip.to_string()).parse().ok());
            let event = Event::at(last, &self.origin, Body::Outbound(outbound));
            if let Some(outbox) = &self.outbox {
                outbox.send_waiting(event.clone());
            }
            (self.observer)(&event);
        }
    }

    fn take(&self, which: Which) -> Vec<Sum> {
        let mut state = self.lock();
        state.has_news = false;
        if which == Which::All {
            state.kinds = [0; 2];
        }
        let mut due = Vec::new();
        self.sums.retain(|_, sum| {
            if sum.outbound.count > 0 && (sum.is_new || which == Which::All) {
                due.push(sum.clone());
                sum.is_new = false;
                sum.outbound.count = 0;
            }
            which == Which::New
        });
        due
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Sum {
    fn count(&mut self, now: Timestamp) {
        if self.outbound.count == 0 {
            self.outbound.since = now;
        }
        self.outbound.count += 1;
        self.last = now;
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.shared.lock().is_finished = true;
        self.shared.wake.notify_one();
        self.thread.take().map(JoinHandle::join);
    }
}

impl fmt::Debug for Shared {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Shared").field("via", &self.via).finish_non_exhaustive()
    }
}

impl fmt::Debug for Attempt<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Attempt").field("verdict", self.verdict).finish_non_exhaustive()
    }
}
