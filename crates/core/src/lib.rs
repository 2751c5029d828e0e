//! Sigilo's home directory, keys and configuration.

mod config;
mod error;
mod home;
mod key;

pub use config::Config;
pub use error::Error;
pub use home::Home;
pub use key::token_key;
