//! `sigilo incident`, through the real binary.

mod answering;
#[path = "../common/mod.rs"]
mod common;
mod deadlines;
mod matching;
mod office;
mod open;
