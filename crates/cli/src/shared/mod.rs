//! Flags and printing that more than one command uses. A command imports from here, and never from another command.

pub mod definitions;
pub mod destinations;
pub mod entries;
pub mod flags;
pub mod moment;
pub mod progress;
pub mod scanning;
pub mod sources;
pub mod times;
pub mod traffic;
