//! Reading events, from one ledger or from several in time order.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::fmt;
use std::ops::ControlFlow;

use jiff::Timestamp;
use sigilo_core::event::{self, Event, EventType};

use crate::header::{Header, Text};
use crate::source::{Order, Page, Row};
use crate::{Error, EventSource};

/// A page of large events ends early, at this many bytes for each row that it could have had.
const ROOM_PER_ROW: usize = 2048;

/// Which events to read. The default is all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub since: Option<Timestamp>,
    /// Exclusive.
    pub until: Option<Timestamp>,
    /// Any of these, or any at all if there are none.
    pub types: Vec<EventType>,
    pub agent: Option<String>,
    pub server: Option<String>,
}

/// An event as it was stored.
#[derive(Clone, Debug)]
pub struct Stored {
    pub position: u64,
    pub time: Timestamp,
    /// The exact text that the chain covers.
    pub json: String,
}

pub type Events<'a> = Box<dyn Iterator<Item = Result<Stored, Error>> + 'a>;

/// Counts the events that a reader had to go without. One host's must not keep a whole fleet from being read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unreadable(pub u64);

impl Unreadable {
    /// `None` if `result` failed for one event's sake.
    pub fn pass_over<T>(&mut self, result: Result<T, Error>) -> Result<Option<T>, Error> {
        match result {
            Err(Error::BadEvent { .. } | Error::NewerEvent(_)) => self.0 += 1,
            result => return result.map(Some),
        }
        Ok(None)
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let events = if self.0 == 1 { "event was" } else { "events were" };
        write!(
            formatter,
            "{} {events} not readable; run `sigilo verify`, and if that finds nothing, upgrade Sigilo",
            self.0
        )
    }
}

impl Stored {
    /// `None` for a type that this release does not know.
    pub fn event_type(&self) -> Option<EventType> {
        EventType::named(self.kind())
    }

    /// Its `type`, as it is stored.
    pub fn kind(&self) -> &str {
        Header::time_and_kind(self.json.as_bytes())
            .and_then(|(_, kind)| str::from_utf8(kind).ok())
            .unwrap_or_default()
    }

    pub fn event(&self) -> Result<Event, Error> {
        serde_json::from_str(&self.json).map_err(|_| match Header::of(self.json.as_bytes()) {
            Some(header) if header.version > event::VERSION => Error::NewerEvent(header.version),
            _ => Error::BadEvent { position: self.position },
        })
    }
}

/// Interleaves streams that are each in time order. An error comes out as soon as it is met, and an
/// event that several streams have comes out once: copies of a ledger share events, and so do two that ingested one log.
pub fn merged<'a>(streams: impl IntoIterator<Item = Events<'a>>) -> Events<'a> {
    let mut streams: Vec<_> = streams.into_iter().collect();
    if streams.len() == 1 {
        return streams.remove(0);
    }
    let mut due: Vec<usize> = (0..streams.len()).rev().collect();
    let mut heads = BinaryHeap::new();
    // Those of the present instant, if another stream has that instant too. Only an id makes equal texts one event.
    let (mut instant, mut identified) = (Timestamp::MIN, HashSet::new());
    Box::new(std::iter::from_fn(move || {
        loop {
            while let Some(index) = due.pop() {
                match streams[index].next() {
                    Some(Ok(Stored { position, time, json })) => {
                        heads.push(Reverse((time, position, json, index)))
                    }
                    Some(Err(error)) => {
                        due.push(index);
                        return Some(Err(error));
                    }
                    None => {}
                }
            }
            let Reverse((time, position, json, index)) = heads.pop()?;
            due.push(index);
            while heads.peek().is_some_and(|Reverse(next)| next.1 == position && next.2 == json) {
                due.extend(heads.pop().map(|Reverse(copy)| copy.3));
            }
            if std::mem::replace(&mut instant, time) != time && !identified.is_empty() {
                identified = HashSet::new();
            }
            let is_shared =
                !identified.is_empty() || heads.peek().is_some_and(|Reverse(next)| next.0 == time);
            if !(is_shared && json.contains(r#","id":"s"#)) || identified.insert(json.clone()) {
                return Some(Ok(Stored { position, time, json }));
            }
        }
    }))
}

