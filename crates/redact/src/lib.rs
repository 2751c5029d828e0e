//! Masks personal data and secrets in text.
