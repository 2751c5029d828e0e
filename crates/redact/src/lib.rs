//! Masks personal data and secrets in text: bytes in, masked bytes and findings out. No I/O, no clock, no network.
//!
//! Use it to mask text of your own; Sigilo's logging layer, HTTP client, guard and scanner all mask with it.
//!
//! - [`Redactor`] masks a whole text. [`Stream`] and [`Writer`] mask one that arrives in pieces.
//! - [`Builder`] switches [`Rule`]s on and off, adds your own [`RuleSpec`]s, and takes a [`TokenKey`] for pseudonyms.
//! - An [`Observer`] is told of each [`Finding`], and [`Subjects`] groups findings by person.
//!
//! ```
//! let redactor = sigilo_redact::Redactor::default();
//! let masked = redactor.redact(r#"{"nomeCompleto":"Marina Teles","cpf":52998224725,"status":422}"#);
//! assert_eq!(masked, r#"{"nomeCompleto":"[NAME]","cpf":"[CPF]","status":422}"#);
//! ```

#![warn(missing_docs)]

mod birth_date;
mod builder;
mod checks;
mod error;
mod examples;
mod finding;
#[cfg(test)]
mod properties;
mod recent;
mod redactor;
mod render;
mod rules;
mod scan;
mod simd;
mod stream;
mod subjects;
mod syntax;
mod token;
mod writer;

pub use birth_date::BirthDate;
pub use builder::Builder;
pub use checks::Check;
pub use error::Error;
pub use examples::Failure;
pub use finding::{Finding, Observer};
pub use redactor::Redactor;
pub use rules::Rule;
pub use rules::field::Field;
pub use rules::spec::{Category, RuleSpec, ValueKind};
#[doc(hidden)]
pub use simd::level as vector_level;
pub use simd::simd_level;
pub use stream::Stream;
pub use subjects::{Identifier, Subject, Subjects};
pub use token::{Token, TokenKey};
pub use writer::Writer;
