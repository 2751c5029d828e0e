//! The terms as `learning.txt` has them.

use std::fmt;
use std::str::FromStr;

use sigilo_model::baseline::columns;

use super::{Term, Terms};
use crate::{LearningState, Owner, ParseError, SyntaxError};

const HEADING: &str = "# Kept by sigilo watch: agent server standing since seen until learned code";

impl FromStr for Terms {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut terms = Self::default();
        for (line, words) in (1..).zip(text.lines().map(|line| columns(line).collect::<Vec<_>>())) {
            if !words.is_empty() {
                terms.read_line(&words).ok_or(ParseError { line, problem: SyntaxError::Term })?;
            }
        }
        Ok(terms)
    }
}

impl fmt::Display for Terms {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{HEADING}")?;
        for (owner, term @ Term { state, since, seen, until, learned }) in self.iter() {
            let (agent, server, state) = (&owner.agent, owner.server_column(), state.as_str());
            write!(out, "{agent} {server} {state} {since} {seen} {until} {learned}")?;
            for (step, digest) in
                self.code.get(owner).filter(|_| term.is_learning()).into_iter().flatten()
            {
                write!(out, " {step}={digest}")?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

impl Terms {
    fn read_line(&mut self, words: &[&str]) -> Option<()> {
        let ([agent, server, term @ ..], steps) = words.split_first_chunk::<7>()?;
        let owner = Owner::from_columns(agent, server).ok()?;
        for step in steps {
            let (step, digest) = step.split_once('=')?;
            self.code.entry(owner.clone()).or_default().insert(step.into(), digest.into());
        }
        self.terms.insert(owner, Term::from_columns(term)?);
        Some(())
    }
}

impl Term {
    fn from_columns([state, since, seen, until, learned]: &[&str; 5]) -> Option<Self> {
        Some(Self {
            state: LearningState::named(state)?,
            since: since.parse().ok()?,
            seen: seen.parse().ok()?,
            until: until.parse().ok()?,
            learned: learned.parse().ok()?,
        })
    }
}
