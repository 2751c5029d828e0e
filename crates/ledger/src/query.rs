//! Reading events, from one ledger or from several in time order.

use jiff::Timestamp;
use rusqlite::named_params;
use sigilo_core::event::{self, Event};

use crate::header::{Header, Text};
use crate::{Error, Ledger};

/// Events are read this many at a time, so that a slow reader holds no snapshot open.
const PAGE: i64 = 2048;

/// Which events to read. The default is all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub since: Option<Timestamp>,
    /// Exclusive.
    pub until: Option<Timestamp>,
    /// Any of these, or any at all if there are none.
    pub types: Vec<String>,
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

/// What readers need of a store of events.
pub trait EventSource {
    /// The position of the newest event, or 0.
    fn head(&self) -> Result<u64, Error>;

    /// The events up to the position `through`, in time order.
    fn select<'a>(&'a self, filter: &'a Filter, through: u64) -> Events<'a>;

    /// The events past the position `after` and up to `through`, in the order that they were stored.
    fn arrivals<'a>(&'a self, filter: &'a Filter, after: u64, through: u64) -> Events<'a>;
}

impl Stored {
    /// Its `type`.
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
/// event that copies of a ledger share comes out once.
pub fn merged<'a>(streams: impl IntoIterator<Item = Events<'a>>) -> Events<'a> {
    let mut streams: Vec<_> = streams.into_iter().map(Iterator::peekable).collect();
    Box::new(std::iter::from_fn(move || {
        let order = |next: &Result<Stored, Error>| {
            next.as_ref().ok().map(|stored| (stored.time, stored.position))
        };
        let (_, earliest) = streams
            .iter_mut()
            .enumerate()
            .filter_map(|(index, stream)| Some((order(stream.peek()?), index)))
            .min()?;
        let next = streams[earliest].next()?;
        if let Ok(stored) = &next {
            let is_copy = |other: &Result<Stored, Error>| {
                other.as_ref().is_ok_and(|other| {
                    other.position == stored.position && other.json == stored.json
                })
            };
            streams[earliest + 1..].iter_mut().for_each(|stream| _ = stream.next_if(is_copy));
        }
        Some(next)
    }))
}

impl EventSource for Ledger {
    fn head(&self) -> Result<u64, Error> {
        let head: i64 = self
            .connection
            .prepare_cached("SELECT coalesce(max(position), 0) FROM chain")?
            .query_row([], |row| row.get(0))?;
        Ok(head.max(0) as u64)
    }

    fn select<'a>(&'a self, filter: &'a Filter, through: u64) -> Events<'a> {
        // The first part reads what is left of one instant, which a comparison of (time, position) would read again.
        macro_rules! by_time {
            ($condition:literal) => {
                concat!(
                    "SELECT position, time, type, event FROM events WHERE ",
                    $condition,
                    " AND time = :time AND position > :after AND time < :until",
                    " UNION ALL SELECT position, time, type, event FROM events WHERE ",
                    $condition,
                    " AND time > :time AND time < :until",
                    " ORDER BY time, position LIMIT :page"
                )
            };
        }
        let mut types: Vec<&str> = filter.types.iter().map(String::as_str).collect();
        types.sort_unstable();
        types.dedup();
        match types.is_empty() {
            true => self.pages(by_time!(":type IS NULL"), None, filter, 0, through),
            false => {
                merged(types.into_iter().map(|kind| {
                    self.pages(by_time!("type = :type"), Some(kind), filter, 0, through)
                }))
            }
        }
    }

    fn arrivals<'a>(&'a self, filter: &'a Filter, after: u64, through: u64) -> Events<'a> {
        const QUERY: &str = "SELECT position, time, type, event FROM events NOT INDEXED
            WHERE position > :after AND :type IS NULL AND :time IS NOT NULL AND time < :until ORDER BY position LIMIT :page";
        self.pages(QUERY, None, filter, after, through)
    }
}

impl Ledger {
    /// Runs `query` again and again, each time from the row at which it stopped.
    fn pages<'a>(
        &'a self,
        query: &'static str,
        kind: Option<&'a str>,
        filter: &'a Filter,
        after: u64,
        through: u64,
    ) -> Events<'a> {
        let until = filter.until.map_or(i64::MAX, Timestamp::as_microsecond);
        let mut cursor =
            Some((filter.since.map_or(i64::MIN, Timestamp::as_microsecond), after as i64));
        let page = move |(time, after): (i64, i64),
                         cursor: &mut Option<(i64, i64)>|
              -> Result<Vec<Stored>, Error> {
            let mut query = self.connection.prepare_cached(query)?;
            let mut rows = query.query(named_params! {":type": kind, ":time": time, ":after": after, ":until": until, ":page": PAGE})?;
            let (mut events, mut count) = (Vec::new(), 0);
            while let Some(row) = rows.next()? {
                let (position, time): (i64, i64) = (row.get(0)?, row.get(1)?);
                count += 1;
                *cursor = Some((time, position)).filter(|_| count == PAGE);
                let position = position as u64;
                let text = |column| {
                    row.get_ref(column)
                        .ok()
                        .and_then(|text| text.as_str().ok())
                        .ok_or(Error::BadEvent { position })
                };
                let time =
                    Timestamp::from_microsecond(time).map_err(|_| Error::BadEvent { position })?;
                if position <= through
                    && filter
                        .admits(time, text(2)?, text(3)?)
                        .ok_or(Error::BadEvent { position })?
                {
                    events.push(Stored { position, time, json: text(3)?.to_owned() });
                }
            }
            Ok(events)
        };
        let pages = std::iter::from_fn(move || Some(page(cursor.take()?, &mut cursor)));
        Box::new(pages.flat_map(|page| {
            let (events, error) =
                page.map_or_else(|error| (Vec::new(), Some(error)), |events| (events, None));
            events.into_iter().map(Ok).chain(error.map(Err))
        }))
    }
}

impl Filter {
    /// `None` if the event had to be read and could not be.
    fn admits(&self, time: Timestamp, kind: &str, json: &str) -> Option<bool> {
        if self.since.is_some_and(|since| time < since)
            || !(self.types.is_empty() || self.types.iter().any(|wanted| wanted == kind))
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
