//! The masked values of one event, span or `record` call.

use std::error::Error;
use std::fmt;

use tracing_core::field::{self, DisplayValue, FieldSet, ValueSet};

use crate::pool::Buffer;

/// Records with up to this many fields are rebuilt without allocating.
const INLINE_FIELDS: usize = 8;

#[derive(Default)]
pub(crate) struct Fields {
    /// Every string value, end to end.
    pub(super) text: String,
    pub(super) bytes: Vec<Box<[u8]>>,
    pub(super) errors: Vec<MaskedError>,
    pub(super) values: Vec<Entry>,
}

pub(super) struct Entry {
    /// The field's place among those that its callsite declares.
    pub(super) index: usize,
    pub(super) name: &'static str,
    pub(super) value: Value,
}

/// Where a string lies in [`Fields::text`].
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(super) start: usize,
    pub(super) end: usize,
}

/// Owns nothing, which lets the compiler build it in place.
#[derive(Clone, Copy)]
pub(crate) enum Value {
    Bool(bool),
    I64(i64),
    U64(u64),
    I128(i128),
    U128(u128),
    F64(f64),
    /// A string, or the mask of a number. See [`Fields::text`].
    Str(Extent),
    /// What a `Debug` or `Display` value printed. See [`Fields::text`].
    Formatted(Extent),
    /// See [`Fields::bytes`].
    Bytes(usize),
    /// See [`Fields::error`].
    Error(usize),
}

/// Stands in for an error, whose `Debug` output may show more than its message does.
pub(crate) struct MaskedError {
    pub(crate) message: String,
    pub(super) source: Option<Box<MaskedError>>,
}

impl Fields {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.values.iter().map(|entry| (entry.name, &entry.value))
    }

    #[inline]
    pub(crate) fn text(&self, extent: &Extent) -> &str {
        &self.text[extent.start..extent.end]
    }

    pub(crate) fn bytes(&self, index: usize) -> &[u8] {
        &self.bytes[index]
    }

    pub(crate) fn error(&self, index: usize) -> &MaskedError {
        &self.errors[index]
    }

    /// Lends the values in the form that layers take, each with the type that it was recorded as.
    pub(crate) fn with_value_set<T>(
        &self,
        names: &FieldSet,
        receive: impl FnOnce(&ValueSet<'_>) -> T,
    ) -> T {
        const UNSET: Lent<'_> = Lent::Str("");
        let (mut inline, mut heap);
        let (lent, slots) = if self.values.len().max(names.len()) <= INLINE_FIELDS {
            inline = ([UNSET; INLINE_FIELDS], [None; INLINE_FIELDS]);
            (&mut inline.0[..], &mut inline.1[..names.len()])
        } else {
            heap = (vec![UNSET; self.values.len()], vec![None; names.len()]);
            (&mut heap.0[..], &mut heap.1[..])
        };
        for (entry, lent) in self.values.iter().zip(lent) {
            *lent = self.lend(&entry.value);
            if let Some(slot) = slots.get_mut(entry.index) {
                *slot = Some(lent.as_value());
            }
        }
        // Hidden from the documentation, but every expansion of tracing's macros calls it.
        receive(&names.value_set_all(slots))
    }

    #[inline(always)]
    fn lend<'a>(&'a self, value: &'a Value) -> Lent<'a> {
        match value {
            Value::Bool(value) => Lent::AsIs(value),
            Value::I64(value) => Lent::AsIs(value),
            Value::U64(value) => Lent::AsIs(value),
            Value::I128(value) => Lent::AsIs(value),
            Value::U128(value) => Lent::AsIs(value),
            Value::F64(value) => Lent::AsIs(value),
            Value::Bytes(index) => Lent::AsIs(&self.bytes[*index]),
            Value::Str(extent) => Lent::Str(self.text(extent)),
            Value::Formatted(extent) => Lent::Formatted(field::display(self.text(extent))),
            Value::Error(index) => Lent::Error(self.error(*index)),
        }
    }
}

impl Buffer for Fields {
    fn clear(&mut self) {
        self.text.clear();
        self.bytes.clear();
        self.errors.clear();
        self.values.clear();
    }

    fn capacity(&self) -> usize {
        self.text.capacity()
    }
}

/// Somewhere for a wide pointer to live while a `&dyn Value` points at it.
#[derive(Clone)]
enum Lent<'a> {
    AsIs(&'a dyn field::Value),
    Str(&'a str),
    Formatted(DisplayValue<&'a str>),
    Error(&'a (dyn Error + 'static)),
}

impl Lent<'_> {
    #[inline(always)]
    fn as_value(&self) -> &dyn field::Value {
        match self {
            Self::AsIs(value) => *value,
            Self::Str(value) => value,
            Self::Formatted(value) => value,
            Self::Error(value) => value,
        }
    }
}

impl MaskedError {
    /// The messages of the sources, if there are any.
    pub(crate) fn sources(&self) -> Option<impl Iterator<Item = &str>> {
        let links = std::iter::successors(Some(self.source.as_ref()?), |link| link.source.as_ref());
        Some(links.map(|link| link.message.as_str()))
    }
}

impl Error for MaskedError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

impl fmt::Display for MaskedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for MaskedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
