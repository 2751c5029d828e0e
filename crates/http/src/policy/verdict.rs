//! What the policy answers.

use std::net::{IpAddr, SocketAddr};

use sigilo_core::event::{Decision, OutboundReason};

use super::Class;

#[derive(Clone, Debug, Eq, PartialEq)]
#[must_use]
pub enum Verdict {
    Allowed,
    /// It passes only because the policy is report-only.
    Reported(Refusal),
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
    #[error("the URL is not valid ({0}); write it like https://example.com/path")]
    Invalid(url::ParseError),
    #[error("the URL has a backslash near its host, which programs read in different ways")]
    Ambiguous,
    #[error("only https and http URLs are allowed")]
    Scheme,
    #[error("the host is a cloud's metadata service, which no setting allows")]
    Metadata,
    #[error("the host is at {class} address, which `allow_private` does not cover")]
    NotPublic { address: IpAddr, class: Class },
    #[error("the host is on the `deny` list")]
    Denied,
    #[error("the host is not on the `allow` list")]
    NotAllowed,
    #[error("port {0} is not among the allowed `ports`")]
    Port(u16),
    #[error("the host's name could not be resolved")]
    Unresolved,
    #[error("a redirect leads from https to plain http")]
    Downgrade,
    #[error("a redirect asks for a write or a body to be sent again, to another origin")]
    BodyReplay,
    #[error("the URL is not under the client's base URL")]
    OutsideBase,
    #[error("a Host header names another host than the URL does")]
    HostHeader,
    #[error("the destination is the proxy itself")]
    OwnAddress,
    #[error(
        "the tool has no lists, but its name is nearly that of one that has; correct the name, or \
         give the tool an [http.tool.NAME] table, which may be empty"
    )]
    MisspeltTool,
}

impl Verdict {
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
