//! Runs, tool calls, scans, and changes to what is allowed.

use sigilo_core::event::{
    Actor, Approval, BaselineAction, BaselineChange, Call, Code, Component, Definition, Gap,
    Learning, LearningState, Listed, ScannedFile, Updated, Watching,
};

use super::Source;
use super::class::{
    API, APPLICATION_ERROR, CREATE, ENTITY, EVENT_LOG, FAILURE, GENERAL_ERROR, LIFECYCLE, SCAN,
    SUCCESS,
};
use super::json::{Object, Term};

impl Source<'_> {
    pub(super) fn lifecycle(
        &self,
        out: &mut Object<'_>,
        activity: Term,
        part: &Code<Component>,
        release: Option<&String>,
    ) {
        out.classify(LIFECYCLE, activity).object("app", |out| {
            out.put("name", "Sigilo").put("version", release);
            out.object("feature", |out| _ = out.put("name", part));
        });
    }

    pub(super) fn watching(&self, out: &mut Object<'_>, watching: &Watching) {
        self.lifecycle(out, Term(6, "Enable"), &Component::Watch.into(), None);
        self.actor(out, Some(&watching.actor), None);
    }

    pub(super) fn gap(&self, out: &mut Object<'_>, gap: &Gap) {
        self.period(out, gap.since);
        out.classify(APPLICATION_ERROR, GENERAL_ERROR)
            .term("status", FAILURE)
            .put("status_code", &gap.cause);
    }

    pub(super) fn prune(&self, out: &mut Object<'_>) {
        out.classify(EVENT_LOG, Term(2, "Delete"))
            .put("log_name", "ledger")
            .put("log_provider", "Sigilo");
        out.term("log_type", Term(2, "Application"))
            .object("actor", |out| _ = out.put("app_name", "Sigilo"));
    }

    pub(super) fn scan(&self, out: &mut Object<'_>, file: &ScannedFile) {
        match file.error {
            None => out.classify(SCAN, Term(2, "Completed")).term("status", SUCCESS),
            Some(_) => out.classify(SCAN, Term(6, "Error")).term("status", FAILURE),
        };
        let found = file.findings.iter().fold(0, |sum, found| found.count.saturating_add(sum));
        out.put("status_detail", &file.error).put("num_files", 1).put("num_detections", found);
        out.object("scan", |out| {
            out.put("name", &file.path)
                .put("uid", self.event.origin.run.as_deref())
                .put("type_id", 0);
        });
    }

    pub(super) fn call(&self, out: &mut Object<'_>, call: &Call) {
        self.api(
            out,
            Term(99, "Call"),
            "tools/call",
            call.answered.as_ref().map(|answer| &answer.actor),
        );
        out.decided(&call.decision, call.reason.as_ref()).one("resources", |out| {
            out.put("type", "tool").put("name", &call.tool).put("uid", &call.definition);
        });
    }

    pub(super) fn listed(&self, out: &mut Object<'_>, listed: &Listed) {
        self.api(out, Term(2, "Read"), "list", None);
        out.list("resources", &listed.items, |out, item| {
            out.put("type", &item.item).put("name", &item.name).put("uid", &item.hash);
            out.put("labels", [item.verdict.as_str(), if item.shown { "shown" } else { "hidden" }]);
        });
    }

    pub(super) fn definition(&self, out: &mut Object<'_>, form: &Definition) {
        self.entity(out, CREATE, [form.item.as_str(), &form.name], Some(&form.hash), None);
    }

    pub(super) fn updated(&self, out: &mut Object<'_>, updated: &Updated) {
        let (part, _, after) = updated.change();
        self.entity(out, Term(3, "Update"), [part, after], None, None);
    }

    pub(super) fn approval(&self, out: &mut Object<'_>, approval: &Approval) {
        let Approval { item, name, hash, actor, .. } = approval;
        self.entity(out, Term(99, "Approve"), [item.as_str(), name], Some(hash), Some(actor));
    }

    pub(super) fn baseline(&self, out: &mut Object<'_>, change: &BaselineChange) {
        let activity = match change.action {
            BaselineAction::Added => CREATE,
            BaselineAction::Reviewed => Term(3, "Update"),
            BaselineAction::Removed => Term(4, "Delete"),
        };
        self.entity(out, activity, ["baseline entry", &change.endpoint], None, Some(&change.actor));
        out.put("status_code", change.via);
    }

    pub(super) fn learning(&self, out: &mut Object<'_>, learning: &Learning) {
        let activity = if learning.state == LearningState::Learning {
            Term(8, "Enable")
        } else {
            Term(9, "Disable")
        };
        self.entity(out, activity, ["baseline mode", "learning"], None, Some(&learning.actor));
        out.put("status_code", &learning.state);
    }

    fn api(&self, out: &mut Object<'_>, activity: Term, operation: &str, person: Option<&Actor>) {
        let origin = &self.event.origin;
        let service = |out: &mut Object<'_>| {
            _ = out.put("name", origin.server.as_deref().unwrap_or("unknown"))
        };
        self.actor(out, person, None);
        out.classify(API, activity)
            .object("src_endpoint", |out| _ = out.put("hostname", &*origin.machine));
        out.object("api", |out| _ = out.put("operation", operation).object("service", service));
        out.object("message_context", |out| {
            out.term("ai_role", Term(4, "Agent"))
                .put("uid", origin.run.as_deref())
                .object("service", service);
        });
    }

    fn entity(
        &self,
        out: &mut Object<'_>,
        activity: Term,
        [kind, name]: [&str; 2],
        hash: Option<&String>,
        person: Option<&Actor>,
    ) {
        self.actor(out, person, None);
        out.classify(ENTITY, activity).object("entity", |out| {
            out.put("type_id", 99).put("type", kind).put("name", name).put("uid", hash);
        });
    }
}
