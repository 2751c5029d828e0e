//! Questions put to one or many ledgers.
//!
//! Each takes [`EventSource`](sigilo_ledger::EventSource)s, so homes and a fleet's store are asked alike. [`Coverage`]
//! says when a machine was watched, [`summary::Summary`] adds up a period, [`History`] is what models were shown,
//! [`ToolUse`] is which tools were called, [`rare_visits`] finds hosts that were reached in one run only, and a
//! [`SubjectSearch`] finds one person. With the `fleet` feature, `Places` finds the ledgers and a `Follower` reads them
//! as they grow. The command, reports and incidents all ask here.
//!
//! An event that cannot be read is passed over and counted, so that one host cannot hide a whole fleet.

mod coverage;
mod error;
mod events;
#[cfg(feature = "fleet")]
mod follower;
mod history;
#[cfg(feature = "fleet")]
mod places;
mod rare;
mod subject;
pub mod summary;
mod tool_use;
#[cfg(feature = "fleet")]
mod witness;

pub use coverage::{Coverage, LONGEST_SILENCE, Period};
pub use error::Error;
#[cfg(feature = "fleet")]
pub use follower::Follower;
pub use history::{History, Showing};
#[cfg(feature = "fleet")]
pub use places::{Place, Places, Source, event_sources, read_ledger};
pub use rare::{Visit, rare_visits};
pub use subject::SubjectSearch;
pub use tool_use::{ToolUse, Tools};
