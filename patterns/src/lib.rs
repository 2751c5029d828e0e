//! Sigilo's rules and word lists, as embedded data.
