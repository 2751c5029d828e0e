//! Judges agents' connections against the baseline, keeps that and the terms of learning on disk, and records it all.
//!
//! A [`PacketMonitor`] does this for captured packets, and a [`ConnectionMonitor`] for connections that it is told of.
//! The second gives a [verdict](ConnectionMonitor::verdict) before a connection is made, and a [`ProxyService`] runs
//! one behind a forward proxy. Both take [`Settings`] and tell an [`Output`] what they find. A [`BaselineEditor`] makes
//! a person's changes. `sigilo watch`, `proxy`, `baseline` and `mcp wrap --egress-proxy` are built on this crate.
//!
//! Everything is handed its time. Only the two loops, [`PacketMonitor::run`] and the proxy's, read the clock.

mod baseline_sync;
mod connections;
mod dispatcher;
mod drift;
mod earlier;
mod editor;
mod error;
pub mod evidence;
mod gaps;
mod journal;
mod learning_sync;
#[cfg(target_os = "linux")]
pub mod linux;
mod metrics;
mod output;
mod packets;
mod proxy;
mod proxy_duplicates;
mod recorder;
mod settings;

pub use connections::{Connection, ConnectionMonitor};
pub use editor::{BaselineEditor, Selection, current_terms};
pub use error::Error;
pub use output::Output;
pub use packets::{PacketMonitor, Watched};
pub use proxy::{ProxyService, ProxySetup, proxy_policy};
pub use settings::{BaselineLocation, Settings, Traffic};
