//! Several masking layers may see one event or span. The first to find something counts it.

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sigilo_core::Passage;
use sigilo_redact::Subject;
use tracing_core::Event;
use tracing_core::span::{Attributes, Id};
use tracing_subscriber::registry::{LookupSpan, SpanRef};

use super::tool::{self, Tool};
use super::{Findings, is_on};
use crate::mask::Fields;

thread_local! {
    /// The latest counted events. There are several because formatting a value may log again.
    static CLAIMS: Cell<[Option<Claim>; 4]> = const { Cell::new([None; 4]) };
}

/// An event has no identity but its address, which the next one may have too.
#[derive(Clone, Copy)]
struct Claim {
    address: usize,
    by: Witness,
}

/// One layer's or subscriber's part in the audit. It does nothing while there is none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Witness {
    id: usize,
    is_layer: bool,
}

/// What the audit keeps in a span.
struct AuditedSpan {
    counted_by: Witness,
    tool: Option<Arc<Tool>>,
    /// Whom its fields have described so far.
    person: Option<Subject>,
}

impl Witness {
    pub(crate) fn of_layer() -> Self {
        static IDS: AtomicUsize = AtomicUsize::new(0);
        Self { id: IDS.fetch_add(1, Ordering::Relaxed), is_layer: true }
    }

    pub(crate) fn of_subscriber() -> Self {
        Self { is_layer: false, ..Self::of_layer() }
    }

    /// Call from `event_enabled`, which layers are asked before any of them is given the event.
    #[inline]
    pub(crate) fn expect(self, event: &Event<'_>) {
        if is_on() {
            let address = ptr::from_ref(event).addr();
            CLAIMS.set(CLAIMS.get().map(|claim| claim.filter(|claim| claim.address != address)));
        }
    }

    #[inline]
    pub(crate) fn event<'a, S: LookupSpan<'a> + 'a>(
        self,
        event: &Event<'_>,
        fields: &Fields,
        findings: Findings,
        find: impl FnOnce(&Id) -> Option<SpanRef<'a, S>>,
    ) {
        if !findings.is_empty() && self.claim(event) {
            self.send(findings, || {
                tool::named_in(fields)
                    .or_else(|| enclosing(event.is_contextual(), || find(event.parent()?))?.name())
            });
        }
    }

    pub(crate) fn new_span<'a, S: LookupSpan<'a>>(
        self,
        span: &SpanRef<'a, S>,
        attributes: &Attributes<'_>,
        fields: &Fields,
        findings: Findings,
    ) {
        // A subscriber comes here after its layers, but it alone saw the values.
        if !is_on() || (self.is_layer && span.extensions().get::<AuditedSpan>().is_some()) {
            return;
        }
        let outer = enclosing(attributes.is_contextual(), || span.parent());
        let tool = Tool::of_span(span.metadata(), outer);
        span.extensions_mut().replace(AuditedSpan { counted_by: self, tool, person: None });
        self.record(span, fields, findings);
    }

    pub(crate) fn record<'a, S: LookupSpan<'a>>(
        self,
        span: &SpanRef<'a, S>,
        fields: &Fields,
        mut findings: Findings,
    ) {
        if !is_on() {
            return;
        }
        let mut extensions = span.extensions_mut();
        if extensions.get_mut::<AuditedSpan>().is_none() {
            // The span is older than the audit.
            let tool = Tool::of_span(span.metadata(), None);
            extensions.insert(AuditedSpan { counted_by: self, tool, person: None });
        }
        let audited = extensions.get_mut::<AuditedSpan>();
        let Some(audited) = audited.filter(|audited| audited.counted_by == self) else { return };
        if let (Some(tool), Some(name)) = (&audited.tool, tool::named_in(fields)) {
            tool.rename(name);
        }
        findings.continue_record(&mut audited.person);
        self.send(findings, || audited.tool.as_ref()?.name());
    }

    #[inline]
    pub(crate) fn enter<'a, S: LookupSpan<'a> + 'a>(
        self,
        id: &Id,
        find: impl FnOnce(&Id) -> Option<SpanRef<'a, S>>,
    ) {
        if is_on() {
            tool::enter(id, find(id).and_then(|span| tool_of(&span)));
        }
    }

    #[inline]
    pub(crate) fn exit(self, id: &Id) {
        if is_on() {
            tool::exit(id);
        }
    }

    /// Nobody is given an event twice, so a claim of one's own is on an earlier event.
    fn claim(self, event: &Event<'_>) -> bool {
        let (address, mut claims) = (ptr::from_ref(event).addr(), CLAIMS.get());
        if let Some(claim) = claims.iter().flatten().find(|claim| claim.address == address) {
            return claim.by == self;
        }
        let free = claims.iter().position(Option::is_none).unwrap_or(claims.len() - 1);
        claims[..=free].rotate_right(1);
        claims[0] = Some(Claim { address, by: self });
        CLAIMS.set(claims);
        true
    }

    fn send(self, findings: Findings, tool: impl FnOnce() -> Option<Arc<str>>) {
        if self.is_layer {
            findings.note_seen_by_siblings();
        }
        findings.send(Passage::Masked, tool);
    }
}

fn enclosing<'a, S: LookupSpan<'a> + 'a>(
    is_contextual: bool,
    parent: impl FnOnce() -> Option<SpanRef<'a, S>>,
) -> Option<Arc<Tool>> {
    if is_contextual { Tool::entered() } else { tool_of(&parent()?) }
}

fn tool_of<'a, S: LookupSpan<'a>>(span: &SpanRef<'a, S>) -> Option<Arc<Tool>> {
    span.extensions().get::<AuditedSpan>()?.tool.clone()
}
