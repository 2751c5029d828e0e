//! Drops old events' bodies. Their digests stay, so the chain still verifies, and a `prune` event says which went.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use jiff::Timestamp;
use rusqlite::{Connection, params};
use sigilo_core::event::{Body, Event, EventType};

use crate::header::Header;
use crate::takeover::clock_jump;
use crate::{Error, EventSource, Ledger};

/// A commit drops at most this many, so that other writers get their turn.
const BATCH: usize = 10_000;
/// These say what the ledger cannot vouch for, or under which key, and must outlive everything.
const PERMANENT: [EventType; 4] =
    [EventType::Prune, EventType::Unsigned, EventType::Fork, EventType::Rotation];

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Pruned {
    pub dropped: u64,
    /// Old events that stay because a kept one refers to them, or because they are kept on purpose.
    pub spared: u64,
    /// Those of the spared that some destination does not have yet.
    pub unshipped: u64,
    /// Events that are not as they were written. They stay whatever their age, as evidence of that.
    pub damaged: u64,
}

/// Which old events may go, worked out by reading each event once.
struct Plan {
    before: Timestamp,
    now: Timestamp,
    read_through: u64,
    shipped_through: u64,
    unshipped: u64,
    damaged: u64,
    /// Old events, in order, and whether each is spared.
    old: Vec<(u64, bool)>,
    /// What old events are called, and what they refer to in turn.
    named: HashMap<String, Vec<u64>>,
    references: HashMap<u64, Vec<String>>,
    /// The same for the run that each belongs to, as an index into `runs`, since nearly every event has one.
    run_of: Vec<Option<u32>>,
    runs: Vec<String>,
    run_indexes: HashMap<String, u32>,
    wanted: HashSet<String>,
}

impl Ledger {
    /// Drops the bodies of the events before `before`. This also lets writers prune again after a jump of the clock.
    pub fn prune(&mut self, before: Timestamp) -> Result<Pruned, Error> {
        let pruned = self.prune_while(before, || true)?;
        // The next writer then finds a checkpoint under this clock, and no jump.
        self.append(&[])?;
        self.connection.execute("UPDATE ledger SET clock_jumped = 0 WHERE clock_jumped", [])?;
        Ok(pruned)
    }

    /// Whether the clock has jumped since somebody last pruned by hand, so that the age of events is in doubt.
    pub fn doubts_clock(&self) -> Result<bool, Error> {
        let jump = self.checkpoint()?.and_then(|last| clock_jump(&last, Timestamp::now()));
        let query = "SELECT clock_jumped FROM ledger";
        Ok(jump.is_some() || self.connection.query_row(query, [], |row| row.get(0))?)
    }

    /// What [`prune`](Self::prune) would do.
    pub fn prunable(&self, before: Timestamp) -> Result<Pruned, Error> {
        let plan = self.plan(before)?;
        let spared = plan.old.iter().filter(|(_, is_spared)| *is_spared).count() as u64;
        Ok(Pruned {
            dropped: plan.old.len() as u64 - spared,
            spared,
            unshipped: plan.unshipped,
            damaged: plan.damaged,
        })
    }

    pub(crate) fn prune_while(
        &mut self,
        before: Timestamp,
        may_go_on: impl Fn() -> bool,
    ) -> Result<Pruned, Error> {
        self.reopen_if_replaced()?;
        let mut plan = self.plan(before)?;
        let planned_for = self.id.clone();
        let (mut pruned, total) = (
            Pruned { unshipped: plan.unshipped, damaged: plan.damaged, ..Pruned::default() },
            plan.old.len(),
        );
        for first in (0..total).step_by(BATCH).take_while(|_| may_go_on()) {
            let mut commit = self.begin()?;
            if commit.ledger != planned_for {
                return Err(Error::Replaced);
            }
            // An incident may have been opened since the plan was made.
            plan.read(&commit.transaction, commit.count, false)?;
            let mut positions: Vec<(u64, u64)> = Vec::new();
            for &(position, is_spared) in &plan.old[first..total.min(first + BATCH)] {
                pruned.spared += u64::from(is_spared);
                if !is_spared
                    && commit
                        .transaction
                        .prepare_cached("DELETE FROM events WHERE position = ?")?
                        .execute([position as i64])?
                        == 1
                {
                    match positions.last_mut() {
                        Some((_, last)) if *last + 1 == position => *last = position,
                        _ => positions.push((position, position)),
                    }
                }
            }
            let count = positions.iter().map(|(first, last)| last - first + 1).sum();
            if count > 0 {
                commit.add(&Event::now(commit.origin, Body::Prune { before, count, positions }))?;
                commit.finish()?;
                pruned.dropped += count;
            }
        }
        // The log holds old copies of the pages.
        self.empty_log()?;
        Ok(pruned)
    }

