//! Who reached which endpoints, and what was refused.

use std::cmp::Reverse;

use foldhash::HashMap;
use jiff::Timestamp;
use sigilo_core::Severity;
use sigilo_core::event::{
    AlertReason, BaselineAction, BaselineChange, Body, CallReason, ChangedVia, Code, Decision,
    Event, Novel, OutboundReason, OutboundVia,
};
use sigilo_model::baseline::{Baseline, Entry, Owner};

use super::table::{Party, Table, add, clip, clip_code};

#[derive(Debug, Default)]
pub struct Traffic {
    pub routes: Table<(Party, String), Route, 40_000>,
    pub refusals: Table<Refusal, Repeats, 5_000>,
    /// When somebody put each entry in a machine's baseline, if it is still there.
    pub accepted: Table<(String, Entry), Timestamp, 40_000>,
}

/// One party's traffic to one endpoint.
#[derive(Debug, Default)]
pub struct Route {
    pub connections: u64,
    /// Through the guarded client. A watch may have counted the same traffic.
    pub requests: u64,
    pub bytes_sent: Option<u64>,
    pub last: Timestamp,
    pub is_from_capture: bool,
    /// It joined the baseline with nobody looking.
    pub is_learned: bool,
    /// The gravest, and of those the last.
    pub alert: Option<Box<Alert>>,
}

#[derive(Debug)]
pub struct Alert {
    pub time: Timestamp,
    pub severity: Severity,
    pub reason: Code<AlertReason>,
    /// The name, or else the address.
    pub host: Option<String>,
    pub process: Option<String>,
    pub bytes_sent: Option<u64>,
    /// How many endpoints it stands for, if several.
    pub flood: Option<u64>,
    pub is_accepted: bool,
}

/// A call or a request, with the reason that it was refused for.
#[derive(Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Refused {
    Call(Option<Code<CallReason>>),
    Request(Option<Code<OutboundReason>>),
}

#[derive(Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Refusal {
    pub party: Party,
    pub what: Refused,
    /// The tool or the host.
    pub target: Option<String>,
    /// It passed, under `--report-only`.
    pub has_passed: bool,
}

#[derive(Debug, Default)]
pub struct Repeats {
    pub count: u64,
    pub last: Timestamp,
    pub url: Option<String>,
}

impl Traffic {
    pub fn note(&mut self, event: &Event) {
        let party = || Party::of(&event.origin);
        let refusal = |what, target: Option<&str>, decision: &Code<Decision>| Refusal {
            party: party(),
            what,
            target: target.map(clip),
            has_passed: *decision == Decision::Reported,
        };
        match &event.body {
            Body::Connections(sum) => {
                let Some(route) = self.route(event, &sum.destination.endpoint, 0) else { return };
                add(&mut route.connections, sum.count);
                sum.bytes_sent.inspect(|&bytes| add(route.bytes_sent.get_or_insert(0), bytes));
                route.is_from_capture |= sum.witness.capture.is_some();
            }
            Body::Novel(novel) => self.alert(event, novel),
            Body::Baseline(change) => {
                if change.via == ChangedVia::Learn
                    && let Some(route) = self.route(event, &change.endpoint, 0)
                {
                    route.is_learned = true;
                }
                self.baseline(event, change);
            }
            Body::Call(call) if is_objection(&call.decision) => {
                let what = Refused::Call(call.reason.as_ref().map(clip_code));
                let key = refusal(what, Some(&call.tool), &call.decision);
                self.refuse(key, 1, event.time, None);
            }
            Body::Outbound(sum) => {
                let target = sum.host.clone().or(sum.ip.map(|ip| ip.to_string()));
                if is_objection(&sum.decision) {
                    let what = Refused::Request(sum.reason.as_ref().map(clip_code));
                    let key = refusal(what, target.as_deref(), &sum.decision);
                    self.refuse(key, sum.count, event.time, sum.url.as_deref());
                }
                // The proxy records its connections as well.
                if sum.decision.reached_server()
                    && sum.via != OutboundVia::Proxy
                    && let Some((host, port)) = target.zip(sum.port)
                    && let Some(route) = self.route(event, &format!("{host}:{port}/tcp"), 0)
                {
                    add(&mut route.requests, sum.count);
                }
            }
            _ => {}
        }
    }

