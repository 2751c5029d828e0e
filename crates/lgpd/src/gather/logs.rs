//! What scans found in leaked logs.

use std::collections::HashMap;

use jiff::Timestamp;
use sigilo_core::Origin;
use sigilo_core::event::{Body, EventType, ScannedFile};

use super::census::{Census, Class};
use super::search::Search;
use super::timeline::Timeline;
use crate::Error;
use crate::assessment::{Method, MomentKind};

pub(super) struct Log {
    pub origin: Origin,
    pub file: ScannedFile,
    /// How many of its subject records no `exposed` event has.
    pub missing: u64,
}

/// Takes the scanned files that `is_wanted`, which is also told when each was scanned. Those with findings come first.
pub(super) fn find(
    search: &mut Search<'_>,
    is_wanted: impl Fn(&Origin, &ScannedFile, Timestamp) -> bool,
    census: &mut Census,
    timeline: &mut Timeline,
) -> Result<Vec<Log>, Error> {
    let (mut logs, mut places, mut since) = (Vec::new(), HashMap::new(), Timestamp::MAX);
    let mut digests = std::collections::HashSet::new();
    search.each(&[EventType::Scan], None, |found| {
        let event = found.stored.event()?;
        let (Body::Scan(file), origin, time) = (event.body, event.origin, event.time) else {
            return Ok(false);
        };
        if !is_wanted(&origin, &file, time) {
            return Ok(false);
        }
        // The first `exposed` event repeats these counts, and a file may have been scanned twice.
        let is_new =
            file.sha256.is_none() || digests.insert((file.path.clone(), file.sha256.clone()));
        if is_new && !file.findings.is_empty() {
            census.add_findings(Class::Exposed, Method::FoundInLogs, &file.findings);
            census.add_unidentified(
                Class::Exposed,
                file.unidentified_records,
                &file.unidentified_categories,
            );
            let count = file.findings.iter().fold(0, |sum, it| it.count.saturating_add(sum));
            if let Some(period) = file.earliest.zip(file.latest) {
                timeline.add(MomentKind::Logged, &origin, Some(&file.path), period, count);
            }
            timeline.add(MomentKind::Scanned, &origin, None, (time, time), count);
        }
        places.extend(event.known_as.map(|name| (name, logs.len())));
        since = since.min(time);
        logs.push(Log { origin, missing: file.subject_records, file });
        Ok(true)
    })?;
    if !logs.is_empty() {
        search.each(&[EventType::Exposed], Some(since), |found| {
            let event = found.stored.event()?;
            let place = event.refers_to.iter().find_map(|name| places.get(name));
            let (Some(&place), Body::Exposed(data)) = (place, event.body) else { return Ok(false) };
            logs[place].missing = logs[place].missing.saturating_sub(data.subjects.len() as u64);
            census.add_subjects(&[Class::Exposed], data.key_id, data.subjects);
            Ok(true)
        })?;
    }
    logs.sort_by_key(|log| log.file.findings.is_empty() && log.file.error.is_none());
    Ok(logs)
}
