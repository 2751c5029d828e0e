//! A tracing layer that masks personal data before logs are written.
