//! Watching processes: the host's, a cgroup's or one command's.

mod cgroup;

use std::fs;

pub use cgroup::CommandCgroup;
use sigilo_egress::capture::{CaptureError, Interface, Source};
use sigilo_egress::owners::{Hooks, OnlyInterface, Reach, SockDiag};

/// Frames with the processes that sent them: by eBPF, or else by sock_diag, with a warning.
pub fn open_source(
    interface: &str,
    reach: Reach,
    warn: fn(&str),
) -> Result<Box<dyn Source>, CaptureError> {
    let only = OnlyInterface::named(interface)?;
    let hooks = if matches!(reach, Reach::Host) && is_in_a_network_apart() {
        Err("eBPF would also see outside this network namespace, unless --cgroup is given".into())
    } else {
        Hooks::attach(&reach, only).map_err(|error| error.to_string())
    };
    match hooks {
        Ok(hooks) => {
            if let Some(error) = hooks.loses_orphans() {
                warn(&format!(
                    "a detached process cannot be traced to what started it: perf events: {error}"
                ));
            }
            Ok(Box::new(hooks))
        }
        Err(reason) => {
            let interface = Interface::open(interface)?;
            warn(&format!(
                "finding owners with sock_diag, which misses those of short connections: {reason}"
            ));
            Ok(Box::new(SockDiag::new(interface, reach)))
        }
    }
}

/// As under `ip netns exec`, where the rest of the machine is not what the user means to watch.
fn is_in_a_network_apart() -> bool {
    let [first, own] = ["1", "self"].map(|pid| fs::read_link(format!("/proc/{pid}/ns/net")).ok());
    first.is_some() && first != own
}
