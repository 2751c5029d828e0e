//! Checks only the end of a ledger, in a time that does not depend on its length.

use std::ops::ControlFlow;

use sigilo_core::Home;

use super::{Fault, FaultKind, Verdict, layout, verify_chain};
use crate::anchor::Anchor;
use crate::chain::{GENESIS, Hash, Salt};
use crate::source::{Entry, Page, Row, Verifier};
use crate::{ChainSource, Checkpoint, Error, EventSource, Ledger, PublicKey};

/// A ledger from one link on, which is taken on trust.
struct Tail<'a> {
    ledger: &'a Ledger,
    origin: (u64, Hash),
}

impl Ledger {
    /// As [`verify_home`](Self::verify_home), for the newest `count` events and without the indexes.
    pub fn verify_recent(home: &Home, count: u64) -> Result<Option<Verdict>, Error> {
        let anchor = Anchor::read(home);
        let mut verdict = Verdict::default();
        let checked = Self::read(home)
            .and_then(|ledger| ledger.map(|it| it.check_tail(count, &mut verdict)).transpose());
        match checked {
            Err(error) if error.is_damage() => {
                verdict.fault =
                    Some(Fault::new(FaultKind::Damaged, verdict.events + 1, error.to_string()));
                Ok(Some(verdict))
            }
            Err(error) => Err(error),
            Ok(None) => Ok(Verdict::of_missing(home)),
            Ok(Some(())) => Ok(Some(verdict.held_against(anchor))),
        }
    }

    fn check_tail(&self, count: u64, verdict: &mut Verdict) -> Result<(), Error> {
        let snapshot = self.connection.unchecked_transaction()?;
        verdict.ledger.clone_from(&self.id);
        verdict.fault = layout::wrong_schema(&snapshot)?;
        if verdict.fault.is_some() {
            return Ok(());
        }
        let start = self.head()?.saturating_sub(count);
        let origin = (start, self.link(start)?.unwrap_or(GENESIS));
        verify_chain(&Tail { ledger: self, origin }, &[], verdict, |_| {})
    }
}

impl EventSource for Tail<'_> {
    fn head(&self) -> Result<u64, Error> {
        self.ledger.head()
    }

    fn bodies(&self, positions: &[u64]) -> Result<Vec<Option<(Salt, String)>>, Error> {
        self.ledger.bodies(positions)
    }

    fn page(
        &self,
        page: &Page<'_>,
        visit: &mut dyn FnMut(Row<'_>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        self.ledger.page(page, visit)
    }
}

impl ChainSource for Tail<'_> {
    fn origin(&self) -> (u64, Hash) {
        self.origin
    }

    fn entries(
        &self,
        first: i64,
        visit: &mut dyn FnMut(Entry<'_>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        self.ledger.entries(first.max(self.origin.0 as i64 + 1), visit)
    }

    fn ledger_id(&self) -> &str {
        self.ledger.ledger_id()
    }

    fn public_key(&self) -> Option<PublicKey> {
        self.ledger.public_key()
    }

    fn retired_keys(&self) -> Vec<PublicKey> {
        self.ledger.retired_keys()
    }

    fn checkpoints(&self) -> Result<Vec<Option<Checkpoint>>, Error> {
        self.ledger.checkpoints()
    }

    fn link(&self, position: u64) -> Result<Option<Hash>, Error> {
        self.ledger.link(position)
    }

    fn digests(&self, after: u64, through: u64) -> Result<Vec<Hash>, Error> {
        self.ledger.digests(after, through)
    }

    fn verifier(&self, held: Vec<Checkpoint>) -> Verifier {
        self.ledger.verifier(held)
    }

    fn stray_body(&self, count: u64) -> Result<Option<i64>, Error> {
        self.ledger.stray_body(count)
    }
}
