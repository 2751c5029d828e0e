//! Sigilo's home directory, keys and configuration.

mod error;
mod home;

pub use error::Error;
pub use home::Home;
