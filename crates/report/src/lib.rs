//! Reports for people: the incident report as PDF/A, the draft of the notice to subjects, and a period as HTML.
//!
//! [`pdf()`] and [`notice()`] lay out an incident's [`Dossier`], and an [`html::Page`] pictures a period. They only lay out
//! what `sigilo-lgpd` and `sigilo-query` found. `sigilo incident export` and `sigilo report` use this crate.

mod dossier;
pub mod html;
mod layout;
mod notice;
mod pdf;

pub use dossier::Dossier;
pub use notice::notice;
pub use pdf::{PdfError, pdf};
