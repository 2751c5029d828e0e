//! When each machine was watched.

use std::cmp::Reverse;

use jiff::Timestamp;
use sigilo_core::event::{Body, Code, Component, Event, GapCause};

use super::table::{Party, Table, add, clip, clip_code};
use super::timeline::Axis;
use crate::{Coverage, LONGEST_SILENCE};

const MOST_HOLES: usize = 3;

#[derive(Debug, Default)]
pub struct Machine {
    /// The period's start, or the machine's first event if that is later.
    pub known_since: Timestamp,
    /// The last start of a watch before the period.
    pub earlier_watch: Option<Timestamp>,
    pub has_read_captures: bool,
    pub has_run_proxy: bool,
    /// The interface, networks, cgroup or command of the last watch that was narrowed and heard from in the period.
    pub scope: Option<String>,
    /// In seconds, for each step of the axis. A narrowed watch adds none.
    pub watched: Vec<i64>,
    /// The longest times without a watch that ended when one began, and how many there were.
    pub holes: Vec<(Timestamp, Timestamp)>,
    pub hole_count: u64,
    pub losses: Vec<(Code<GapCause>, u64)>,
    pub unwatched: Table<Party, (), 50>,
    /// Whether events were found unsigned, or the clock jumped.
    pub is_in_doubt: bool,
    coverage: Coverage,
    narrowed_coverage: Coverage,
}

/// At the period's end. The worst comes first.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum State {
    /// No `stop`: it was killed or cut off, or this is an old copy of its ledger.
    Silent(Timestamp),
    Stopped(Timestamp),
    Unwatched,
    /// Only a narrowed watch is running.
    Partial,
    Patchy,
    Watched,
}

impl Machine {
    pub fn note_earlier(&mut self, event: &Event) {
        if matches!(&event.body, Body::Start { what, .. } if *what == Component::Watch) {
            self.earlier_watch = Some(event.time);
        }
    }

    /// `scope` is what the event's run watches, if that is not the whole machine.
    pub fn note(&mut self, event: &Event, scope: Option<&String>, axis: Axis) {
        match &event.body {
            Body::Start { what, .. } | Body::Alive { what } | Body::Stop { what } => {
                match what.known() {
                    Some(Component::Watch) => self.sign_of_life(event, scope, axis),
                    Some(Component::Capture) => self.has_read_captures = true,
                    Some(Component::Proxy) => self.has_run_proxy = true,
                    _ => {}
                }
            }
            Body::Gap(gap) if gap.cause == GapCause::Unwatched => {
                self.unwatched.row(Party::of(&event.origin));
            }
            Body::Gap(gap) => {
                // Anybody's log may hold any number of unknown causes, so they are summed under the first.
                let is_alike = |cause: &Code<GapCause>| cause.known() == gap.cause.known();
                match self.losses.iter_mut().find(|(cause, _)| is_alike(cause)) {
                    Some((_, lost)) => add(lost, gap.lost),
                    None => self.losses.push((clip_code(&gap.cause), gap.lost)),
                }
            }
            Body::Unsigned { .. } | Body::ClockJump { .. } | Body::Fork { .. } => {
                self.is_in_doubt = true
            }
            _ => {}
        }
    }

    pub fn state(&self, until: Timestamp) -> State {
        if self.narrowed_coverage.is_running(until) && !self.coverage.is_running(until) {
            return State::Partial;
        }
        let sign = self.coverage.last_sign().or(self.narrowed_coverage.last_sign());
        let Some((last, has_stopped)) = sign else { return State::Unwatched };
        let is_whole =
            self.hole_count == 0 && self.losses.is_empty() && self.unwatched.rows.is_empty();
        match (self.coverage.is_running(until), has_stopped) {
            (false, true) => State::Stopped(last),
            (false, false) => State::Silent(last),
            _ if is_whole => State::Watched,
            _ => State::Patchy,
        }
    }

    /// Whether any watch was heard from, narrowed or not.
    pub fn has_watch(&self) -> bool {
        self.coverage.last_sign().or(self.narrowed_coverage.last_sign()).is_some()
    }

    /// The share of each step that was watched, from 0 to 1. `None` before the machine was known.
    pub fn shares(&self, axis: Axis) -> Vec<Option<f64>> {
        let mut shares = vec![None; axis.steps];
        for (index, seconds) in axis.spread(self.known_since.as_second(), axis.until.as_second()) {
            let watched = self.watched.get(index).copied().unwrap_or(0);
            shares[index] = (seconds > 0).then(|| watched as f64 / seconds as f64);
        }
        shares
    }

    /// Works out the holes and the watched time. A watch that is running is taken to last until the period's end.
    pub(super) fn close(&mut self, axis: Axis) {
        let Some((last_sign, _)) = self.coverage.last_sign() else { return };
        self.holes = self.coverage.gaps((self.known_since, last_sign));
        // A quick restart is not worth a line.
        self.holes.retain(|(start, end)| end.duration_since(*start) > LONGEST_SILENCE);

        let end = if self.coverage.is_running(axis.until) { axis.until } else { last_sign };
        self.watched = vec![0; axis.steps];
        let mut from = self.known_since;
        for &(start, resumed) in self.holes.iter().chain([&(end, end)]) {
            for (index, seconds) in axis.spread(from.as_second(), start.as_second()) {
                self.watched[index] += seconds;
            }
            from = resumed;
        }
        self.hole_count = self.holes.len() as u64;
        self.holes.sort_by_key(|(start, end)| Reverse(end.duration_since(*start)));
        self.holes.truncate(MOST_HOLES);
    }

    fn sign_of_life(&mut self, event: &Event, scope: Option<&String>, axis: Axis) {
        let coverage = match scope {
            Some(scope) => {
                self.scope = Some(clip(scope));
                &mut self.narrowed_coverage
            }
            None => &mut self.coverage,
        };
        if !matches!(event.body, Body::Start { .. }) {
            coverage.note_running_since(axis.since, event.time);
        }
        coverage.note(&event.origin, event.time, matches!(event.body, Body::Stop { .. }));
    }
}
