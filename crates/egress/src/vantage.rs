//! Which hosts are being watched, and so which way a flow goes and whose it is.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use ipnet::IpNet;

use crate::{Owner, Transport, Who};

/// Ports above 1023 that are far more often a service's than a client's.
const SERVICE_PORTS: &[u16] =
    &[1080, 1433, 3128, 3306, 4317, 4433, 5432, 5672, 6379, 8000, 8080, 8443, 9092, 11434, 27017];

/// Where the capture was taken. The default suits a file that nothing more is known about.
#[derive(Clone, Debug, Default)]
pub struct Vantage {
    /// The capturing machine's addresses. They are one agent, `local`, however often they change.
    pub own: Vec<IpAddr>,
    /// If there are any, only what these networks start is judged.
    pub sources: Vec<IpNet>,
    /// One name for everything that is judged, in place of each source host's address.
    /// Where processes are known, it also takes in those that are no known agent.
    pub agent: Option<Who>,
    pub scope: Scope,
}

/// Whose traffic is watched. All but the first need [`Monitor::attribute`](crate::Monitor::attribute).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    /// Each source address is an agent.
    #[default]
    Addresses,
    /// The agents among this machine's processes.
    Agents,
    /// The same within a cgroup, given from the root of the hierarchy.
    Cgroup(Arc<str>),
    /// Every announced socket. `parent` is the pid that started the command, whose `name` stands for all that is no
    /// known agent.
    Command { parent: u32, name: Who },
}

impl Vantage {
    pub(crate) fn owner(&self, client: IpAddr, inbound: bool) -> Owner {
        let agent = match (&self.agent, &self.scope) {
            (Some(agent), _) | (_, Scope::Command { name: agent, .. }) if !inbound => agent.clone(),
            _ if self.is_own(client) => Who::local(),
            _ => client.into(),
        };
        Owner { agent, server: None }
    }

    /// `resolved` is whether the client was seen looking the server up, as an outsider never is.
    pub(crate) fn is_inbound(&self, client: IpAddr, server: IpAddr, resolved: bool) -> bool {
        if !self.sources.is_empty() {
            return !self.is_inside(client);
        }
        if self.is_own(client) {
            return false;
        }
        self.is_own(server) || (!resolved && !is_private(client) && is_private(server))
    }

    /// Guesses, for a flow whose start was not seen, whether the server sent this packet.
    pub(crate) fn is_reply(&self, from: SocketAddr, to: SocketAddr, transport: Transport) -> bool {
        let (from_rank, to_rank) = (port_rank(from.port()), port_rank(to.port()));
        let (from_inside, to_inside) = (self.is_inside(from.ip()), self.is_inside(to.ip()));
        match transport {
            Transport::Tcp => {
                (from_rank, from_inside, from.port()) < (to_rank, to_inside, to.port())
            }
            Transport::Icmp => false,
            // A first datagram is nearly always the client's, so it takes more to doubt that.
            Transport::Udp => from_rank < to_rank && (from.port() < 1024 || !from_inside),
        }
    }

    fn is_own(&self, address: IpAddr) -> bool {
        self.own.contains(&address) || (address.is_loopback() && !self.own.is_empty())
    }

    fn is_inside(&self, address: IpAddr) -> bool {
        match self.sources.is_empty() {
            true => self.is_own(address) || is_private(address),
            false => self.sources.iter().any(|network| network.contains(&address)),
        }
    }
}

/// Lower is more like a service.
fn port_rank(port: u16) -> u8 {
    match port {
        ..1024 => 0,
        _ if SERVICE_PORTS.contains(&port) => 1,
        1024..32768 => 2,
        32768.. => 3,
    }
}

fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => {
            let carrier_nat = matches!(v4.octets(), [100, 64..128, ..]);
            v4.is_private() || v4.is_loopback() || v4.is_link_local() || carrier_nat
        }
        IpAddr::V6(v6) => v6.is_loopback() || v6.is_unique_local() || v6.is_unicast_link_local(),
    }
}
