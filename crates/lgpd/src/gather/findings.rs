//! Runs the search from the trigger outwards, and sums it up.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use sigilo_core::Origin;
use sigilo_core::event::{Assumed, EventType, ScannedFile};
use sigilo_redact::Category;

use super::census::{AFFECTED, Census, Class};
use super::contacts::Contacts;
use super::definitions;
use super::gaps::Audit;
use super::logs::{self, Log};
use super::passage::{Passage, widened};
use super::runs::{Life, Lives, Scope};
use super::search::Search;
use super::timeline::Timeline;
use crate::assessment::{
    ChangedDefinition, Count, Gap, MOST_LISTED, MomentKind, Omitted, Packets, Run, Shortfall,
};
use crate::{Assessment, Error, Incident, Trigger, Window};

pub(super) struct Findings {
    pub contacts: Contacts,
    pub census: Census,
    lives: Lives,
    passage: Passage,
    logs: Vec<Log>,
    definitions: Vec<ChangedDefinition>,
    timeline: Timeline,
    gaps_in_runs: Vec<Gap>,
    gaps_in_logs: Vec<Gap>,
}

impl Findings {
    pub fn of(search: &mut Search<'_>, incident: &Incident, now: Timestamp) -> Result<Self, Error> {
        let (mut census, mut timeline) = (Census::default(), Timeline::default());
        let trigger = &incident.trigger;
        let (window, since) = match trigger {
            Trigger::Window(window) | Trigger::Alert { destination: None, window, .. } => {
                (Some(window), None)
            }
            Trigger::Destination { window, .. } => (None, window.since),
            Trigger::Alert { .. } | Trigger::Logs { .. } => (None, None),
        };
        let contacts = Contacts::find(search, trigger, &mut timeline)?;
        let lives = Lives::read(search)?;
        let scope = Scope::new(&lives, &contacts, window, since);
        let passage = Passage::follow(search, &scope, &mut census, &mut timeline)?;
        let is_wanted = |origin: &Origin, file: &ScannedFile, scanned| match trigger {
            Trigger::Logs { run, .. } => origin.run.as_deref() == Some(run),
            _ => window.is_some_and(|window| {
                let (first, last) =
                    (file.earliest.unwrap_or(Timestamp::MIN), file.latest.unwrap_or(scanned));
                window.names(origin) && window.overlaps(first, last)
            }),
        };
        let logs = logs::find(search, is_wanted, &mut census, &mut timeline)?;
        census.shrink();
        let gaps_in_logs = gaps_in(&logs, &lives, search)?;

        let (mut definitions, mut gaps_in_runs) = (Vec::new(), Vec::new());
        if let Some(span) = span(&contacts, &passage, &lives, window, now) {
            let owners = contacts.by_owner.keys().chain(passage.runs.iter().map(|run| &run.origin));
            let mut servers: HashSet<_> = owners.filter_map(|it| it.server.as_deref()).collect();
            servers.extend(window.and_then(|window| window.server.as_deref()));
            definitions = definitions::find(search, &servers, &passage, span, &mut timeline)?;
            let audit = Audit {
                lives: &lives,
                contacts: &contacts,
                passage: &passage,
                servers: &servers,
                span,
            };
            gaps_in_runs = audit.gaps(search, &incident.gatherings, &mut timeline)?;
        }
        Ok(Self {
            contacts,
            census,
            lives,
            passage,
            logs,
            definitions,
            timeline,
            gaps_in_runs,
            gaps_in_logs,
        })
    }

    /// Notes that a source did not verify.
    pub fn doubt(&mut self) {
        for gaps in [&mut self.gaps_in_runs, &mut self.gaps_in_logs] {
            gaps.push(Gap::of(Shortfall::Unverified, None, None, None));
        }
    }

