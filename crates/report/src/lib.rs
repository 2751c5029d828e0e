//! Reports for people: the incident report as PDF/A, the draft of the notice to subjects, and a period as HTML.

/// Formats one of two wordings, the Portuguese or the English.
macro_rules! say {
    ($language:expr, $portuguese:literal, $english:literal) => {
        $language.pick(format!($portuguese), format!($english))
    };
}

mod dossier;
pub mod html;
mod layout;
mod notice;
mod pdf;

pub use dossier::Dossier;
pub use notice::notice;
pub use pdf::{PdfError, pdf};
