//! Checks a ledger against its own chain, its checkpoints, and checkpoints that were held elsewhere.

mod diagnose;
mod layout;
mod recent;
mod walk;

use std::num::NonZero;
use std::sync::{Mutex, PoisonError};
use std::{fmt, panic, thread};

use jiff::Timestamp;
use serde::Serialize;
use sigilo_core::Home;
use sigilo_core::event::Gap;
use sigilo_core::text::counted;

use crate::anchor::Anchor;
use crate::store::last_anchor;
use crate::{ChainSource, Checkpoint, Error, Expiry, Ledger, Row, Verifier};

/// Each takes a connection to its store.
const MOST_THREADS: usize = 8;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Verdict {
    pub ledger: String,
    /// How many were checked, pruned ones included.
    pub events: u64,
    pub pruned: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expired: Option<Expiry>,
    /// When the newest checkpoint that holds was signed.
    pub signed_at: Option<Timestamp>,
    /// Ranges of positions that no trusted signature vouches for.
    pub unsigned: Vec<(u64, u64)>,
    /// The first thing that is wrong.
    pub fault: Option<Fault>,
}

#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
pub struct Fault {
    pub kind: FaultKind,
    /// The first position that is or may be affected.
    pub position: u64,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    Edited,
    Removed,
    Inserted,
    Reordered,
    /// The ledger ends before a checkpoint does.
    Cut,
    /// The chain holds together, but is not the one that was signed.
    Rewritten,
    /// The database itself, or a checkpoint in it, is not as Sigilo left it.
    Damaged,
    /// A fleet's store was given two different events for one position.
    Forked,
    /// The home's ledger was deleted, emptied or put back to an older copy. What it holds now is sound.
    Lost,
}

impl Verdict {
    pub fn is_clean(&self) -> bool {
        self.fault.is_none() && self.unsigned.is_empty()
    }

    /// For a home with no ledger. `None` if it never had one.
    fn of_missing(home: &Home) -> Option<Self> {
        let anchor = last_anchor(home).filter(|_| matches!(Ledger::read(home), Ok(None)))?;
        let detail = format!("the home had a ledger since {:.0}, and it is gone", anchor.since);
        Some(Self { fault: Some(Fault::new(FaultKind::Lost, 1, detail)), ..Self::default() })
    }

    /// The anchor must have been read first, since writers move it on meanwhile.
    fn held_against(mut self, anchor: Option<Anchor>) -> Self {
        let loss = anchor.and_then(|anchor| anchor.loss(&self.ledger, self.events));
        self.fault = self.fault.or_else(|| Some(Fault::lost(self.events + 1, &loss?)));
        self
    }
}

impl Fault {
    fn new(kind: FaultKind, position: u64, detail: impl Into<String>) -> Self {
        Self { kind, position, detail: detail.into() }
    }

    fn lost(position: u64, gap: &Gap) -> Self {
        let events = match gap.lost {
            0 => "its events".into(),
            lost => format!("at least {}", counted(lost, "event")),
        };
        let detail = format!(
            "the ledger was deleted, emptied or put back to an older copy, and lost {events} before event {position}"
        );
        Self::new(FaultKind::Lost, position, detail)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.detail)
    }
}

impl Ledger {
    /// Verifies the home's ledger, if it has one, against those of `held` that are its own. A file too damaged to
    /// open is a fault too.
    pub fn verify_home(home: &Home, held: &[Checkpoint]) -> Result<Option<Verdict>, Error> {
        match Self::read(home) {
            Ok(None) => Ok(Verdict::of_missing(home)),
            Ok(Some(ledger)) => ledger
                .verify(
                    &held
                        .iter()
                        .filter(|held| held.ledger == ledger.id)
                        .cloned()
                        .collect::<Vec<_>>(),
                )
                .map(Some),
            Err(error) if error.is_damage() => Ok(Some(Verdict {
                fault: Some(Fault::new(FaultKind::Damaged, 1, error.to_string())),
                ..Verdict::default()
            })),
            Err(error) => Err(error),
        }
    }

    /// [`verify_home`](Self::verify_home), for a home that has a ledger.
    pub fn home_verifier(home: Home, held: Vec<Checkpoint>) -> Verifier {
        Box::new(move || Self::verify_home(&home, &held)?.ok_or(Error::NoId))
    }

    /// `held` are checkpoints of this ledger from elsewhere. Each is trusted, with its key, as far as it reaches.
    pub fn verify(&self, held: &[Checkpoint]) -> Result<Verdict, Error> {
        let anchor = Anchor::read(&self.home);
        let mut verdict = Verdict { ledger: self.id.clone(), ..Verdict::default() };
        verdict.fault = match self.check_chain(held, &mut verdict) {
            Err(error) if error.is_damage() => {
                Some(Fault::new(FaultKind::Damaged, verdict.events + 1, error.to_string()))
            }
            checked => checked?,
        };
        Ok(verdict.held_against(anchor))
    }

