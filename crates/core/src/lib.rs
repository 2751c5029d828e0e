//! Sigilo's home directory, keys and configuration, and the counting of data subjects.

mod config;
mod error;
mod home;
mod key;
mod tally;

pub use config::Config;
pub use error::Error;
pub use home::Home;
pub use key::token_key;
pub use tally::{Headcount, Tally};
