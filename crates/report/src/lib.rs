//! Reports for people: the incident report as PDF/A, the draft of the notice to subjects, and a period as HTML.

mod dossier;
pub mod html;
mod layout;
mod notice;
mod pdf;

pub use dossier::Dossier;
pub use notice::notice;
pub use pdf::{PdfError, pdf};
