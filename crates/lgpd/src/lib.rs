//! Incidents under Brazil's LGPD: the evidence, what it shows, the register and the deadlines.

pub mod assessment;
mod error;
pub mod evidence;
mod incident;
pub mod register;

pub use assessment::Assessment;
pub use error::Error;
pub use incident::{Awareness, Change, Incident, Trigger, Window};
