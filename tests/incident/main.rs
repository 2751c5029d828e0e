//! `sigilo incident`, through the real binary.

mod alerts;
mod answering;
mod awareness;
mod bundle;
#[path = "../common/mod.rs"]
mod common;
mod deadlines;
mod matching;
mod office;
mod open;
mod retention;
mod site;
#[path = "../common/terminal.rs"]
mod terminal;
