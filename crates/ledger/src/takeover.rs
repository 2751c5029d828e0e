//! What a commit checks before it adds anything. Whatever is wrong is put on record, and recording goes on.

use jiff::{SignedDuration, Timestamp};
use rusqlite::{OptionalExtension, params};
use sigilo_core::event::{Body, Event, EventType};

use crate::anchor::Anchor;
use crate::append::Commit;
use crate::chain::GENESIS;
use crate::tables::bytes;
use crate::{Checkpoint, Error, checkpoint};

/// A checkpoint replaces the one before, but one is kept this often, to narrow down where a rewrite began.
const KEPT_CHECKPOINTS: SignedDuration = SignedDuration::from_hours(1);
/// The clock may be corrected by this much without being in doubt.
pub(crate) const MOST_DRIFT: SignedDuration = SignedDuration::from_hours(1);
/// A last checkpoint that is older than this more likely means a wrong date than a long holiday.
const MOST_SILENCE: SignedDuration = SignedDuration::from_hours(30 * 24);
/// A body that lies further than this past the chain's end was never part of it, and is not appended after.
const MOST_UNLINKED: i64 = 1 << 32;

impl Commit<'_> {
    pub(crate) fn take_over(&mut self) -> Result<(), Error> {
        let newest = checkpoint::newest(&self.transaction, 0)?;
        let newest = newest.and_then(|(number, checkpoint)| Some((number, checkpoint?)));
        let newest = newest.filter(|(_, checkpoint)| self.is_ours(checkpoint));
        self.find_end(newest.as_ref().map(|(_, checkpoint)| checkpoint))?;
        let found = self.count;

        match &newest {
            Some((number, last)) if (last.count, last.head) == (self.count, self.head) => {
                self.superseded = self.is_redundant(last)?.then_some(*number);
            }
            // A checkpoint that contradicts the chain is never replaced.
            _ => self.note_unsigned()?,
        }
        self.note_losses(found)?;
        match newest.and_then(|(_, last)| clock_jump(&last, Timestamp::now())) {
            Some(jump) => self.note_clock_jump(jump),
            None => Ok(()),
        }
    }

    /// Whether the trusted key signed it, and the chain has its head.
    pub(crate) fn holds(&self, checkpoint: &Checkpoint) -> Result<bool, Error> {
        let mut query = self
            .transaction
            .prepare_cached("SELECT 1 FROM chain WHERE position = ? AND link = ?")?;
        let is_linked = query.exists(params![checkpoint.count as i64, checkpoint.head])?;
        Ok(is_linked && self.is_ours(checkpoint))
    }

    /// It is noted in the ledger, so that a restart under the wrong date does not prune either.
    pub(crate) fn note_clock_jump(&mut self, jump: SignedDuration) -> Result<(), Error> {
        if std::mem::replace(&mut self.has_noted_clock, true) {
            return Ok(());
        }
        self.transaction.execute("UPDATE ledger SET clock_jumped = 1", [])?;
        self.add(&Event::now(self.origin, Body::ClockJump { seconds: jump.as_secs() }))
    }

    fn is_ours(&self, checkpoint: &Checkpoint) -> bool {
        checkpoint.ledger == self.ledger && checkpoint.is_signed_by(&self.trusted_key)
    }

    /// Bodies whose links were deleted keep their positions, so that the damage stays where `verify` finds it.
    fn find_end(&mut self, newest: Option<&Checkpoint>) -> Result<(), Error> {
        let (linked, link): (i64, _) = self
            .transaction
            .prepare_cached("SELECT position, link FROM chain ORDER BY position DESC LIMIT 1")?
            .query_row([], |row| Ok((row.get(0)?, bytes(row, 1).try_into().ok())))
            .optional()?
            .unwrap_or_default();
        let last_body: Option<i64> = self
            .transaction
            .prepare_cached("SELECT max(position) FROM events WHERE position < ?")?
            .query_row([linked.saturating_add(MOST_UNLINKED)], |row| row.get(0))?;
        self.count = linked.max(last_body.unwrap_or(0)).max(0) as u64;
        let signed = newest.filter(|it| it.count == self.count && self.count as i64 > linked);
        self.head = signed.map(|checkpoint| checkpoint.head).or(link).unwrap_or(GENESIS);
        Ok(())
    }

    fn is_redundant(&self, last: &Checkpoint) -> Result<bool, Error> {
        let kept = checkpoint::newest(&self.transaction, 1)?.and_then(|(_, kept)| kept);
        Ok(kept.is_some_and(|kept| {
            kept.count == last.count || last.time.duration_since(kept.time).abs() < KEPT_CHECKPOINTS
        }))
    }

    /// Signing on top of events that somebody slipped in would vouch for them.
    fn note_unsigned(&mut self) -> Result<(), Error> {
        let mut first = 1;
        for checkpoint in checkpoint::all(&self.transaction)?.into_iter().flatten().rev() {
            if self.holds(&checkpoint)? {
                first = checkpoint.count + 1;
                break;
            }
        }
        if first > self.count {
            return Ok(());
        }
        self.add(&Event::now(self.origin, Body::Unsigned { first, last: self.count }))
    }

    /// Records a gap if an anchor knows of more than the `found` events. The one that this writer remembers counts too,
    /// since the file may have gone with the ledger.
    fn note_losses(&mut self, found: u64) -> Result<(), Error> {
        for (anchor, is_remembered) in
            [(Anchor::read(self.home), false), (self.anchor.clone(), true)]
        {
            let Some(anchor) = anchor else { continue };
            let gap = anchor.loss(self.ledger, found);
            let in_all = anchor.lost_before.saturating_add(gap.as_ref().map_or(0, |gap| gap.lost));
            if in_all > self.lost.map_or(0, |(lost, _)| lost) {
                self.lost = Some((in_all, anchor.since));
            }
            let Some(mut gap) = gap else { continue };
            if !self.has_gap_named("loss ")? {
                gap.lost = in_all;
            }
            // Another writer may have recorded it, by the same anchor or by a later one.
            let of_ledger = format!("loss {:.32} ", anchor.ledger);
            let name = format!("{of_ledger}{}.", anchor.count);
            if !self.has_gap_named(if is_remembered { &of_ledger } else { &name })? {
                self.add(&Event {
                    known_as: Some(name),
                    ..Event::now(self.origin, Body::Gap(gap))
                })?;
            }
        }
        Ok(())
    }

    fn has_gap_named(&self, start: &str) -> Result<bool, Error> {
        let mut query =
            self.transaction.prepare("SELECT 1 FROM events WHERE type = ? AND instr(event, ?)")?;
        Ok(query.exists([EventType::Gap.as_str(), &format!(r#""known_as":"{start}"#)])?)
    }
}

/// How far the clock has moved since `last` was signed, if that is more than time alone is likely to do.
pub(crate) fn clock_jump(last: &Checkpoint, now: Timestamp) -> Option<SignedDuration> {
    Some(now.duration_since(last.time))
        .filter(|moved| !(-MOST_DRIFT..=MOST_SILENCE).contains(moved))
}
