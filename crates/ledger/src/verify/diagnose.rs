//! Says what was done at the place where the chain breaks.

use std::ops::ControlFlow;

use super::{Fault, FaultKind};
use crate::chain::{self, Hash};
use crate::{ChainSource, Checkpoint, Entry, Error};

/// The body at `position` has `digest`, which is not the one in the chain.
pub(super) fn wrong_body(
    source: &dyn ChainSource,
    position: u64,
    digest: &Hash,
) -> Result<Fault, Error> {
    let mut own_place = None;
    source.entries(1, &mut |entry| {
        own_place = Some(entry.position).filter(|_| entry.digest == digest);
        Ok(own_place.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(())))
    })?;
    Ok(match own_place {
        Some(own_place) => reordered(position, own_place),
        None => Fault::new(FaultKind::Edited, position, format!("event {position} was edited")),
    })
}

/// The link of `broken` does not follow from `previous`, the last that holds.
pub(super) fn broken_link(
    source: &dyn ChainSource,
    broken: Entry<'_>,
    previous: &Hash,
    checkpoints: &[&Checkpoint],
) -> Result<Fault, Error> {
    let position = broken.position as u64;
    // Where the event that belongs here is now, where the one before this one is, and how far a signed head has moved.
    let (mut rightful, mut predecessor, mut shift) = (None, None, None);
    let signed = checkpoints.iter().find(|checkpoint| checkpoint.count >= position);
    let mut note_head = |at: i64, link: &[u8]| {
        shift = shift
            .or(signed.filter(|signed| signed.head == link).map(|signed| at - signed.count as i64))
    };
    note_head(broken.position, broken.link);
    source.entries(broken.position + 1, &mut |Entry { position: at, digest, link, .. }| {
        rightful = rightful.or((chain::link(previous, digest) == link).then_some(at));
        predecessor =
            predecessor.or((chain::link(link, broken.digest) == broken.link).then_some(at));
        note_head(at, link);
        Ok(ControlFlow::Continue(()))
    })?;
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
