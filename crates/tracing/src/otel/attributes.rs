//! The parts that spans and log records have in common.

use std::borrow::Cow;

use opentelemetry::{Array, InstrumentationScope, Key, KeyValue, StringValue, Value};
use opentelemetry_sdk::Resource;
use sigilo_redact::Field;

use crate::mask::{Masker, changed};

pub(super) fn mask_attributes(masker: &Masker, attributes: &mut [KeyValue]) {
    let hints = masker.hints(attributes.iter().map(|attribute| attribute.key.as_str()));
    for (attribute, hint) in attributes.iter_mut().zip(hints) {
        attribute.key = masked_key(masker, &attribute.key);
        if let Some(masked) = masked_value(masker, hint, &attribute.value) {
            attribute.value = masked;
        }
    }
}

/// Unlike a field's name, a key can be made at run time, out of anything.
pub(super) fn masked_key(masker: &Masker, key: &Key) -> Key {
    changed(masker.plain_text(key.as_str())).map_or_else(|| key.clone(), Key::from)
}

pub(super) fn mask_text(masker: &Masker, text: &mut Cow<'static, str>) {
    if let Some(masked) = changed(masker.plain_text(text)) {
        *text = masked.into();
    }
}

pub(super) fn masked_scope(masker: &Masker, scope: &InstrumentationScope) -> InstrumentationScope {
    let mut attributes: Vec<_> = scope.attributes().cloned().collect();
    if attributes.is_empty() {
        return scope.clone();
    }
    mask_attributes(masker, &mut attributes);
    let mut masked = InstrumentationScope::builder(scope.name().to_owned());
    if let Some(version) = scope.version() {
        masked = masked.with_version(version.to_owned());
    }
    if let Some(url) = scope.schema_url() {
        masked = masked.with_schema_url(url.to_owned());
    }
    masked.with_attributes(attributes).build()
}

/// Detectors put the process's command line here, passwords and all.
pub(super) fn masked_resource(masker: &Masker, resource: &Resource) -> Resource {
    let mut attributes: Vec<_> =
        resource.iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone())).collect();
    mask_attributes(masker, &mut attributes);
    match resource.schema_url() {
        Some(url) => Resource::builder_empty().with_schema_url(attributes, url.to_owned()).build(),
        None => Resource::builder_empty().with_attributes(attributes).build(),
    }
}

fn masked_value(masker: &Masker, hint: Field, value: &Value) -> Option<Value> {
    let integer = |number: &i64| masker.number(hint, number, *number as f64);
    let float = |number: &f64| masker.number(hint, number, *number);
    let flag = |flag: &bool| masker.number(hint, flag, 0.0);
    let string = |text: &StringValue| changed(masker.text(hint, text.as_str()));
    match value {
        Value::Bool(value) => flag(value).map(Value::from),
        Value::Array(Array::Bool(items)) => masked_array(items, flag),
        Value::I64(number) => integer(number).map(Value::from),
        Value::F64(number) => float(number).map(Value::from),
        Value::String(text) => string(text).map(Value::from),
        Value::Array(Array::I64(items)) => masked_array(items, integer),
        Value::Array(Array::F64(items)) => masked_array(items, float),
        Value::Array(Array::String(items)) => masked_array(items, string),
        newer_kind => changed(masker.text(hint, &newer_kind.as_str())).map(Value::from),
    }
}

/// An array holds one type, so one masked number turns all its items into strings.
fn masked_array<T: ToString>(items: &[T], mask: impl Fn(&T) -> Option<String>) -> Option<Value> {
    let masks: Vec<_> = items.iter().map(mask).collect();
    masks.iter().any(Option::is_some).then(|| {
        let texts = masks.into_iter().zip(items);
        let texts = texts.map(|(mask, item)| mask.unwrap_or_else(|| item.to_string()).into());
        Value::Array(Array::String(texts.collect()))
    })
}
