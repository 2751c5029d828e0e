//! Detections, personal data and incidents.

use serde_json::json;
use sigilo_core::event::{Body, Code, Data, Drift, IncidentAction, IncidentChange, NamedBy, Novel};
use sigilo_redact::Category;

use super::class::{CREATE, Control, DATA_SECURITY, DETECTED, DETECTION, INCIDENT, NEW};
use super::json::{Object, Term};
use super::network::write_destination;
use super::{Source, write_user};

const RULE: Term = Term(1, "Rule");

impl Source<'_> {
    pub(super) fn novel(&self, out: &mut Object<'_>, novel: &Novel) {
        self.detection(out, novel.reason.as_str(), Term(2, "Behavioral"));
        self.actor(out, None, Some(&novel.process));
        out.put("count", novel.count).one("evidences", |out| {
            write_destination(out, &novel.destination);
            out.object("src_endpoint", |out| {
                out.put("ip", novel.source.ip()).put("port", novel.source.port());
            });
        });
        let host = novel.destination.host.clone().map(|host| (Term(1, "Hostname"), host));
        // The address of a resolver or a proxy is no indicator.
        let is_peer = !matches!(
            novel.destination.named_by,
            Some(Code::Known(NamedBy::Lookup | NamedBy::Proxy))
        );
        let address = novel
            .destination
            .ip
            .filter(|_| is_peer)
            .map(|ip| (Term(2, "IP Address"), ip.to_string()));
        out.list("observables", host.into_iter().chain(address), |out, (kind, value)| {
            out.term("type", kind).put("value", value);
        });
    }

    pub(super) fn drift(&self, out: &mut Object<'_>, drift: &Drift) {
        self.detection(out, "drift", Term(5, "Fingerprinting"));
        self.actor(out, None, None);
        out.one("resources", |out| {
            out.put("type", &drift.item).put("name", &drift.name).put("uid", &drift.after);
            out.put("version", &drift.version_after)
                .put("namespace", self.event.origin.server.as_deref());
        });
        out.one("evidences", |out| {
            _ = out.put("data", json!({"before": drift.before, "after": drift.after}))
        });
    }

    /// Something that bears on whether the ledger can be trusted.
    pub(super) fn integrity(&self, out: &mut Object<'_>) {
        self.detection(out, &self.record.kind, RULE);
    }

    pub(super) fn data(&self, out: &mut Object<'_>, data: &Data, title: &str, control: Control) {
        let counted = data.findings.iter().map(|found| found.category);
        let mut categories: Vec<_> = counted
            .chain(data.subjects.iter().flat_map(|subject| subject.categories.iter().copied()))
            .collect();
        categories.sort_unstable();
        categories.dedup();
        let category = match categories[..] {
            [] => Term(0, "Unknown"),
            [Category::Authentication] => Term(6, "Security"),
            [Category::Financial] => Term(3, "Financial"),
            _ => Term(1, "Personal"),
        };
        let (state, system) = match self.event.body {
            Body::Exposed(_) => {
                (Term(1, "Data at-Rest"), Term(4, "Data Discovery & Classification"))
            }
            _ => (Term(2, "Data in-Transit"), Term(10, "Application-Level DLP")),
        };
        self.period(out, data.since);
        self.actor(out, None, None);
        out.classify(DATA_SECURITY, CREATE).control(control).object("finding_info", |out| {
            out.put("uid", &self.record.uid).put("title", title).put("types", &categories);
        });
        out.object("data_security", |out| {
            out.term("category", category)
                .term("data_lifecycle_state", state)
                .term("detection_system", system);
            out.list("discovery_details", &data.findings, |out, found| {
                out.put("type", &found.rule).put("count", found.count);
            });
        });
    }

    pub(super) fn incident(&self, out: &mut Object<'_>, change: &IncidentChange) {
        match change.action.known() {
            Some(IncidentAction::Opened) => out.classify(INCIDENT, CREATE).term("status", NEW),
            _ => out.classify(INCIDENT, Term(2, "Update")).term("status", Term(2, "In Progress")),
        };
        self.actor(out, Some(&change.actor), None);
        out.put("status_detail", &change.action).put("is_suspected_breach", true);
        // Each home numbers its incidents from 1.
        let ledger = self.record.uid.split(':').next().unwrap_or_default();
        out.one("finding_info_list", |out| {
            out.put("uid", format_args!("{ledger}:{}", change.incident))
                .put("uid_alt", &change.incident);
            out.put("title", format_args!("LGPD incident {}", change.incident));
        });
        match change.actor.by {
            Some(_) => out.object("assignee", |out| write_user(out, &change.actor)),
            None => out.object("assignee_group", |out| _ = out.put("name", "unassigned")),
        };
    }

    /// `uid_alt` is what `sigilo incident open --alert` takes.
    fn detection(&self, out: &mut Object<'_>, analytic: &str, method: Term) {
        out.classify(DETECTION, CREATE).term("status", NEW).control(DETECTED).object(
            "finding_info",
            |out| {
                out.put("uid", &self.record.uid).put("uid_alt", self.event.alert_id());
                out.put("title", self.alert.map_or("New site", |alert| alert.title));
                out.put("types", [&self.record.kind]);
                out.object("analytic", |out| _ = out.put("name", analytic).term("type", method));
            },
        );
    }
}
