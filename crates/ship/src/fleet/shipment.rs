//! Where a shipment ends, and its events as the store takes them.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use sigilo_core::event::EventType;
use sigilo_ledger::{ChainSource, Checkpoint, Entry, Error, EventSource, Filter, Ledger};

/// One statement carries events until it has either.
const CHUNK_EVENTS: usize = 8192;
const CHUNK_BYTES: usize = 4 << 20;

pub(super) struct End {
    pub position: u64,
    /// `None` if nothing signs the events, which are evidence all the same.
    pub checkpoint: Option<Checkpoint>,
}

/// Where shipments end. A ledger keeps about one checkpoint an hour, so more are signed for a long backlog: an outage
/// then undoes one shipment, and not the hour.
#[derive(Default)]
pub(super) struct Stops(VecDeque<Checkpoint>);

/// Entries, column by column.
#[derive(Default)]
pub(super) struct Chunk {
    pub positions: Vec<i64>,
    pub digests: Vec<Vec<u8>>,
    pub links: Vec<Vec<u8>>,
    pub salts: Vec<Option<Vec<u8>>>,
    pub times: Vec<Option<i64>>,
    pub kinds: Vec<Option<String>>,
    pub events: Vec<Option<String>>,
    bytes: usize,
    /// Whether the stretch goes on past it.
    pub is_cut: bool,
}

impl End {
    /// The first checkpoint that reaches `wanted`, or else the newest, if that covers more than `after`.
    pub fn at_or_past(ledger: &Ledger, after: u64, wanted: u64) -> Result<Self, Error> {
        // The head is read first, so that no honest commit passes for unsigned.
        let head = ledger.head()?;
        let mut checkpoint = ledger.checkpoint()?.filter(|newest| newest.count > after);
        if head > wanted {
            let mut all = ledger.checkpoints()?.into_iter().flatten();
            checkpoint = all.find(|checkpoint| checkpoint.count >= wanted).or(checkpoint);
        }
        Ok(Self { position: checkpoint.as_ref().map_or(head, |it| it.count), checkpoint })
    }
}

impl Stops {
    pub fn next(&mut self, ledger: &Ledger, after: u64) -> Result<End, Error> {
        const STEP: u64 = CHUNK_EVENTS as u64;
        self.0.retain(|stop| stop.count > after && stop.ledger == ledger.id());
        if let Some(stop) = self.0.front()
            && ledger.link(stop.count)? != Some(stop.head)
        {
            self.0.clear();
        }
        if self.0.is_empty() {
            let end = End::at_or_past(ledger, after, after + STEP)?;
            match &end.checkpoint {
                Some(next) if next.count > after + 2 * STEP => {
                    self.0 = ledger.checkpoints_before(next, after, STEP)?.into();
                }
                _ => {}
            }
            if self.0.is_empty() {
                return Ok(end);
            }
        }
        Ok(End { position: self.0[0].count, checkpoint: Some(self.0[0].clone()) })
    }
}

impl Chunk {
    pub fn read(ledger: &Ledger, after: u64, through: u64) -> Result<Self, Error> {
        let mut chunk = Self::default();
        ledger.entries(after as i64 + 1, &mut |entry| {
            let is_wanted = entry.position as u64 <= through;
            let is_full = chunk.positions.len() == CHUNK_EVENTS || chunk.bytes >= CHUNK_BYTES;
            chunk.is_cut = is_wanted && is_full;
            if !is_wanted || is_full {
                return Ok(ControlFlow::Break(()));
            }
            chunk.push(entry);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(chunk)
    }

    fn push(&mut self, Entry { position, digest, link, body }: Entry<'_>) {
        // Only tampering leaves what PostgreSQL refuses as text. Mended, it ships, and shows there as an edit.
        let text = |bytes| String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}");
        let (salt, row) = body.unzip();
        self.positions.push(position);
        self.digests.push(digest.into());
        self.links.push(link.into());
        self.salts.push(salt.map(Vec::from));
        self.times.push(row.and_then(|row| row.time));
        self.kinds.push(row.and_then(|row| row.kind).map(|kind| text(kind.as_bytes())));
        self.events.push(row.map(|row| text(row.event)));
        self.bytes += row.map_or(0, |row| row.event.len());
    }
}

pub(super) fn last_prune(ledger: &Ledger) -> u64 {
    let prunes = Filter::of(&[EventType::Prune]);
    ledger.select(&prunes, u64::MAX).flatten().map(|stored| stored.position).max().unwrap_or(0)
}
