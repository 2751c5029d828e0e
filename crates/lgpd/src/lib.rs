//! Incidents under Brazil's LGPD: the evidence, what it shows, the register and the deadlines.
//!
//! The `sigilo incident` command works through it, and `sigilo-report` writes its documents from these types.
//!
//! - [`Incident`] is an entry of the [`register`]. [`gather::open`] makes one from a [`Trigger`].
//! - [`Assessment`] is what the evidence shows, and [`Answers`] is what only people know.
//! - [`Terms`] has the last day for each legal duty.
//! - [`bundle`] exports and verifies the signed evidence, and [`roster::Roster`] finds who must be told.

pub mod answers;
pub mod assessment;
pub mod bundle;
pub mod deadline;
mod error;
pub mod evidence;
pub mod gather;
mod incident;
pub mod register;
pub mod roster;
pub mod words;

pub use answers::Answers;
pub use assessment::Assessment;
pub use deadline::Terms;
pub use error::Error;
pub use incident::{Awareness, Change, Incident, Trigger, Window};
pub use sigilo_core::Language;
