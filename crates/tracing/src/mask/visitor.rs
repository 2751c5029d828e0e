//! Masks each value as it is recorded, while its name and type are still known.

use std::error::Error;
use std::fmt::{self, Write};

use sigilo_redact::Field as Hint;
use tracing_core::Metadata;
use tracing_core::field::{Field, Visit};
use tracing_subscriber::field::RecordFields;

use super::callsites::Known;
use super::fields::{Entry, Extent};
use super::{Fields, MaskedError, Masker, Value, changed};
use crate::audit::Findings;
use crate::error::chain;
use crate::pool::{Pooled, Slot};

thread_local! {
    static FIELDS: Slot<Fields> = const { Slot::new(None) };
}

impl Masker {
    /// Masks all the values of an event, a new span or a `record` call.
    ///
    /// This runs the caller's `Debug` and `Display` code, which may log or panic: hold no lock.
    pub(crate) fn record(
        &self,
        callsite: &'static Metadata<'static>,
        values: &impl RecordFields,
    ) -> (Pooled<Fields>, Findings) {
        let names = || callsite.fields().iter().map(|field| field.name());
        let known = self.0.callsites.get_or_insert(callsite, || self.hints(names()));
        let mut fields = Pooled::take(&FIELDS);
        let mut visitor = Visitor { masker: self, known, fields: &mut fields };
        let ((), findings) = Findings::of(|| values.record(&mut visitor));
        (fields, findings)
    }
}

struct Visitor<'a> {
    masker: &'a Masker,
    known: &'a [Known],
    fields: &'a mut Fields,
}

impl Visitor<'_> {
    #[inline(always)]
    fn hint(&self, field: &Field) -> Hint {
        let declared = self.known.get(field.index()).map(|known| known.hint);
        declared.unwrap_or_else(|| self.masker.0.redactor.field(field.name()))
    }

    /// `None` if `text` is clean.
    #[inline(always)]
    fn mask(&self, field: &Field, text: &str) -> Option<String> {
        let known = self.known.get(field.index());
        if known.is_some_and(|known| known.is_clean(text)) {
            return None;
        }
        let masked = changed(self.masker.text(self.hint(field), text));
        if let (None, Some(known)) = (&masked, known) {
            known.note_clean(text);
        }
        masked
    }

    /// Formats `value` exactly once, so that what was checked is what gets written.
    #[inline(always)]
    fn append_formatted(&mut self, field: &Field, value: &dyn fmt::Debug) -> Extent {
        let start = self.fields.text.len();
        // A value that fails half-way still has that half masked and logged.
        let _ = write!(self.fields.text, "{value:?}");
        if let Some(masked) = self.mask(field, &self.fields.text[start..]) {
            self.fields.text.truncate(start);
            self.fields.text.push_str(&masked);
        }
        Extent { start, end: self.fields.text.len() }
    }

    #[inline(always)]
    fn push(&mut self, field: &Field, value: Value) {
        let (index, name) = (field.index(), field.name());
        self.fields.values.push(Entry { index, name, value });
    }

    #[inline(always)]
    fn push_str(&mut self, field: &Field, masked: &str) {
        let start = self.fields.text.len();
        self.fields.text.push_str(masked);
        self.push(field, Value::Str(Extent { start, end: self.fields.text.len() }));
    }

    /// A masked number becomes a string, which keeps JSON valid.
    #[inline(always)]
    fn push_number(&mut self, field: &Field, number: &dyn fmt::Display, size: f64, clean: Value) {
        match self.masker.number(self.hint(field), number, size) {
            Some(masked) => self.push_str(field, &masked),
            None => self.push(field, clean),
        }
    }
}

impl Visit for Visitor<'_> {
    fn record_bool(&mut self, field: &Field, value: bool) {
        // Under a key such as `def_fisica` the flag is itself the sensitive fact.
        self.push_number(field, &value, 0.0, Value::Bool(value));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.push_number(field, &value, value as f64, Value::I64(value));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.push_number(field, &value, value as f64, Value::U64(value));
    }

    fn record_i128(&mut self, field: &Field, value: i128) {
        self.push_number(field, &value, value as f64, Value::I128(value));
    }

    fn record_u128(&mut self, field: &Field, value: u128) {
        self.push_number(field, &value, value as f64, Value::U128(value));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.push_number(field, &value, value, Value::F64(value));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.push_str(field, self.mask(field, value).as_deref().unwrap_or(value));
    }

    fn record_bytes(&mut self, field: &Field, value: &[u8]) {
        self.push(field, Value::Bytes(self.fields.bytes.len()));
        self.fields.bytes.push(self.masker.bytes(self.hint(field), value).into());
    }

    fn record_error(&mut self, field: &Field, value: &(dyn Error + 'static)) {
        let links: Vec<_> = chain(value).collect();
        let masked = links.into_iter().rev().fold(None, |source, link| {
            let Extent { start, .. } = self.append_formatted(field, &format_args!("{link}"));
            let message = self.fields.text.split_off(start);
            Some(MaskedError { message, source: source.map(Box::new) })
        });
        if let Some(masked) = masked {
            self.push(field, Value::Error(self.fields.errors.len()));
            self.fields.errors.push(masked);
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let extent = self.append_formatted(field, value);
        self.push(field, Value::Formatted(extent));
    }
}
