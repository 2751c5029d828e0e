//! The register of art. 10: a home's `incident` events.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::{Deserialize, Serialize};
use sigilo_core::Origin;
use sigilo_core::event::{Actor, Body, Event, EventType, IncidentAction, IncidentChange};
use sigilo_ledger::{EventSource, Filter, Ledger};

use crate::evidence::Gathering;
use crate::{Assessment, Awareness, Change, Error, Incident, Trigger};

/// The detail of an `opened` or `gathered` event.
#[derive(Deserialize, Serialize)]
pub(crate) struct Gathered {
    pub awareness: Awareness,
    pub trigger: Trigger,
    pub assessment: Assessment,
    pub gathering: Gathering,
}

/// Every incident, in the order that they were opened.
pub fn list(source: &dyn EventSource) -> Result<Vec<Incident>, Error> {
    let filter = Filter::of(&[EventType::Incident]);
    let mut stored = source.select(&filter, source.head()?).collect::<Result<Vec<_>, _>>()?;
    // The clock may have been set back between two changes.
    stored.sort_by_key(|stored| stored.position);
    let mut incidents: Vec<Incident> = Vec::new();
    for stored in stored {
        let (event, position) = (stored.event()?, stored.position);
        // One with an id came through a spool or a log, which no change to the register does.
        let (Body::Incident(change), None) = (event.body, event.id) else { continue };
        let IncidentChange { incident: id, action, actor, release, mut detail } = change;
        if action == IncidentAction::Opened {
            incidents.push(Incident { id: id.clone(), opened: event.time, ..Incident::default() });
        }
        let Some(incident) = incidents.iter_mut().rfind(|incident| incident.id == id) else {
            continue;
        };
        if action == IncidentAction::Opened || action == IncidentAction::Gathered {
            let Gathered { awareness, trigger, assessment, gathering } =
                serde_json::from_value(detail.take()).map_err(|_| Error::BadRecord { position })?;
            (incident.awareness, incident.trigger) = (awareness, trigger);
            incident.assessment = assessment;
            incident.gatherings.push(gathering);
        }
        incident.keep_until = incident.keep_until.max(event.keep_until.unwrap_or(event.time));
        let machine = event.origin.machine.to_string();
        incident.changes.push(Change {
            time: event.time,
            position,
            machine,
            action,
            actor,
            release,
            detail,
        });
    }
    crate::answers::replay(&mut incidents)?;
    Ok(incidents)
}

/// The incidents of several ledgers. Where homes are copies of one another, the copy that knows most of
/// each incident is taken.
pub fn list_all(
    sources: &[&dyn EventSource],
    unreadable: &mut sigilo_ledger::Unreadable,
) -> Result<Vec<Incident>, Error> {
    let mut all = Vec::new();
    for source in sources {
        match list(*source) {
            Ok(incidents) => all.extend(incidents),
            Err(Error::Ledger(error)) => _ = unreadable.pass_over::<()>(Err(error))?,
            Err(_) => unreadable.0 += 1,
        }
    }
    all.sort_by_key(|incident| (incident.opened, std::cmp::Reverse(incident.changes.len())));
    all.dedup_by_key(|incident| (incident.opened, incident.id.clone()));
    Ok(all)
}

/// The incident with this id, or the newest for `last`.
pub fn load(source: &dyn EventSource, id: &str) -> Result<Incident, Error> {
    let id = id.trim();
    let is_wanted = |incident: &Incident| incident.id == id || id.eq_ignore_ascii_case("last");
    list(source)?.into_iter().rfind(is_wanted).ok_or(Error::NoSuchIncident)
}

/// Records a change, which keeps the whole incident for five more years. `detail` must be masked already.
pub fn record(
    ledger: &mut Ledger,
    id: &str,
    action: IncidentAction,
    actor: Actor,
    detail: &impl Serialize,
) -> Result<(), Error> {
    let detail = serde_json::to_value(detail).expect("a change is plain data");
    let release = env!("CARGO_PKG_VERSION").into();
    let change =
        IncidentChange { incident: id.into(), action: action.into(), actor, release, detail };
    let mut event = Event::now(&Origin::here(), Body::Incident(change));
    let name = format!("incident {id}");
    (event.known_as, event.refers_to) = (Some(name.clone()), vec![name]);
    event.keep_until = Some(five_years_after(event.time));
    Ok(ledger.append(&[event])?)
}

/// With a day more, so that the last day is whole in every zone.
pub(crate) fn five_years_after(time: Timestamp) -> Timestamp {
    let later = TimeZone::UTC.to_datetime(time).saturating_add(5.years().days(1));
    TimeZone::UTC.to_timestamp(later).unwrap_or(Timestamp::MAX)
}
