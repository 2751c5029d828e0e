//! Recomputes the chain, event by event, up to the first thing that is wrong.

use std::ops::ControlFlow;

use sigilo_core::event::{self, Body, Event, EventType, GapCause};

use super::{Fault, FaultKind, Verdict, diagnose};
use crate::chain::{self, Hash};
use crate::header::Header;
use crate::{ChainSource, Checkpoint, Entry, Error, Row};

#[derive(Default)]
pub(super) struct Walked<'a> {
    pub fault: Option<Fault>,
    /// The first loss of history that the ledger itself tells of.
    pub loss: Option<Fault>,
    /// The checkpoints whose head is, or is not, the link at their count. Their signatures are not yet checked.
    pub agreeing: Vec<&'a Checkpoint>,
    pub contradicted: Vec<&'a Checkpoint>,
}

struct Walker<'a, 'b> {
    source: &'b dyn ChainSource,
    verdict: &'b mut Verdict,
    head: Hash,
    /// Those that are not yet reached.
    checkpoints: &'b [&'a Checkpoint],
    walked: Walked<'a>,
    /// Ranges of positions with no body, and those that `prune` events account for.
    missing: Vec<(u64, u64)>,
    pruned: Vec<(u64, u64)>,
}

/// `checkpoints` are in order of their counts.
pub(super) fn walk<'a>(
    source: &dyn ChainSource,
    checkpoints: &[&'a Checkpoint],
    verdict: &mut Verdict,
    mut sound: impl FnMut(Row<'_>),
) -> Result<Walked<'a>, Error> {
    let head;
    (verdict.events, head) = source.origin();
    verdict.expired = source.expiry();
    let pruned = Vec::from_iter(verdict.expired.map(|expiry| (1, expiry.through)));
    let (walked, missing) = Default::default();
    let mut walker = Walker { source, verdict, head, checkpoints, walked, missing, pruned };
    walker.pass_checkpoints();
    source.entries(i64::MIN, &mut |entry| {
        if walker.walked.fault.is_none() {
            walker.walked.fault = walker.step(entry)?;
        }
        match entry.body {
            Some((_, row)) if walker.walked.fault.is_none() => sound(row),
            // Though unverified, the prune events past a fault are the best guide to what went before it.
            Some((_, row)) if row.event_type() == Some(EventType::Prune) => {
                if let Ok(Body::Prune { positions, .. }) = body_of(row) {
                    walker.pruned.extend(positions);
                }
            }
            _ => {}
        }
        let is_done = walker.walked.fault.is_some() && walker.missing.is_empty();
        Ok(if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    let Walker { verdict, mut walked, missing, pruned, .. } = walker;
    verdict.pruned = missing.iter().map(|(first, last)| last - first + 1).sum();
    if let Some(position) = first_uncovered(&missing, pruned) {
        let detail =
            format!("the body of event {position} was removed, and no prune event covers it");
        walked.fault = Some(Fault::new(FaultKind::Removed, position, detail));
    } else if walked.fault.is_none()
        && let Some(stray) = source.stray_body(verdict.events)?
    {
        let detail = format!(
            "event {stray} has no place in the chain: it was inserted, or its link removed"
        );
        walked.fault = Some(Fault::new(FaultKind::Inserted, stray.max(0) as u64, detail));
    }
    Ok(walked)
}

impl Walker<'_, '_> {
    /// Moves past `entry`, unless something is wrong with it.
    fn step(&mut self, entry: Entry<'_>) -> Result<Option<Fault>, Error> {
        let position = self.verdict.events + 1;
        let fault = |kind, detail: String| Ok(Some(Fault::new(kind, position, detail)));
        let link = chain::link(&self.head, entry.digest);
        if entry.position > position as i64 {
            return fault(FaultKind::Removed, format!("event {position} was removed"));
        } else if entry.position < position as i64 {
            return fault(FaultKind::Inserted, "an event was inserted before the first".into());
        } else if link != entry.link {
            return diagnose::broken_link(self.source, entry, &self.head, self.checkpoints)
                .map(Some);
        }
        if let Some((salt, row)) = entry.body {
            let digest = chain::digest(salt, row.event);
            if digest != entry.digest {
                return diagnose::wrong_body(self.source, position, &digest).map(Some);
            } else if !has_true_columns(row) {
                let detail =
                    format!("the time or type under which event {position} is filed was edited");
                return fault(FaultKind::Edited, detail);
            } else if matches!(row.event_type(), Some(EventType::Prune | EventType::Unsigned))
                && !self.note(row)?
            {
                let detail = format!("event {position} is not one that Sigilo wrote");
                return fault(FaultKind::Damaged, detail);
            } else if row.event_type() == Some(EventType::Gap)
                && let Ok(Body::Gap(gap)) = body_of(row)
                && gap.cause == GapCause::LedgerLost
            {
                self.walked.loss.get_or_insert_with(|| Fault::lost(position, &gap));
            }
        } else {
            match self.missing.last_mut() {
                Some((_, last)) if *last + 1 == position => *last = position,
                _ => self.missing.push((position, position)),
            }
        }
        (self.verdict.events, self.head) = (position, link);
        self.pass_checkpoints();
        Ok(None)
    }

    /// Takes in what the ledger says of itself. `false` if that is not readable.
    fn note(&mut self, row: Row<'_>) -> Result<bool, Error> {
        match body_of(row) {
            Ok(Body::Prune { positions, .. }) => self.pruned.extend(positions),
            Ok(Body::Unsigned { first, last }) => self.verdict.unsigned.push((first, last)),
            _ => {
                return match Header::of(row.event).map(|header| header.version) {
                    Some(version) if version > event::VERSION => Err(Error::NewerEvent(version)),
                    _ => Ok(false),
                };
            }
        }
        Ok(true)
    }

    fn pass_checkpoints(&mut self) {
        while let [checkpoint, later @ ..] = self.checkpoints
            && checkpoint.count == self.verdict.events
        {
            let Walked { agreeing, contradicted, .. } = &mut self.walked;
            if checkpoint.head == self.head { agreeing } else { contradicted }.push(checkpoint);
            self.checkpoints = later;
        }
    }
}

fn body_of(row: Row<'_>) -> serde_json::Result<Body> {
    serde_json::from_slice::<Event>(row.event).map(|event| event.body)
}

fn has_true_columns(row: Row<'_>) -> bool {
    Header::time_and_kind(row.event).is_some_and(|(time, kind)| {
        row.time == Some(time.as_microsecond()) && row.kind.map(str::as_bytes) == Some(kind)
    })
}

fn first_uncovered(missing: &[(u64, u64)], mut pruned: Vec<(u64, u64)>) -> Option<u64> {
    pruned.sort_unstable();
    let mut pruned = pruned.into_iter().peekable();
    let mut covered_through = 0;
    missing.iter().find_map(|&(first, last)| {
        let mut next = first.max(covered_through + 1);
        while next <= last {
            let Some((_, end)) = pruned.next_if(|&(start, _)| start <= next) else {
                return Some(next);
            };
            covered_through = covered_through.max(end.min(u64::MAX - 1));
            next = next.max(covered_through + 1);
        }
        None
    })
}
