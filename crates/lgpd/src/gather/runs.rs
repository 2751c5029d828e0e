//! Which runs' data could have left, and until when.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use sigilo_core::Origin;
use sigilo_core::event::{Body, Code, Component, EventType};

use super::contacts::{Contact, Contacts};
use super::search::Search;
use crate::assessment::Method;
use crate::{Error, Window};

/// An agent keeps what a server told it after that server has ended.
const AGENTS_MEMORY: SignedDuration = SignedDuration::from_hours(24);

/// Every run that the sources have a `start` or `stop` of.
#[derive(Default)]
pub(super) struct Lives(pub HashMap<Arc<str>, Life>);

#[derive(Default)]
pub(super) struct Life {
    pub origin: Origin,
    pub started: Option<Timestamp>,
    /// It is a watch of less than its whole machine.
    pub is_narrowed: bool,
    last_stop: Option<Timestamp>,
    /// For each part of Sigilo that records it, whether it started and whether it stopped.
    parts: BTreeMap<Code<Component>, (bool, bool)>,
}

/// Decides whose data counts.
pub(super) struct Scope<'a> {
    pub lives: &'a Lives,
    /// Set unless the incident is about a destination or about logs.
    pub window: Option<&'a Window>,
    /// The earliest that an agent's memory goes back to, if the operator said.
    since: Option<Timestamp>,
    by_run: HashMap<&'a str, Vec<&'a Contact>>,
    /// Those that do not come from a recorded run, with how they are joined to one.
    loose: Vec<(&'a Origin, &'a Contact, Method)>,
}

/// How far one run is involved.
#[derive(Clone, Debug, Default)]
pub(super) struct Reach {
    /// For each way in which its data could have left, the latest time.
    pub cutoffs: BTreeMap<Method, Timestamp>,
    pub last_connection: Option<Timestamp>,
    pub is_in_window: bool,
}

impl Lives {
    pub fn read(search: &mut Search<'_>) -> Result<Self, Error> {
        let mut lives = Self::default();
        search.each(&[EventType::Start, EventType::Stop, EventType::Watching], None, |found| {
            let event = found.stored.event()?;
            let Some(run) = event.origin.run.clone() else { return Ok(false) };
            let life = lives.0.entry(run).or_default();
            // A proxy makes up an agent where its guard names none.
            let is_proxy = matches!(&event.body, Body::Start { what, .. } | Body::Stop { what } if *what == Component::Proxy);
            match event.body {
                Body::Start { what, .. } => {
                    life.started = life.started.into_iter().chain([event.time]).min();
                    life.parts.entry(what).or_default().0 = true;
                }
                Body::Stop { what } => {
                    life.last_stop = life.last_stop.max(Some(event.time));
                    life.parts.entry(what).or_default().1 = true;
                }
                Body::Watching(watching) => life.is_narrowed = watching.scope().next().is_some(),
                _ => {}
            }
            if life.origin.agent.is_none() && !is_proxy {
                life.origin = event.origin;
            }
            Ok(false)
        })?;
        Ok(lives)
    }

    pub fn of(&self, origin: &Origin) -> Option<&Life> {
        self.0.get(origin.run.as_ref()?)
    }

    pub fn servers(&self) -> impl Iterator<Item = &Life> {
        self.0.values().filter(|life| life.is_server())
    }
}

impl Life {
    /// `None` while any part that records it has not stopped.
    pub fn stopped(&self) -> Option<Timestamp> {
        self.last_stop.filter(|_| self.parts.values().all(|&(_, has_stopped)| has_stopped))
    }

    pub fn has(&self, part: Component) -> bool {
        self.parts.contains_key(&part.into())
    }

    fn is_server(&self) -> bool {
        self.parts.keys().filter_map(Code::known).any(Component::is_in_server)
    }
}

impl<'a> Scope<'a> {
    pub fn new(
        lives: &'a Lives,
        contacts: &'a Contacts,
        window: Option<&'a Window>,
        since: Option<Timestamp>,
    ) -> Self {
        let mut scope = Self { lives, window, since, by_run: HashMap::new(), loose: Vec::new() };
        for (owner, contact) in &contacts.by_owner {
            if let Some(run) = &owner.run {
                scope.by_run.entry(run).or_default().push(contact);
            }
            let is_agent = |life: &Life| owner.agent.is_some() && life.origin.agent == owner.agent;
            let method = match (lives.of(owner).is_some_and(Life::is_server), &owner.server) {
                (true, _) => continue,
                (_, Some(_)) => Method::BeforeLastConnection,
                _ if lives.servers().any(is_agent) => Method::ReturnedToAgent,
                _ => Method::SameMachine,
            };
            scope.loose.push((owner, contact, method));
        }
        scope
    }

    /// The runs that alone can be involved, if every connection came from a recorded one.
    pub fn only_runs(&self) -> Option<Vec<&'a str>> {
        (self.loose.is_empty() && self.window.is_none())
            .then(|| self.by_run.keys().copied().collect())
    }

    /// `None` if the run has no part in the incident.
    pub fn reach(&self, origin: &Origin) -> Option<Reach> {
        let life = self.lives.of(origin);
        let started = life.and_then(|life| life.started).unwrap_or(Timestamp::MIN);
        let stopped = life.and_then(Life::stopped).unwrap_or(Timestamp::MAX);
        // A layer may not know the agent that its guard names.
        let origin =
            life.map(|life| &life.origin).filter(|it| it.agent.is_some()).unwrap_or(origin);
        let own = origin.run.as_deref().and_then(|run| self.by_run.get(run)).into_iter().flatten();
        let joined = self.loose.iter().filter(|&&(owner, contact, method)| {
            let is_near =
                contact.is_remote || owner.machine == origin.machine || origin.container.is_some();
            let remembered = contact.first.saturating_sub(AGENTS_MEMORY).unwrap_or(Timestamp::MIN);
            let remembered = self.since.map_or(remembered, |since| since.min(remembered));
            let (is_named, earliest) = match method {
                Method::BeforeLastConnection => (origin.server == owner.server, contact.first),
                Method::ReturnedToAgent => {
                    (origin.agent.is_none() || origin.agent == owner.agent, remembered)
                }
                _ => (true, remembered),
            };
            is_near && is_named && stopped >= earliest && started <= contact.cutoff()
        });
        let mut reach = Reach::default();
        let own = own.map(|&contact| (contact, Method::BeforeLastConnection));
        for (contact, method) in own.chain(joined.map(|&(_, contact, method)| (contact, method))) {
            let cutoff = reach.cutoffs.entry(method).or_insert(Timestamp::MIN);
            *cutoff = contact.cutoff().max(*cutoff);
            reach.last_connection = reach.last_connection.max(Some(contact.last));
        }
        reach.is_in_window = self
            .window
            .is_some_and(|window| window.names(origin) && window.overlaps(started, stopped));
        (reach.is_in_window || !reach.cutoffs.is_empty()).then_some(reach)
    }
}