    pub fn assess(mut self, packets: Vec<Packets>) -> Assessment {
        let runs = self.runs();
        let kinds = |gaps: &[&[Gap]]| -> Vec<_> {
            gaps.concat().iter().map(|gap| gap.kind).collect::<BTreeSet<_>>().into_iter().collect()
        };
        let (in_runs, in_logs) = (&*self.gaps_in_runs, &*self.gaps_in_logs);
        let exposed = self.census.count(&[Class::Exposed], kinds(&[in_logs]));
        let possibly_exposed = self.census.count(&[Class::PossiblyExposed], kinds(&[in_runs]));
        let at_least = kinds(&[in_runs, in_logs]);
        let affected = match (&exposed, &possibly_exposed) {
            (Some(only), None) | (None, Some(only)) => Some(Count { at_least, ..only.clone() }),
            _ => self.census.count(AFFECTED, at_least),
        };
        let findings = affected.iter().flat_map(|count| &count.findings);
        let credentials =
            findings.filter(|it| it.category == Category::Authentication).cloned().collect();

        let connected = self.contacts.by_owner.values().map(|it| (it.first, it.last));
        let logged = self.logs.iter().filter_map(|log| log.file.earliest.zip(log.file.latest));
        let period = connected.chain(logged).fold(None, widened).or(self.passage.period);
        let mut assumed = Assumed::default();
        for log in &self.logs {
            assumed.merge(&log.file.assumed);
        }
        let origins = (self.contacts.by_owner.keys())
            .chain(self.passage.runs.iter().map(|run| &run.origin))
            .chain(self.logs.iter().map(|log| &log.origin));
        let names = |name: fn(&Origin) -> Option<&Arc<str>>| {
            let names: BTreeSet<_> = origins.clone().filter_map(name).collect();
            names.into_iter().take(MOST_LISTED).map(|name| name.to_string()).collect()
        };
        let mut gaps = [in_runs, in_logs].concat();
        gaps.sort_by_key(|gap| {
            (gap.since, gap.until, gap.kind, gap.server.clone(), gap.machine.clone())
        });
        gaps.dedup();
        let (timeline, omitted) = self.timeline.finish();
        let mut omitted = Omitted { timeline: omitted, ..Omitted::default() };
        let mut definitions = cut(self.definitions, &mut omitted.definitions);
        definitions.reverse();
        Assessment {
            machines: names(|origin| Some(&origin.machine)),
            agents: names(|origin| origin.agent.as_ref()),
            servers: names(|origin| origin.server.as_ref()),
            runs: cut(runs, &mut omitted.runs),
            destinations: cut(self.contacts.destinations(), &mut omitted.destinations),
            safeguarded: self.census.count(&[Class::Safeguarded], kinds(&[in_runs])),
            first_occurrence: period.map(|period| period.0),
            last_occurrence: period.map(|period| period.1),
            assumed,
            criteria: self.census.criteria(affected.as_ref()),
            affected,
            exposed,
            possibly_exposed,
            credentials,
            definitions,
            timeline,
            gaps: cut(gaps, &mut omitted.gaps),
            files: cut(self.logs.iter().map(|log| log.file.clone()).collect(), &mut omitted.files),
            packets: cut(packets, &mut omitted.packets),
            omitted,
        }
    }

    /// Oldest first. Their starts and stops join the timeline.
    fn runs(&mut self) -> Vec<Run> {
        let mut runs = Vec::new();
        for run in &self.passage.runs {
            let (origin, life) = (&run.origin, self.lives.of(&run.origin));
            let (started, stopped) = (life.and_then(|it| it.started), life.and_then(Life::stopped));
            for (kind, time) in [(MomentKind::Started, started), (MomentKind::Stopped, stopped)] {
                time.inspect(|&time| self.timeline.add(kind, origin, None, (time, time), 1));
            }
            runs.push(Run {
                run: origin.run.as_deref().unwrap_or_default().into(),
                machine: origin.machine.to_string(),
                agent: origin.agent.as_deref().map(String::from),
                server: origin.server.as_deref().map(String::from),
                started,
                stopped,
                last_connection: run.reach.last_connection,
                calls: run.calls,
                refused_calls: run.refused_calls,
            });
        }
        runs.sort_by(|a, b| (a.started, &a.run).cmp(&(b.started, &b.run)));
        runs
    }
}

/// The time in which a missing event would matter. `None` if no run and no window is involved.
fn span(
    contacts: &Contacts,
    passage: &Passage,
    lives: &Lives,
    window: Option<&Window>,
    now: Timestamp,
) -> Option<(Timestamp, Timestamp)> {
    let connected = passage.runs.iter().filter(|run| run.reach.last_connection.is_some());
    let lived = connected.filter_map(|run| {
        let life = lives.of(&run.origin)?;
        Some((life.started.unwrap_or(Timestamp::MIN), life.stopped().unwrap_or(now)))
    });
    let window = window.map(|it| (it.since.unwrap_or(Timestamp::MIN), it.until.unwrap_or(now)));
    contacts
        .by_owner
        .values()
        .map(|it| (it.first, it.last))
        .chain(lived)
        .chain(window)
        .fold(None, widened)
}

/// Also chooses the events that show that the scans ended.
fn gaps_in(logs: &[Log], lives: &Lives, search: &mut Search<'_>) -> Result<Vec<Gap>, Error> {
    let mut gaps = Vec::new();
    for Log { origin, file, missing } in logs {
        let gap = |kind| Gap::of(kind, Some(origin), None, None);
        gaps.extend(file.error.as_ref().map(|_| gap(Shortfall::Unreadable)));
        gaps.extend((*missing > 0).then(|| Gap { lost: Some(*missing), ..gap(Shortfall::Lost) }));
        gaps.extend(
            lives.of(origin).and_then(Life::stopped).is_none().then(|| gap(Shortfall::NoStop)),
        );
    }
    let scans: HashSet<_> = logs.iter().map(|log| &log.origin.run).collect();
    if !scans.is_empty() {
        search.each(&[EventType::Start, EventType::Stop], None, |found| {
            Ok(scans.contains(&found.origin()?.run))
        })?;
    }
    Ok(gaps)
}

fn cut<T>(mut list: Vec<T>, omitted: &mut u64) -> Vec<T> {
    *omitted = list.len().saturating_sub(MOST_LISTED) as u64;
    list.truncate(MOST_LISTED);
    list
}
