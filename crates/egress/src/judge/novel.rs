//! What the judge says. Field names are those of `sigilo watch --json`.

use std::ops::Not;

use jiff::Timestamp;
use serde::Serialize;

use crate::agents::Sends;
use crate::{AlertReason, Contact, Endpoint, Owner, Role, Service, Severity};

/// The first contact with an endpoint outside the baseline, or the first of a flood of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Novel {
    #[serde(flatten)]
    pub contact: Contact,
    pub severity: Severity,
    pub reason: AlertReason,
    /// What `sigilo baseline accept` takes to allow exactly this.
    pub endpoint: Endpoint,
    /// By the time of the alert. `None` for a lookup and for a flood.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes_sent: Option<u64>,
    /// It is part of a [`Digest`], and should interrupt nobody.
    #[serde(skip_serializing_if = "Not::not")]
    pub digest: bool,
    /// How many endpoints a flood stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    /// The first few of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<Endpoint>,
    /// The baseline lets the owner fetch from there, and nothing has been said of it.
    #[serde(skip)]
    pub(super) is_learned: bool,
}

/// The new sites of one period, for an owner that reaches new sites all day.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Digest {
    pub time: Timestamp,
    pub since: Timestamp,
    #[serde(flatten)]
    pub owner: Owner,
    pub count: u64,
    pub examples: Vec<Endpoint>,
}

impl Novel {
    /// `is_open` is whether the owner reaches new sites as its job.
    pub(super) fn new(
        contact: Contact,
        endpoint: Endpoint,
        reason: AlertReason,
        is_open: bool,
    ) -> Self {
        let reason = if is_open && reason == AlertReason::NewDomain {
            AlertReason::Browsing
        } else {
            reason
        };
        let novel = Self {
            contact,
            severity: reason.severity(),
            reason,
            bytes_sent: (endpoint.service != Service::Lookup).then_some(0),
            endpoint,
            digest: is_open && reason.severity() == Severity::Low,
            count: None,
            examples: Vec::new(),
            is_learned: false,
        };
        match novel.minds_any_upload() && novel.contact.sends() == Sends::Data {
            true => novel.escalated(AlertReason::ToolUpload),
            false => novel,
        }
    }

    /// Whether, short of an alert of its own, it gets one when much is sent.
    pub(super) fn can_escalate(&self) -> bool {
        let is_unknown = matches!(self.reason, AlertReason::Browsing | AlertReason::Midstream);
        self.bytes_sent.is_some()
            && (is_unknown || self.severity == Severity::High || self.minds_any_upload())
    }

    /// A command fetches from new sites all day, but has no business sending anything there.
    pub(super) fn minds_any_upload(&self) -> bool {
        self.digest
            && self.bytes_sent.is_some()
            && self.contact.owner.role() == Role::Tool
            && !matches!(self.reason, AlertReason::Loopback | AlertReason::Midstream)
    }

    pub(super) fn escalated(self, reason: AlertReason) -> Self {
        Self { reason, severity: reason.severity(), digest: false, ..self }
    }

    /// Returns the total.
    pub(super) fn count_bytes(&mut self, bytes: u64) -> u64 {
        self.bytes_sent = self.bytes_sent.map(|sent| sent.saturating_add(bytes));
        self.bytes_sent.unwrap_or(0)
    }
}
