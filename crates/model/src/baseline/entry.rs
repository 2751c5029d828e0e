//! The parts of a baseline entry, and how each is spelled.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::Serialize;
use sigilo_core::event::Protocol;

use super::host::{mask_name, split_port};
use super::{Host, Owner};

/// One owner's permission to reach one endpoint. Any part may be a wildcard.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Entry {
    pub owner: Owner,
    pub endpoint: Endpoint,
}

/// Written `HOST`, `HOST:PORT`, `HOST:PORT/TRANSPORT` or `HOST/dns`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Endpoint {
    pub host: Host,
    pub service: Service,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Service {
    /// Looking the name up, and no more.
    Lookup,
    /// `None` stands for any.
    Port(Option<u16>, Option<Transport>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Tcp,
    Udp,
    /// Echo requests, whose port is 0.
    Icmp,
}

impl Transport {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Tcp => "tcp",
            Self::Udp => "udp",
            Self::Icmp => "icmp",
        }
    }
}

/// The messages quote nothing: a file named by mistake could hold anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SyntaxError {
    #[error("expected five columns: agent, server, host, port and transport")]
    Columns,
    #[error("after the transport there may only be key=value notes and a # comment")]
    Trailing,
    #[error("an agent or server is one word of letters, digits and -_.:/@+%, or *")]
    Who,
    #[error("a host is a name such as api.example.com, *.example.com, or an IP address")]
    Host,
    #[error("write an international name in its ASCII form, which begins with xn--")]
    International,
    #[error("a port is a number up to 65535 or *; with the transport dns it is -")]
    Port,
    #[error("the transport is tcp, udp, icmp, dns or *")]
    Transport,
    #[error("expected `sigilo-baseline` and a format number")]
    Version,
    #[error("format {0} is newer than this release can read; upgrade sigilo")]
    Newer(u32),
    #[error("expected agent, server, standing, three times and a count")]
    Term,
}

impl Service {
    /// Whoever may connect to a name may also look it up.
    pub fn covers(self, wanted: Self) -> bool {
        match (self, wanted) {
            (_, Self::Lookup) => true,
            (Self::Lookup, _) => false,
            (Self::Port(port, transport), Self::Port(wanted_port, wanted_transport)) => {
                (port.is_none() || port == wanted_port)
                    && (transport.is_none() || transport == wanted_transport)
            }
        }
    }

    /// `None` for a lookup, and for any port.
    pub fn port(self) -> Option<u16> {
        if let Self::Port(port, _) = self { port } else { None }
    }

    pub fn protocol(self) -> Protocol {
        match self {
            Self::Lookup => Protocol::Dns,
            Self::Port(_, Some(Transport::Tcp)) => Protocol::Tcp,
            Self::Port(_, Some(Transport::Udp)) => Protocol::Udp,
            Self::Port(_, Some(Transport::Icmp)) => Protocol::Icmp,
            Self::Port(_, None) => Protocol::Any,
        }
    }

    /// The port and transport columns.
    pub fn columns(self) -> (String, &'static str) {
        let port = match self {
            Self::Lookup => "-".into(),
            Self::Port(port, _) => port.map_or("*".into(), |port| port.to_string()),
        };
        (port, self.protocol().as_str())
    }

    pub(super) fn from_columns(port: &str, transport: &str) -> Result<Self, SyntaxError> {
        let transport = match transport.to_ascii_lowercase().as_str() {
            "dns" if matches!(port, "-" | "*") => return Ok(Self::Lookup),
            "dns" => return Err(SyntaxError::Port),
            "tcp" => Some(Transport::Tcp),
            "udp" => Some(Transport::Udp),
            "icmp" => Some(Transport::Icmp),
            "*" => None,
            _ => return Err(SyntaxError::Transport),
        };
        let port = (port != "*").then(|| port.parse()).transpose();
        Ok(Self::Port(port.map_err(|_| SyntaxError::Port)?, transport))
    }
}

impl Endpoint {
    /// Its spelling, masked as a name from the wire is. One that a person wrote may hold anything.
    pub fn masked(&self, mask: impl Fn(&str) -> Cow<'_, str>) -> String {
        let (text, host) = (self.to_string(), self.host.as_str());
        match self.host.address() {
            Some(_) => text,
            None => text.replacen(host, &mask_name(host, mask), 1),
        }
    }
}

impl FromStr for Endpoint {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        if text.contains("://") {
            return Err(SyntaxError::Host);
        }
        let (authority, transport) = text.split_once('/').unwrap_or((text, "*"));
        let (host, port) = split_port(authority);
        let service = Service::from_columns(port.unwrap_or("*"), transport)?;
        Ok(Self { host: parse_host(host)?, service })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, (port, transport)) = (&self.host, self.service.columns());
        match self.service {
            Service::Lookup => write!(out, "{host}/{transport}"),
            _ if host.as_str().contains(':') => write!(out, "[{host}]:{port}/{transport}"),
            _ => write!(out, "{host}:{port}/{transport}"),
        }
    }
}

impl Serialize for Endpoint {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Refuses what a person would not mean, where a name from the wire would be escaped.
pub(super) fn parse_host(text: &str) -> Result<Host, SyntaxError> {
    if text == "*" {
        return Ok(Host::wildcard(None));
    }
    if !text.is_ascii() {
        return Err(SyntaxError::International);
    }
    let name = text.strip_prefix("*.").unwrap_or(text);
    let host = Host::new(name).ok_or(SyntaxError::Host)?;
    let was_escaped = !host.as_str().eq_ignore_ascii_case(name.trim_end_matches('.'));
    match (name.len() < text.len(), host.address()) {
        (false, Some(_)) => Ok(host),
        (true, None) if !was_escaped => Ok(Host::wildcard(Some(host.as_str()))),
        (false, None) if !was_escaped => Ok(host),
        _ => Err(SyntaxError::Host),
    }
}
