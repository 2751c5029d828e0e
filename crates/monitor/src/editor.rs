//! A person's changes to a baseline and to who is learning. Each is recorded, or else not made.

use jiff::Timestamp;
use sigilo_core::Origin;
use sigilo_core::event::{ChangedVia, Witness};
use sigilo_egress::{
    Baseline, BaselineFile, Endpoint, Entry, LearningState, Owner, Service, Term, Terms, Who,
};
use sigilo_ledger::Context;

use crate::journal::Journal;
use crate::learning_sync::{change_terms, load_terms};
use crate::{BaselineLocation, Error};

/// Which owners a person means. `None` leaves that part open.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub agent: Option<Who>,
    /// `Some(None)` is the agent itself.
    pub server: Option<Option<Who>>,
}

#[derive(Debug)]
pub struct BaselineEditor<'a> {
    pub location: &'a BaselineLocation,
    pub owners: &'a Selection,
    pub context: &'a Context,
    pub now: Timestamp,
}

impl Selection {
    /// Whether this is the very owner that is named.
    pub fn names(&self, owner: &Owner) -> bool {
        self.agent.as_ref().is_none_or(|agent| *agent == owner.agent)
            && self.server.as_ref().is_none_or(|server| *server == owner.server)
    }

    /// Like [`names`](Self::names), but also true of an owner whose wildcard covers the one that is named.
    pub fn concerns(&self, owner: &Owner) -> bool {
        self.agent.as_ref().is_none_or(|agent| owner.agent == *agent || owner.agent == Who::any())
            && self
                .server
                .as_ref()
                .is_none_or(|server| owner.server == *server || owner.server == Some(Who::any()))
    }
}

impl BaselineEditor<'_> {
    /// Returns the entries that now allow the endpoints.
    pub fn accept(&self, endpoints: &[Endpoint]) -> Result<Vec<Entry>, Error> {
        let Selection { agent, server } = self.owners.clone();
        let server = server.unwrap_or_else(|| agent.is_none().then(Who::any));
        let owner = Owner { agent: agent.unwrap_or_else(Who::any), server };
        let entry =
            |endpoint: &Endpoint| Entry { owner: owner.clone(), endpoint: endpoint.clone() };
        let entries: Vec<_> = endpoints.iter().map(entry).collect();
        self.journal()?.change(ChangedVia::Accept, self.now, |baseline| {
            baseline.extend(entries.clone());
            for entry in &entries {
                baseline.mark_reviewed(entry);
            }
        })?;
        Ok(entries)
    }

    /// Returns the entries that were removed. An owner that had learned one of them would only learn it again, so it
    /// stops learning, and `stopped` is told.
    pub fn forget(
        &self,
        endpoints: &[Endpoint],
        stopped: impl Fn(&Owner),
    ) -> Result<Vec<Entry>, Error> {
        let before = self.load_matching(endpoints)?;
        if self.location.0.is_none() {
            let ended = self.change_terms(|terms| {
                terms.know(&before, self.now);
                for entry in before.entries() {
                    if self.is_named(entry, endpoints) && before.first_seen(entry).is_some() {
                        terms.end(&entry.owner, LearningState::Locked, self.now);
                    }
                }
            })?;
            for (owner, _) in &ended {
                stopped(owner);
            }
        }
        self.journal()?.change(ChangedVia::Forget, self.now, |baseline| {
            let removed = baseline.remove(|entry| self.is_named(entry, endpoints));
            for entry in removed.iter().filter(|entry| baseline.covers(entry)) {
                (self.context.warn)(&format!("another entry still allows {}", entry.endpoint));
            }
            removed
        })
    }

    /// With no endpoints, it marks everything of the chosen owners. Returns the entries that were marked.
    pub fn mark_reviewed(&self, endpoints: &[Endpoint]) -> Result<Vec<Entry>, Error> {
        let before = self.load_matching(endpoints)?;
        let is_meant = |entry: &&Entry| {
            before.awaits_review(entry)
                && self.owners.names(&entry.owner)
                && (endpoints.is_empty() || self.is_named(entry, endpoints))
        };
        let entries: Vec<_> = before.entries().filter(is_meant).cloned().collect();
        self.journal()?.change(ChangedVia::Review, self.now, |baseline| {
            for entry in &entries {
                baseline.mark_reviewed(entry);
            }
        })?;
        Ok(entries)
    }

    /// Ends learning, and returns the terms that changed. An agent or server that is named is barred even if it has
    /// not been seen yet.
    pub fn lock(&self) -> Result<Vec<(Owner, Term)>, Error> {
        let pattern = Owner {
            agent: self.owners.agent.clone().unwrap_or_else(Who::any),
            server: self.owners.server.clone().unwrap_or_else(|| Some(Who::any())),
        };
        let end = if pattern == Owner::any() { Terms::end } else { Terms::bar };
        self.change_terms(|terms| end(terms, &pattern, LearningState::Locked, self.now))
    }

    /// Begins the term of the agent or server that is named, if it has had none.
    pub fn introduce(&self) -> Result<(Owner, Term), Error> {
        let agent = self.owners.agent.clone().unwrap_or_else(Who::any);
        let owner = Owner { agent, server: self.owners.server.clone().flatten() };
        let length = self.context.config.watch().learn_for;
        if owner.has_wildcard() || owner.is_machine() || length.is_zero() {
            return Err(Error::CannotLearn);
        }
        let mut begun = self.change_terms(|terms| terms.introduce(&owner, self.now, length))?;
        begun.pop().ok_or(Error::HadTerm)
    }

    /// Records and returns the terms that `change` begins or ends.
    fn change_terms(&self, change: impl FnOnce(&mut Terms)) -> Result<Vec<(Owner, Term)>, Error> {
        let journal = self.journal()?;
        change_terms(&BaselineFile::terms_in(self.context.home()?.path()), |terms| {
            change(terms);
            let changed = terms.take_changes();
            journal.record_terms(&changed, self.now)?;
            Ok(changed)
        })
    }

    fn journal(&self) -> Result<Journal, Error> {
        let file = self.location.file(self.context)?;
        Journal::open(file, &Origin::here(), Witness::default(), self.context)
            .map_err(Error::unrecorded)
    }

    /// Fails unless every endpoint matches an entry, so that a typing mistake is noticed.
    fn load_matching(&self, endpoints: &[Endpoint]) -> Result<Baseline, Error> {
        let baseline = self.location.load(self.context)?;
        for wanted in endpoints {
            if !baseline.entries().any(|entry| self.is_named(entry, std::slice::from_ref(wanted))) {
                return Err(Error::NoEntry(wanted.clone()));
            }
        }
        Ok(baseline)
    }

    fn is_named(&self, entry: &Entry, endpoints: &[Endpoint]) -> bool {
        let matches = |wanted: &Endpoint| match entry.endpoint.service {
            _ if wanted.host != entry.endpoint.host => false,
            Service::Lookup => {
                matches!(wanted.service, Service::Lookup | Service::Port(None, None))
            }
            service => wanted.service.covers(service),
        };
        self.owners.names(&entry.owner) && endpoints.iter().any(matches)
    }
}

/// Who is learning in the home, as of `now`.
pub fn current_terms(context: &Context, now: Timestamp) -> Result<Terms, Error> {
    let mut terms = load_terms(&BaselineFile::terms_in(context.home()?.path()))?;
    terms.advance(now);
    Ok(terms)
}
