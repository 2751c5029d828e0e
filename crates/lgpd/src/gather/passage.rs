//! The calls and the data that passed through the runs involved.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use sigilo_core::Origin;
use sigilo_core::event::{Body, Component, Data, Decision, Event, EventType, Part};

use super::census::{Census, Class};
use super::runs::{Reach, Scope};
use super::search::{Found, Search};
use super::timeline::Timeline;
use crate::Error;
use crate::assessment::{Method, MomentKind};

/// A server has data before it logs or returns it. Without a guard, nothing tells when the request began.
const UNGUARDED_REQUEST: SignedDuration = SignedDuration::from_mins(1);
/// Allows for a clock that was set back during a run.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_hours(24);

#[derive(Default)]
pub(super) struct Passage {
    pub runs: Vec<Involved>,
    /// The hashes of the definitions that those runs were offered.
    pub offered: HashSet<String>,
    /// Of the data that counts only because of the window.
    pub period: Option<(Timestamp, Timestamp)>,
    /// Where each origin is in `runs`, if it is.
    places: HashMap<Origin, Option<usize>>,
    places_of_runs: HashMap<String, usize>,
}

#[derive(Default)]
pub(super) struct Involved {
    pub origin: Origin,
    pub reach: Reach,
    pub calls: u64,
    pub refused_calls: u64,
    pub is_guarded: bool,
    /// The last call made by each of the reach's cutoffs.
    last_calls: BTreeMap<Method, u64>,
    /// Whether the layer recorded a response within the window.
    repeats_in_window: bool,
}

impl Passage {
    pub fn follow(
        search: &mut Search<'_>,
        scope: &Scope<'_>,
        census: &mut Census,
        timeline: &mut Timeline,
    ) -> Result<Self, Error> {
        let mut passage = Self::default();
        scope.lives.servers().for_each(|life| _ = passage.place(scope, &life.origin));
        let only = scope.only_runs().filter(|runs| runs.len() <= 16);
        if only.as_ref().is_some_and(Vec::is_empty) {
            return Ok(passage);
        }
        let started = |run: &&str| scope.lives.0.get(*run)?.started?.checked_sub(CLOCK_SLACK).ok();
        let since = only.as_ref().and_then(|runs| runs.iter().map(started).min()?);
        let may_matter = |found: &Found| {
            Ok(only
                .as_ref()
                .is_none_or(|runs| runs.iter().any(|run| found.stored.json.contains(run))))
        };
        let mut pass =
            |types: &[EventType], take: &mut dyn FnMut(&mut Self, usize, Event) -> bool| {
                search.each_where(types, since, may_matter, |found| {
                    Ok(match passage.place(scope, &found.origin()?) {
                        Some(place) => take(&mut passage, place, found.stored.event()?),
                        None => false,
                    })
                })
            };
        pass(&[EventType::Call, EventType::Listed], &mut |passage, place, event| {
            passage.take_call(place, scope, event, timeline)
        })?;
        if let Some(window) = scope.window.filter(|window| window.since.is_some()) {
            pass(&[EventType::Observed], &mut |passage, place, event| {
                let sum = event.body.data().filter(|data| data.part.is_none());
                passage.runs[place].repeats_in_window |=
                    sum.is_some_and(|data| window.overlaps(data.since, event.time));
                false
            })?;
        }
        pass(
            &[EventType::Observed, EventType::Masked, EventType::Blocked],
            &mut |passage, place, event| passage.take_data(place, scope, event, census, timeline),
        )?;
        Ok(passage)
    }

    pub fn involves(&self, origin: &Origin) -> bool {
        origin.run.as_deref().is_some_and(|run| self.places_of_runs.contains_key(run))
    }

    fn place(&mut self, scope: &Scope<'_>, origin: &Origin) -> Option<usize> {
        if let Some(&place) = self.places.get(origin) {
            return place;
        }
        let known = origin.run.as_deref().and_then(|run| self.places_of_runs.get(run)).copied();
        let place = known.or_else(|| {
            let reach = scope.reach(origin)?;
            let is_guarded = scope.lives.of(origin).is_some_and(|life| life.has(Component::Guard));
            self.places_of_runs
                .extend(origin.run.as_deref().map(|run| (run.into(), self.runs.len())));
            self.runs.push(Involved {
                origin: origin.clone(),
                reach,
                is_guarded,
                ..Default::default()
            });
            Some(self.runs.len() - 1)
        });
        self.places.insert(origin.clone(), place);
        place
    }

