//! Which checkpoints from elsewhere each history must agree with.

use sigilo_core::Home;
use sigilo_ledger::{ChainSource, Checkpoint, Error, Ledger};
use sigilo_ship::fleet::Branch;

/// Those that a fleet's store has of the home's ledger. Once its forks are explained, only its own side counts.
pub fn for_home(home: &Home, branches: &[Branch]) -> Result<Vec<Checkpoint>, Error> {
    // Verifying says why a ledger cannot be opened.
    let Ok(Some(ledger)) = Ledger::read(home) else { return Ok(Vec::new()) };
    let sides: Vec<_> = branches.iter().filter(|it| it.ledger_id() == ledger.id()).collect();
    let is_explained = !sides.iter().any(|side| side.is_unexplained_fork());
    let mut all = Vec::new();
    for side in sides.into_iter().rev() {
        let signed = |it: &Checkpoint| {
            it.ledger == ledger.id() && side.public_key().is_some_and(|key| it.is_signed_by(&key))
        };
        let checkpoints: Vec<_> =
            side.checkpoints()?.into_iter().flatten().filter(signed).collect();
        if is_explained && checkpoints.last().map_or(Ok(false), |last| agrees(&ledger, last))? {
            return Ok(checkpoints);
        }
        all.extend(checkpoints);
    }
    Ok(all)
}

/// Those of `held` that are of the branch's ledger, and not of another side of a fork.
pub fn for_branch(
    branch: &Branch,
    branches: &[Branch],
    held: &[Checkpoint],
) -> Result<Vec<Checkpoint>, Error> {
    let mut own = Vec::new();
    for checkpoint in held.iter().filter(|it| it.ledger == branch.ledger_id()) {
        let mut is_anothers = false;
        for side in branches.iter().filter(|it| it.ledger_id() == checkpoint.ledger) {
            is_anothers |= agrees(side, checkpoint)?;
        }
        if !is_anothers || agrees(branch, checkpoint)? {
            own.push(checkpoint.clone());
        }
    }
    Ok(own)
}

fn agrees(chain: &dyn ChainSource, checkpoint: &Checkpoint) -> Result<bool, Error> {
    Ok(chain.link(checkpoint.count)? == Some(checkpoint.head))
}
