//! Incidents under Brazil's LGPD: the evidence, what it shows, the register and the deadlines.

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
