//! Decides what passes between an MCP client and a server.
//!
//! A [`Session`] takes bytes and time and returns [`Packet`]s. A [`Switchboard`] drives sessions for the transports.

mod catalog;
mod packet;
mod recorder;
mod relay;
mod session;

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sigilo_core::Home;
use sigilo_model::launcher::shell_word;
use sigilo_redact::Redactor;

pub use packet::{Packet, Side, Tag};
pub use recorder::{Record, Recorder};
pub use relay::{Inbox, Outlet, Switchboard, Upstream};
pub use session::Session;

use crate::agency::{Grants, Policy};
use crate::pins::Judge;
use catalog::Catalog;

/// What the sessions with one server share.
pub struct Guard {
    settings: Settings,
    reporter: Arc<dyn Reporter>,
    catalog: Mutex<Catalog>,
    grants: Mutex<Grants>,
    calls: AtomicU64,
}

#[derive(Debug)]
pub struct Settings {
    pub server: String,
    /// Where calls wait for `sigilo mcp approve`.
    pub home: Home,
    pub redactor: Redactor,
    pub policy: Policy,
    /// How long a call waits for a person.
    pub wait: Duration,
    pub report_only: bool,
    pub mask_results: bool,
}

/// Takes what is for neither the client nor the server.
pub trait Reporter: Send + Sync {
    fn record(&self, record: Record);

    /// A line for the operator.
    fn note(&self, message: &str);

    /// Output of the server that is no message. It is not masked yet.
    fn stray(&self, line: &[u8]);
}

impl Guard {
    pub fn new(settings: Settings, judge: Judge, reporter: Arc<dyn Reporter>) -> Self {
        Self {
            catalog: Mutex::new(Catalog::new(judge, &settings, Arc::clone(&reporter))),
            grants: Mutex::new(Grants::new(settings.wait)),
            calls: AtomicU64::new(0),
            settings,
            reporter,
        }
    }

    fn catalog(&self) -> MutexGuard<'_, Catalog> {
        lock(&self.catalog)
    }

    fn grants(&self) -> MutexGuard<'_, Grants> {
        lock(&self.grants)
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Guard").field("settings", &self.settings).finish_non_exhaustive()
    }
}

/// What the operator types to review this server.
fn approve_command(server: &str) -> String {
    format!("sigilo mcp approve {}", shell_word(server))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
