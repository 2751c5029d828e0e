//! Records a wrapped command's run.

use std::io;
use std::sync::Arc;

use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use sigilo_core::event::{Body, Data, Event, SubjectRecord};
use sigilo_core::{Auditor, Origin, Outbox};
use sigilo_redact::{Subject, TokenKey};

use super::destination::Destination;
use super::shared_log::SharedLog;

/// What recording takes, gathered before the command starts.
pub struct Plan {
    pub retention: SignedDuration,
    pub origin: Origin,
    pub key: TokenKey,
    /// Why `key` is one that will not last.
    pub key_problem: Option<String>,
}

pub struct Recorder {
    pub auditor: Arc<Auditor>,
    pub key: TokenKey,
    origin: Origin,
    /// For subjects that go ahead of their findings, which the auditor counts when they are masked.
    ahead: Outbox,
}

impl Recorder {
    pub fn start(plan: Plan, log: &SharedLog) -> io::Result<Self> {
        let Plan { retention, origin, key, key_problem } = plan;
        let destination = Destination::new(retention, origin.clone(), log.clone(), key_problem);
        let outbox = || {
            let log = log.clone();
            Outbox::start(destination.clone(), origin.clone(), move |warning| log.note(warning))
        };
        let ahead = outbox()?;
        let auditor = Arc::new(Auditor::start(outbox()?, origin.clone(), key.clone(), "redact")?);
        Ok(Self { auditor, key, origin, ahead })
    }

    /// Records those of `subjects` that `is_new` accepts, with no counts.
    pub fn send_ahead(&self, subjects: &[Subject], is_new: impl FnMut(&SubjectRecord) -> bool) {
        let since = Timestamp::now();
        let today = Offset::UTC.to_datetime(since).date();
        let records = subjects.iter().filter_map(|subject| SubjectRecord::of(subject, today));
        let subjects: Vec<_> = records.filter(is_new).collect();
        if subjects.is_empty() {
            return;
        }
        let key_id = self.key.id().to_string();
        for part in (Data { since, tool: None, findings: Vec::new(), key_id, subjects }).split() {
            self.ahead.send(Event::now(&self.origin, Body::Masked(part)));
        }
    }

    /// The outboxes have warned of any loss, and the exit status is the command's.
    pub fn finish(self) {
        let _ = self.ahead.flush();
        let _ = self.auditor.finish();
    }
}
