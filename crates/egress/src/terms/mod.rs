//! Who is learning, and until when. Each owner gets one term, and nothing here can lengthen or reopen it.

mod text;

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use sigilo_core::event::LearningState;

use crate::{Baseline, Owner, Role, Who};

/// Owners beyond this never learn.
const MOST_TERMS: usize = 4_000;
const MOST_LEARNED: u32 = 2_000;
const MOST_STEPS: usize = 16;
/// How many of an agent's servers, or of a machine's agents, may begin while the first is learning.
const FIRST_NEWCOMERS: usize = 32;
/// How many more may begin in a month. A server that keeps renaming itself runs into this.
const LATER_NEWCOMERS: usize = 5;
const MONTH: SignedDuration = SignedDuration::from_hours(30 * 24);

/// A term whose owner has a wildcard bars all the owners that it matches.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    terms: BTreeMap<Owner, Term>,
    /// For each server that is learning, the digest of each step of its launch.
    code: BTreeMap<Owner, BTreeMap<String, String>>,
    changes: Vec<(Owner, Term)>,
    has_new_code: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    pub state: LearningState,
    pub since: Timestamp,
    /// The clock's last reading, by which a jump back is noticed.
    seen: Timestamp,
    pub until: Timestamp,
    pub learned: u32,
}

impl Terms {
    pub fn iter(&self) -> impl Iterator<Item = (&Owner, &Term)> {
        self.terms.iter()
    }

    /// Takes the terms that began or ended here, and not through [`merge`](Self::merge).
    pub fn take_changes(&mut self) -> Vec<(Owner, Term)> {
        std::mem::take(&mut self.changes)
    }

    /// Whether a server's code was noted since the last call, which is worth storing though no term changed.
    pub fn take_new_code(&mut self) -> bool {
        std::mem::take(&mut self.has_new_code)
    }

    /// Whoever has entries is not new, and does not become so by losing them.
    pub fn know(&mut self, baseline: &Baseline, now: Timestamp) {
        let owners = baseline.entries().map(|entry| &entry.owner);
        for owner in owners.filter(|owner| !owner.has_wildcard() && !owner.is_machine()) {
            if self.has_room_for(owner) {
                self.terms.insert(owner.clone(), Term::ended(LearningState::Known, now));
            }
        }
    }

    pub fn advance(&mut self, now: Timestamp) {
        for (owner, term) in self.terms.iter_mut().filter(|(_, term)| term.is_learning()) {
            // A clock that is set back takes the end with it.
            let set_back = term.seen.duration_since(now).max(SignedDuration::ZERO);
            term.until = term.until.checked_sub(set_back).unwrap_or(Timestamp::MIN);
            term.seen = now;
            if now >= term.until {
                term.state = LearningState::Elapsed;
                self.changes.push((owner.clone(), *term));
            }
        }
    }

    /// Takes in another process's record, keeping the stricter of each.
    pub fn merge(&mut self, other: &Self) {
        for (owner, theirs) in &other.terms {
            let ours = self.terms.entry(owner.clone()).or_insert(*theirs);
            let learned = ours.learned.max(theirs.learned);
            if (theirs.state, ours.until) > (ours.state, theirs.until) {
                *ours = *theirs;
            }
            ours.learned = learned;
        }
        for (owner, steps) in &other.code {
            self.code.entry(owner.clone()).or_default().extend(steps.clone());
        }
    }

    /// Ends the terms that are under way. `pattern` may have wildcards.
    pub fn end(&mut self, pattern: &Owner, state: LearningState, now: Timestamp) {
        for (owner, term) in self.terms.iter_mut().filter(|(_, term)| term.is_learning()) {
            if owner.spellings().any(|spelling| spelling == *pattern) {
                (term.state, term.until) = (state, now);
                self.changes.push((owner.clone(), *term));
            }
        }
    }

    /// Like [`end`](Self::end), and also for owners that have not been seen yet.
    pub fn bar(&mut self, pattern: &Owner, state: LearningState, now: Timestamp) {
        self.end(pattern, state, now);
        if self.has_had_none(pattern) {
            self.set(pattern, Term::ended(state, now));
        }
    }