    fn check_chain(
        &self,
        held: &[Checkpoint],
        verdict: &mut Verdict,
    ) -> Result<Option<Fault>, Error> {
        // One snapshot, since writers carry on meanwhile.
        let snapshot = self.connection.unchecked_transaction()?;
        if let Some(fault) = layout::wrong_schema(&snapshot)? {
            return Ok(Some(fault));
        }
        let mut filed = layout::Filed::default();
        verify_chain(self, held, verdict, |row| filed.add(row))?;
        match verdict.fault.take() {
            Some(fault) if fault.kind != FaultKind::Lost => Ok(Some(fault)),
            lost => Ok(layout::wrong_index(&snapshot, &filed)?.or(lost)),
        }
    }
}

/// Runs them side by side. The results are in their order.
pub fn verify_all(verifiers: Vec<Verifier>) -> Vec<Result<Verdict, Error>> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let threads = cores.min(MOST_THREADS).min(verifiers.len());
    let queue = Mutex::new(verifiers.into_iter().enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || std::iter::from_fn(next).map(|(index, verify)| (index, verify())).collect();
    let mut results: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn::<_, Vec<_>>(work)).collect();
        let joined = workers.into_iter().map(|worker| worker.join());
        joined.flat_map(|done| done.unwrap_or_else(|panic| panic::resume_unwind(panic))).collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Recomputes any store's chain, and holds it against the store's checkpoints and `held`. `sound` is shown each event
/// that is as it was written.
pub fn verify_chain(
    source: &dyn ChainSource,
    held: &[Checkpoint],
    verdict: &mut Verdict,
    sound: impl FnMut(Row<'_>),
) -> Result<(), Error> {
    let (id, (origin, _)) = (source.ledger_id(), source.origin());
    for checkpoint in held {
        if checkpoint.ledger != id {
            return Err(Error::BadCheckpoint(format!("is of another ledger than {id}")));
        } else if !checkpoint.is_signed_by(&checkpoint.public_key) {
            return Err(Error::BadCheckpoint("does not match its own signature".into()));
        }
    }
    let keys: Vec<_> =
        source.public_key().into_iter().chain(held.iter().map(|held| held.public_key)).collect();
    let is_trusted = |checkpoint: &Checkpoint| {
        checkpoint.ledger == id && keys.iter().any(|key| checkpoint.is_signed_by(key))
    };
    let retired = source.retired_keys();
    let is_witness = |checkpoint: &Checkpoint| {
        is_trusted(checkpoint)
            || (checkpoint.ledger == id && retired.iter().any(|key| checkpoint.is_signed_by(key)))
    };
    let stored = source.checkpoints()?;
    let mut checkpoints: Vec<&Checkpoint> = stored.iter().flatten().chain(held).collect();
    checkpoints.retain(|checkpoint| checkpoint.count >= origin);
    checkpoints.sort_by_key(|checkpoint| (checkpoint.count, checkpoint.time));

    let walked = walk::walk(source, &checkpoints, verdict, sound)?;
    // A head covers everything before it, so of the checkpoints that agree only the last needs its signature checked.
    let signed_before = |position: u64| {
        walked
            .agreeing
            .iter()
            .rfind(|checkpoint| checkpoint.count < position && is_trusted(checkpoint))
    };
    let signed = signed_before(u64::MAX);
    verdict.signed_at = signed.map(|checkpoint| checkpoint.time);
    let signed = signed.map_or(origin, |checkpoint| checkpoint.count);
    if signed < verdict.events && walked.fault.is_none() {
        verdict.unsigned.push((signed + 1, verdict.events));
    }

    let contradicted =
        walked.contradicted.iter().find(|checkpoint| is_witness(checkpoint)).map(|checkpoint| {
            let first = signed_before(checkpoint.count).map_or(origin, |earlier| earlier.count) + 1;
            let detail = format!(
                "{} changed after being signed at {}",
                events_were(first, checkpoint.count),
                checkpoint.time
            );
            Fault::new(FaultKind::Rewritten, first, detail)
        });
    let beyond = checkpoints
        .iter()
        .rfind(|checkpoint| checkpoint.count > verdict.events && is_witness(checkpoint));
    let cut = beyond.filter(|_| walked.fault.is_none()).map(|checkpoint| {
        let detail = format!(
            "{} cut from the end after being signed at {}",
            events_were(verdict.events + 1, checkpoint.count),
            checkpoint.time
        );
        Fault::new(FaultKind::Cut, verdict.events + 1, detail)
    });
    let garbled = stored
        .contains(&None)
        .then(|| Fault::new(FaultKind::Damaged, 1, "a checkpoint is not readable"));

    let faults = [walked.fault, contradicted, cut].into_iter().flatten();
    verdict.fault = faults.min_by_key(|fault| fault.position).or(garbled).or(walked.loss);
    Ok(())
}

fn events_were(first: u64, last: u64) -> String {
    if first == last {
        format!("event {first} was")
    } else {
        format!("events {first} to {last} were")
    }
}
