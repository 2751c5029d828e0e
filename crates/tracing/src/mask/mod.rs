//! The only module that calls the engine. Formatter, wrappers, exporter and hook all mask here.

mod byte_lists;
mod callsites;
mod fields;
mod visitor;

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use sigilo_core::Config;
use sigilo_redact::{Field, Redactor};

use self::callsites::Callsites;
pub(crate) use self::fields::{Fields, MaskedError, Value};
use crate::Error;
use crate::audit::{self, OpenRecord};

/// No rule of ours masks a number below this, unless the field's name calls for it.
const SMALLEST_IDENTIFIER: f64 = 1e10;

static INSTALLED: OnceLock<Masker> = OnceLock::new();
static CONFIGURED: OnceLock<Masker> = OnceLock::new();

/// A redactor, with what it made of each callsite's field names.
#[derive(Clone)]
pub(crate) struct Masker(Arc<Inner>);

struct Inner {
    redactor: Redactor,
    has_user_patterns: bool,
    callsites: Callsites,
}

impl Masker {
    pub(crate) fn new(redactor: Redactor) -> Self {
        let has_user_patterns = redactor.has_user_patterns();
        Self(Arc::new(Inner { redactor, has_user_patterns, callsites: Callsites::default() }))
    }

    /// The masker that `init` installed, or else the one that `sigilo.toml` describes.
    pub(crate) fn shared() -> Result<Self, Error> {
        if let Some(masker) = INSTALLED.get().or_else(|| CONFIGURED.get()) {
            return Ok(masker.clone());
        }
        let config = Config::discover()?;
        let redactor = match config.redactor() {
            // A server that ran yesterday must start today. It masks as before, with no tokens.
            Err(error @ sigilo_core::Error::MissingKey { .. }) => {
                eprintln!("sigilo: {error}; until then masks have no tokens");
                config.without_tokens().redactor()?
            }
            redactor => redactor?,
        };
        Ok(CONFIGURED.get_or_init(|| Self::new(redactor)).clone())
    }

    /// Makes this the masker that [`shared`](Self::shared) returns.
    pub(crate) fn share(&self) {
        INSTALLED.get_or_init(|| self.clone());
    }

    /// What each of a record's field names says about its value.
    pub(crate) fn hints<'a>(&self, names: impl Iterator<Item = &'a str>) -> Vec<Field> {
        self.0.redactor.fields(&names.map(without_raw_prefix).collect::<Vec<_>>())
    }

    #[inline(always)]
    pub(crate) fn text<'a>(&self, hint: Field, text: &'a str) -> Cow<'a, str> {
        let masked = self.scan(hint, text);
        byte_lists::mask(&masked, |bytes| changed(self.scan_bytes(bytes)))
            .map_or(masked, Cow::Owned)
    }

    pub(crate) fn plain_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.text(Field::PLAIN, text)
    }

    pub(crate) fn bytes<'a>(&self, hint: Field, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if !hint.is_plain()
            && let Cow::Owned(masked) = self.text(hint, &String::from_utf8_lossy(bytes))
        {
            return Cow::Owned(masked.into_bytes());
        }
        self.scan_bytes(bytes)
    }

    /// The mask for a number or flag, if it needs one. `size` is roughly its value.
    #[inline(always)]
    pub(crate) fn number(
        &self,
        hint: Field,
        number: &dyn fmt::Display,
        size: f64,
    ) -> Option<String> {
        if hint.is_plain() && size.abs() < SMALLEST_IDENTIFIER && !self.0.has_user_patterns {
            return None;
        }
        changed(self.text(hint, &number.to_string()))
    }

    #[inline(always)]
    fn scan<'a>(&self, hint: Field, text: &'a str) -> Cow<'a, str> {
        if audit::is_on() {
            self.scan_audited(hint, text)
        } else {
            self.0.redactor.redact_field(hint, text)
        }
    }

    fn scan_audited<'a>(&self, hint: Field, text: &'a str) -> Cow<'a, str> {
        let masked = self.0.redactor.redact_observed(hint, text, &mut OpenRecord);
        if let Cow::Owned(_) = masked {
            OpenRecord::end_text();
        }
        masked
    }

    fn scan_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if let Ok(text) = str::from_utf8(bytes) {
            let masked = changed(self.scan(Field::PLAIN, text));
            return masked.map_or(Cow::Borrowed(bytes), |masked| Cow::Owned(masked.into_bytes()));
        }
        let masked = self.0.redactor.redact_bytes(bytes);
        if audit::is_on() && matches!(masked, Cow::Owned(_)) {
            // Only a stream reports what it finds in bytes that are not UTF-8.
            let (mut stream, mut unused) = (self.0.redactor.stream(), Vec::new());
            stream.push(bytes, &mut unused, &mut OpenRecord);
            stream.finish(&mut unused, &mut OpenRecord);
            OpenRecord::end_text();
        }
        masked
    }
}

impl fmt::Debug for Masker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.redactor.fmt(f)
    }
}

/// The masked value, or `None` if the original was clean.
pub(crate) fn changed<T: ToOwned + ?Sized>(masked: Cow<'_, T>) -> Option<T::Owned> {
    match masked {
        Cow::Borrowed(_) => None,
        Cow::Owned(masked) => Some(masked),
    }
}

/// A field declared as `r#type` is named `type`.
pub(crate) fn without_raw_prefix(name: &str) -> &str {
    name.strip_prefix("r#").unwrap_or(name)
}
