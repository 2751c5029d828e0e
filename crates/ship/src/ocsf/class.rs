//! The OCSF classes in use, and the enumerations that several of them share.

use sigilo_core::Severity;
use sigilo_core::event::{Code, Decision};

use super::json::{Object, Term};

#[derive(Clone, Copy)]
pub(super) struct Class(u64, &'static str);

pub(super) const BASE_EVENT: Class = Class(0, "Base Event");
pub(super) const EVENT_LOG: Class = Class(1008, "Event Log Activity");
pub(super) const DETECTION: Class = Class(2004, "Detection Finding");
pub(super) const INCIDENT: Class = Class(2005, "Incident Finding");
pub(super) const DATA_SECURITY: Class = Class(2006, "Data Security Finding");
pub(super) const ENTITY: Class = Class(3004, "Entity Management");
pub(super) const NETWORK: Class = Class(4001, "Network Activity");
pub(super) const HTTP: Class = Class(4002, "HTTP Activity");
pub(super) const DNS: Class = Class(4003, "DNS Activity");
pub(super) const LIFECYCLE: Class = Class(6002, "Application Lifecycle");
pub(super) const API: Class = Class(6003, "API Activity");
pub(super) const SCAN: Class = Class(6007, "Scan Activity");
pub(super) const APPLICATION_ERROR: Class = Class(6008, "Application Error");

pub(super) const CREATE: Term = Term(1, "Create");
pub(super) const NEW: Term = Term(1, "New");
pub(super) const SUCCESS: Term = Term(1, "Success");
pub(super) const FAILURE: Term = Term(2, "Failure");
pub(super) const GENERAL_ERROR: Term = Term(1, "General Error");

/// What Sigilo did about something: an `action` and a `disposition`.
#[derive(Clone, Copy)]
pub(super) struct Control(Term, Term);

pub(super) const BLOCKED: Control = Control(Term(2, "Denied"), Term(2, "Blocked"));
pub(super) const DETECTED: Control = Control(Term(3, "Observed"), Term(15, "Detected"));
pub(super) const LOGGED: Control = Control(Term(3, "Observed"), Term(17, "Logged"));
pub(super) const CORRECTED: Control = Control(Term(4, "Modified"), Term(11, "Corrected"));

impl Object<'_> {
    pub fn classify(
        &mut self,
        Class(uid, name): Class,
        Term(activity, caption): Term,
    ) -> &mut Self {
        let category = match uid / 1000 {
            1 => "System Activity",
            2 => "Findings",
            3 => "Identity & Access Management",
            4 => "Network Activity",
            6 => "Application Activity",
            _ => "Uncategorized",
        };
        self.put("category_uid", uid / 1000).put("category_name", category);
        self.put("class_uid", uid).put("class_name", name);
        self.put("activity_id", activity).put("activity_name", caption);
        self.put("type_uid", uid * 100 + activity)
    }

    pub fn control(&mut self, Control(action, disposition): Control) -> &mut Self {
        self.term("action", action).term("disposition", disposition)
    }

    pub fn decided(
        &mut self,
        decision: &Code<Decision>,
        reason: Option<impl serde::Serialize>,
    ) -> &mut Self {
        let allowed = Term(1, "Allowed");
        self.control(match decision.known() {
            Some(Decision::Allowed) => Control(allowed, allowed),
            Some(Decision::Approved) => Control(allowed, Term(8, "Approved")),
            Some(Decision::Reported) => Control(allowed, Term(19, "Alert")),
            Some(Decision::Held) => Control(Term(99, "Held"), Term(14, "Delayed")),
            Some(Decision::Refused) => BLOCKED,
            None => Control(Term(0, "Unknown"), Term(0, "Unknown")),
        });
        // What came of a call that passed is not recorded.
        if *decision == Decision::Refused {
            self.term("status", FAILURE);
        }
        self.put("status_detail", reason)
    }

    pub fn severity(&mut self, severity: Option<Severity>) -> &mut Self {
        let term = match severity {
            None => Term(1, "Informational"),
            Some(Severity::Low) => Term(2, "Low"),
            Some(Severity::Medium) => Term(3, "Medium"),
            Some(Severity::High) => Term(4, "High"),
        };
        self.term("severity", term)
    }
}
