//! Captures from a network interface, through libpcap.

use std::fmt;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use pcap::{Active, Capture, Device};

use super::{CaptureError, Frame, Progress, Source, own_addresses, wall_clock};
use crate::link::Link;

/// The longest that the kernel keeps frames back to deliver them together. In immediate mode each
/// frame would take a slot of the full snap length, and a burst would overflow the buffer.
const BATCHING: Duration = Duration::from_millis(50);
const KERNEL_BUFFER: i32 = 32 << 20;
const FRAMES_PER_READ: usize = 1024;
/// After a request to stop, how long to go on reading a backlog.
const LONGEST_DRAIN: Duration = Duration::from_secs(3);

pub struct Interface {
    capture: Capture<Active>,
    link: u16,
    stopped: Option<Instant>,
}

impl Interface {
    /// On Linux, `any` is every interface, including those that appear later.
    pub fn open(name: &str) -> Result<Self, CaptureError> {
        let opened = Capture::from_device(name).and_then(|capture| {
            let capture = capture.buffer_size(KERNEL_BUFFER).timeout(BATCHING.as_millis() as i32);
            // A blocking read would ignore the timeout for as long as no frame comes.
            capture.promisc(false).open()?.setnonblock()
        });
        let capture = opened.map_err(|error| explain(name, error))?;
        let link = capture.get_datalink().0 as u16;
        Link::from_number(link).ok_or(CaptureError::UnsupportedLink(link))?;
        Ok(Self { capture, link, stopped: None })
    }

    fn has_stopped_for(&self, time: Duration) -> bool {
        self.stopped.is_some_and(|since| since.elapsed() > time)
    }
}

impl Source for Interface {
    fn read(&mut self, each: &mut dyn FnMut(&Frame<'_>)) -> Result<Progress, CaptureError> {
        let mut time = Duration::ZERO;
        for _ in 0..FRAMES_PER_READ {
            match self.capture.next_packet() {
                Ok(pcap::Packet { header, data }) => {
                    time = Duration::from_secs(header.ts.tv_sec.try_into().unwrap_or(0))
                        + Duration::from_micros(header.ts.tv_usec.try_into().unwrap_or(0));
                    each(&Frame { time, link: self.link, data, wire_length: header.len });
                }
                Err(pcap::Error::TimeoutExpired) => {
                    // The last frames before the request to stop may still have been held back.
                    if self.has_stopped_for(4 * BATCHING) {
                        return Ok(Progress::Ended);
                    }
                    let caught_up = wall_clock();
                    std::thread::sleep(BATCHING / 2);
                    return Ok(Progress::Live(caught_up));
                }
                Err(error) => return Err(CaptureError::Pcap(message(error))),
            }
        }
        Ok(if self.has_stopped_for(LONGEST_DRAIN) { Progress::Ended } else { Progress::Live(time) })
    }

    fn stop(&mut self) {
        self.stopped.get_or_insert_with(Instant::now);
    }

    fn own_addresses(&self) -> Option<Vec<IpAddr>> {
        own_addresses()
    }

    fn dropped(&mut self) -> u64 {
        self.capture.stats().map_or(0, |stats| stats.dropped.into())
    }
}

impl fmt::Debug for Interface {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Interface").field("link", &self.link).finish_non_exhaustive()
    }
}

/// The binding keeps only the text of libpcap's error, not its code.
fn explain(name: &str, error: pcap::Error) -> CaptureError {
    let message = message(error);
    if ["not permitted", "ermission"].iter().any(|words| message.contains(words)) {
        return CaptureError::Denied { remedy: remedy() };
    }
    let available = available();
    match available.is_empty() || available.iter().any(|known| known == name) {
        true => CaptureError::Pcap(message),
        false => CaptureError::NoSuchInterface { available },
    }
}

#[cfg(target_os = "linux")]
pub(crate) fn no_such_interface() -> CaptureError {
    CaptureError::NoSuchInterface { available: available() }
}

fn available() -> Vec<String> {
    Device::list().into_iter().flatten().map(|device| device.name).collect()
}

fn message(error: pcap::Error) -> String {
    if let pcap::Error::PcapError(message) = error { message } else { error.to_string() }
}

#[cfg(target_os = "linux")]
fn remedy() -> String {
    let program = std::env::current_exe().map_or("$(command -v sigilo)".into(), |path| {
        sigilo_model::launcher::shell_word(&path.to_string_lossy())
    });
    format!(
        "capturing needs CAP_NET_RAW (in a container, `--cap-add NET_RAW`). \
         Run as root, or grant it once:\n  sudo setcap cap_net_raw=ep {program}"
    )
}

#[cfg(not(target_os = "linux"))]
fn remedy() -> String {
    "run as an administrator, or record with tcpdump and use --read".into()
}