    fn take_call(
        &mut self,
        place: usize,
        scope: &Scope<'_>,
        event: Event,
        timeline: &mut Timeline,
    ) -> bool {
        let (run, time) = (&mut self.runs[place], event.time);
        let call = match event.body {
            Body::Call(call) => call,
            Body::Listed(listed) => {
                self.offered.extend(listed.items.into_iter().map(|item| item.hash));
                return true;
            }
            _ => return false,
        };
        let mut belongs = run.is_in_window(scope, time, time);
        for (&method, _) in run.reach.cutoffs.iter().filter(|&(_, &cutoff)| time <= cutoff) {
            let last = run.last_calls.entry(method).or_default();
            (*last, belongs) = (call.call.max(*last), true);
        }
        if belongs {
            let (count, kind) = match call.decision.known() {
                Some(Decision::Held) => return true,
                Some(Decision::Refused) => (&mut run.refused_calls, MomentKind::CallsRefused),
                _ => (&mut run.calls, MomentKind::Calls),
            };
            *count += 1;
            timeline.add(kind, &event.origin, Some(&call.tool), (time, time), 1);
            self.offered.extend(call.definition);
        }
        belongs
    }

    fn take_data(
        &mut self,
        place: usize,
        scope: &Scope<'_>,
        event: Event,
        census: &mut Census,
        timeline: &mut Timeline,
    ) -> bool {
        let (run, time) = (&self.runs[place], event.time);
        let (data, safeguard) = match event.body {
            Body::Observed(data) => (data, None),
            Body::Masked(data) => (data, Some(Method::MaskedBeforeWritten)),
            Body::Blocked(data) => (data, Some(Method::CallRefused)),
            _ => return false,
        };
        let in_time: Vec<_> = run.ways_out(&data).collect();
        let is_in_window = run.is_in_window(scope, data.since, time);
        // The layer lists a person only the first time that a run sees them.
        let may_repeat = run.repeats_in_window
            && data.part.is_none()
            && safeguard.is_none()
            && run.is_in_window(scope, data.since, Timestamp::MAX);
        if in_time.is_empty() && !is_in_window && !may_repeat {
            return false;
        }
        let is_returned = safeguard.is_none() && data.part != Some(Part::Arguments);
        let way_out = in_time.into_iter().find(|method| match method {
            Method::ReturnedToAgent => is_returned,
            _ => safeguard != Some(Method::CallRefused),
        });
        let in_window =
            (safeguard.is_none() && (is_in_window || may_repeat)).then_some(Method::InWindow);
        if is_in_window && in_window.is_some() {
            self.period = widened(self.period, (data.since, time));
        }
        let mut classes = Vec::new();
        for (class, method) in
            [(Class::PossiblyExposed, way_out.or(in_window)), (Class::Safeguarded, safeguard)]
        {
            if let Some(method) = method {
                census.add_findings(class, method, &data.findings);
                classes.push(class);
            }
        }
        if classes.contains(&Class::PossiblyExposed) {
            let found = data.findings.iter().fold(0, |sum, it| it.count.saturating_add(sum));
            let tool = data.tool.as_deref();
            timeline.add(MomentKind::DataPassed, &event.origin, tool, (data.since, time), found);
        }
        census.add_subjects(&classes, data.key_id, data.subjects);
        true
    }
}

impl Involved {
    /// The cutoffs that the data came before. A server has a call's result before the guard sees it, so what counts
    /// is when the call was made.
    fn ways_out(&self, data: &Data) -> impl Iterator<Item = Method> {
        let slack = if self.is_guarded { SignedDuration::ZERO } else { UNGUARDED_REQUEST };
        let cutoffs = self.reach.cutoffs.iter().filter(move |&(method, &cutoff)| {
            let was_called = data
                .call
                .zip(self.last_calls.get(method))
                .is_some_and(|(call, &last)| call <= last);
            match method {
                Method::ReturnedToAgent => data.since <= cutoff,
                _ => was_called || data.since.duration_since(cutoff) <= slack,
            }
        });
        cutoffs.map(|(&method, _)| method)
    }

    fn is_in_window(&self, scope: &Scope<'_>, first: Timestamp, last: Timestamp) -> bool {
        self.reach.is_in_window && scope.window.is_some_and(|window| window.overlaps(first, last))
    }
}

pub(super) fn widened(
    period: Option<(Timestamp, Timestamp)>,
    (first, last): (Timestamp, Timestamp),
) -> Option<(Timestamp, Timestamp)> {
    Some(period.map_or((first, last), |period| (period.0.min(first), period.1.max(last))))
}
