//! Recomputes the chain, event by event, up to the first thing that is wrong.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Row};
use sigilo_core::event::{self, Body, Event};

use super::layout::Filed;
use super::{Fault, FaultKind, Verdict, diagnose};
use crate::chain::{self, GENESIS};
use crate::header::Header;
use crate::{Checkpoint, Error};

#[derive(Default)]
pub(super) struct Walked<'a> {
    pub fault: Option<Fault>,
    pub filed: Filed,
    /// The checkpoints whose head is, or is not, the link at their count. Their signatures are not yet checked.
    pub agreeing: Vec<&'a Checkpoint>,
    pub contradicted: Vec<&'a Checkpoint>,
}

/// `checkpoints` are in order of their counts.
pub(super) fn walk<'a>(
    snapshot: &Connection,
    checkpoints: &[&'a Checkpoint],
    verdict: &mut Verdict,
) -> Result<Walked<'a>, Error> {
    let mut query = snapshot.prepare("SELECT position, digest, link, salt, event, time, type FROM chain LEFT JOIN events USING (position) ORDER BY position")?;
    let mut rows = query.query([])?;
    let (mut walked, mut head) = (Walked::default(), GENESIS);
    let mut upcoming = checkpoints.iter().copied().peekable();
    let (mut missing, mut pruned) = (Vec::<(u64, u64)>::new(), Vec::new());
    walked.fault = loop {
        while let Some(checkpoint) =
            upcoming.next_if(|checkpoint| checkpoint.count == verdict.events)
        {
            if checkpoint.head == head { &mut walked.agreeing } else { &mut walked.contradicted }
                .push(checkpoint);
        }
        let Some(row) = rows.next()? else { break stray_body(snapshot, verdict)? };
        let (position, stored) = (verdict.events + 1, row.get::<_, i64>(0)?);
        if stored > position as i64 {
            break Some(Fault::new(
                FaultKind::Removed,
                position,
                format!("event {position} was removed"),
            ));
        }
        let link = chain::link(&head, bytes(row, 1));
        if stored < position as i64 {
            break Some(Fault::new(
                FaultKind::Inserted,
                position,
                "an event was inserted before the first",
            ));
        }
        if link != bytes(row, 2) {
            break Some(diagnose::broken_link(snapshot, position, &head, checkpoints)?);
        }
        match row.get_ref(4)? {
            ValueRef::Null => match missing.last_mut() {
                Some((_, last)) if *last + 1 == position => *last = position,
                _ => missing.push((position, position)),
            },
            _ if chain::digest(bytes(row, 3), bytes(row, 4)) != bytes(row, 1) => {
                break Some(diagnose::wrong_body(
                    snapshot,
                    position,
                    &chain::digest(bytes(row, 3), bytes(row, 4)),
                )?);
            }
            _ if !has_true_columns(row) => {
                break Some(Fault::new(
                    FaultKind::Edited,
                    position,
                    format!("the time or type under which event {position} is filed was edited"),
                ));
            }
            _ if matches!(bytes(row, 6), b"prune" | b"unsigned") => {
                match serde_json::from_slice::<Event>(bytes(row, 4)).map(|event| event.body) {
                    Ok(Body::Prune { positions, .. }) => pruned.extend(positions),
                    Ok(Body::Unsigned { first, last }) => verdict.unsigned.push((first, last)),
                    _ => match Header::of(bytes(row, 4)).map(|header| header.version) {
                        Some(version) if version > event::VERSION => {
                            return Err(Error::NewerEvent(version));
                        }
                        _ => {
                            break Some(Fault::new(
                                FaultKind::Damaged,
                                position,
                                format!("event {position} is not one that Sigilo wrote"),
                            ));
                        }
                    },
                }
            }
            _ => {}
        }
        if let ValueRef::Integer(time) = row.get_ref(5)? {
            walked.filed.add(stored, time, bytes(row, 6));
        }
        (verdict.events, head) = (position, link);
    };
    verdict.pruned = missing.iter().map(|(first, last)| last - first + 1).sum();
    // The prune events past a fault were not reached. Though unverified, they are the best guide to what went before it.
    if walked.fault.is_some() {
        let mut query =
            snapshot.prepare("SELECT event FROM events WHERE type = 'prune' AND position > ?")?;
        let mut rows = query.query([verdict.events as i64])?;
        while let Some(row) = rows.next()? {
            if let Ok(Event { body: Body::Prune { positions, .. }, .. }) =
                serde_json::from_slice(bytes(row, 0))
            {
                pruned.extend(positions);
            }
        }
    }
    if let Some(position) = first_uncovered(&missing, pruned) {
        let detail =
            format!("the body of event {position} was removed, and no prune event covers it");
        walked.fault = Some(Fault::new(FaultKind::Removed, position, detail));
    }
    Ok(walked)
}

/// Whatever an edit made of the column, it is compared as bytes.
pub(super) fn bytes<'a>(row: &'a Row<'_>, column: usize) -> &'a [u8] {
    row.get_ref(column).ok().and_then(|value| value.as_bytes().ok()).unwrap_or_default()
}

/// A blob with the same bytes would not be found by a query for the text.
fn has_true_columns(row: &Row<'_>) -> bool {
    Header::time_and_kind(bytes(row, 4)).is_some_and(|(time, kind)| {
        row.get_ref(5).ok() == Some(ValueRef::Integer(time.as_microsecond()))
            && row.get_ref(6).ok() == Some(ValueRef::Text(kind))
    })
}

/// A body outside the chain, which queries would show all the same.
fn stray_body(snapshot: &Connection, verdict: &Verdict) -> Result<Option<Fault>, Error> {
    let query = "SELECT position FROM events WHERE position < 1 UNION ALL SELECT position FROM events WHERE position > ? LIMIT 1";
    let stray: Option<i64> =
        snapshot.query_row(query, [verdict.events as i64], |row| row.get(0)).optional()?;
    Ok(stray.map(|stray| {
        Fault::new(
            FaultKind::Inserted,
            stray.max(0) as u64,
            format!(
                "event {stray} has no place in the chain: it was inserted, or its link removed"
            ),
        )
    }))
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
