//! Tells of each novel endpoint once: alone, in a digest or in a flood, and again only for an upload.

use jiff::{SignedDuration, Timestamp};

use super::Novel;
use super::outlet::Outlet;
use super::quota::Quota;
use crate::recent::Recent;
use crate::{AlertReason, Entry, Event, Host, Owner, Service, Severity};

/// Quotas are renewed, and digests given out, this often.
const PERIOD: SignedDuration = SignedDuration::from_hours(1);
/// Beyond this, an endpoint that was told of long ago may be told of again.
const REMEMBERED: usize = 14_000;
const UPLOADS_FOLLOWED: usize = 1_750;

type Name = (Option<Owner>, Host);

#[derive(Debug)]
pub(super) struct Alerts {
    pub large_upload: u64,
    pub count: u64,
    pub highest: Option<Severity>,
    pub quota: Quota,
    outlet: Outlet,
    period_start: Option<Timestamp>,
    /// For each entry that had an event of its own, whether that was the last word on it.
    reported: Recent<Entry, bool>,
    /// For each reported name, the severity of its alert if that was for the lookup alone.
    reported_names: Recent<Name, Option<Severity>>,
    /// Addresses, each with a name that it was given against DNS.
    false_names: Recent<(Entry, Host), ()>,
    /// Kept apart, so that a flood pushes no real alert out of memory.
    flooded: Recent<Entry, ()>,
    /// Digested and flooded endpoints, with the bytes sent to each.
    uploads: Recent<Entry, Box<Novel>>,
}

impl Alerts {
    pub fn new(large_upload: u64) -> Self {
        Self {
            large_upload,
            count: 0,
            highest: None,
            quota: Quota::default(),
            outlet: Outlet::default(),
            period_start: None,
            reported: Recent::new(REMEMBERED),
            reported_names: Recent::new(REMEMBERED),
            false_names: Recent::new(REMEMBERED / 8),
            flooded: Recent::new(REMEMBERED / 2),
            uploads: Recent::new(UPLOADS_FOLLOWED),
        }
    }

    /// An endpoint that was accepted after its alert is reported afresh if it is ever forgotten.
    pub fn forget_allowed(&mut self, is_allowed: impl Fn(&Entry) -> bool) {
        for entry in self.reported.remove_if(&is_allowed) {
            self.reported_names.remove(&name_of(&entry));
        }
        self.flooded.remove_if(&is_allowed);
        self.uploads.remove_if(&is_allowed);
    }

    /// An address is told of again for each new name that it is falsely given.
    pub fn note_false_name(&mut self, entry: &Entry, name: &Host) {
        if self.false_names.insert((entry.clone(), name.clone()), ()).is_none() {
            self.reported.remove(entry);
        }
    }

    /// Whether nothing more will be said about the entry.
    pub fn is_settled(&mut self, entry: &Entry) -> bool {
        self.reported.touch(entry).is_some_and(|is_settled| *is_settled)
    }

    /// Like [`is_settled`](Self::is_settled), but it does not keep the entry in memory for longer.
    pub fn has_settled(&self, entry: &Entry) -> bool {
        self.reported.get(entry) == Some(&true)
    }

    pub fn has_named(&self, entry: &Entry) -> bool {
        self.reported.get(entry).is_some()
            || (is_lookup(entry) && self.reported_names.get(&name_of(entry)).is_some())
    }

    pub fn raise(&mut self, entry: Entry, novel: Novel, events: &mut Vec<Event>) {
        let start = *self.period_start.get_or_insert(novel.contact.time);
        if novel.contact.time.duration_since(start) >= PERIOD {
            self.end_period(events);
            self.period_start = Some(novel.contact.time);
        }
        if novel.reason == AlertReason::ToolUpload {
            self.uploads.remove(&entry);
            // What was only in a digest is told of again.
            if self.reported.remove(&entry).is_some() {
                return self.tell(&entry, novel);
            }
        }
        if self.reported.get(&entry).is_none() && self.flooded.touch(&entry).is_none() {
            if self.shares_an_alert(&entry, novel.severity) {
                if !is_lookup(&entry) {
                    self.remember(&entry, &novel);
                }
            } else {
                self.count += 1;
                self.tell(&entry, novel.clone());
            }
        }
        if novel.can_escalate() && !self.is_settled(&entry) && self.uploads.touch(&entry).is_none()
        {
            self.uploads.insert(entry, Box::new(novel));
        }
    }

    /// For an endpoint that may be fetched from, so that only an upload is told of.
    pub fn watch_for_upload(&mut self, entry: Entry, novel: Novel, events: &mut Vec<Event>) {
        match novel.reason {
            _ if self.is_settled(&entry) => {}
            AlertReason::ToolUpload => self.raise(entry, novel, events),
            _ => _ = self.uploads.insert(entry, Box::new(Novel { is_learned: true, ..novel })),
        }
    }

    pub fn count_bytes(&mut self, entry: &Entry, bytes: u64, is_upload: bool) {
        self.outlet.count_bytes(entry, bytes);
        let Some(novel) = self.uploads.touch(entry) else { return };
        let reason = match novel.count_bytes(bytes) >= self.large_upload {
            true if !novel.is_learned => AlertReason::LargeUpload,
            _ if is_upload && novel.minds_any_upload() => AlertReason::ToolUpload,
            _ => return,
        };
        if let Some(novel) = self.uploads.remove(entry) {
            self.count += u64::from(novel.is_learned);
            self.reported.insert(entry.clone(), true);
            self.tell(entry, novel.escalated(reason));
        }
    }

    pub fn advance(&mut self, now: Timestamp, events: &mut Vec<Event>) {
        self.outlet.release_due(now, events);
        if self.period_start.is_some_and(|start| now.duration_since(start).abs() >= PERIOD) {
            self.end_period(events);
        }
        self.period_start.get_or_insert(now);
    }

    /// An endpoint that was only counted in a flood gets its own alert if it is reached again.
    pub fn end_period(&mut self, events: &mut Vec<Event>) {
        self.outlet.release_all(events);
        (self.quota, self.period_start) = (Quota::default(), None);
        self.flooded = Recent::new(REMEMBERED / 2);
    }

    fn tell(&mut self, entry: &Entry, novel: Novel) {
        self.highest = self.highest.max(Some(novel.severity));
        if self.quota.grant_alert(&novel) {
            self.remember(entry, &novel);
            self.outlet.add(entry.clone(), novel);
        } else {
            self.flooded.insert(entry.clone(), ());
            self.outlet.add_to_flood(novel);
        }
    }

    /// A name's lookups and its first connection share one alert, whichever comes first, unless
    /// the connection is graver.
    fn shares_an_alert(&self, entry: &Entry, severity: Severity) -> bool {
        let reported = self.reported_names.get(&name_of(entry));
        reported.is_some_and(|of_lookup| *of_lookup >= Some(severity) || is_lookup(entry))
    }

    fn remember(&mut self, entry: &Entry, novel: &Novel) {
        self.reported
            .insert(entry.clone(), novel.severity == Severity::High || !novel.can_escalate());
        self.reported_names.insert(name_of(entry), is_lookup(entry).then_some(novel.severity));
    }
}

/// One machine may look a name up from one address and connect from another, so addresses are not told apart.
fn name_of(Entry { owner, endpoint }: &Entry) -> Name {
    ((!owner.is_machine()).then(|| owner.clone()), endpoint.host.clone())
}

fn is_lookup(entry: &Entry) -> bool {
    entry.endpoint.service == Service::Lookup
}