    fn plan(&self, before: Timestamp) -> Result<Plan, Error> {
        let mut plan = Plan {
            before,
            now: Timestamp::now(),
            read_through: 0,
            shipped_through: self.shipped_through()?.unwrap_or(u64::MAX),
            unshipped: 0,
            damaged: 0,
            old: Vec::new(),
            named: HashMap::new(),
            references: HashMap::new(),
            run_of: Vec::new(),
            runs: Vec::new(),
            run_indexes: HashMap::new(),
            wanted: HashSet::new(),
        };
        if self
            .connection
            .prepare("SELECT 1 FROM events WHERE time < ?")?
            .exists([before.as_microsecond()])?
        {
            plan.read(&self.connection, self.head()?, true)?;
        }
        Ok(plan)
    }
}

impl Plan {
    /// Reads the events not yet read. Without `may_be_old`, all of them count as kept.
    fn read(
        &mut self,
        connection: &Connection,
        through: u64,
        may_be_old: bool,
    ) -> Result<(), Error> {
        let mut query = connection.prepare_cached("SELECT position, salt, event, digest FROM events JOIN chain USING (position) WHERE position > ? AND position <= ?")?;
        let mut rows = query.query(params![self.read_through as i64, through as i64])?;
        let mut wanted = Vec::new();
        while let Some(row) = rows.next()? {
            let position = row.get::<_, i64>(0)? as u64;
            let bytes = |column| crate::tables::bytes(row, column);
            // Pruning an event whose time was edited would destroy it, and the evidence of the edit with it.
            let is_intact = crate::chain::digest(bytes(1), bytes(2)) == bytes(3);
            let header = Header::of(bytes(2));
            self.damaged += u64::from(!is_intact || header.is_none());
            let Some(header) = header else { continue };
            if EventType::named(header.kind).is_some_and(|kind| PERMANENT.contains(&kind)) {
                continue;
            }
            let run = header.run.as_ref().map(|run| &*run.0);
            let is_old = may_be_old && is_intact && header.time < self.before;
            let is_unshipped = is_old && position > self.shipped_through;
            self.unshipped += u64::from(is_unshipped);
            let is_kept =
                !is_old || is_unshipped || header.keep_until.is_some_and(|until| until > self.now);
            let run = run.map(|run| self.run_index(run));
            if is_old {
                self.old.push((position, is_kept));
                self.run_of.push(run);
                let as_run = run
                    .filter(|_| header.kind == EventType::Start.as_str())
                    .map(|run| self.runs[run as usize].clone());
                header
                    .known_as
                    .into_iter()
                    .chain(as_run)
                    .for_each(|name| self.named.entry(name).or_default().push(position));
            }
            if is_kept {
                let run = run
                    .map(|run| &self.runs[run as usize])
                    .filter(|run| wanted.last() != Some(*run));
                wanted.extend(header.refers_to.into_iter().chain(run.cloned()));
            } else if !header.refers_to.is_empty() {
                self.references.insert(position, header.refers_to);
            }
        }
        self.read_through = through;
        self.spare(wanted);
        Ok(())
    }

    /// Spares what the references name, and what that refers to in turn. An event refers to the start of its run.
    fn spare(&mut self, mut references: Vec<String>) {
        while let Some(reference) = references.pop() {
            let named = self
                .named
                .get(&reference)
                .into_iter()
                .flatten()
                .map(|&position| position..=position);
            let ranges: Vec<_> = named.chain(positions(&reference)).collect();
            if !self.wanted.insert(reference) {
                continue;
            }
            for range in ranges {
                let first = self.old.partition_point(|(position, _)| position < range.start());
                for (index, (position, is_spared)) in self
                    .old
                    .iter_mut()
                    .enumerate()
                    .skip(first)
                    .take_while(|(_, (position, _))| range.contains(position))
                {
                    if !std::mem::replace(is_spared, true) {
                        references.extend(self.references.remove(position).into_iter().flatten());
                        references
                            .extend(self.run_of[index].map(|run| self.runs[run as usize].clone()));
                    }
                }
            }
        }
    }

    fn run_index(&mut self, run: &str) -> u32 {
        self.run_indexes.get(run).copied().unwrap_or_else(|| {
            self.runs.push(format!("run {run}"));
            self.run_indexes.insert(run.to_owned(), self.runs.len() as u32 - 1);
            self.runs.len() as u32 - 1
        })
    }
}

/// `#7` or `#7-19`.
fn positions(reference: &str) -> Option<RangeInclusive<u64>> {
    let range = reference.strip_prefix('#')?;
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    Some(first.parse().ok()?..=last.parse().ok()?)
}