    pub fn baseline(&mut self, event: &Event, change: &BaselineChange) {
        let party = Party::of(&event.origin);
        let Some(entry) = entry(&party, &change.endpoint) else { return };
        let key = (party.machine, entry);
        match (change.action, change.via) {
            (BaselineAction::Removed, _) => _ = self.accepted.rows.remove(&key),
            (BaselineAction::Added, ChangedVia::Learn | ChangedVia::Found) => {}
            _ => self.accepted.row(key).into_iter().for_each(|time| *time = event.time),
        }
    }

    /// An entry settles only the alerts before it: one that follows was raised in spite of it.
    pub(super) fn close(&mut self) {
        let mut entries: Vec<_> = self.accepted.rows.drain().collect();
        entries.sort_unstable_by_key(|(_, time)| *time);
        let routes = self.routes.rows.iter_mut();
        let mut alerts: Vec<_> =
            routes.filter_map(|(key, route)| Some((key, route.alert.as_mut()?))).collect();
        alerts.sort_unstable_by_key(|(_, alert)| Reverse(alert.time));
        let mut later = HashMap::<String, Baseline>::default();
        for ((party, endpoint), alert) in alerts {
            while let Some(((machine, entry), _)) = entries.pop_if(|(_, time)| *time >= alert.time)
            {
                later.entry(machine).or_default().insert(entry);
            }
            let known = later.get(&party.machine).zip(entry(party, endpoint));
            alert.is_accepted =
                alert.flood.is_none() && known.is_some_and(|(known, entry)| known.covers(&entry));
        }
    }

    fn alert(&mut self, event: &Event, novel: &Novel) {
        let severity = novel.severity();
        let (destination, rank) = (&novel.destination, 1 + usize::from(severity == Severity::High));
        let Some(route) = self.route(event, &destination.endpoint, rank) else { return };
        route.is_from_capture |= novel.witness.capture.is_some();
        if route.alert.as_ref().is_none_or(|known| known.severity <= severity) {
            let address = destination.ip.map(|ip| ip.to_string());
            route.alert = Some(Box::new(Alert {
                time: event.time,
                severity,
                reason: clip_code(&novel.reason),
                host: destination.host.as_deref().map(clip).or(address),
                process: novel.process.name.as_deref().map(clip),
                bytes_sent: novel.bytes_sent,
                flood: novel.count,
                is_accepted: false,
            }));
        }
    }

    fn route(&mut self, event: &Event, endpoint: &str, rank: usize) -> Option<&mut Route> {
        let route = self.routes.ranked_row((Party::of(&event.origin), clip(endpoint)), rank)?;
        route.last = event.time;
        Some(route)
    }

    fn refuse(&mut self, key: Refusal, count: u64, time: Timestamp, url: Option<&str>) {
        if let Some(repeats) = self.refusals.row(key) {
            add(&mut repeats.count, count);
            (repeats.last, repeats.url) = (time, url.map(clip));
        }
    }
}

impl Route {
    pub fn open_alert(&self) -> Option<&Alert> {
        self.alert.as_deref().filter(|alert| !alert.is_accepted)
    }

    /// Greater is more worth a look.
    pub fn weight(&self) -> impl Ord + use<> {
        let severity = self.open_alert().map(|alert| alert.severity);
        (severity, self.alert.is_some(), self.is_learned, self.sent(), self.connections)
    }

    /// The sums of a minute that was cut short are lost, but its alert is not.
    pub fn sent(&self) -> Option<u64> {
        self.bytes_sent.max(self.alert.as_ref().and_then(|alert| alert.bytes_sent))
    }
}

pub fn is_objection(decision: &Code<Decision>) -> bool {
    matches!(decision.known(), Some(Decision::Refused | Decision::Reported))
}

/// `None` if no baseline could hold it.
pub fn entry(party: &Party, endpoint: &str) -> Option<Entry> {
    let server = party.server.as_deref().unwrap_or("-");
    let owner = Owner::from_columns(party.agent.as_deref()?, server).ok()?;
    Some(Entry { owner, endpoint: endpoint.parse().ok()? })
}
