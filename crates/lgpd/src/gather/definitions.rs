//! What changed in the definitions that the servers involved offered.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use sigilo_core::event::{Body, Drift, EventType};

use super::passage::Passage;
use super::search::Search;
use super::timeline::Timeline;
use crate::Error;
use crate::assessment::{Approved, ChangedDefinition, Form, MomentKind};

/// How many bytes of definitions an assessment quotes. The copied events have them all.
const MOST_QUOTED: usize = 8 << 20;

/// The changes within `span`, and earlier ones that its runs were still offered. The newest comes first.
pub(super) fn find(
    search: &mut Search<'_>,
    servers: &HashSet<&str>,
    passage: &Passage,
    (since, until): (Timestamp, Timestamp),
    timeline: &mut Timeline,
) -> Result<Vec<ChangedDefinition>, Error> {
    let mut changes = BTreeMap::new();
    for kind in [EventType::Drift, EventType::Approval] {
        search.each(&[kind], None, |found| {
            let event = found.stored.event()?;
            let (origin, time) = (&event.origin, event.time);
            let (drift, approved) = match event.body {
                Body::Drift(drift) => (drift, None),
                Body::Approval(it) => {
                    let (item, name, before, after) = (it.item, it.name, it.before, Some(it.hash));
                    let drift = Drift {
                        item,
                        name,
                        before,
                        after,
                        version_before: None,
                        version_after: None,
                    };
                    (drift, Some(Approved { time, via: it.via, actor: it.actor }))
                }
                _ => return Ok(false),
            };
            let server = origin.server.as_deref();
            let key = (
                server.map(String::from),
                drift.item.clone(),
                drift.name.clone(),
                drift.after.clone(),
            );
            let is_offered =
                drift.after.as_ref().is_some_and(|hash| passage.offered.contains(hash));
            let is_related = server.is_some_and(|server| servers.contains(server))
                && (is_offered || (since..=until).contains(&time));
            let is_change = approved.is_none() || drift.before.is_some();
            if !(changes.contains_key(&key) || is_related && is_change) {
                return Ok(false);
            }
            let moment = if approved.is_some() {
                MomentKind::DefinitionApproved
            } else {
                MomentKind::DefinitionChanged
            };
            timeline.add(moment, origin, Some(&drift.name), (time, time), 1);
            let form =
                |hash: Option<String>, version| Some(Form { hash: hash?, json: None, version });
            let change = changes.entry(key).or_insert_with(|| ChangedDefinition {
                time,
                server: server.map(String::from),
                item: drift.item,
                name: drift.name,
                before: form(drift.before, drift.version_before),
                after: form(drift.after, drift.version_after),
                approved: None,
            });
            change.time = change.time.min(time);
            change.approved =
                change.approved.take().into_iter().chain(approved).min_by_key(|it| it.time);
            Ok(true)
        })?;
    }
    let mut changes: Vec<_> = changes.into_values().collect();
    changes.sort_by_key(|change| std::cmp::Reverse(change.time));
    quote(search, &mut changes)?;
    Ok(changes)
}

fn quote(search: &mut Search<'_>, changes: &mut [ChangedDefinition]) -> Result<(), Error> {
    let forms = changes.iter_mut().flat_map(|change| [&mut change.before, &mut change.after]);
    let mut wanted: HashMap<String, Vec<&mut Form>> = HashMap::new();
    forms.flatten().for_each(|form| wanted.entry(form.hash.clone()).or_default().push(form));
    let mut room = MOST_QUOTED;
    search.each(&[EventType::Definition], None, |found| {
        let Body::Definition(definition) = found.stored.event()?.body else { return Ok(false) };
        let Some(forms) = wanted.remove(&definition.hash) else { return Ok(false) };
        if let Some(left) = room.checked_sub(definition.json.len() * forms.len()) {
            room = left;
            forms.into_iter().for_each(|form| form.json = Some(definition.json.clone()));
        }
        Ok(true)
    })
}
