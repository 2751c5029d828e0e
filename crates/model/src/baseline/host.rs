//! Host names in the one spelling that is compared, stored and printed.

use std::borrow::Cow;
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use serde::Serialize;

use sigilo_core::metadata;

use super::parties;

/// No longer name can be resolved, so the rest of one is only a place to hide data.
pub const LONGEST_NAME: usize = 253;

/// A lower-case name with no port or final dot, or an address. It is always printable ASCII:
/// bytes that do not belong in a name are written `%xx`, and masked values keep their `[LABEL]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Host(Arc<str>);

impl Host {
    /// Idempotent, so that a host read back from a baseline equals the one that was written.
    /// It masks nothing: a name from outside goes through [`Host::masked`].
    pub fn new(text: &str) -> Option<Self> {
        let text = text.trim_end_matches('.');
        if let Some(address) = parse_address(text) {
            return Some(address.into());
        }
        let mut name = String::with_capacity(text.len());
        let mut rest = text.as_bytes();
        while let Some(&byte) = rest.first() {
            let (label, after) = rest.split_at(mask_label_length(rest).unwrap_or(1));
            match byte {
                _ if label.len() > 1 => {
                    name.extend(label.iter().map(|byte| char::from(byte.to_ascii_uppercase())));
                }
                _ if byte.is_ascii_alphanumeric() || b"-_.%".contains(&byte) => {
                    name.push(byte.to_ascii_lowercase().into());
                }
                _ => name.push_str(&format!("%{byte:02x}")),
            }
            rest = after;
        }
        (!name.is_empty()).then(|| Self(name.into()))
    }

    /// For a name that did not come from a packet.
    pub fn masked(text: &str, mask: impl Fn(&str) -> Cow<'_, str>) -> Option<Self> {
        if let Some(address) = parse_address(text) {
            return Some(address.into());
        }
        // Masked again at the end, as it will be shown.
        let joined = mask_name(text, &mask);
        let tail = joined.ceil_char_boundary(joined.len().saturating_sub(LONGEST_NAME));
        Self::new(&mask(Self::new(&joined[tail..])?.as_str()))
    }

    /// `*`, or `*.` before a domain. Nothing seen on the wire can be spelled this way.
    pub fn wildcard(under: Option<&str>) -> Self {
        Self(under.map_or("*".into(), |domain| format!("*.{domain}").into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.0.parse().ok()
    }

    pub fn is_masked(&self) -> bool {
        self.0.contains('[')
    }

    /// The part of the name that one party controls.
    pub fn domain(&self) -> &str {
        let name = self.as_str();
        if self.address().is_some() || parties::is_tenant(name) {
            return name;
        }
        psl::domain_str(name).unwrap_or(name)
    }

    /// Whether this is a cloud's metadata service, by name or by address.
    pub fn is_metadata(&self) -> bool {
        self.address().map_or_else(|| metadata::is_name(self.as_str()), metadata::is_address)
    }

    /// Whether this is a cloud or model vendor's own API.
    pub fn is_well_known(&self) -> bool {
        parties::is_well_known(self.as_str())
    }

    /// Whether this is the name that a reverse lookup asks for.
    pub fn is_reverse(&self) -> bool {
        let digits = |suffix, longest| {
            let is_digits = |label: &str| {
                label.len() <= longest && label.bytes().all(|byte| byte.is_ascii_hexdigit())
            };
            self.0.strip_suffix(suffix).is_some_and(|left| left.split('.').all(is_digits))
        };
        digits(".in-addr.arpa", 3) || digits(".ip6.arpa", 1)
    }
}

impl From<IpAddr> for Host {
    fn from(address: IpAddr) -> Self {
        Self(address.to_canonical().to_string().into())
    }
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.0)
    }
}

/// An address, bare or in the brackets that URLs put around IPv6.
pub fn parse_address(text: &str) -> Option<IpAddr> {
    let bracketed = text.strip_prefix('[').and_then(|text| text.strip_suffix(']'));
    bracketed.unwrap_or(text).parse().ok()
}

/// Splits `host:port`, leaving a bare IPv6 address whole.
pub fn split_port(authority: &str) -> (&str, Option<&str>) {
    match authority.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, Some(port)),
        _ => (authority, None),
    }
}

fn mask_label_length(text: &[u8]) -> Option<usize> {
    let inside = text.strip_prefix(b"[")?;
    let length = inside.iter().position(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_')?;
    (inside[0].is_ascii_alphabetic() && inside[length] == b']').then_some(length + 2)
}

/// First whole, since a secret is known by its case. Then label by label, since a dot beside a
/// number makes it look like a version.
pub(crate) fn mask_name(name: &str, mask: impl Fn(&str) -> Cow<'_, str>) -> String {
    mask(name).split('.').map(&mask).collect::<Vec<_>>().join(".")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(text: &str) -> Host {
        Host::new(text).unwrap()
    }

    #[test]
    fn has_one_spelling() {
        for (text, expected) in [
            ("API.Example.COM.", "api.example.com"),
            ("[2001:DB8:0::1]", "2001:db8::1"),
            ("::ffff:192.0.2.1", "192.0.2.1"),
            ("a b\x1b#.example", "a%20b%1b%23.example"),
            ("*.example", "%2a.example"),
            ("[cpf].Example", "[CPF].example"),
        ] {
            assert_eq!(host(text).as_str(), expected);
        }
        assert_eq!(Host::new("."), None);
    }

    #[test]
    fn spelling_is_stable_and_printable() {
        let mut random = fastrand::Rng::with_seed(1);
        let letters: Vec<_> = "aZ09[]%.:*# \n\u{202e}é_-".chars().collect();
        for _ in 0..5000 {
            let length = random.usize(..12);
            let text: String = (0..length).map(|_| random.choice(&letters).unwrap()).collect();
            let Some(once) = Host::new(&text) else { continue };
            assert_eq!(host(once.as_str()), once, "{text:?}");
            assert!(once.as_str().bytes().all(|byte| byte.is_ascii_graphic()), "{text:?}");
        }
    }

    #[test]
    fn tenants_of_a_shared_domain_are_different_parties() {
        for (name, domain) in [
            ("api.empresa.com.br", "empresa.com.br"),
            ("a.tenant.workers.dev", "tenant.workers.dev"),
            ("tenant.openai.azure.com", "tenant.openai.azure.com"),
            ("192.0.2.1", "192.0.2.1"),
        ] {
            assert_eq!(host(name).domain(), domain);
        }
    }
}