    /// A changed description steers the model, so its agent and that agent's commands stop learning too.
    pub fn drift(&mut self, agent: Option<Who>, server: Who, now: Timestamp) {
        let server = Some(server);
        let hosts = self.terms.keys().filter(|owner| owner.server == server);
        let agents = hosts.map(|owner| owner.agent.clone()).chain(agent);
        let agents: Vec<_> = agents.filter(|agent| *agent != Who::any()).collect();
        self.bar(&Owner { agent: Who::any(), server }, LearningState::Drift, now);
        for agent in agents {
            for server in [None, Some(Who::tools())] {
                self.bar(&Owner { agent: agent.clone(), server }, LearningState::Drift, now);
            }
        }
    }

    /// The server's version or code changed at `time`. A term that began later is the new code's own.
    pub fn update(&mut self, server: &Who, time: Timestamp) {
        let is_older = |(owner, term): &(&Owner, &Term)| {
            owner.server.as_ref() == Some(server) && term.since <= time
        };
        let older: Vec<_> = self.iter().filter(is_older).map(|(owner, _)| owner.clone()).collect();
        older.iter().for_each(|owner| self.end(owner, LearningState::Updated, time));
    }

    /// A person vouches for the owner.
    pub fn introduce(&mut self, owner: &Owner, now: Timestamp, length: Duration) {
        if self.may_begin(owner) {
            self.set(owner, Term::beginning(now, length));
        }
    }

    /// Starts the term of an owner that has had none, unless `sponsor` started it and is not learning.
    pub(crate) fn launch(
        &mut self,
        owner: &Owner,
        sponsor: Option<&Owner>,
        now: Timestamp,
        length: Duration,
    ) {
        match self.offer(owner, sponsor, now, length) {
            Some(term) => self.set(owner, term),
            // It must be on record before it starts others.
            None if owner.role() == Role::Agent && !length.is_zero() => self.turn_away(owner, now),
            None => {}
        }
    }

    /// Ends the term of a server whose launch now runs other code. `digest` is asked only while it is learning.
    pub(crate) fn check_code(
        &mut self,
        owner: &Owner,
        step: &str,
        now: Timestamp,
        digest: impl FnOnce() -> Option<String>,
    ) {
        let Some(digest) =
            self.terms.get(owner).filter(|term| term.is_learning()).and_then(|_| digest())
        else {
            return;
        };
        let steps = self.code.entry(owner.clone()).or_default();
        match steps.get(step) {
            Some(known) if *known != digest => self.end(owner, LearningState::Updated, now),
            None if steps.len() < MOST_STEPS => {
                steps.insert(step.into(), digest);
                self.has_new_code = true;
            }
            _ => {}
        }
    }

    /// The owner is using the network. Its launch may have gone unseen, and if it cannot learn, that is now worth saying.
    pub(crate) fn meet(
        &mut self,
        owner: &Owner,
        sponsor: Option<&Owner>,
        now: Timestamp,
        length: Duration,
    ) {
        self.launch(owner, sponsor, now, length);
        self.turn_away(owner, now);
        let term = self.terms.get(owner).filter(|term| term.is_learning());
        if term.is_some_and(|term| !self.has_place_for(owner, term, length)) {
            self.end(owner, LearningState::TooMany, now);
        }
    }

    /// Whether the owner may learn at `time`. One that has had no term would begin one of this `length`.
    pub(crate) fn admits(
        &self,
        owner: &Owner,
        sponsor: Option<&Owner>,
        time: Timestamp,
        length: Duration,
    ) -> bool {
        let term = self.offer(owner, sponsor, time, length).or(self.terms.get(owner).copied());
        !self.is_barred(owner)
            && term.is_some_and(|term| {
                term.is_learning() && time < term.until && self.has_place_for(owner, &term, length)
            })
    }

    /// Counts one more endpoint that the owner has learned.
    pub(crate) fn count(&mut self, owner: &Owner, time: Timestamp) {
        let Some(term) = self.terms.get_mut(owner) else { return };
        term.learned = term.learned.saturating_add(1);
        if term.learned >= MOST_LEARNED {
            self.end(owner, LearningState::Full, time);
        }
    }

