//! Learns where agents connect and flags novel endpoints.
//!
//! Frames from a [`capture::Source`] become packets, packets become named flows and lookups, and
//! each of those is judged against a [`Baseline`]. The [`Monitor`] is handed its bytes and its time, which
//! is a `Duration` since the Unix epoch. All that it reads by itself is the code of a server that is learning.
//! A [`Judge`] and a [`Logbook`] do the same for connections that a proxy tells of. `sigilo-monitor` drives them all.

mod agents;
mod baseline_file;
pub mod capture;
mod event;
mod evidence;
mod flow;
mod fragments;
mod hosts;
mod judge;
mod link;
mod logbook;
mod monitor;
mod naming;
#[cfg(all(feature = "live", target_os = "linux"))]
pub mod owners;
mod packet;
pub mod process;
mod reason;
mod recent;
pub mod synthetic;
mod terms;
mod tunnel;
mod usage;
mod vantage;

pub use agents::Attribution;
pub use baseline_file::{BaselineError, BaselineFile, Draft, LockedBaseline};
pub use event::{Contact, Event, Summary, Unwatched};
pub use evidence::Evidence;
pub use ipnet::IpNet;
pub use judge::{Digest, Judge, Mode, Novel, Verdict};
pub use logbook::Logbook;
pub use monitor::Monitor;
pub use sigilo_core::Severity;
pub use sigilo_core::event::{AlertReason, AttributedBy, LearningState, NamedBy};
pub use sigilo_model::baseline::{
    Baseline, Endpoint, Entry, Host, Owner, ParseError, Role, Service, SyntaxError, Transport, Who,
};
pub use terms::{Term, Terms};
pub use usage::{INTERVAL, Route, Usage};
pub use vantage::{Scope, Vantage};
