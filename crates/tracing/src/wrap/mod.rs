//! Wrappers that hand any layer or subscriber a masked copy of each event and span.

mod downcast;
mod fmt_cache;
mod layer;
mod subscriber;

use tracing_core::span::{Attributes, Record};
use tracing_core::{Event, Metadata};

pub use self::layer::{RedactLayer, Redacted};
pub use self::subscriber::{RedactSubscriber, RedactedSubscriber};
use crate::mask::Fields;

fn with_masked_event(fields: &Fields, event: &Event<'_>, receive: impl FnOnce(&Event<'_>)) {
    let metadata = event.metadata();
    fields.with_value_set(metadata.fields(), |values| {
        receive(&if event.is_contextual() {
            Event::new(metadata, values)
        } else {
            Event::new_child_of(event.parent().cloned(), metadata, values)
        })
    })
}

fn with_masked_attributes<T>(
    fields: &Fields,
    span: &Attributes<'_>,
    receive: impl FnOnce(&Attributes<'_>) -> T,
) -> T {
    let metadata = span.metadata();
    fields.with_value_set(metadata.fields(), |values| {
        receive(&match span.parent() {
            Some(parent) => Attributes::child_of(parent.clone(), metadata, values),
            None if span.is_root() => Attributes::new_root(metadata, values),
            None => Attributes::new(metadata, values),
        })
    })
}

fn with_masked_record(
    fields: &Fields,
    span: &'static Metadata<'static>,
    receive: impl FnOnce(&Record<'_>),
) {
    fields.with_value_set(span.fields(), |values| receive(&Record::new(values)))
}