    pub(crate) fn has_learned(&self, owner: &Owner) -> bool {
        self.terms.get(owner).is_some_and(|term| term.learned > 0)
    }

    pub(crate) fn is_barred(&self, owner: &Owner) -> bool {
        let mut terms = owner.spellings().filter_map(|spelling| self.terms.get(&spelling));
        terms.any(|term| term.state >= LearningState::Locked)
    }

    /// The term that the owner would begin now. An agent's commands have only what is left of the agent's.
    fn offer(
        &self,
        owner: &Owner,
        sponsor: Option<&Owner>,
        now: Timestamp,
        length: Duration,
    ) -> Option<Term> {
        if length.is_zero() || !self.may_begin(owner) {
            return None;
        }
        let agent = (owner.role() == Role::Tool).then(|| Owner { server: None, ..owner.clone() });
        if agent.as_ref().or(sponsor).is_some_and(|sponsor| self.is_over(sponsor, now)) {
            return None;
        }
        let term = Term::beginning(now, length);
        let agents_term = agent.and_then(|agent| self.terms.get(&agent));
        Some(Term { until: agents_term.unwrap_or(&term).until, ..term })
    }

    fn turn_away(&mut self, owner: &Owner, now: Timestamp) {
        if self.has_room_for(owner) && !self.is_barred(owner) {
            self.set(owner, Term::ended(LearningState::Unintroduced, now));
        }
    }

    fn is_over(&self, owner: &Owner, now: Timestamp) -> bool {
        let agent = Owner { server: None, ..owner.clone() };
        let term = self.terms.get(owner).or_else(|| self.terms.get(&agent));
        self.is_barred(owner) || term.is_some_and(|term| !term.is_learning() || now >= term.until)
    }

    fn may_begin(&self, owner: &Owner) -> bool {
        self.has_had_none(owner) && !self.is_barred(owner)
    }

    fn has_had_none(&self, owner: &Owner) -> bool {
        let term = self.terms.get(owner);
        term.is_some_and(|term| term.state == LearningState::Unintroduced)
            || self.has_room_for(owner)
    }

    /// Only those that learn something take a place, since an agent starts many programs that never connect.
    fn has_place_for(&self, newcomer: &Owner, term: &Term, length: Duration) -> bool {
        if term.learned > 0 {
            return true;
        }
        let is_peer = |owner: &Owner| {
            owner.role() == newcomer.role()
                && (owner.role() != Role::Server || owner.agent == newcomer.agent)
        };
        let peers = self.iter().filter(|(owner, term)| is_peer(owner) && term.learned > 0);
        let (starts, now): (Vec<_>, _) = (peers.map(|(_, term)| term.since).collect(), term.since);
        let Some(&first) = starts.iter().min() else { return true };
        let is_early = |time: Timestamp| time.duration_since(first).unsigned_abs() < length;
        if is_early(now) {
            return starts.len() < FIRST_NEWCOMERS;
        }
        let is_recent = |start: Timestamp| !is_early(start) && now.duration_since(start) < MONTH;
        starts.into_iter().filter(|start| is_recent(*start)).count() < LATER_NEWCOMERS
    }

    fn has_room_for(&self, owner: &Owner) -> bool {
        self.terms.len() < MOST_TERMS && !self.terms.contains_key(owner)
    }

    fn set(&mut self, owner: &Owner, term: Term) {
        self.terms.insert(owner.clone(), term);
        self.changes.push((owner.clone(), term));
    }
}

impl Term {
    pub fn is_learning(&self) -> bool {
        self.state == LearningState::Learning
    }

    fn beginning(now: Timestamp, length: Duration) -> Self {
        Self {
            until: now.checked_add(length).unwrap_or(Timestamp::MAX),
            ..Self::ended(LearningState::Learning, now)
        }
    }

    fn ended(state: LearningState, now: Timestamp) -> Self {
        Self { state, since: now, seen: now, until: now, learned: 0 }
    }
}
