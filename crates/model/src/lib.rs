//! What Sigilo's writers and readers both name. The guard and the monitor write in these terms, and queries and
//! reports read in them without linking either.
//!
//! - [`definition::Item`] is a tool or prompt as a server offers it, and [`definition::diff`] compares two.
//! - [`baseline::Baseline`] lists the [`baseline::Endpoint`]s that each [`baseline::Owner`] is known to use.
//! - [`launcher`] tells which package a command such as `npx` or `uvx` runs.

pub mod baseline;
pub mod definition;
pub mod launcher;
