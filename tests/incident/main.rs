//! `sigilo incident`, through the real binary.

mod answering;
mod bundle;
#[path = "../common/mod.rs"]
mod common;
mod deadlines;
mod matching;
mod office;
mod open;
