//! What the policy answers.

use std::net::{IpAddr, SocketAddr};

use sigilo_core::event::{Decision, OutboundReason};

use super::Class;

/// What a [`Policy`](crate::Policy) says of a destination.
#[derive(Clone, Debug, Eq, PartialEq)]
#[must_use]
pub enum Verdict {
    /// Nothing in the policy objects to it.
    Allowed,
    /// It passes only because the policy is report-only.
    Reported(Refusal),
    /// It must not be connected to, for this reason.
    Refused(Refusal),
}

/// Where to connect. Dial these addresses, and do not look the name up again.
#[derive(Clone, Debug)]
pub struct Route {
    /// Never empty.
    pub addresses: Vec<SocketAddr>,
    /// `Allowed` or `Reported`.
    pub verdict: Verdict,
}

/// Why a destination is refused. No message quotes the URL or an address, so each is safe to log or to show a model.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The URL or its host is malformed.
    #[error("the URL is not valid ({0}); write it like https://example.com/path")]
    Invalid(url::ParseError),
    /// A backslash in the URL would lead different parsers to different hosts or ports.
    #[error("the URL has a backslash near its host, which programs read in different ways")]
    Ambiguous,
    /// The URL is neither `https` nor `http`.
    #[error("only https and http URLs are allowed")]
    Scheme,
    /// The name or one of its addresses is that of a cloud's metadata service. No setting allows it.
    #[error("the host is a cloud's metadata service, which no setting allows")]
    Metadata,
    /// The host is at an address that is not public, and that the policy does not open.
    #[error("the host is at {class} address, which `allow_private` does not cover")]
    NotPublic {
        /// The first such address, not masked. The message leaves it out.
        address: IpAddr,
        /// Its kind, or that of the IPv4 address which it carries.
        class: Class,
    },
    /// The name or one of its addresses is on a `deny` list.
    #[error("the host is on the `deny` list")]
    Denied,
    /// There is an `allow` list, and it has neither the name nor all of its addresses.
    #[error("the host is not on the `allow` list")]
    NotAllowed,
    /// This port is not among the `ports`, or is among the `deny_ports`.
    #[error("port {0} is not among the allowed `ports`")]
    Port(u16),
    /// The look-up of the name failed, or gave no address.
    #[error("the host's name could not be resolved")]
    Unresolved,
    /// A redirect leads from `https` to `http`.
    #[error("a redirect leads from https to plain http")]
    Downgrade,
    /// A redirect would take a body, or a method that writes, to another origin.
    #[error("a redirect asks for a write or a body to be sent again, to another origin")]
    BodyReplay,
    /// The URL is not under the base given to [`Client::with_base`](crate::Client::with_base).
    #[error("the URL is not under the client's base URL")]
    OutsideBase,
    /// The request has a Host header that differs from its URL's host and port.
    #[error("a Host header names another host than the URL does")]
    HostHeader,
    /// The proxy was asked to connect to the address that it listens on.
    #[error("the destination is the proxy itself")]
    OwnAddress,
    /// The tool's name is [nearly that](crate::Policy::is_misspelt) of one with lists of its own.
    #[error(
        "the tool has no lists, but its name is nearly that of one that has; correct the name, or \
         give the tool an [http.tool.NAME] table, which may be empty"
    )]
    MisspeltTool,
}

impl Verdict {
    /// Whether the request must be stopped. It is false for a refusal that is only reported.
    pub fn is_refused(&self) -> bool {
        matches!(self, Self::Refused(_))
    }

    /// Also one that is only reported.
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Allowed => None,
            Self::Reported(refusal) | Self::Refused(refusal) => Some(refusal),
        }
    }

    /// What the ledger records: `Allowed`, `Reported` or `Refused`.
    pub fn decision(&self) -> Decision {
        match self {
            Self::Allowed => Decision::Allowed,
            Self::Reported(_) => Decision::Reported,
            Self::Refused(_) => Decision::Refused,
        }
    }

    /// Itself, unless it is a refusal that is enforced.
    pub fn passed(self) -> Result<Self, Refusal> {
        match self {
            Self::Refused(refusal) => Err(refusal),
            passed => Ok(passed),
        }
    }
}

impl Refusal {
    /// What the ledger records.
    pub fn reason(&self) -> OutboundReason {
        match self {
            Self::Invalid(_) => OutboundReason::Invalid,
            Self::Ambiguous => OutboundReason::Ambiguous,
            Self::Scheme => OutboundReason::Scheme,
            Self::Metadata => OutboundReason::Metadata,
            Self::NotPublic { .. } => OutboundReason::NotPublic,
            Self::Denied => OutboundReason::Denied,
            Self::NotAllowed => OutboundReason::NotAllowed,
            Self::Port(_) => OutboundReason::Port,
            Self::Unresolved => OutboundReason::Unresolved,
            Self::Downgrade => OutboundReason::Downgrade,
            Self::BodyReplay => OutboundReason::BodyReplay,
            Self::OutsideBase => OutboundReason::OutsideBase,
            Self::HostHeader => OutboundReason::HostHeader,
            Self::MisspeltTool => OutboundReason::MisspeltTool,
            Self::OwnAddress => OutboundReason::OwnAddress,
        }
    }

    /// A stable name for scripts, such as `not_public`.
    pub fn code(&self) -> &'static str {
        self.reason().as_str()
    }

    /// The address that is not public, if that is the reason.
    pub fn address(&self) -> Option<IpAddr> {
        match self {
            Self::NotPublic { address, .. } => Some(*address),
            _ => None,
        }
    }
}
