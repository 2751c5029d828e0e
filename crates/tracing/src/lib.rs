//! Masks personal data and secrets in [`tracing`](https://docs.rs/tracing) before they are written.
//!
//! It is for authors of Rust servers. [`Builder`] sets up masked logging with a [`FormatLayer`]. [`Redacted`] wraps a
//! layer of your own and [`RedactedSubscriber`] a whole subscriber. All of them mask with a [`Redactor`].
//!
//! **A layer cannot change what its siblings see.** Every layer that writes must be masked, in one
//! of three ways.
//!
//! A server with no subscriber calls [`init`], which logs to stderr:
//!
//! ```
//! sigilo_tracing::init();
//! tracing::warn!(cpf = "529.982.247-25", "no such employee"); // no such employee cpf="[CPF]"
//! ```
//!
//! A server with a subscriber of its own passes it to [`init_with`], which masks all its layers:
//!
//! ```
//! use tracing_subscriber::{fmt, prelude::*, registry};
//!
//! sigilo_tracing::init_with(registry().with(fmt::layer().with_writer(std::io::stderr)));
//! ```
//!
//! A single layer is wrapped with [`RedactLayer::redacted`]:
//!
//! ```
//! use sigilo_tracing::prelude::*;
//! use tracing_subscriber::{fmt, prelude::*, registry};
//!
//! registry().with(fmt::layer().json().with_writer(std::io::stderr).redacted()).init();
//! ```
//!
//! [`Builder::audit`] also records whose data passed through which tool, for Sigilo's ledger.

#![warn(missing_docs)]

mod audit;
mod body;
mod builder;
mod error;
mod format;
mod install;
mod mask;
#[cfg(feature = "opentelemetry")]
mod otel;
mod panic;
mod pool;
mod span_store;
mod wrap;

pub use audit::{audit, finish_audit, observe};
pub use body::{Body, body};
pub use builder::{Builder, builder};
pub use error::Error;
pub use format::{Format, FormatLayer};
pub use install::{init, init_with, try_init, try_init_with};
#[cfg(feature = "opentelemetry")]
pub use otel::RedactedExporter;
pub use panic::mask_panics;
pub use sigilo_redact::Redactor;
pub use wrap::{RedactLayer, RedactSubscriber, Redacted, RedactedSubscriber};

/// The traits that add `.redacted()` to layers and subscribers.
pub mod prelude {
    pub use crate::{RedactLayer as _, RedactSubscriber as _};
}

#[cfg(all(doctest, feature = "opentelemetry"))]
mod manual {
    #[doc = include_str!("../../../README.md")]
    mod readme {}
    #[doc = include_str!("../../../README.pt-BR.md")]
    mod readme_pt_br {}
    #[doc = include_str!("../../../docs/redact.md")]
    mod redact {}
    #[doc = include_str!("../../../docs/tracing.md")]
    mod tracing {}
}
