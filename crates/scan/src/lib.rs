//! Log files in; findings, data subjects and masked text out.
//!
//! A [`Scanner`] reads [`Inputs`] into a [`Report`] for each, and a [`Masker`] masks one stream. `sigilo scan`,
//! `sigilo redact` and the guard's log use them, and so does an incident that starts from leaked files.
//!
//! ```
//! use sigilo_scan::Scanner;
//!
//! let scanner = Scanner::new(sigilo_redact::Redactor::default())?;
//! let log = "started\n2027-01-02T10:00:00Z refused 529.982.247-25\n";
//! let mut lines = Vec::new();
//! let report = scanner.read(log.as_bytes(), |finding| lines.push(finding.line));
//! assert_eq!((lines, report.headcount.floor), (vec![2], 1));
//! # Ok::<(), std::io::Error>(())
//! ```

mod chance;
#[cfg(unix)]
mod copy;
mod error;
#[cfg(unix)]
mod in_place;
mod locate;
mod mask;
mod parallel;
mod record;
mod report;
mod rotation;
mod scanner;
#[cfg_attr(not(unix), allow(dead_code, reason = "only Unix cleans a file in place"))]
mod text;
mod unlogged;
mod walk;

#[cfg(unix)]
pub use copy::{CopyError, copy_masked, relay_masked};
pub use error::ReadError;
pub use glob::Pattern;
#[cfg(unix)]
pub use in_place::{CleanError, Cleaning, Writers};
pub use locate::DateOrder;
pub use mask::Masker;
pub use parallel::Event;
pub use record::Recording;
pub use report::{Counts, Finding, Period, Report};
pub use scanner::Scanner;
pub use text::open_text;
pub use walk::{Inputs, Skipped};
