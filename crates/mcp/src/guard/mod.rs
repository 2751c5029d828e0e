//! Decides what passes between an MCP client and a server.
//!
//! A [`Session`] takes bytes and time and returns [`Packet`]s. It opens no file or socket: its [`Guard`] is handed the
//! [`Storage`](crate::pins::Storage) of pins, an [`Approver`] and a [`Reporter`].
//! [`Relays`] drive sessions for the transports.

mod catalog;
mod packet;
mod recorder;
mod relay;
mod session;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, io};

use sigilo_core::Home;
use sigilo_model::launcher::shell_word;
use sigilo_redact::Redactor;

pub use packet::{Packet, Side, Tag};
pub use recorder::{Record, Recorder};
pub use relay::{Inbox, Outlet, Relays, Upstream};
pub use session::Session;

use crate::agency::{Answer, Grants, Pending, Policy, Question};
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
    pub approver: Box<dyn Approver>,
    pub redactor: Redactor,
    pub policy: Policy,
    /// How long a call waits for a person.
    pub wait: Duration,
    pub report_only: bool,
    pub mask_results: bool,
}

/// Puts a call to a person when the client cannot. A [`Home`] lets it wait there for `sigilo mcp approve`.
pub trait Approver: fmt::Debug + Send + Sync {
    fn ask(&self, question: &Question) -> io::Result<PollAnswer>;
}

/// Gives the answer once there is one, and never blocks. Dropping it withdraws the question.
pub type PollAnswer = Box<dyn FnMut() -> Option<Answer> + Send>;

impl Approver for Home {
    fn ask(&self, question: &Question) -> io::Result<PollAnswer> {
        let mut pending = Pending::open(self, question)?;
        Ok(Box::new(move || pending.poll()))
    }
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

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
