//! A host and a port, in the one spelling that the policy judges.

use std::net::IpAddr;
use std::{fmt, mem};

use url::{Host, ParseError, Url};

use super::Refusal;

/// What DNS can carry.
const LONGEST_NAME: usize = 253;

/// A host and a port, in the one spelling that the policy judges. Having one does not mean that it is allowed.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Destination {
    host: Host,
    /// `None` once it has been judged.
    pub(super) port: Option<u16>,
}

impl Destination {
    /// From the text of an `https` or `http` URL.
    pub fn parse(url: &str) -> Result<Self, Refusal> {
        Self::of(&parse_url(url, None)?)
    }

    /// From a parsed URL. Fails unless it is `https` or `http` with a well-formed host. Prefer [`parse`](Self::parse)
    /// for outside text, since only that can tell a [`Refusal::Ambiguous`].
    pub fn of(url: &Url) -> Result<Self, Refusal> {
        match (url.scheme(), url.host(), url.port_or_known_default()) {
            ("https" | "http", Some(host), Some(port)) => Self::checked(host.to_owned(), port),
            _ => Err(Refusal::Scheme),
        }
    }

    /// `host` is written as in a URL, so an IPv6 address has brackets.
    pub fn new(host: &str, port: u16) -> Result<Self, Refusal> {
        Self::checked(Host::parse(host).map_err(Refusal::Invalid)?, port)
    }

    /// For a resolver, which is not told the port.
    pub(crate) fn with_port_judged(host: &str) -> Result<Self, Refusal> {
        Ok(Self { port: None, ..Self::new(host, 0)? })
    }

    /// The name or address, not masked. Unlike [`name`](Self::name), it keeps a name's final dot.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// The port that was given, or else the default of the URL's scheme.
    pub fn port(&self) -> u16 {
        self.port.unwrap_or(0)
    }

    /// In lower-case ASCII, with no final dot. `None` for an address.
    pub fn name(&self) -> Option<&str> {
        match &self.host {
            Host::Domain(name) => Some(without_final_dot(name)),
            _ => None,
        }
    }

    /// `None` for a name.
    pub fn address(&self) -> Option<IpAddr> {
        match self.host {
            Host::Domain(_) => None,
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
        }
    }

    /// The name, or the address without brackets.
    pub fn host_text(&self) -> String {
        let address = self.address().map(|address| address.to_string());
        address.unwrap_or_else(|| self.name().unwrap_or_default().into())
    }

    fn checked(host: Host, port: u16) -> Result<Self, Refusal> {
        let destination = Self { host, port: Some(port) };
        match destination.name().is_none_or(is_well_formed) {
            true => Ok(destination),
            false => Err(Refusal::Invalid(ParseError::InvalidDomainCharacter)),
        }
    }
}

/// Browsers take a backslash for a slash and curl does not, so the two readings must agree on the origin.
pub(crate) fn parse_url(text: &str, base: Option<&Url>) -> Result<Url, Refusal> {
    let parse = |text: &str| Url::options().base_url(base).parse(text);
    let url = parse(text).map_err(Refusal::Invalid)?;
    let agrees = || {
        parse(&text.replace('\\', "%5C"))
            .is_ok_and(|other| other.host() == url.host() && other.port() == url.port())
    };
    if text.contains('\\') && !agrees() {
        return Err(Refusal::Ambiguous);
    }
    Ok(url)
}

pub(super) fn without_final_dot(name: &str) -> &str {
    name.strip_suffix('.').unwrap_or(name)
}

pub(super) fn is_well_formed(name: &str) -> bool {
    let mut last = b'.';
    let fits = |byte: u8| match (mem::replace(&mut last, byte), byte) {
        (b'.', b'.') => false,
        _ => byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.'),
    };
    name.len() <= LONGEST_NAME && name.bytes().all(fits) && last != b'.'
}

impl fmt::Display for Destination {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.host, self.port())
    }
}
