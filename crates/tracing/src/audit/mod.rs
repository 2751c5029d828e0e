//! Records what was masked, and whose data it was, for the ledger. A process is one run, so it has
//! one audit.

mod destination;
mod exit;
mod filter;
mod findings;
mod tool;
mod witness;

use std::process;
use std::sync::OnceLock;
use std::time::Duration;

use sigilo_core::{Auditor, Passage};
use sigilo_redact::Field;

pub(crate) use self::filter::{KeepToolSpans, is_logged};
pub(crate) use self::findings::{Findings, OpenRecord};
#[cfg(feature = "opentelemetry")]
pub(crate) use self::tool::is_tool_field;
pub(crate) use self::witness::Witness;
use crate::error::or_stop;
use crate::mask::Masker;

/// A stalled disk or a full pipe must not keep the process from ending.
const LONGEST_FINISH: Duration = Duration::from_secs(3);

/// Holds `None` if the audit could not start.
static AUDIT: OnceLock<Option<Audit>> = OnceLock::new();

struct Audit {
    auditor: Auditor,
    masker: Masker,
    process: u32,
}

/// Records for the ledger what this process masks from now on, as the server `name`.
///
/// This is for [`init_with`](crate::init_with); the builder and the wrappers have an `audit`
/// method. Only the first call counts.
///
/// ```no_run
/// use tracing_subscriber::{fmt, prelude::*, registry};
///
/// sigilo_tracing::init_with(registry().with(fmt::layer().with_writer(std::io::stderr)));
/// sigilo_tracing::audit("hr");
/// ```
///
/// # Panics
///
/// If `sigilo.toml` is invalid.
#[track_caller]
pub fn audit(name: &str) {
    start(name, &or_stop(Masker::shared()));
}

/// Records the people in a response that is not logged, under the current span's tool.
///
/// It scans on the calling thread, whatever the log level. Without an audit it does nothing.
///
/// ```
/// sigilo_tracing::observe(r#"[{"cpf":"529.982.247-25"},{"cpf":"111.444.777-35"}]"#);
/// ```
pub fn observe(body: &(impl AsRef<[u8]> + ?Sized)) {
    if let Some(audit) = running() {
        let (_, findings) = Findings::of(|| audit.masker.bytes(Field::PLAIN, body.as_ref()));
        findings.send(Passage::Observed, tool::current);
    }
}

/// Stores the audit's last counts and its `stop` event, waiting for up to three seconds.
///
/// Returning from `main` does this by itself. Call it before an ending that skips the C runtime's
/// exit handlers: `exec`, a signal raised again, or `process::exit` on Windows.
pub fn finish_audit() {
    // A forked child has none of the audit's threads, and may have a lock that one of them held.
    if let Some(audit) = running().filter(|audit| audit.process == process::id()) {
        audit.auditor.finish_within(LONGEST_FINISH);
    }
}

pub(crate) fn start(name: &str, masker: &Masker) {
    AUDIT.get_or_init(|| {
        let auditor = destination::open(name, masker)?;
        exit::finish_audit_at_exit();
        Some(Audit { auditor, masker: masker.clone(), process: process::id() })
    });
    // Spans that name a tool may have been turned off until now.
    tracing_core::callsite::rebuild_interest_cache();
}

#[inline]
pub(crate) fn is_on() -> bool {
    running().is_some()
}

#[inline]
fn running() -> Option<&'static Audit> {
    AUDIT.get()?.as_ref()
}
