//! Starts, signals and reaps other programs, and knows on whose behalf this one runs.
//!
//! A [`Child`] is one program, which does not outlive its handle. A `Family` is for a guard, which has many children and
//! adopts their orphans. `Signals` and `stop_flag` are how a signal is heard. The guard, the monitor and the command
//! use this crate. Only [`Child`] and [`account`] exist on Windows.

pub mod account;
mod child;
#[cfg(unix)]
mod family;
#[cfg(target_os = "linux")]
mod invoker;
#[cfg(unix)]
pub mod peer;
#[cfg(target_os = "linux")]
pub mod privileges;
#[cfg(unix)]
mod signals;
#[cfg(unix)]
mod streams;

pub use child::{Child, Pipes};
#[cfg(unix)]
pub use family::{Family, Member};
#[cfg(target_os = "linux")]
pub use invoker::start_as_invoker;
#[cfg(unix)]
pub use rustix::process::Signal;
#[cfg(unix)]
pub use signals::{Signals, exit_code, stop_flag};
#[cfg(unix)]
pub use streams::{ChildStream, SharedLog, is_same_file, unbuffered};
