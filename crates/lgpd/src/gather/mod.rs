//! Opens an incident: finds the related events, works out what they show, and copies them. `docs/evidence.md` has
//! the rules.

mod census;
mod contacts;
mod copy;
mod definitions;
mod earlier;
mod findings;
mod gaps;
mod logs;
mod passage;
mod runs;
mod search;
mod sighting;
mod target;
mod timeline;

use std::{fs, thread};

use jiff::Timestamp;
use sigilo_core::Home;
use sigilo_core::event::{Actor, Body, EventType, IncidentAction};
use sigilo_ledger::{ChainSource, Ledger, verify_all};

use crate::deadline::date_of;
use crate::evidence::{self, Gathering};
use crate::register::{self, Gathered};
use crate::{Awareness, Error, Incident, Trigger, Window};
use copy::Copier;
use findings::Findings;
use search::Search;
use target::Target;

/// A store of events to search.
#[derive(Clone)]
pub struct Searched<'a> {
    pub chain: &'a dyn ChainSource,
    /// Where its packet evidence is, if it is a home's ledger.
    pub home: Option<&'a Home>,
    /// For people, and masked.
    pub place: String,
}

/// Enters a new incident in `ledger`, with a copy of what `sources` hold about it.
pub fn open(
    ledger: &mut Ledger,
    sources: &[Searched<'_>],
    trigger: Trigger,
    awareness: Awareness,
    actor: Actor,
) -> Result<Incident, Error> {
    awareness.check()?;
    let parent = evidence::folder(ledger.home());
    let year = date_of(Timestamp::now()).year();
    let entered = register::list(ledger)?;
    let numbers =
        entered.iter().filter_map(|it| it.id.strip_prefix(&format!("{year}-"))?.parse().ok());
    let first = numbers.max().unwrap_or(0_u32).saturating_add(1);
    let id = copy::claim(&parent, first, |number| format!("{year}-{number:03}"))?;
    let folder = parent.join(&id);
    let blank = Incident { id, awareness, trigger, ..Incident::default() };
    again(ledger, sources, &blank, actor).inspect_err(|_| _ = fs::remove_dir(folder))
}

/// Copies what the incident still lacks, and assesses the old and the new evidence together.
pub fn again(
    ledger: &mut Ledger,
    sources: &[Searched<'_>],
    incident: &Incident,
    actor: Actor,
) -> Result<Incident, Error> {
    let home = ledger.home().clone();
    let mut copier = Copier::begin(&home, incident)?;
    let time = Timestamp::now();
    let mut search = Search::new(sources, Some((&home, incident)))?;
    // A proof shows that what was copied is genuine. Only the whole chain shows that nothing was taken out.
    let (findings, faults) = thread::scope(|scope| {
        let verifiers = sources.iter().map(|source| source.chain.verifier(Vec::new())).collect();
        let faults =
            scope.spawn(|| verify_all(verifiers).into_iter().map(copy::fault_in).collect());
        (Findings::of(&mut search, incident, time), faults.join())
    });
    let (mut findings, faults) =
        (findings?, faults.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
    let copied = copier.events(&search, faults)?;
    let earlier = incident.gatherings.iter().flat_map(|gathering| &gathering.sources);
    if earlier.chain(&copied).any(|source| source.fault.is_some()) {
        findings.doubt();
    }
    let packets = copier.packets(sources, &findings.contacts.alerts)?;
    copier.subjects(findings.census.affected())?;
    let gathered = Gathered {
        awareness: incident.awareness,
        trigger: incident.trigger.clone(),
        assessment: findings.assess(packets),
        gathering: Gathering { time, sources: copied, files: copier.files()? },
    };
    let action = if incident.gatherings.is_empty() {
        IncidentAction::Opened
    } else {
        IncidentAction::Gathered
    };
    register::record(ledger, &incident.id, action, actor, &gathered)?;
    copier.keep();
    register::load(ledger, &incident.id)
}

impl Trigger {
    /// The alert with this id, or the newest for `last`.
    pub fn alert(sources: &[Searched<'_>], id: &str) -> Result<Self, Error> {
        let wanted = id.trim().to_lowercase();
        let mut alerts = Vec::new();
        Search::new(sources, None)?.each(&[EventType::Novel, EventType::Drift], None, |found| {
            let event = found.stored.event()?;
            let ids = [event.alert_id(), event.id.map(String::from)];
            if wanted == "last" || ids.contains(&Some(wanted.clone())) {
                // One that belongs in a digest interrupted nobody, so it is not what a person means by the last.
                let is_loud = !matches!(&event.body, Body::Novel(novel) if novel.digest);
                alerts.push((is_loud, event));
                alerts.sort_by_key(|(is_loud, event)| std::cmp::Reverse((*is_loud, event.time)));
                alerts.truncate(1);
            }
            Ok(false)
        })?;
        let (_, alert) = alerts.pop().ok_or(Error::NoSuchAlert)?;
        let (id, time) = (alert.alert_id().unwrap_or_default(), alert.time);
        Ok(match &alert.body {
            Body::Novel(novel) => {
                let to = &novel.destination;
                let destination = Some(target::name(to.host.as_deref(), to.ip));
                Self::Alert { id, time, destination, window: Window::default() }
            }
            _ => {
                let server = alert.origin.server.as_deref().map(String::from);
                let window = Window { server, since: Some(time), ..Window::default() };
                Self::Alert { id, time, destination: None, window }
            }
        })
    }

    /// Takes a host, an address or a URL, as typed or pasted from an alert. Only the host and port are kept.
    pub fn destination(text: &str, window: Window) -> Result<Self, Error> {
        Ok(Self::Destination { destination: Target::parse(text)?.to_string(), window })
    }
}

impl Awareness {
    /// Nobody has learned of anything tomorrow.
    pub fn check(self) -> Result<(), Error> {
        let now = Timestamp::now();
        match self.date > date_of(now) || self.time.is_some_and(|time| time > now) {
            true => Err(Error::FutureAwareness),
            false => Ok(()),
        }
    }
}

impl std::fmt::Debug for Searched<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Searched").field("place", &self.place).finish_non_exhaustive()
    }
}
