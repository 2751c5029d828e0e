//! Which events call for a person's attention. OCSF and the webhook grade them alike.

use sigilo_core::Severity::{self, High, Low, Medium};
use sigilo_core::event::{
    BaselineAction, Body, ChangedVia, Decision, EventType, GapCause, IncidentAction, OutboundReason,
};

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Alert {
    pub severity: Severity,
    pub title: &'static str,
}

impl Alert {
    /// Every type of event that can be one.
    pub const TYPES: [EventType; 12] = [
        EventType::Novel,
        EventType::Drift,
        EventType::Call,
        EventType::Outbound,
        EventType::Exposed,
        EventType::Baseline,
        EventType::Incident,
        EventType::Gap,
        EventType::Unsigned,
        EventType::ClockJump,
        EventType::Fork,
        EventType::Rotation,
    ];

    pub fn of(body: &Body) -> Option<Self> {
        let (severity, title) = match body {
            Body::Novel(novel) if !novel.digest => {
                let title =
                    if novel.count.is_some() { "Flood of new endpoints" } else { "New endpoint" };
                (novel.severity(), title)
            }
            Body::Drift(drift) => match (&drift.before, &drift.after) {
                (None, _) => (Medium, "New definition"),
                (_, None) => (Low, "Removed definition"),
                _ => (High, "Changed definition"),
            },
            Body::Call(call) => match call.decision.known() {
                Some(Decision::Refused) if call.answered.is_some() => (Low, "Declined tool call"),
                Some(Decision::Refused) => (Medium, "Refused tool call"),
                Some(Decision::Held) => (Medium, "Tool call waiting for approval"),
                Some(Decision::Reported) | None => (Low, "Tool call against the policy"),
                Some(Decision::Allowed | Decision::Approved) => return None,
            },
            Body::Outbound(sum) => match sum.decision.known() {
                Some(Decision::Allowed) => return None,
                _ if sum.reason == Some(OutboundReason::Metadata.into()) => {
                    (High, "Request for cloud metadata")
                }
                Some(Decision::Refused) => (Medium, "Refused request"),
                _ => (Low, "Request against the policy"),
            },
            Body::Exposed(_) => (Medium, "Personal data in the clear"),
            Body::Baseline(change)
                if (change.via, change.action) == (ChangedVia::Edit, BaselineAction::Added) =>
            {
                (Low, "Edited baseline")
            }
            Body::Incident(change) if change.action == IncidentAction::Opened => {
                (High, "Incident opened")
            }
            Body::Gap(gap) => match gap.cause.known() {
                Some(GapCause::Unwatched | GapCause::LostForks) => (Low, "Blind spot"),
                Some(GapCause::LedgerLost) => (High, "Lost ledger"),
                _ => (Medium, "Gap in the record"),
            },
            Body::Unsigned { .. } => (High, "Unsigned events"),
            Body::ClockJump { .. } => (Medium, "Clock jump"),
            Body::Rotation(_) => (Medium, "Replaced key"),
            Body::Fork { .. } => (High, "Forked ledger"),
            _ => return None,
        };
        Some(Self { severity, title })
    }
}
