use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use sigilo_core::text;
use sigilo_redact::{Field, Redactor};

use crate::audit::Findings;
use crate::mask::Masker;

const DEFAULT_LIMIT: usize = 2048;

/// Shows a request or response body masked and then cut to 2 KiB.
///
/// Cutting first would leave half a CPF, which no rule recognises. Nothing is done unless the
/// event is enabled.
///
/// ```
/// let response = br#"{"code":"E_LOCKED","cpf":"529.982.247-25"}"#;
/// tracing::error!(body = %sigilo_tracing::body(response), "upstream refused");
///
/// let short = sigilo_tracing::body(response).limit(18).to_string();
/// assert_eq!(short, r#"(cut from 42 bytes) {"code":"E_LOCKED""#);
/// ```
pub fn body(bytes: &(impl AsRef<[u8]> + ?Sized)) -> Body<'_> {
    Body {
        bytes: bytes.as_ref(),
        limit: DEFAULT_LIMIT,
        masker: None,
        was_shown: AtomicBool::new(false),
    }
}

/// A body that both `Display` and `Debug` show masked and capped. Made by [`body`].
#[must_use]
pub struct Body<'a> {
    bytes: &'a [u8],
    limit: usize,
    masker: Option<Masker>,
    /// Each layer formats it again, and the audit counts it once.
    was_shown: AtomicBool,
}

impl Body<'_> {
    /// Shows at most this many bytes of the masked body.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Masks with `redactor` instead of the process's own.
    pub fn redactor(self, redactor: Redactor) -> Self {
        Self { masker: Some(Masker::new(redactor)), ..self }
    }
}

impl fmt::Display for Body<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let masker = match self.masker.clone().map_or_else(Masker::shared, Ok) {
            Ok(masker) => masker,
            Err(error) => return write!(f, "(body withheld: {error})"),
        };
        let mask = || masker.bytes(Field::PLAIN, self.bytes);
        let is_repeat = self.was_shown.swap(true, Ordering::Relaxed);
        let masked = if is_repeat { Findings::of(mask).0 } else { Findings::count(mask) };
        // A character has at most four bytes, so the one that straddles the limit stays whole.
        let head = &masked[..masked.len().min(self.limit.saturating_add(4))];
        let text = String::from_utf8_lossy(head);
        if text.len() <= self.limit {
            return f.write_str(&text);
        }
        // The note leads: after a cut at `"name":"`, a layer would take it for the name.
        write!(f, "(cut from {} bytes) {}", self.bytes.len(), text::head(&text, self.limit))
    }
}

impl fmt::Debug for Body<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