pub(crate) fn by_time<'a, S: EventSource + ?Sized>(
    source: &'a S,
    filter: &'a Filter,
    through: u64,
) -> Events<'a> {
    let mut kinds: Vec<_> = filter.types.iter().map(|kind| Some(kind.as_str())).collect();
    kinds.sort_unstable();
    kinds.dedup();
    if kinds.is_empty() {
        kinds.push(None);
    }
    let from = filter.since.map_or(i64::MIN, Timestamp::as_microsecond);
    merged(
        kinds.into_iter().map(|kind| pages(source, Order::Time { from, kind }, filter, 0, through)),
    )
}

/// Asks for page after page, each from the row at which the last one stopped.
pub(crate) fn pages<'a, S: EventSource + ?Sized>(
    source: &'a S,
    order: Order<'a>,
    filter: &'a Filter,
    after: u64,
    through: u64,
) -> Events<'a> {
    let until = filter.until.map_or(i64::MAX, Timestamp::as_microsecond);
    let first = Page { order, after: after as i64, until, rows: source.page_rows(), filter };
    let mut next = Some(first).filter(|_| after < through);
    let pages = std::iter::from_fn(move || {
        let page = next.take()?;
        let (mut events, mut rows, mut bytes) = (Vec::new(), 0, 0);
        let read = source.page(&page, &mut |row| {
            let position = row.position as u64;
            // Without its time, there is no telling where the next page starts.
            let time = row.time.or(matches!(order, Order::Position).then_some(0));
            let time = time.ok_or(Error::Unfiled { position })?;
            if position <= through {
                events.extend(filter.admit(row).ok_or(Error::BadEvent { position }).transpose());
            } else if matches!(order, Order::Position) {
                return Ok(ControlFlow::Break(()));
            }
            (rows, bytes) = (rows + 1, bytes + row.event.len());
            if rows < page.rows && bytes < first.rows as usize * ROOM_PER_ROW {
                return Ok(ControlFlow::Continue(()));
            }
            let order = match order {
                Order::Time { kind, .. } => Order::Time { from: time, kind },
                Order::Position => order,
            };
            // A server sends all the rows that it is asked for, wanted or not.
            let rows = first.rows.min(rows * 2);
            next = Some(Page { order, after: row.position, rows, ..page });
            Ok(ControlFlow::Break(()))
        });
        Some(events.into_iter().chain(read.err().map(Err)))
    });
    Box::new(pages.flatten())
}

impl Filter {
    /// Every event of these types.
    pub fn of(types: &[EventType]) -> Self {
        Self { types: types.to_vec(), ..Self::default() }
    }

    /// `None` if the row is not readable.
    fn admit(&self, row: Row<'_>) -> Option<Option<Stored>> {
        let time = Timestamp::from_microsecond(row.time?).ok()?;
        let (position, json) = (row.position as u64, str::from_utf8(row.event).ok()?);
        Some(self.admits(time, row.kind?, json)?.then(|| Stored {
            position,
            time,
            json: json.into(),
        }))
    }

    /// `None` if the event had to be read and could not be.
    fn admits(&self, time: Timestamp, kind: &str, json: &str) -> Option<bool> {
        if self.since.is_some_and(|since| time < since)
            || !(self.types.is_empty() || self.types.iter().any(|wanted| wanted.as_str() == kind))
        {
            return Some(false);
        }
        if self.agent.is_none() && self.server.is_none() {
            return Some(true);
        }
        let header = Header::of(json.as_bytes())?;
        let fits = |wanted: &Option<String>, found: Option<Text<'_>>| {
            wanted.as_deref().is_none_or(|wanted| found.is_some_and(|found| found.0 == wanted))
        };
        Some(fits(&self.agent, header.agent) && fits(&self.server, header.server))
    }
}
