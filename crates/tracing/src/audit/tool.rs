//! Which tool a thread is working for. It is kept apart from the registry, so that a panic hook or
//! a `Display` call can ask while a layer holds a span's lock.

use std::cell::RefCell;
use std::iter;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tracing_core::Metadata;
use tracing_core::span::Id;

use crate::mask::{Fields, Value};

/// Ours and rmcp's, OpenTelemetry's present and earlier ones, and two common spellings.
const FIELDS: [&str; 5] = ["tool", "gen_ai.tool.name", "mcp.tool.name", "tool.name", "tool_name"];

thread_local! {
    static ENTERED: RefCell<Vec<(Id, Option<Arc<Tool>>)>> = const { RefCell::new(Vec::new()) };
}

/// The tool field of a span, which may be filled in later. Spans without one share their parent's.
pub(super) struct Tool {
    name: Mutex<Option<Arc<str>>>,
    outer: Option<Arc<Tool>>,
}

impl Tool {
    pub(super) fn of_span(span: &Metadata<'_>, outer: Option<Arc<Self>>) -> Option<Arc<Self>> {
        if !is_declared_by(span) {
            return outer;
        }
        Some(Arc::new(Self { name: Mutex::default(), outer }))
    }

    pub(super) fn entered() -> Option<Arc<Self>> {
        ENTERED.try_with(|entered| entered.try_borrow().ok()?.last()?.1.clone()).ok().flatten()
    }

    pub(super) fn rename(&self, name: Arc<str>) {
        *self.lock() = Some(name);
    }

    /// The innermost name that is filled in.
    pub(super) fn name(&self) -> Option<Arc<str>> {
        iter::successors(Some(self), |tool| tool.outer.as_deref())
            .find_map(|tool| tool.lock().clone())
    }

    fn lock(&self) -> MutexGuard<'_, Option<Arc<str>>> {
        self.name.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn is_tool_field(name: &str) -> bool {
    FIELDS.contains(&name)
}

pub(super) fn is_declared_by(metadata: &Metadata<'_>) -> bool {
    metadata.is_span() && metadata.fields().iter().any(|field| is_tool_field(field.name()))
}

/// The tool that masked `fields` name.
pub(super) fn named_in(fields: &Fields) -> Option<Arc<str>> {
    fields.iter().filter(|(name, _)| is_tool_field(name)).find_map(|(_, value)| {
        let (Value::Str(extent) | Value::Formatted(extent)) = value else { return None };
        // `?name` and `#[instrument]` may add quotes.
        Some(fields.text(extent).trim_matches('"')).filter(|name| !name.is_empty()).map(Arc::from)
    })
}

pub(super) fn current() -> Option<Arc<str>> {
    Tool::entered()?.name()
}

pub(super) fn enter(span: &Id, tool: Option<Arc<Tool>>) {
    let _ = ENTERED.try_with(|entered| entered.borrow_mut().push((span.clone(), tool)));
}

/// Spans need not be left in the order that they were entered.
pub(super) fn exit(span: &Id) {
    let _ = ENTERED.try_with(|entered| {
        let mut entered = entered.borrow_mut();
        if let Some(place) = entered.iter().rposition(|(id, _)| id == span) {
            entered.remove(place);
        }
    });
}
