//! Says what was done at the place where the chain breaks.

use rusqlite::{Connection, OptionalExtension};

use super::walk::bytes;
use super::{Fault, FaultKind};
use crate::chain::{self, Hash};
use crate::{Checkpoint, Error};

/// The body at `position` has `digest`, which is not the one in the chain.
pub(super) fn wrong_body(
    snapshot: &Connection,
    position: u64,
    digest: &Hash,
) -> Result<Fault, Error> {
    let own_place: Option<i64> = snapshot
        .query_row("SELECT position FROM chain WHERE digest = ?", [digest], |row| row.get(0))
        .optional()?;
    Ok(match own_place {
        Some(own_place) => reordered(position, own_place),
        None => Fault::new(FaultKind::Edited, position, format!("event {position} was edited")),
    })
}

/// The link at `position` does not follow from `previous`, the last that holds.
pub(super) fn broken_link(
    snapshot: &Connection,
    position: u64,
    previous: &Hash,
    checkpoints: &[&Checkpoint],
) -> Result<Fault, Error> {
    let mut query = snapshot.prepare(
        "SELECT position, digest, link FROM chain WHERE position >= ? ORDER BY position",
    )?;
    let mut rows = query.query([position as i64])?;
    let Some(first) = rows.next()? else {
        return Ok(Fault::new(
            FaultKind::Removed,
            position,
            format!("event {position} was removed"),
        ));
    };
    let (digest, link) = (bytes(first, 1).to_vec(), bytes(first, 2).to_vec());
    // Where the event that belongs here is now, where the one before this one is, and how far a signed head has moved.
    let (mut rightful, mut predecessor, mut shift) = (None, None, None);
    let signed = checkpoints.iter().find(|checkpoint| checkpoint.count >= position);
    let mut note_head = |at: i64, link: &[u8]| {
        shift = shift
            .or(signed.filter(|signed| signed.head == link).map(|signed| at - signed.count as i64))
    };
    note_head(first.get(0)?, &link);
    while let Some(row) = rows.next()? {
        let at: i64 = row.get(0)?;
        rightful =
            rightful.or((chain::link(previous, bytes(row, 1)) == bytes(row, 2)).then_some(at));
        predecessor = predecessor.or((chain::link(bytes(row, 2), &digest) == *link).then_some(at));
        note_head(at, bytes(row, 2));
    }
    Ok(match (rightful, predecessor, shift) {
        (Some(at), Some(_), _) => reordered(position, at),
        (Some(_), None, _) | (None, _, Some(1..)) => {
            Fault::new(FaultKind::Inserted, position, format!("event {position} was inserted"))
        }
        (None, _, Some(..=-1)) => Fault::new(
            FaultKind::Removed,
            position,
            format!("event {position} was removed, and the later ones renumbered"),
        ),
        (None, ..) => Fault::new(
            FaultKind::Edited,
            position,
            format!("event {position} was edited, and its hashes with it"),
        ),
    })
}

fn reordered(position: u64, other: i64) -> Fault {
    Fault::new(
        FaultKind::Reordered,
        position,
        format!("event {position} was reordered: it changed places with event {other}"),
    )
}
