//! What follows from the start of an agent or a server: a term of learning, or word that it cannot be watched.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::catalog::Catalog;
use super::program::{Code, Program};
use crate::process::Process;
use crate::recent::Recent;
use crate::{Owner, Unwatched};

const MOST_UNWATCHED: usize = 100;

/// One process of an owner's launch.
pub(crate) struct Launched {
    pub owner: Owner,
    /// Who started the owner, unless a guard or a person did.
    pub sponsor: Option<Owner>,
    /// Only a server's is followed.
    pub code: Option<Code>,
}

pub(crate) struct Launches {
    pub new: Vec<Launched>,
    pub newly_unwatched: Vec<Unwatched>,
    /// By pid, start, arguments and directory. A process is placed again whenever it has been forgotten.
    seen: Recent<(u32, u64, Vec<String>, String), ()>,
    unwatched: BTreeSet<Owner>,
    /// Agents whose daemon has not been looked for.
    delegating: Vec<(Owner, Arc<Process>)>,
}

impl Launches {
    pub fn new() -> Self {
        let (new, newly_unwatched, unwatched, delegating) = Default::default();
        Self { new, newly_unwatched, seen: Recent::new(448), unwatched, delegating }
    }

    /// Whether this step of a launch has not been seen before.
    pub(super) fn is_new(&mut self, Program { process, directory, .. }: &Program<'_>) -> bool {
        self.seen
            .insert(
                (process.pid, process.start, process.arguments.clone(), (*directory).into()),
                (),
            )
            .is_none()
    }

    pub(super) fn note_unwatched(&mut self, owner: Owner, daemon: Option<u32>) {
        if self.unwatched.len() < MOST_UNWATCHED && self.unwatched.insert(owner.clone()) {
            self.newly_unwatched.push(Unwatched { owner, daemon });
        }
    }

    pub(super) fn note_delegating(&mut self, owner: Owner, agent: &Arc<Process>) {
        if !self.unwatched.contains(&owner) {
            self.delegating.push((owner, agent.clone()));
        }
    }

    pub(super) fn find_daemons(
        &mut self,
        catalog: &Catalog,
        outsiders: impl FnOnce() -> Vec<Process>,
    ) {
        if self.delegating.is_empty() {
            return;
        }
        let outsiders = outsiders();
        for (owner, agent) in std::mem::take(&mut self.delegating) {
            if let Some(daemon) = outsiders.iter().find(|other| catalog.is_daemon_of(&agent, other))
            {
                self.note_unwatched(owner, Some(daemon.pid));
            }
        }
    }
}
