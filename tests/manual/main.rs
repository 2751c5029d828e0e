//! The manual is true: its examples run, its commands parse and its links lead somewhere.
//!
//! Every page is found by itself. `plan.toml` says what a page's examples need, and why some cannot run.

mod blocks;
mod links;
mod page;
mod plan;
mod session;
mod shell;
mod syntax;

sigilo_testing::common!();

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Tells of every fault at once.
#[track_caller]
fn assert_none(faults: Vec<String>) {
    assert!(faults.is_empty(), "\n\n{}\n", faults.join("\n\n"));
}
