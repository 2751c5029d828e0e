//! Who is learning, and until when. Each owner gets one term, and nothing here can lengthen or reopen it.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use sigilo_core::event::LearningState;

use crate::{Baseline, ParseError, SyntaxError, Who};
use crate::{Owner, Role};
use sigilo_model::baseline::columns;

const HEADING: &str = "# Kept by sigilo watch: agent server standing since seen until learned";
/// Owners beyond this never learn.
const MOST_TERMS: usize = 4_000;
const MOST_LEARNED: u32 = 2_000;
/// How many of an agent's servers, or of a machine's agents, may begin while the first is learning.
const FIRST_NEWCOMERS: usize = 32;
/// How many more may begin in a month. A server that keeps renaming itself runs into this.
const LATER_NEWCOMERS: usize = 5;
const MONTH: SignedDuration = SignedDuration::from_hours(30 * 24);

/// A term whose owner has a wildcard bars all the owners that it matches.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    terms: BTreeMap<Owner, Term>,
    changes: Vec<(Owner, Term)>,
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

    /// Like [`end`](Self::end), and also for owners that have not connected yet.
    pub fn bar(&mut self, pattern: &Owner, state: LearningState, now: Timestamp) {
        self.end(pattern, state, now);
        if self.has_room_for(pattern) {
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

    /// Starts the term of an owner that has had none.
    pub(crate) fn meet(&mut self, owner: &Owner, now: Timestamp, length: Duration) {
        if !self.has_room_for(owner) || self.is_barred(owner) {
            return;
        }
        let until = now.checked_add(length).unwrap_or(Timestamp::MAX);
        let term = match self.admits_newcomer(owner, now, length) {
            true => Term { until, ..Term::ended(LearningState::Learning, now) },
            false => Term::ended(LearningState::TooMany, now),
        };
        self.set(owner, term);
    }

    /// Whether the owner may learn at `time`. One that has had no term would begin one of this `length`.
    pub(crate) fn admits(&self, owner: &Owner, time: Timestamp, length: Duration) -> bool {
        !self.is_barred(owner)
            && match self.terms.get(owner) {
                Some(term) => term.is_learning() && time < term.until,
                None => {
                    !length.is_zero()
                        && self.has_room_for(owner)
                        && self.admits_newcomer(owner, time, length)
                }
            }
    }

    /// Counts one more endpoint that the owner has learned.
    pub(crate) fn count(&mut self, owner: &Owner, time: Timestamp) {
        let Some(term) = self.terms.get_mut(owner) else { return };
        term.learned = term.learned.saturating_add(1);
        if term.learned >= MOST_LEARNED {
            self.end(owner, LearningState::Full, time);
        }
    }

    pub(crate) fn is_barred(&self, owner: &Owner) -> bool {
        let mut terms = owner.spellings().filter_map(|spelling| self.terms.get(&spelling));
        terms.any(|term| term.state >= LearningState::Locked)
    }

    fn admits_newcomer(&self, newcomer: &Owner, now: Timestamp, length: Duration) -> bool {
        let is_peer = |owner: &Owner| {
            owner.role() == newcomer.role()
                && (owner.role() != Role::Server || owner.agent == newcomer.agent)
        };
        let peers = self.iter().filter(|(owner, term)| is_peer(owner) && term.until != term.since);
        let starts: Vec<_> = peers.map(|(_, term)| term.since).collect();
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

    fn ended(state: LearningState, now: Timestamp) -> Self {
        Self { state, since: now, seen: now, until: now, learned: 0 }
    }

    fn from_columns(words: &[&str]) -> Option<Self> {
        let [state, since, seen, until, learned] = words else { return None };
        Some(Self {
            state: LearningState::named(state)?,
            since: since.parse().ok()?,
            seen: seen.parse().ok()?,
            until: until.parse().ok()?,
            learned: learned.parse().ok()?,
        })
    }
}

impl FromStr for Terms {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut terms = BTreeMap::new();
        for (line, words) in (1..).zip(text.lines().map(|line| columns(line).collect::<Vec<_>>())) {
            let parsed = match &words[..] {
                [] => continue,
                [agent, server, rest @ ..] => {
                    Owner::from_columns(agent, server).ok().zip(Term::from_columns(rest))
                }
                _ => None,
            };
            terms.extend([parsed.ok_or(ParseError { line, problem: SyntaxError::Term })?]);
        }
        Ok(Self { terms, changes: Vec::new() })
    }
}

impl fmt::Display for Terms {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{HEADING}")?;
        self.iter().try_for_each(|(owner, Term { state, since, seen, until, learned })| {
            let (agent, server, state) = (&owner.agent, owner.server_column(), state.as_str());
            writeln!(out, "{agent} {server} {state} {since} {seen} {until} {learned}")
        })
    }
}
