//! What readers need of a store, whether that is a home's ledger or a fleet's copy of one.

use std::ops::ControlFlow;

use jiff::Timestamp;
use serde::Serialize;
use sigilo_core::event::{Body, EventType};

use crate::chain::{GENESIS, Hash, Salt};
use crate::query::{self, Events, Filter, Stored};
use crate::{Checkpoint, Error, PublicKey, Verdict};

/// Enough to make up for a round trip to a server, and few enough to hold if they are large.
pub const BODIES_AT_ONCE: usize = 512;

/// Verifies a store through a connection of its own, on any thread.
pub type Verifier = Box<dyn FnOnce() -> Result<Verdict, Error> + Send>;

/// Where a page of events starts. A store may leave out any event that `filter` does not admit.
#[derive(Clone, Copy, Debug)]
pub struct Page<'a> {
    pub order: Order<'a>,
    /// The position of the last event read.
    pub after: i64,
    /// In microseconds, and exclusive.
    pub until: i64,
    pub rows: u32,
    pub filter: &'a Filter,
}

#[derive(Clone, Copy, Debug)]
pub enum Order<'a> {
    Position,
    /// By time and then position, from the time of the last event read.
    Time {
        from: i64,
        kind: Option<&'a str>,
    },
}

/// An event with the columns that it is filed under. Tampering may have put anything in them.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    pub position: i64,
    pub time: Option<i64>,
    pub kind: Option<&'a str>,
    pub event: &'a [u8],
}

impl Row<'_> {
    /// `None` for a type that this release does not know.
    pub fn event_type(&self) -> Option<EventType> {
        EventType::named(self.kind?)
    }
}

/// One place in the chain.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub position: i64,
    pub digest: &'a [u8],
    pub link: &'a [u8],
    /// The salt and the event, unless they were pruned.
    pub body: Option<(&'a [u8], Row<'a>)>,
}

/// A fleet's store dropped the bodies of a ledger that had fallen silent. No host has signed for that.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Expiry {
    pub through: u64,
    pub before: Timestamp,
}

/// A store of events.
pub trait EventSource {
    /// The position of the newest event, or 0.
    fn head(&self) -> Result<u64, Error>;

    /// Each event's salt and exact text, or `None` if it was pruned. Ask for [`BODIES_AT_ONCE`] at most.
    fn bodies(&self, positions: &[u64]) -> Result<Vec<Option<(Salt, String)>>, Error>;

    fn page(
        &self,
        page: &Page<'_>,
        visit: &mut dyn FnMut(Row<'_>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error>;

    fn expiry(&self) -> Option<Expiry> {
        None
    }

    /// Events are read this many at a time, so that a slow reader holds no snapshot open.
    fn page_rows(&self) -> u32 {
        2048
    }

    /// The events up to the position `through`, in time order.
    fn select<'a>(&'a self, filter: &'a Filter, through: u64) -> Events<'a> {
        query::by_time(self, filter, through)
    }

    /// The events past the position `after` and up to `through`, in the order that they were stored.
    fn arrivals<'a>(&'a self, filter: &'a Filter, after: u64, through: u64) -> Events<'a> {
        query::pages(self, Order::Position, filter, after, through)
    }

    /// Whether `stored` tells of a pruning that this store did not suffer, since it is a copy that keeps more.
    fn was_spared(&self, stored: &Stored) -> Result<bool, Error> {
        if stored.event_type() == Some(EventType::Prune)
            && let Body::Prune { positions, .. } = stored.event()?.body
            && let Some(&(first, _)) = positions.first()
        {
            return Ok(self.bodies(&[first])?.pop().flatten().is_some());
        }
        Ok(false)
    }
}

/// What a store must give, besides its events, for them to be proved. Nothing that it returns is taken on trust.
pub trait ChainSource: EventSource {
    /// The ledger's id.
    fn ledger_id(&self) -> &str;

    /// The key that its checkpoints should bear.
    fn public_key(&self) -> Option<PublicKey>;

    /// Keys that signed it before a rotation. Their checkpoints can show a fault, but vouch for nothing.
    fn retired_keys(&self) -> Vec<PublicKey> {
        Vec::new()
    }

    /// Oldest first. `None` is one that is garbled.
    fn checkpoints(&self) -> Result<Vec<Option<Checkpoint>>, Error>;

    fn link(&self, position: u64) -> Result<Option<Hash>, Error>;

    /// The digests of the events past the position `after` and up to `through`, in order.
    fn digests(&self, after: u64, through: u64) -> Result<Vec<Hash>, Error>;

    /// Shows `visit` the chain from the position `first` on.
    fn entries(
        &self,
        first: i64,
        visit: &mut dyn FnMut(Entry<'_>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error>;

    /// `held` are checkpoints of this ledger from elsewhere.
    fn verifier(&self, held: Vec<Checkpoint>) -> Verifier;

    /// The position and link that its first event follows. Only one side of a fork starts late.
    fn origin(&self) -> (u64, Hash) {
        (0, GENESIS)
    }

    /// The position of a body outside a chain of `count` events, which queries would show all the same.
    fn stray_body(&self, _count: u64) -> Result<Option<i64>, Error> {
        Ok(None)
    }
}
