//! Live sources that also say which process each flow belongs to. Linux only.

mod cgroup;
mod diag;
mod forks;
mod hooks;
mod interface;
mod lineage;
mod proc;
mod records;
mod sockets;

pub use cgroup::Cgroup;
pub use diag::SockDiag;
pub use hooks::{Hooks, HooksError};
pub use interface::OnlyInterface;

/// Which processes are watched. Nothing is collected about any other.
#[derive(Clone, Debug)]
pub enum Reach {
    Host,
    /// With the cgroups below it.
    Cgroup(Cgroup),
    /// What this process started, where no cgroup could be made for it.
    Descendants(u32),
}
