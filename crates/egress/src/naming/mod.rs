//! Reads destination names out of DNS, TLS, QUIC, HTTP and SOCKS.

mod addresses;
pub(crate) mod dns;
mod files;
mod http;
mod http2;
mod huffman;
pub(crate) mod initial;
mod opening;
mod quic;
mod resolutions;
mod socks;
mod stream;
mod tls;

pub(crate) use files::ResolverFiles;
pub(crate) use opening::Opening;
pub(crate) use quic::Handshakes;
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
    /// The proxy is to relay whatever follows to this target.
    pub is_tunnel: bool,
    /// The hello offers, or may yet offer, an encrypted one: this name may only be its cover.
    pub may_be_outer: bool,
    pub has_body: bool,
}

impl Claim {
    fn new(name: &[u8], by: NamedBy) -> Self {
        Self {
            name: name.into(),
            port: None,
            by,
            is_tunnel: false,
            may_be_outer: false,
            has_body: false,
        }
    }

    fn target(name: Vec<u8>, port: u16) -> Self {
        Self { name, port: Some(port), is_tunnel: true, ..Self::new(&[], NamedBy::Proxy) }
    }
}

/// What a protocol's reader makes of the bytes at the start of a message.
#[derive(PartialEq, Eq)]
#[cfg_attr(test, derive(Debug))]
enum Reading {
    /// A name, in a message whose end cannot be told.
    Named(Claim),
    /// A name, in a message whose end will be told by more bytes.
    Begun(Claim),
    /// The next message starts after this many bytes, which need not all have come.
    Whole(Option<Claim>, usize),
    /// The same, but what comes next is a chunk of an HTTP body.
    Chunked(Option<Claim>, usize),
    NeedsMore,
    /// Another protocol, or this one without a name.
    Nameless,
}

/// Takes a field that follows its one-byte length.
fn prefixed<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = *bytes.split_off_first()?;
    bytes.split_off(..usize::from(length))
}
