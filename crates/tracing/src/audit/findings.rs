//! Gathers the findings of one record. The open record belongs to the thread, because a value such
//! as [`body`](crate::body()) masks from inside a `Display` call, where nothing can be handed to it.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sigilo_core::{Collector, Passage};
use sigilo_redact::{Finding, Observer, Subject};

use super::{is_on, running, tool};

thread_local! {
    static OPEN: Cell<Option<Findings>> = const { Cell::new(None) };
}

/// Whether a single layer has counted values, which its siblings then saw unmasked.
static SIBLINGS_SAW_VALUES: AtomicBool = AtomicBool::new(false);

/// What was masked in one record. A clean one allocates nothing.
#[derive(Default)]
#[must_use]
pub(crate) struct Findings(Option<Box<Collector>>);

impl Findings {
    /// Runs `mask`, and keeps what it finds apart from any record that is open around it.
    #[inline]
    pub(crate) fn of<T>(mask: impl FnOnce() -> T) -> (T, Self) {
        if !is_on() {
            return (mask(), Self::default());
        }
        let _outer = Outer(swap_open(Some(Self::default())));
        (mask(), swap_open(None).unwrap_or_default())
    }

    /// Runs `mask` as a part of the open record, or else as a record of its own.
    pub(crate) fn count<T>(mask: impl FnOnce() -> T) -> T {
        if is_on() && with_open(|_| ()).is_some() { mask() } else { Self::count_apart(mask) }
    }

    /// Runs `mask` as a record of its own, under the current span's tool.
    pub(crate) fn count_apart<T>(mask: impl FnOnce() -> T) -> T {
        let (masked, findings) = Self::of(mask);
        findings.send(Passage::Masked, tool::current);
        masked
    }

    /// An exporter cannot tell which values a layer beside it has counted. Where there may be any,
    /// it sends only the subjects, whom nobody counts twice.
    #[cfg(feature = "opentelemetry")]
    pub(crate) fn send_exported(mut self, tool: impl FnOnce() -> Option<Arc<str>>) {
        if let Some(collector) = &mut self.0
            && SIBLINGS_SAW_VALUES.load(Ordering::Relaxed)
        {
            collector.forget_counts();
        }
        self.send(Passage::Masked, tool);
    }

    pub(super) fn note_seen_by_siblings(&self) {
        if !self.is_empty() && !SIBLINGS_SAW_VALUES.load(Ordering::Relaxed) {
            SIBLINGS_SAW_VALUES.store(true, Ordering::Relaxed);
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// See [`Collector::continue_record`].
    pub(super) fn continue_record(&mut self, person: &mut Option<Subject>) {
        if let Some(collector) = &mut self.0 {
            collector.continue_record(person);
        }
    }

    pub(super) fn send(self, passage: Passage, tool: impl FnOnce() -> Option<Arc<str>>) {
        if let (Some(mut collector), Some(audit)) = (self.0, running()) {
            audit.auditor.record(passage, tool().as_deref(), &mut collector);
        }
    }
}

/// Adds the engine's findings to the thread's open record, if it has one.
pub(crate) struct OpenRecord;

impl OpenRecord {
    pub(crate) fn end_text() {
        with_open(|Findings(collector)| collector.as_deref_mut().map(Collector::end_text));
    }
}

impl Observer for OpenRecord {
    fn found(&mut self, finding: &Finding<'_>) {
        let Some(audit) = running() else { return };
        with_open(|Findings(collector)| {
            collector.get_or_insert_with(|| Box::new(audit.auditor.collector())).found(finding);
        });
    }
}

/// Opens the enclosing record again, also after a panic.
struct Outer(Option<Findings>);

impl Drop for Outer {
    fn drop(&mut self) {
        swap_open(self.0.take());
    }
}

fn with_open<T>(change: impl FnOnce(&mut Findings) -> T) -> Option<T> {
    let mut findings = swap_open(None)?;
    let result = change(&mut findings);
    swap_open(Some(findings));
    Some(result)
}

#[inline]
fn swap_open(findings: Option<Findings>) -> Option<Findings> {
    OPEN.try_with(|open| open.replace(findings)).ok().flatten()
}
