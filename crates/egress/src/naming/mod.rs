//! Reads destination names out of DNS, TLS and HTTP.

pub(crate) mod dns;
mod http;
mod opening;
mod resolutions;
mod stream;
mod tls;

pub(crate) use opening::Opening;
pub(crate) use resolutions::{Asked, Resolutions};
pub(crate) use stream::Stream;

use crate::NamedBy;

/// The destination that a client says it wants, as it was sent: not yet masked.
#[derive(PartialEq, Eq)]
#[cfg_attr(test, derive(Debug))]
pub(crate) struct Claim {
    pub name: Vec<u8>,
    /// The target's port, when the peer is a proxy.
    pub port: Option<u16>,
    pub by: NamedBy,
    /// What follows is encrypted or tunnelled, so no other name will come.
    pub is_last: bool,
}

/// What a protocol's reader makes of a client's first bytes.
#[derive(PartialEq, Eq)]
#[cfg_attr(test, derive(Debug))]
enum Reading {
    Named(Claim),
    NeedsMore,
    /// Another protocol, or this one without a name.
    Nameless,
}
