//! Finds whose a flow is: joins sockets to packets, and processes to agents and their servers.

mod attribution;
mod catalog;
mod family;
mod gate;
mod holds;
mod launches;
mod program;
mod sockets;

pub use attribution::Attribution;
pub(crate) use attribution::Sender;
pub(crate) use catalog::Sends;
pub(crate) use family::Family;
pub(crate) use gate::Gate;
pub(crate) use launches::Launched;
