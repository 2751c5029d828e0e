//! `sigilo incident`, through the real binary.

mod alerts;
mod answering;
mod awareness;
mod bundle;
mod deadlines;
mod matching;
mod office;
mod open;
mod retention;
mod site;

use sigilo_testing::terminal;

sigilo_testing::common!();
