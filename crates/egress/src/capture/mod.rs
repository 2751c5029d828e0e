//! Where frames come from: a capture file, a pipe, or an interface.

mod file;
mod format;
#[cfg(feature = "live")]
mod live;
mod pipe;

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use file::Recording;
#[cfg(feature = "live")]
pub use live::Interface;
#[cfg(all(feature = "live", target_os = "linux"))]
pub(crate) use live::no_such_interface;

use crate::process::{Opened, Process};

/// One link-layer frame.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// Since the Unix epoch.
    pub time: Duration,
    /// Its `LINKTYPE_` number.
    pub link: u16,
    pub data: &'a [u8],
    /// More than `data` holds, if the snap length cut the frame.
    pub wire_length: u32,
}

/// A frame, or the owner of those that follow it.
#[derive(Debug)]
pub enum Seen<'a> {
    Frame(&'a Frame<'a>),
    Opened(Opened),
    /// It was running at the start, or has run a new program.
    Running(Arc<Process>),
}

impl<'a> Seen<'a> {
    pub fn frame(self) -> Option<&'a Frame<'a>> {
        if let Self::Frame(frame) = self { Some(frame) } else { None }
    }
}

pub trait Source {
    /// Hands over the next batch of frames. It never waits long, so that the caller can stop.
    fn read(&mut self, each: &mut dyn FnMut(&Frame<'_>)) -> Result<Progress, CaptureError>;

    /// The same, with each owner that the source knows ahead of the frames that it explains.
    fn read_owned(&mut self, each: &mut dyn FnMut(Seen<'_>)) -> Result<Progress, CaptureError> {
        self.read(&mut |frame| each(Seen::Frame(frame)))
    }

    /// Asks the source to end once it has handed over what it already holds.
    fn stop(&mut self);

    /// The capturing machine's addresses, where they are known.
    fn own_addresses(&self) -> Option<Vec<IpAddr>> {
        None
    }

    /// The machine's processes whose traffic it does not see.
    fn outsiders(&self) -> Vec<Process> {
        Vec::new()
    }

    /// Whether it goes on reading other processes' descriptors, which takes privileges.
    fn needs_proc(&self) -> bool {
        false
    }

    /// How many frames were lost before they could be read.
    fn dropped(&mut self) -> u64 {
        0
    }

    /// How many notices of processes starting or ending were lost.
    fn lost_forks(&self) -> u64 {
        0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// More of a recording may follow.
    Recorded,
    /// Traffic is being read as it happens, and has been up to this time.
    Live(Duration),
    Ended,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CaptureError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is empty; record a capture with `tcpdump -w FILE`")]
    Empty,
    #[error("it is not a pcap or pcapng capture, plain or gzipped; `tcpdump -w FILE` writes one")]
    NotACapture,
    #[error(
        "it is truncated after {0} whole packets, which were read; \
         stop the program that writes it, or copy it again"
    )]
    Truncated(u64),
    #[error("it is damaged after {0} whole packets, which were read; `pcapfix` may recover more")]
    Damaged(u64),
    #[error("stopped by a signal after {0} packets, before the end")]
    Interrupted(u64),
    #[error(
        "link type {} is not supported; capture on an Ethernet, loopback, PPP or tun interface, \
         or on `any`",
        link_name(*.0)
    )]
    UnsupportedLink(u16),
    #[error("permission denied; {remedy}")]
    Denied { remedy: String },
    #[error("there is no such interface; choose one of: {}", .available.join(", "))]
    NoSuchInterface { available: Vec<String> },
    #[error("{0}")]
    Pcap(String),
}

fn link_name(number: u16) -> String {
    #[cfg(feature = "live")]
    if let Ok(name) = pcap::Linktype(number.into()).get_name() {
        return format!("{number} ({name})");
    }
    number.to_string()
}

#[cfg(feature = "live")]
pub(crate) fn own_addresses() -> Option<Vec<IpAddr>> {
    Some(if_addrs::get_if_addrs().ok()?.iter().map(if_addrs::Interface::ip).collect())
}

pub(crate) fn wall_clock() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
